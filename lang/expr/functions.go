package expr

import (
	"errors"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/value"
)

var errBadCall = errors.New("no built-in function takes these arguments")

// apply compiles a call of a function. One that does not fit the table in package builtin is unevaluable.
func (b builder) apply(e *ast.Apply) valueFunc {
	if e.IsRecord() {
		return b.record(e)
	}
	f, args := builtin.Called(e)
	if f == nil {
		return b.unevaluable(e)
	}
	switch f.ID {
	case builtin.Len:
		return b.length(args[0])
	case builtin.Abs:
		return b.unary(e, args[0], value.Calculator.Abs)
	case builtin.Min:
		return b.extreme(e, args, value.Calculator.Min, lesser)
	case builtin.Max:
		return b.extreme(e, args, value.Calculator.Max, greater)
	case builtin.Sum:
		return b.unary(e, args[0], value.Calculator.Sum)
	case builtin.Round:
		if len(args) == 2 {
			return b.binary(e, args[0], args[1], value.Calculator.RoundTo)
		}
		return b.unary(e, args[0], value.Calculator.Round)
	case builtin.Present:
		return b.present(builtin.NameAt(args, 0))
	case builtin.Join:
		return b.join(e, args)
	case builtin.Lower:
		return b.rewrite(e, strings.ToLower)
	case builtin.Upper:
		return b.rewrite(e, strings.ToUpper)
	case builtin.Trim:
		return b.rewrite(e, strings.TrimSpace)
	case builtin.StartsWith:
		return b.affix(e, args, strings.HasPrefix)
	case builtin.EndsWith:
		return b.affix(e, args, strings.HasSuffix)
	case builtin.Matches:
		return b.matches(e, args)
	case builtin.Domain:
		return b.domain(e, args[0])
	case builtin.Inside:
		return b.inside(e, args)
	case builtin.Confidence:
		return b.confidence(builtin.NameAt(args, 0), func(c float64) float64 { return c })
	case builtin.Uncertainty:
		return b.confidence(builtin.NameAt(args, 0), func(c float64) float64 { return 1 - c })
	case builtin.Posterior:
		return b.posterior(builtin.NameAt(args, 0))
	case builtin.Origin:
		return b.provenance(builtin.NameAt(args, 0), originList)
	case builtin.Trusted:
		return b.provenance(builtin.NameAt(args, 0), func(s value.Sources) value.Value { return value.Bool(!s.Untrusted()) })
	case builtin.Untrusted:
		return b.provenance(builtin.NameAt(args, 0), func(s value.Sources) value.Value { return value.Bool(s.Untrusted()) })
	case builtin.LLMDerived:
		return b.provenance(builtin.NameAt(args, 0), func(s value.Sources) value.Value { return value.Bool(s.Has(value.FromLLM)) })
	case builtin.Attested:
		return b.attested(builtin.NameAt(args, 0), builtin.NameAt(args, 1))
	}
	return b.unevaluable(e)
}

func (b builder) unevaluable(e ast.Expr) valueFunc {
	result := b.result(e)
	return func(Env) (value.Value, *Fault) { return result(value.Value{}, errBadCall) }
}

func lesser(c value.Calculator, x, y value.Value) (value.Value, error)  { return c.Min(x, y) }
func greater(c value.Calculator, x, y value.Value) (value.Value, error) { return c.Max(x, y) }

// extreme spares the usual case, of two values, the list that the others need.
func (b builder) extreme(e ast.Expr, args []ast.Expr, ofAll listOp, ofTwo binaryOp) valueFunc {
	if len(args) == 2 {
		return b.binary(e, args[0], args[1], ofTwo)
	}
	return b.applyTo(e, args, ofAll)
}

// length is 0 for what has no size, but a guard does not know the size of what is undefined or unbound.
func (b builder) length(operand ast.Expr) valueFunc {
	side, doubts := b.side(operand), b.mode == threeValued
	return func(env Env) (value.Value, *Fault) {
		v, word, fault := side.eval(env)
		if fault != nil || doubts && (word || !v.Defined()) {
			return value.Value{}, fault
		}
		return value.Int(int64(v.Len())), nil
	}
}

func (b builder) present(path string) valueFunc {
	r, m := b.mention(path), b.mode
	return func(env Env) (value.Value, *Fault) { return value.Bool(r.present(env, m)), nil }
}

// standIn is what a missing confidence or posterior comes to.
func (b builder) standIn(x float64) value.Value {
	if b.mode == threeValued {
		return value.Value{}
	}
	return value.Real(x)
}

func (b builder) confidence(path string, of func(float64) float64) valueFunc {
	slot, otherwise := b.mention(path).Slot, b.standIn(of(0))
	return func(env Env) (value.Value, *Fault) {
		if belief, ok := env.State.Belief(slot); ok {
			return value.Real(of(belief.Confidence)), nil
		}
		return otherwise, nil
	}
}

func (b builder) posterior(hypothesis string) valueFunc {
	r, otherwise := b.mention(hypothesis+".posterior"), b.standIn(0)
	return func(env Env) (value.Value, *Fault) {
		if found := r.Stored(env).Value; found.Defined() {
			return found, nil
		}
		return otherwise, nil
	}
}

func originList(sources value.Sources) value.Value {
	var symbols []value.Value
	for _, name := range sources.Names() {
		symbols = append(symbols, value.Symbol(name))
	}
	return value.List(symbols...)
}

func (b builder) provenance(path string, of func(value.Sources) value.Value) valueFunc {
	if b.inCall && path == "action" {
		b.mentions.constant |= value.FromRuntime
		return func(env Env) (value.Value, *Fault) { return of(env.Call.Sources()), nil }
	}
	return b.inspect(path, func(_ Env, found value.Labelled) value.Value { return of(found.Sources) })
}

// attested compiles ATTESTED. An empty tool is any tool.
func (b builder) attested(path, tool string) valueFunc {
	b.attests = true
	return b.inspect(path, func(env Env, found value.Labelled) value.Value {
		_, ok := env.State.attested[attestationOf(found.Value, tool)]
		return value.Bool(ok)
	})
}

// inspect applies a provenance function, which is undefined where its path is.
func (b builder) inspect(path string, of func(Env, value.Labelled) value.Value) valueFunc {
	r, m := b.ref(path, b.inCall), b.mode
	b.mentions.inspected = append(b.mentions.inspected, r)
	b.mentions.constant |= value.FromRuntime
	return func(env Env) (value.Value, *Fault) {
		found, how := r.lookup(env)
		v, fault := m.see(found.Value, how)
		if !v.Defined() {
			return v, fault
		}
		return of(env, value.Labelled{Value: v, Sources: r.sources(env)}), nil
	}
}

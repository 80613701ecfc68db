package symbolic

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// function evaluates a call of a function, case for case as `apply` in package expr compiles it.
func (ev evaluator) function(e *ast.Apply) Result {
	if e.IsRecord() {
		return ev.record(e)
	}
	f, args := builtin.Called(e)
	if f == nil {
		return Result{Fault: True}
	}
	switch f.ID {
	case builtin.Len:
		return ev.length(ev.side(args[0]))
	case builtin.Abs:
		return ev.applyTo(func(x []Value) outcome { return ev.absolute(x[0]) }, args...)
	case builtin.Min:
		return ev.applyTo(func(x []Value) outcome { return ev.extreme(ast.Lt, x) }, args...)
	case builtin.Max:
		return ev.applyTo(func(x []Value) outcome { return ev.extreme(ast.Gt, x) }, args...)
	case builtin.Sum:
		return ev.applyTo(func(x []Value) outcome { return ev.total(x[0]) }, args...)
	case builtin.Round:
		if len(args) == 2 {
			return ev.applyTo(func(x []Value) outcome { return ev.roundTo(x[0], x[1]) }, args...)
		}
		return ev.applyTo(func(x []Value) outcome { return ev.round(x[0]) }, args...)
	case builtin.Present:
		return ev.present(builtin.NameAt(args, 0))
	case builtin.Join:
		return ev.join(args)
	case builtin.Lower:
		return ev.rewrite(lower, e)
	case builtin.Upper:
		return ev.rewrite(upper, e)
	case builtin.Trim:
		return ev.rewrite(trim, e)
	case builtin.StartsWith:
		return ev.affix(f.Name, startsWith, args)
	case builtin.EndsWith:
		return ev.affix(f.Name, endsWith, args)
	case builtin.Matches:
		return ev.matches(args[0], builtin.PatternAt(args, 1))
	case builtin.Domain:
		return ev.domain(args[0])
	case builtin.Inside:
		return ev.inside(args)
	case builtin.Confidence:
		return ev.orStandIn(ev.confidence(builtin.NameAt(args, 0)), 0)
	case builtin.Uncertainty:
		confidence := ev.confidence(builtin.NameAt(args, 0))
		rest := ev.arithmetic(ast.Sub, ev.Constant(value.Real(1)), confidence)
		return ev.orStandIn(ev.Only(confidence.Defined, rest.Value), 1)
	case builtin.Posterior:
		found := ev.mention(builtin.NameAt(args, 0) + ".posterior")
		return ev.orStandIn(ev.Only(ev.Implies(found.Blank, found.OverBelief), found.Value), 0)
	case builtin.Origin:
		return ev.provenance(builtin.NameAt(args, 0), ev.origins)
	case builtin.Trusted:
		return ev.provenance(builtin.NameAt(args, 0), func(t Taint) Value { return ev.Boolean(t[Untrusted].Not()) })
	case builtin.Untrusted:
		return ev.provenance(builtin.NameAt(args, 0), func(t Taint) Value { return ev.Boolean(t[Untrusted]) })
	case builtin.LLMDerived:
		return ev.provenance(builtin.NameAt(args, 0), func(t Taint) Value { return ev.Boolean(t[LLMDerived]) })
	case builtin.Attested:
		return ev.attested(builtin.NameAt(args, 0), builtin.NameAt(args, 1))
	}
	return Result{Fault: True}
}

func (ev evaluator) length(x operand) Result {
	sized := ev.Length(x.Value)
	if ev.mode == ThreeValued {
		x.Value = ev.Only(x.word.Not(), sized)
	} else {
		x.Value = ev.Choose(x.Defined, sized, ev.Constant(value.Int(0))).Certain()
	}
	return x.Result
}

func (ev evaluator) confidence(path string) Value {
	ev.mention(path)
	return ev.scope.Confidence(path)
}

// orStandIn fills in for a missing confidence or posterior, except in a guard, where it stays unknown.
func (ev evaluator) orStandIn(v Value, standIn float64) Result {
	if ev.mode == ThreeValued {
		return Result{Value: v}
	}
	return Result{Value: ev.Choose(v.Defined, v, ev.Constant(value.Real(standIn))).Certain()}
}

func (ev evaluator) attested(path, tool string) Result {
	result := ev.see(ev.lookup(path))
	result.Value = ev.Only(result.Defined, ev.Boolean(ev.scope.Attested(result.Value, tool)))
	return result
}

func (ev evaluator) provenance(path string, of func(Taint) Value) Result {
	taint, ofAction := ev.scope.Action()
	result := Result{Value: Value{Defined: True}}
	if !ofAction || path != "action" {
		found := ev.lookup(path)
		result, taint = ev.see(found), found.Taint
	}
	result.Value = ev.Only(result.Defined, of(taint))
	return result
}

// origins stands for a list of sources, of which it is only known whether it holds LLM and whether it holds any untrusted one.
func (a *Algebra) origins(taint Taint) Value {
	list := a.Unknown(KindsOf(value.KindList))
	for i := range len(value.Sources(1<<32 - 1).Names()) {
		source, found := value.Sources(1<<i), a.Choice()
		if source == value.FromLLM {
			found = taint[LLMDerived]
		}
		found = a.And(found, a.Or(solver.Const(!source.Untrusted()), taint[Untrusted]))
		a.guesses[operation{"in", a.Constant(value.Symbol(source.Names()[0])).Cases[0].Atom, list.Cases[0].Atom}] = found
	}
	return list
}

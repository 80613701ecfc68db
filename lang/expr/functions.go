package expr

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// pathFunction compiles the built-ins that look at a path and not at its value.
func (b builder) pathFunction(name, path string, rest []ast.Expr) valueFunc {
	if name == "ATTESTED" {
		return b.attested(path, rest)
	}
	if len(rest) > 0 {
		return nil
	}
	switch name {
	case "CONFIDENCE":
		return b.confidence(path, func(c float64) float64 { return c })
	case "UNCERTAINTY":
		return b.confidence(path, func(c float64) float64 { return 1 - c })
	case "P", "PROBABILITY", "POSTERIOR":
		return b.posterior(path)
	case "UNTRUSTED":
		return b.provenance(path, func(s value.Sources) value.Value { return value.Bool(s.Untrusted()) })
	case "TRUSTED":
		return b.provenance(path, func(s value.Sources) value.Value { return value.Bool(!s.Untrusted()) })
	case "LLM_DERIVED":
		return b.provenance(path, func(s value.Sources) value.Value { return value.Bool(s.Has(value.FromLLM)) })
	case "ORIGIN":
		return b.provenance(path, originList)
	}
	return nil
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

func (b builder) attested(path string, rest []ast.Expr) valueFunc {
	tool := ""
	if len(rest) > 0 {
		named, ok := rest[0].(*ast.Path)
		if !ok || len(rest) > 1 {
			return nil
		}
		tool = named.Name
	}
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

package symbolic

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/solver"
)

func (ev evaluator) function(e *ast.Apply) Result {
	var args []ast.Expr
	for _, arg := range e.Args {
		if arg.Label.Text == "" {
			args = append(args, arg.Value)
		}
	}
	switch name := e.Func.Text; {
	case len(args) == 0:
	case name == "len" && len(args) == 1:
		return ev.length(ev.side(args[0]))
	case name == "abs" && len(args) == 1:
		return ev.applyTo(func(x []Value) outcome { return ev.absolute(x[0]) }, args...)
	case name == "round" && len(args) == 1:
		return ev.applyTo(func(x []Value) outcome { return ev.round(x[0]) }, args...)
	case name == "round" && len(args) == 2:
		return ev.applyTo(func(x []Value) outcome { return ev.roundTo(x[0], x[1]) }, args...)
	case name == "min":
		return ev.applyTo(func(x []Value) outcome { return ev.extreme(ast.Lt, x) }, args...)
	case name == "max":
		return ev.applyTo(func(x []Value) outcome { return ev.extreme(ast.Gt, x) }, args...)
	default:
		if subject, ok := args[0].(*ast.Path); ok {
			return ev.pathFunction(name, subject.Name, args[1:])
		}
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

func (ev evaluator) pathFunction(name, path string, rest []ast.Expr) Result {
	orElse := func(v Value, standIn float64) Result {
		if ev.mode == ThreeValued {
			return Result{Value: v}
		}
		return Result{Value: ev.Choose(v.Defined, v, ev.Constant(value.Real(standIn))).Certain()}
	}
	switch {
	case name == "ATTESTED" && len(rest) < 2:
		return ev.attested(path, rest)
	case len(rest) > 0:
	case name == "CONFIDENCE":
		ev.mention(path)
		return orElse(ev.scope.Confidence(path), 0)
	case name == "UNCERTAINTY":
		ev.mention(path)
		confidence := ev.scope.Confidence(path)
		return orElse(ev.Only(confidence.Defined, ev.arithmetic(ast.Sub, ev.Constant(value.Real(1)), confidence).Value), 1)
	case name == "P", name == "PROBABILITY", name == "POSTERIOR":
		found := ev.mention(path + ".posterior")
		return orElse(ev.Only(ev.Implies(found.Blank, found.OverBelief), found.Value), 0)
	case name == "UNTRUSTED", name == "TRUSTED", name == "LLM_DERIVED", name == "ORIGIN":
		return ev.provenance(name, path)
	}
	return Result{Fault: True}
}

func (ev evaluator) attested(path string, rest []ast.Expr) Result {
	tool := ""
	if len(rest) > 0 {
		named, ok := rest[0].(*ast.Path)
		if !ok {
			return Result{Fault: True}
		}
		tool = named.Name
	}
	result := ev.see(ev.lookup(path))
	result.Value = ev.Only(result.Defined, ev.Boolean(ev.scope.Attested(result.Value, tool)))
	return result
}

func (ev evaluator) provenance(name, path string) Result {
	taint, ofAction := ev.scope.Action()
	result := Result{Value: Value{Defined: True}}
	if !ofAction || path != "action" {
		found := ev.lookup(path)
		result, taint = ev.see(found), found.Taint
	}
	var v Value
	switch name {
	case "UNTRUSTED":
		v = ev.Boolean(taint[Untrusted])
	case "TRUSTED":
		v = ev.Boolean(taint[Untrusted].Not())
	case "LLM_DERIVED":
		v = ev.Boolean(taint[LLMDerived])
	default:
		v = ev.origins(taint)
	}
	result.Value = ev.Only(result.Defined, v)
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

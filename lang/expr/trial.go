package expr

import (
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// Constant evaluates an expression that reads nothing but literals and bare names, which stand for their symbols.
// It fails if e reads a dotted path, a name for which variable is true, or provenance, or is unevaluable. variable may be nil.
// It knows no zone, so it also fails if e computes with a time.
func Constant(e ast.Expr, variable func(name string) bool) (value.Value, bool) {
	for part := range ast.Subexpressions(e) {
		if literal, ok := part.(*ast.Literal); ok && part != e && literal.Value.IsTime() {
			return value.Value{}, false
		}
	}
	return ConstantIn(time.UTC, e, variable)
}

// ConstantIn is Constant for an agent whose zone is known. Nil is UTC.
func ConstantIn(zone *time.Location, e ast.Expr, variable func(name string) bool) (value.Value, bool) {
	if literal, ok := e.(*ast.Literal); ok {
		return literal.Value, true
	}
	for path := range ast.Reads(e) {
		if parent(path.Name) != "" || variable != nil && variable(path.Name) {
			return value.Value{}, false
		}
	}
	if path, ok := e.(*ast.Path); ok {
		return value.Symbol(path.Name), true
	}
	c := NewCompiler(Scope{})
	compiled := c.Value(e)
	if compiled == nil {
		return value.Value{}, false
	}
	state := c.NewState()
	state.Calculator.Zone = zone
	v, fault := compiled.Eval(Env{State: state})
	return v.Value, fault == nil && v.Value.Defined() && !v.Sources.Has(value.FromUnknown|value.FromRuntime)
}

// Trial evaluates a guard in three-valued logic when only the given paths are set, those under `action` included.
// variable may be nil.
func Trial(zone *time.Location, guard ast.Expr, variable func(name string) bool, given map[string]value.Value) value.Truth {
	c := NewCompiler(Scope{Variable: variable})
	compiled := c.ThreeValued(guard)
	state := c.NewState()
	state.Calculator.Zone = zone
	for path, v := range given {
		if slot, ok := c.Lookup(path); ok {
			state.Set(Locals, slot, v, value.FromUnknown)
		}
	}
	return compiled.Truth(Env{State: state})
}

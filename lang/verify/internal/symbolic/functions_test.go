package symbolic

import (
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// argumentOf gives an argument of each type that a parameter has.
var argumentOf = map[builtin.Type]string{
	builtin.Any: `"red"`, builtin.Int: "1", builtin.Number: "2.5", builtin.Numeric: "-2.25", builtin.Ordered: "[2, 1]",
	builtin.Bool: "yes", builtin.List: "[2, 1]", builtin.Path: "s.a", builtin.Tool: "send",
	builtin.String: `"Ann@Example.org"`, builtin.Texts: `["a@b.org", "c@b.org"]`, builtin.Pattern: `"A.*"`,
}

// bothForms evaluates a call with package expr and with this one, where `s.a` is 7.
type bothForms struct {
	algebra  *Algebra
	concrete value.Value
	fault    *expr.Fault
	symbolic Result
}

func evaluateBoth(t *testing.T, text string) bothForms {
	t.Helper()
	file, _ := source.New("call", []byte(text))
	e, faults := syntax.ParseExpr(file)
	if _, isCall := e.(*ast.Apply); !isCall || faults.HasErrors() {
		t.Fatalf("%s is no call: %v", text, faults)
	}
	compiler := expr.NewCompiler(expr.Scope{})
	compiled, slot := compiler.Value(e), compiler.Slot("s.a")
	state := compiler.NewState()
	state.Set(expr.Locals, slot, value.Int(7), value.FromDeclared)
	got, fault := compiled.Eval(expr.Env{State: state})

	a := New()
	scope := plainScope{"s.a": {Value: a.Constant(value.Int(7)), Bound: True}}
	return bothForms{algebra: a, concrete: got.Value, fault: fault, symbolic: a.Evaluate(scope, AsValue, e)}
}

func argumentsFor(f *builtin.Function, count int) []string {
	args := make([]string, count)
	for i := range args {
		args[i] = argumentOf[f.Param(i).Type]
		if f.Param(i).Repeats && count > 1 {
			args[i] = argumentOf[builtin.Number]
		}
	}
	return args
}

func TestEveryFunctionHasBothForms(t *testing.T) {
	for _, f := range builtin.All() {
		for count := range len(f.Params) + 3 {
			if !f.Takes(count) {
				continue
			}
			text := f.Name + "(" + strings.Join(argumentsFor(f, count), ", ") + ")"
			got := evaluateBoth(t, text)
			if got.fault != nil || !got.concrete.Defined() {
				t.Errorf("%s has no concrete form in lang/expr/functions.go: %v", text, got.fault)
				continue
			}
			answer, _ := got.algebra.Check(got.symbolic.Fault.Not(), got.algebra.is(got.symbolic.Value, got.concrete))
			if answer != solver.Possible {
				t.Errorf("%s has no symbolic form in functions.go that allows %v", text, got.concrete)
			}
		}
	}
}

// The checker refuses these calls. Should one get past it, no argument may be dropped in silence.
func TestACallThatDoesNotFitIsUnevaluable(t *testing.T) {
	for _, f := range builtin.All() {
		for count := range len(f.Params) + 3 {
			args := argumentsFor(f, count)
			if f.Takes(count) {
				args = append(args, "extra: 1")
			}
			text := f.Name + "(" + strings.Join(args, ", ") + ")"
			if got := evaluateBoth(t, text); got.fault == nil || got.symbolic.Fault != True {
				t.Errorf("%s can be evaluated", text)
			}
		}
	}
}

package expr

import (
	"errors"
	"fmt"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// ErrOversized is why a list or record that a program builds is refused.
var ErrOversized = fmt.Errorf("the value is past the limit of %d MiB or %d levels", value.MaxBytes>>20, value.MaxDepth)

func (b builder) value(e ast.Expr) valueFunc {
	switch e := e.(type) {
	case *ast.Literal:
		b.mentions.constant |= value.FromDeclared
		return constant(e.Value)
	case *ast.Path:
		path := b.side(e)
		return func(env Env) (value.Value, *Fault) {
			v, _, fault := path.eval(env)
			return v, fault
		}
	case *ast.List:
		b.mentions.constant |= value.FromDeclared
		return b.applyTo(e, e.Items, makeList)
	case *ast.Apply:
		return b.apply(e)
	case *ast.Unary:
		if e.Op == ast.Neg {
			return b.unary(e, e.X, value.Neg)
		}
	case *ast.Binary:
		if e.Op >= ast.Add {
			return b.binary(e, e.X, e.Y, arithmetic[e.Op])
		}
	}
	return b.truthAsValue(e)
}

var arithmetic = [...]func(a, b value.Value) (value.Value, error){
	ast.Add: value.Add, ast.Sub: value.Sub, ast.Mul: value.Mul, ast.Div: value.Div,
}

func constant(v value.Value) valueFunc {
	return func(Env) (value.Value, *Fault) { return v, nil }
}

func makeList(items ...value.Value) (value.Value, error) {
	if list := value.List(items...); !list.Oversized() {
		return list, nil
	}
	return value.Value{}, ErrOversized
}

func (b builder) mention(path string) *Ref {
	r := b.ref(path, b.inCall)
	b.mentions.refs = append(b.mentions.refs, r)
	return r
}

// whenUnbound is what a path comes to when nothing binds it.
func (b builder) whenUnbound(r *Ref) value.Value {
	if !r.bare || r.variable && (b.mode == asArgument || b.mode == threeValued) {
		return value.Value{}
	}
	return value.Symbol(r.Name)
}

// see settles what shows through a blank.
func (m mode) see(found value.Value, how binding) (value.Value, *Fault) {
	switch {
	case how <= bound, m == asValue, how == blankOverBelief && m != threeValued:
		return found, nil
	case m == ordinary:
		return value.Value{}, silently
	}
	return value.Value{}, nil
}

// result turns the error of an operation into a fault at e.
func (b builder) result(e ast.Expr) func(value.Value, error) (value.Value, *Fault) {
	quiet, span := b.mode == threeValued, e.Where()
	return func(v value.Value, err error) (value.Value, *Fault) {
		switch {
		case err == nil:
			return v, nil
		case quiet:
			return value.Value{}, silently
		}
		return value.Value{}, &Fault{span, err}
	}
}

func (b builder) unary(e, operand ast.Expr, op func(value.Value) (value.Value, error)) valueFunc {
	x, result := b.value(operand), b.result(e)
	return func(env Env) (value.Value, *Fault) {
		v, fault := x(env)
		if fault != nil {
			return v, fault
		}
		return result(op(v))
	}
}

func (b builder) binary(e, left, right ast.Expr, op func(a, b value.Value) (value.Value, error)) valueFunc {
	x, y, result := b.value(left), b.value(right), b.result(e)
	return func(env Env) (value.Value, *Fault) {
		first, fault := x(env)
		if fault != nil {
			return first, fault
		}
		second, fault := y(env)
		if fault != nil {
			return second, fault
		}
		return result(op(first, second))
	}
}

func (b builder) applyTo(e ast.Expr, operands []ast.Expr, op func(...value.Value) (value.Value, error)) valueFunc {
	parts, result := make([]valueFunc, len(operands)), b.result(e)
	for i, operand := range operands {
		parts[i] = b.value(operand)
	}
	return func(env Env) (value.Value, *Fault) {
		values := make([]value.Value, len(parts))
		for i, part := range parts {
			var fault *Fault
			if values[i], fault = part(env); fault != nil {
				return value.Value{}, fault
			}
		}
		return result(op(values...))
	}
}

// truthAsValue compiles a comparison or a connective that stands where a value is wanted.
func (b builder) truthAsValue(e ast.Expr) valueFunc {
	whole := b.mode < ordinary
	test := b.as(max(b.mode, ordinary)).truth(e)
	return func(env Env) (value.Value, *Fault) {
		switch truth, fault := test(env); {
		case fault == silently && whole:
			return value.Bool(false), nil
		case fault != nil || truth == value.Unknown:
			return value.Value{}, fault
		default:
			return value.Bool(truth == value.True), nil
		}
	}
}

var errBadCall = errors.New("no built-in function takes these arguments")

func (b builder) apply(e *ast.Apply) valueFunc {
	var args []ast.Expr
	for _, arg := range e.Args {
		if arg.Label.Text == "" {
			args = append(args, arg.Value)
		}
	}
	if len(args) > 0 {
		if f := b.pureFunction(e, args); f != nil {
			return f
		}
		if subject, ok := args[0].(*ast.Path); ok {
			if f := b.pathFunction(e.Func.Text, subject.Name, args[1:]); f != nil {
				return f
			}
		}
	}
	result := b.result(e)
	return func(Env) (value.Value, *Fault) { return result(value.Value{}, errBadCall) }
}

func (b builder) pureFunction(e *ast.Apply, args []ast.Expr) valueFunc {
	switch name := e.Func.Text; {
	case name == "len" && len(args) == 1:
		return b.length(args[0])
	case name == "abs" && len(args) == 1:
		return b.unary(e, args[0], value.Abs)
	case name == "round" && len(args) == 1:
		return b.unary(e, args[0], value.Round)
	case name == "round" && len(args) == 2:
		return b.binary(e, args[0], args[1], value.RoundTo)
	case name == "min":
		return b.extreme(e, args, value.Min, func(x, y value.Value) (value.Value, error) { return value.Min(x, y) })
	case name == "max":
		return b.extreme(e, args, value.Max, func(x, y value.Value) (value.Value, error) { return value.Max(x, y) })
	}
	return nil
}

// extreme spares the usual case, of two values, the list that the others need.
func (b builder) extreme(e ast.Expr, args []ast.Expr, ofAll func(...value.Value) (value.Value, error), ofTwo func(x, y value.Value) (value.Value, error)) valueFunc {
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

package expr

import (
	"errors"
	"fmt"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// ErrOversized is why a list or record that a program builds is refused.
var ErrOversized = fmt.Errorf("the value is past the limit of %d MiB or %d levels", value.MaxBytes>>20, value.MaxDepth)

var errUnknownExpr = errors.New("this kind of expression is unknown")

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
	case *ast.Tally:
		return constant(value.Value{}) // a range is no value
	case *ast.Unary:
		if e.Op == ast.Neg {
			return b.unary(e, e.X, value.Calculator.Neg)
		}
	case *ast.Binary:
		if e.Op >= ast.Add {
			return b.binary(e, e.X, e.Y, arithmetic[e.Op])
		}
	default:
		return func(Env) (value.Value, *Fault) { return value.Value{}, &Fault{Cause: errUnknownExpr} }
	}
	return b.truthAsValue(e)
}

// The operations on values, which fail on an operand of the wrong kind.
type (
	unaryOp  func(c value.Calculator, v value.Value) (value.Value, error)
	binaryOp func(c value.Calculator, a, b value.Value) (value.Value, error)
	listOp   func(value.Calculator, ...value.Value) (value.Value, error)
)

var arithmetic = [...]binaryOp{
	ast.Add: value.Calculator.Add, ast.Sub: value.Calculator.Sub, ast.Mul: value.Calculator.Mul, ast.Div: value.Calculator.Div,
}

func constant(v value.Value) valueFunc {
	return func(Env) (value.Value, *Fault) { return v, nil }
}

// stored compiles an expression whose value leaves it. That is the one place where a result can be too large.
func (b builder) stored(e ast.Expr) valueFunc {
	x := b.value(e)
	if !ast.Computes(e) {
		return x
	}
	result := b.result(e)
	return func(env Env) (value.Value, *Fault) {
		v, fault := x(env)
		if fault != nil {
			return v, fault
		}
		return result(v, v.Storable())
	}
}

func makeList(_ value.Calculator, items ...value.Value) (value.Value, error) {
	for _, item := range items {
		if err := item.Storable(); err != nil {
			return value.Value{}, err
		}
	}
	if list := value.List(items...); !list.Oversized() {
		return list, nil
	}
	return value.Value{}, ErrOversized
}

// record leaves out a field that is undefined, which is how an optional one is passed on. In the logics that doubt,
// such a field makes the whole undefined, so that nothing is decided on what is left.
func (b builder) record(e *ast.Apply) valueFunc {
	b.mentions.constant |= value.FromDeclared
	operands := make([]ast.Expr, len(e.Args))
	for i, field := range e.Args {
		operands[i] = field.Value
	}
	doubts := b.mode >= strict
	// As in an argument, a variable that is not bound yet is undefined, and never its own name.
	return b.as(max(b.mode, asArgument)).applyTo(e, operands, func(c value.Calculator, values ...value.Value) (value.Value, error) {
		if _, err := makeList(c, values...); err != nil {
			return value.Value{}, err
		}
		fields := make([]value.Field, 0, len(values))
		for i, v := range values {
			if v.Defined() {
				fields = append(fields, value.Field{Name: e.Args[i].Label.Text, Value: v})
			} else if doubts {
				return value.Value{}, nil
			}
		}
		return value.Record(fields...), nil
	})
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
	if b.inLabel && !IsPlainWord(r.Name) {
		return value.Value{} // as a symbol it would match no call, and leave a limit open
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

func (b builder) unary(e, operand ast.Expr, op unaryOp) valueFunc {
	x, result := b.value(operand), b.result(e)
	return func(env Env) (value.Value, *Fault) {
		v, fault := x(env)
		if fault != nil {
			return v, fault
		}
		return result(op(env.calculator(), v))
	}
}

func (b builder) binary(e, left, right ast.Expr, op binaryOp) valueFunc {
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
		return result(op(env.calculator(), first, second))
	}
}

func (b builder) applyTo(e ast.Expr, operands []ast.Expr, op listOp) valueFunc {
	parts := make([]valueFunc, len(operands))
	for i, operand := range operands {
		parts[i] = b.value(operand)
	}
	return b.combine(e, parts, op)
}

func (b builder) combine(e ast.Expr, parts []valueFunc, op listOp) valueFunc {
	result := b.result(e)
	return func(env Env) (value.Value, *Fault) {
		values := make([]value.Value, len(parts))
		for i, part := range parts {
			var fault *Fault
			values[i], fault = part(env)
			if fault != nil {
				return value.Value{}, fault
			}
		}
		return result(op(env.calculator(), values...))
	}
}

// truthAsValue compiles a comparison or a connective that stands where a value is wanted.
func (b builder) truthAsValue(e ast.Expr) valueFunc {
	whole := b.mode < ordinary
	test := b.as(max(b.mode, ordinary)).truth(e)
	var unknown *Fault // nil in the logics in which an unknown test is just undefined
	if whole {
		unknown = &Fault{Span: e.Where(), Cause: ErrUnknownMembership}
	} else if b.mode == ordinary {
		unknown = undecided
	}
	return func(env Env) (value.Value, *Fault) {
		switch truth, fault := test(env); {
		case fault == silently && whole:
			return value.Bool(false), nil
		case fault == undecided, fault == nil && truth == value.Unknown:
			return value.Value{}, unknown
		case fault != nil:
			return value.Value{}, fault
		default:
			return value.Bool(truth == value.True), nil
		}
	}
}

package expr

import (
	"errors"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/text"
	"github.com/agentl-dev/agentl/lang/value"
)

// ErrNotText is why a function of texts is unevaluable on anything else.
var ErrNotText = errors.New("it needs a text")

// textOperand compiles a part of a text, or an argument of a function of texts. A name that nothing binds is undefined there,
// so that "Dear ${name}" never comes to "Dear name".
func (b builder) textOperand(e ast.Expr) valueFunc {
	operand := b.side(e)
	return func(env Env) (value.Value, *Fault) {
		v, isWord, fault := operand.eval(env)
		if isWord {
			return value.Value{}, fault
		}
		return v, fault
	}
}

// join compiles a text with values.
func (b builder) join(e ast.Expr, parts []ast.Expr) valueFunc {
	operands := make([]valueFunc, len(parts))
	for i, part := range parts {
		operands[i] = b.textOperand(part)
	}
	return b.combine(e, operands, func(_ value.Calculator, values ...value.Value) (value.Value, error) { return value.Join(values...) })
}

// rewrite compiles `lower`, `upper` and `trim`. They leave undefined as it is, so `lower(x) == "a"` is as decided as `x == "a"`.
// They take a list only on the right of IN. Anywhere else it would pass for a text that equals none, and slip past a NEVER.
func (b builder) rewrite(e *ast.Apply, change func(string) string) valueFunc {
	x, result := b.textOperand(e.Operand()), b.result(e)
	return func(env Env) (value.Value, *Fault) {
		v, fault := x(env)
		switch {
		case fault != nil || !v.Defined():
			return v, fault
		case e.OfEach && v.Kind() == value.KindList:
			return v.WithTexts(change), nil
		case !v.IsText():
			return result(value.Value{}, ErrNotText)
		}
		return value.String(change(v.Str())), nil
	}
}

// ofText compiles a function that has no value without a text.
func (b builder) ofText(e, operand ast.Expr, compute func(string) (value.Value, error)) valueFunc {
	x, result := b.textOperand(operand), b.result(e)
	return func(env Env) (value.Value, *Fault) {
		v, fault := x(env)
		switch {
		case fault != nil:
			return v, fault
		case !v.IsText():
			return result(value.Value{}, ErrNotText)
		}
		return result(compute(v.Str()))
	}
}

// affix compiles `starts_with` and `ends_with`.
func (b builder) affix(e ast.Expr, args []ast.Expr, has func(whole, part string) bool) valueFunc {
	x, y, result := b.textOperand(args[0]), b.textOperand(args[1]), b.result(e)
	return func(env Env) (value.Value, *Fault) {
		whole, fault := x(env)
		if fault != nil {
			return whole, fault
		}
		part, fault := y(env)
		switch {
		case fault != nil:
			return part, fault
		case !whole.IsText() || !part.IsText():
			return result(value.Value{}, ErrNotText)
		}
		return value.Bool(has(whole.Str(), part.Str())), nil
	}
}

func (b builder) matches(e ast.Expr, args []ast.Expr) valueFunc {
	b.mentions.constant |= value.FromDeclared
	pattern, err := text.Compile(builtin.PatternAt(args, 1))
	return b.ofText(e, args[0], func(whole string) (value.Value, error) {
		if err != nil {
			return value.Value{}, err
		}
		return value.Bool(pattern.Matches(whole)), nil
	})
}

// domain compiles `domain`.
func (b builder) domain(e, operand ast.Expr) valueFunc {
	x, result := b.textOperand(operand), b.result(e)
	return func(env Env) (value.Value, *Fault) {
		addresses, fault := x(env)
		if fault != nil {
			return addresses, fault
		}
		return result(domainOf(addresses))
	}
}

var (
	errNoAddresses    = errors.New("the list holds no address")
	errSeveralDomains = errors.New("the addresses are at several domains")
)

// domainOf is `domain` of an address or a list of addresses. A list has one only if all its addresses have the same,
// so that whatever a rule finds of that domain is true of each of them.
func domainOf(addresses value.Value) (value.Value, error) {
	each := oneOrMany(addresses)
	if len(each) == 0 {
		return value.Value{}, errNoAddresses
	}
	shared := ""
	for i, address := range each {
		if !address.IsText() {
			return value.Value{}, ErrNotText
		}
		name, err := text.Domain(address.Str())
		if err != nil {
			return value.Value{}, err
		}
		if i > 0 && name != shared {
			return value.Value{}, errSeveralDomains
		}
		shared = name
	}
	return value.String(shared), nil
}

// oneOrMany returns the elements of a list, and any other value by itself.
func oneOrMany(v value.Value) []value.Value {
	if v.Kind() == value.KindList {
		return v.Items()
	}
	return []value.Value{v}
}

// inside compiles `inside`.
func (b builder) inside(e ast.Expr, args []ast.Expr) valueFunc {
	operands := []valueFunc{b.textOperand(args[0]), b.textOperand(args[1])}
	return b.combine(e, operands, func(_ value.Calculator, values ...value.Value) (value.Value, error) {
		return insideFolder(values[0], values[1])
	})
}

var (
	errNoPaths   = errors.New("the list holds no path")
	errSomePaths = errors.New("some of the paths are inside the folder, and some are not")
)

// insideFolder is `inside` of a path or a list of paths. A list has an answer only if all its paths have the same one,
// since an ALLOW needs each of them to be inside, and a NEVER needs only one.
func insideFolder(paths, folder value.Value) (value.Value, error) {
	if !folder.IsText() {
		return value.Value{}, ErrNotText
	}
	parent, err := text.ParseFolder(folder.Str())
	if err != nil {
		return value.Value{}, err
	}
	each := oneOrMany(paths)
	if len(each) == 0 {
		return value.Value{}, errNoPaths
	}
	inside := 0
	for _, path := range each {
		if !path.IsText() {
			return value.Value{}, ErrNotText
		}
		holds, err := parent.Holds(path.Str())
		if err != nil {
			return value.Value{}, err
		}
		if holds {
			inside++
		}
	}
	if inside != 0 && inside != len(each) {
		return value.Value{}, errSomePaths
	}
	return value.Bool(inside != 0), nil
}

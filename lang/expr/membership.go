package expr

// A list that was never read is not an empty one. So IN is unknown where it has nothing to look in, even in an ordinary
// condition, in which `NOT (to IN opted_out)` would otherwise hold. Nothing else is unknown in that logic.

import (
	"errors"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/value"
)

// ErrUnknownMembership is why an expression that rests on an unknown IN has no value.
var ErrUnknownMembership = errors.New("IN has no list or record on its right, nor a text on both sides")

func (b builder) membership(e *ast.Binary) truthFunc {
	if list, ok := e.Y.(*ast.List); ok {
		return b.oneOf(e.X, list)
	}
	right, isCell, isElement := ast.Holder(e)
	x, y, m := b.side(e.X), b.side(right), b.mode
	operand, _ := builtin.Rewritten(right)
	_, isPath := operand.(*ast.Path)
	return func(env Env) (value.Truth, *Fault) {
		item, _, fault := x.eval(env)
		if fault != nil {
			return m.fail(fault)
		}
		item, calculator := item.Single(), env.calculator()
		holder, isWord, fault := y.eval(env)
		isBlank := fault == silently && isPath && !calculator.Narrow
		if fault != nil && !isBlank {
			return m.fail(fault)
		}
		if isElement && !isWord && holder.Kind() == value.KindSymbol {
			holder = value.String(holder.Str())
		}
		truth := calculator.In(item, holder)
		if truth != value.Unknown || !calculator.Narrow && cannotLook(item, holder, isCell) {
			return truth, nil
		}
		return m.doubt(), nil
	}
}

// cannotLook reports whether the holder is to blame that IN has no answer. An empty cell was read, and holds nothing.
func cannotLook(item, holder value.Value, isCell bool) bool {
	if holder.Kind() == value.KindString {
		return item.Defined() && !item.IsText()
	}
	return !isCell && holder.Kind() != value.KindList && holder.Kind() != value.KindRecord
}

// oneOf compiles membership of a written list as `==` with each element, so that no list is built.
func (b builder) oneOf(subject ast.Expr, list *ast.List) truthFunc {
	b.mentions.constant |= value.FromDeclared
	x, m := b.side(subject), b.mode
	items := make([]*side, len(list.Items))
	for i, item := range list.Items {
		items[i] = b.beside(item, subject)
	}
	return func(env Env) (value.Truth, *Fault) {
		left, word, fault := x.eval(env)
		if fault != nil {
			return m.fail(fault)
		}
		left, found := left.Single(), value.False
		if !left.Defined() {
			found = m.doubt()
		}
		for _, item := range items {
			equal, fault := m.compare(env, ast.Eq, x, left, word, item)
			if fault != nil {
				return value.Unknown, fault
			}
			found = found.Or(equal)
		}
		return found, nil
	}
}

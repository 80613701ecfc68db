package expr

import (
	"cmp"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// Most guards compare a path with a constant, as `amount > $50` and `region == north` do. When the path holds a value of the
// constant's own kind, there is nothing to convert and nothing to doubt, and the closures here compare the two directly.
// In every other case they call the general comparison, so they need to know nothing of blanks, conversions or the logics.

// shortcut returns a quicker form of general, which compares x with y, or general itself if there is none.
func shortcut(op ast.Op, x, y *side, general truthFunc) truthFunc {
	if x.ref == nil {
		return general
	}
	constant := y.constant
	if y.ref != nil && y.ref.bare && !y.ref.argument && y.ref.fact == nil {
		constant = y.otherwise // a bare name stands for its symbol until something is written there
	}
	switch {
	case constant.Kind() == value.KindInt || constant.Kind() == value.KindMoney:
		return compareWhole(x.ref, op, constant, general)
	case constant.Kind() == value.KindReal && !constant.NonFinite():
		return compareReal(x.ref, op, constant.Real(), general)
	case !op.Orders() && hasOneSpelling(constant) && !value.Equal(constant, x.otherwise): // for the last, see spoofs
		return compareText(x.ref, op, constant.Str(), y.ref, general)
	}
	return general
}

// hasOneSpelling reports whether v is a text that equals no other text, unlike `yes`, which equals `TRUE`, and unlike a date.
func hasOneSpelling(v value.Value) bool {
	return v.IsText() && value.TruthWord(v.Str()) == value.Unknown && !v.IsTime()
}

// compareWhole compares a path with an integer, or with an amount, which is a whole number of its smallest unit.
func compareWhole(path *Ref, op ast.Op, constant value.Value, general truthFunc) truthFunc {
	kind, whole, truths := constant.Kind(), constant.Int(), truthsOf(op)
	return func(env Env) (value.Truth, *Fault) {
		found := path.plain(env)
		if found == nil || found.Value.Kind() != kind {
			return general(env)
		}
		return truths.at(cmp.Compare(found.Value.Int(), whole)), nil
	}
}

func compareReal(path *Ref, op ast.Op, constant float64, general truthFunc) truthFunc {
	truths := truthsOf(op)
	return func(env Env) (value.Truth, *Fault) {
		found := path.plain(env)
		if found == nil || found.Value.Kind() != value.KindReal || found.Value.NonFinite() {
			return general(env)
		}
		return truths.at(cmp.Compare(found.Value.Real(), constant)), nil
	}
}

// compareText is == or != between a path and a text. name is the bare name that spells the text, or nil for a literal.
func compareText(path *Ref, op ast.Op, text string, name *Ref, general truthFunc) truthFunc {
	return func(env Env) (value.Truth, *Fault) {
		found := path.plain(env)
		if found == nil || !found.Value.IsText() || name != nil && env.State.everSet(name.Slot) {
			return general(env)
		}
		equal := found.Value.Str() == text
		return value.TruthOf(equal == (op == ast.Eq)), nil
	}
}

package expr

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

func (b builder) truth(e ast.Expr) truthFunc {
	switch e := e.(type) {
	case *ast.Unary:
		if e.Op == ast.Not {
			x := b.truth(e.X)
			return func(env Env) (value.Truth, *Fault) {
				truth, fault := x(env)
				return truth.Not(), fault
			}
		}
	case *ast.Binary:
		switch {
		case e.Op == ast.And:
			return b.mode.connective(b.truth(e.X), b.truth(e.Y), value.False)
		case e.Op == ast.Or:
			return b.mode.connective(b.truth(e.X), b.truth(e.Y), value.True)
		case e.Op == ast.In:
			return b.membership(e)
		case e.Op.Compares() && ast.HasTally(e):
			return b.tallyComparison(e)
		case e.Op.Compares():
			return b.comparison(e)
		}
	case *ast.Apply, *ast.List, *ast.Literal, *ast.Path, *ast.Tally: // a value, which is true or false by what it holds
	}
	return b.valueAsTruth(e)
}

// connective is AND when False decides it, and OR when True does.
func (m mode) connective(x, y truthFunc, decides value.Truth) truthFunc {
	return func(env Env) (value.Truth, *Fault) {
		first, fault := x(env)
		if first == decides || fault != nil {
			return first, fault
		}
		second, fault := y(env)
		if second == decides {
			return second, fault
		}
		if first == value.Unknown && fault != nil && m == ordinary {
			return first, undecided // with its list, the first side might have decided
		}
		if first == value.Unknown {
			return first, fault
		}
		return second, fault
	}
}

// doubt is what ignorance comes to.
func (m mode) doubt() value.Truth {
	if m == ordinary {
		return value.False
	}
	return value.Unknown
}

// fail is what a fault comes to. In a guard it goes no further than its comparison.
func (m mode) fail(fault *Fault) (value.Truth, *Fault) {
	if m == threeValued {
		return value.Unknown, nil
	}
	return value.Unknown, fault
}

func (b builder) valueAsTruth(e ast.Expr) truthFunc {
	x, m := b.side(e), b.mode
	return func(env Env) (value.Truth, *Fault) {
		v, word, fault := x.eval(env)
		switch {
		case fault != nil:
			return m.fail(fault)
		case !v.Single().Defined(), word && value.TruthWord(v.Str()) != value.True && !value.FalseWord(v.Str()):
			return m.doubt(), nil
		}
		return value.TruthOf(v.Truthy()), nil
	}
}

// side is an operand, which can tell a name that stands for itself from a symbol that was stored.
type side struct {
	ref       *Ref
	mode      mode
	otherwise value.Value // of a path that is unbound
	general   valueFunc   // of all but a path
	constant  value.Value // of a literal
	isWord    bool        // a guard seems to mean the name as a symbol
}

func (b builder) side(e ast.Expr) *side {
	if path, ok := e.(*ast.Path); ok {
		r := b.mention(path.Name)
		if path.Cell && b.mode == ordinary {
			return &side{ref: r, mode: b.mode, otherwise: value.String("")}
		}
		operand := &side{ref: r, mode: b.mode, isWord: b.inCall && r.protection.MeantAsSymbol}
		if !path.Optional {
			operand.otherwise = b.whenUnbound(r)
		}
		return operand
	}
	operand := &side{general: b.value(e)}
	if literal, ok := e.(*ast.Literal); ok {
		operand.constant = literal.Value
	}
	return operand
}

// beside compiles an operand that is compared with another. Beside `action.origin`, an origin's name is that symbol.
func (b builder) beside(e, other ast.Expr) *side {
	path, _ := e.(*ast.Path)
	if subject, ok := other.(*ast.Path); ok && path != nil && subject.Name == "action.origin" &&
		slices.Contains([]Origin{OriginPlan, OriginLLM, OriginEvent, OriginDelegate}, Origin(path.Name)) {
		e = &ast.Literal{Span: path.Span, Value: value.Symbol(path.Name)}
	}
	return b.side(e)
}

// eval returns the operand, and whether it is an unbound bare name.
func (s *side) eval(env Env) (v value.Value, word bool, fault *Fault) {
	if s.ref == nil {
		v, fault = s.general(env)
		return v, false, fault
	}
	if found := s.ref.plain(env); found != nil {
		return found.Value, false, nil
	}
	found, how := s.ref.lookup(env)
	if how == unbound {
		return s.otherwise, s.ref.bare, nil
	}
	v, fault = s.mode.see(found.Value, how)
	return v, false, fault
}

// spoofs reports whether v is this operand's own symbol while a payload's key has taken the name over.
// A stranger could otherwise disarm `bay == occupied` by sending a key called `occupied`.
func (s *side) spoofs(env Env, v value.Value) bool {
	return s.ref != nil && s.otherwise.Defined() && env.State.at(s.ref.Slot).defined == Outside.bit() && value.Equal(v, s.otherwise)
}

// takenOver reports whether a key from outside answers for a word. A stranger could otherwise meet `tier == gold` by sending
// a key called `gold` that holds their own tier.
func (s *side) takenOver(env Env) bool {
	return s.isWord && env.State.at(s.ref.Slot).defined == Outside.bit() && env.Call.Arg(s.ref.Name).Name == ""
}

func (b builder) comparison(e *ast.Binary) truthFunc {
	x, y := b.beside(e.X, e.Y), b.beside(e.Y, e.X)
	return shortcut(e.Op, x, y, b.mode.comparison(e.Op, x, y))
}

func (m mode) comparison(op ast.Op, x, y *side) truthFunc {
	return func(env Env) (value.Truth, *Fault) {
		left, leftWord, fault := x.eval(env)
		if fault != nil {
			return m.fail(fault)
		}
		return m.compare(env, op, x, left, leftWord, y)
	}
}

// compare evaluates the right side, and compares it with the left one.
func (m mode) compare(env Env, op ast.Op, x *side, left value.Value, leftWord bool, y *side) (value.Truth, *Fault) {
	right, rightWord, fault := y.eval(env)
	if left.Kind() != value.KindList || right.Kind() != value.KindList {
		left, right = left.Single(), right.Single()
	}
	switch {
	case fault != nil:
		return m.fail(fault)
	case !left.Defined() || !right.Defined():
		if m == ordinary {
			return value.TruthOf(op == ast.Ne && left.Defined() != right.Defined()), nil
		}
		return value.Unknown, nil
	case m == threeValued && leftWord && rightWord:
		return value.Unknown, nil
	case op.Orders():
		return m.order(env.calculator(), op, left, right), nil
	}
	equal := env.calculator().Equal(left, right)
	if m == threeValued && !equal && (left.IsNaN() || right.IsNaN() || y.spoofs(env, left) || x.spoofs(env, right)) {
		return value.Unknown, nil
	}
	if m == threeValued && equal && y.takenOver(env) {
		return value.Unknown, nil
	}
	return value.TruthOf(equal == (op == ast.Eq)), nil
}

func (m mode) order(c value.Calculator, op ast.Op, left, right value.Value) value.Truth {
	order, ordered := c.Compare(left, right)
	if !ordered || m == threeValued && (left.NonFinite() || right.NonFinite()) {
		return m.doubt()
	}
	return truthsOf(op).at(order)
}

// truths is what a comparison comes to when its left side is less than the right, equal to it, and greater.
type truths [3]value.Truth

func truthsOf(op ast.Op) truths {
	return truths{
		value.TruthOf(op == ast.Lt || op == ast.Le || op == ast.Ne),
		value.TruthOf(op == ast.Le || op == ast.Eq || op == ast.Ge),
		value.TruthOf(op == ast.Gt || op == ast.Ge || op == ast.Ne),
	}
}

// at takes an order of -1, 0 or 1.
func (t truths) at(order int) value.Truth { return t[order+1] }

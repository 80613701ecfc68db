package symbolic

// An operation on reals gives a new unknown. It is never taken to be the exact result: it is near that, and rounding keeps order.

import (
	"math/big"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

const (
	// moderate bounds the operands whose rounding error is known to be below a millionth of their factor.
	moderate = 1_000_000_000
	// everyIntegerIsReal bounds the integers that a real holds exactly.
	everyIntegerIsReal = 1 << 53
)

var millionth = big.NewRat(1, 1_000_000)

// rounding is one operation on reals.
type rounding struct {
	*Algebra
	op            ast.Op
	x, y          *Atom
	exact, result *solver.Term
}

// rounded is x op y as a real.
func (a *Algebra) rounded(op ast.Op, x, y *Atom) Value {
	s, t := a.traitsOf(x), a.traitsOf(y)
	exact := a.term(op, s.size, t.size)
	if a.Hopeful {
		return only(a.number(value.KindReal, exact))
	}
	result := a.Wild(KindsOf(value.KindReal))
	traits := a.traitsOf(result.Cases[0].Atom)
	r := rounding{Algebra: a, op: op, x: x, y: y, exact: exact, result: traits.size}
	finite := a.And(a.nonFinite(s).Not(), a.nonFinite(t).Not())
	near, margin := r.errorBound()
	facts := a.All(a.Implies(near, a.within(r.result, exact, margin)), r.keepsSign(), r.keepsSides(), r.keepsOrder(), r.keepsLimits())
	if x.constant.Defined() != y.constant.Defined() && r.isLinear() {
		facts = a.And(facts, r.monotone(margin))
	}
	a.ConstrainVariable(r.result, a.Implies(finite, facts))
	// Finite operands give no NaN, since a division by zero is a fault.
	traits.nan = a.And(traits.nan, finite.Not())
	traits.infinite = a.And(traits.infinite, a.And(finite, a.Or(near, r.staysFinite())).Not())
	return result
}

func (r rounding) size(x *Atom) *solver.Term { return r.traitsOf(x).size }
func (r rounding) isSum() bool               { return r.op == ast.Add || r.op == ast.Sub }

func (r rounding) isLinear() bool {
	return r.isSum() || r.size(r.y).Constant() != nil || r.op == ast.Mul && r.size(r.x).Constant() != nil
}

func (a *Algebra) small(x *solver.Term) Formula {
	return a.Between(a.Int(-moderate), x, a.Int(moderate))
}

// slope returns the size of the factor in a product or quotient that is linear.
func (r rounding) slope() *big.Rat {
	factor := r.size(r.y)
	if factor.Constant() == nil {
		factor = r.size(r.x)
	}
	return new(big.Rat).Abs(r.term(r.op, r.Int(1), factor).Constant())
}

// errorBound returns where the result is known to be within a margin of the exact one.
func (r rounding) errorBound() (Formula, *big.Rat) {
	near := r.And(r.small(r.size(r.x)), r.small(r.size(r.y)))
	switch {
	case r.isSum():
		return near, millionth
	case !r.isLinear() && r.op == ast.Div:
		return r.All(near, r.small(r.exact), r.within(r.size(r.y), r.Int(0), new(big.Rat).Mul(millionth, half)).Not()), millionth
	case !r.isLinear():
		return r.And(near, r.small(r.exact)), millionth
	}
	slope := r.slope()
	if slope.Cmp(big.NewRat(moderate, 1)) > 0 {
		return False, millionth
	}
	return near, slope.Mul(millionth, slope.Add(slope, wholeGrain))
}

// narrow says that an operand is not too large to be stored. Its size is asked about only where a product needs that.
func (r rounding) narrow(x *Atom) Formula {
	t := r.traitsOf(x)
	if !x.mayBeWide() {
		return True
	}
	narrow := r.Or(t.integer, t.money).Not()
	if x.ofProduct || !r.isLinear() {
		return r.Or(narrow, r.small(t.size))
	}
	return narrow
}

// staysFinite returns where operands that are not moderate give a finite result all the same.
func (r rounding) staysFinite() Formula {
	switch {
	case r.isSum():
		return r.Or(r.And(r.small(r.size(r.x)), r.narrow(r.y)), r.And(r.small(r.size(r.y)), r.narrow(r.x)))
	case r.isLinear() && r.slope().Cmp(wholeGrain) <= 0:
		return r.And(r.narrow(r.x), r.narrow(r.y))
	}
	return r.All(r.traitsOf(r.x).money, r.traitsOf(r.y).money, solver.Const(!r.x.mayBeWide() && !r.y.mayBeWide()))
}

// keepsSide says that the result is on the same side of a real as the exact result is.
func (r rounding) keepsSide(of *solver.Term) Formula {
	return r.And(r.Implies(r.AtMost(of, r.exact), r.AtMost(of, r.result)), r.Implies(r.AtMost(r.exact, of), r.AtMost(r.result, of)))
}

func (r rounding) keepsSign() Formula { return r.keepsSide(r.Int(0)) }

// keepsSides says that taking something away never gives more than there was, and the like.
func (r rounding) keepsSides() Formula {
	facts := True
	for _, x := range [...]*Atom{r.x, r.y} {
		if x.constant.Defined() || !r.isLinear() || x != r.x && r.op != ast.Add && r.op != ast.Mul {
			continue
		}
		size, edge, negativeEdge := r.size(x), r.Int(everyIntegerIsReal), r.Int(-everyIntegerIsReal)
		// A larger integer is itself rounded first, but not past the edge.
		large := r.And(
			r.Implies(r.And(r.Less(edge, size), r.AtMost(size, r.exact)), r.AtMost(edge, r.result)),
			r.Implies(r.And(r.Less(size, negativeEdge), r.AtMost(r.exact, size)), r.AtMost(r.result, negativeEdge)))
		fact := r.If(r.Between(negativeEdge, size, edge), r.keepsSide(size), large)
		facts = r.And(facts, r.Or(r.traitsOf(x).money, fact))
	}
	return facts
}

// keepsOrder relates the result to those of the same operation on the same unknown with other constants:
// 20% of a positive price is never more than 25% of it.
func (r rounding) keepsOrder() Formula {
	const remembered = 4
	unknown, constant := r.x, r.y
	if r.x.constant.Defined() && (r.op == ast.Add || r.op == ast.Mul) {
		unknown, constant = r.y, r.x
	}
	if !constant.constant.IsNumber() || constant.constant.NonFinite() {
		return True
	}
	key, facts := operation{name: r.op.String(), x: unknown}, True
	earlier := r.roundings[key]
	for _, other := range earlier[max(0, len(earlier)-remembered):] {
		facts = r.All(facts,
			r.Implies(r.AtMost(other.exact, r.exact), r.AtMost(other.result, r.result)),
			r.Implies(r.AtMost(r.exact, other.exact), r.AtMost(r.result, other.result)))
	}
	r.roundings[key] = append(earlier, r)
	return facts
}

// keepsLimits says that operands within their limits give a result within that of the limits: 20% of at most 100 is at most 20.
func (r rounding) keepsLimits() Formula {
	facts, x, y, zero := True, r.size(r.x), r.size(r.y), r.Int(0)
	for _, first := range limitsOf(r.x) {
		for _, second := range limitsOf(r.y) {
			result, err := exactOps[r.op](r.calculator, value.Real(first), value.Real(second))
			if err != nil || result.NonFinite() || !r.isSum() && (first < 0 || second < 0) {
				continue
			}
			x0, y0, limit := r.termOf(value.Real(first)), r.termOf(value.Real(second)), r.termOf(result)
			lessY, moreY := r.AtMost(y, y0), r.AtMost(y0, y)
			if r.op == ast.Sub || r.op == ast.Div {
				lessY, moreY = moreY, lessY
			}
			below, above := r.And(r.AtMost(x, x0), lessY), r.And(r.AtMost(x0, x), moreY)
			if !r.isSum() {
				below, above = r.And(below, r.AtMost(zero, y)), r.And(above, r.Less(zero, y))
			}
			facts = r.All(facts, r.Implies(below, r.AtMost(r.result, limit)), r.Implies(above, r.AtMost(limit, r.result)))
		}
	}
	return r.Implies(r.All(r.narrow(r.x), r.narrow(r.y), r.traitsOf(r.x).money.Not()), facts)
}

// monotone says that an operand beyond the moderate ones gives a result beyond theirs.
func (r rounding) monotone(margin *big.Rat) Formula {
	x, y := r.size(r.x), r.size(r.y)
	operand, fixed := x, y
	at := func(n int64) *solver.Term { return r.term(r.op, r.Int(n), y) }
	if x.Constant() != nil {
		operand, fixed = y, x
		at = func(n int64) *solver.Term { return r.term(r.op, x, r.Int(n)) }
	}
	if fixed.Constant() == nil || r.small(fixed) != True || !r.isSum() && r.slope().Cmp(big.NewRat(moderate, 1)) > 0 {
		return True
	}
	above, below := r.Less(r.Int(moderate), operand), r.Less(operand, r.Int(-moderate))
	high, low := at(moderate), at(-moderate)
	if r.Less(high, low) == True {
		above, below, high, low = below, above, low, high
	}
	return r.And(
		r.Implies(above, r.AtMost(r.Sub(high, r.Number(margin)), r.result)),
		r.Implies(below, r.AtMost(r.result, r.Add(low, r.Number(margin)))))
}

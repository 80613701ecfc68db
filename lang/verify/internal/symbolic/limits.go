package symbolic

// The constants that a number is compared with are likely to be the ends of its range. Facts about arithmetic that hold at any
// point are stated at those, so a poor guess can cost a proof and never earns one.

import (
	"math"
	"math/big"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// noteLimit remembers a constant that x is compared with, if it is a moderate number or amount.
func (x *Atom) noteLimit(constant value.Value) {
	const maxLimits = 3
	if limit, ok := moderateReal(constant); ok && len(x.limits) < maxLimits && !slices.Contains(x.limits, limit) {
		x.limits = append(x.limits, limit)
	}
}

func moderateReal(v value.Value) (float64, bool) {
	size := v.Float()
	if v.Kind() == value.KindMoney {
		size = v.Money().Dollars()
	}
	return size, (v.IsNumber() || v.Kind() == value.KindMoney) && math.Abs(size) <= moderate
}

func limitsOf(x *Atom) []float64 {
	if size, ok := moderateReal(x.constant); ok {
		return []float64{size}
	}
	return x.limits
}

// boundByLimits says of a product of two unknowns, and of what is then added to it or multiplied with it, that operands below their
// highest limits give a result below that of the limits. The solver would otherwise work that out for each mix of kinds.
func (a *Algebra) boundByLimits(op ast.Op, x, y *Atom, result Value) {
	multipliesUnknowns := op == ast.Mul && !x.constant.Defined() && !y.constant.Defined()
	goesOn := (op == ast.Add || op == ast.Mul) && (x.ofProduct || y.ofProduct)
	if a.Hopeful || !multipliesUnknowns && !goesOn {
		return
	}
	x0, y0 := a.highestLimit(x), a.highestLimit(y)
	if x0 == nil || y0 == nil {
		return
	}
	first, second := a.traitsOf(x).size, a.traitsOf(y).size
	below := a.And(a.AtMost(first, x0), a.AtMost(second, y0))
	if op == ast.Mul { // two negative factors can give any product
		below = a.And(below, a.Or(a.AtMost(a.Int(0), first), a.AtMost(a.Int(0), second)))
	}
	neitherIsNegative := a.And(a.AtMost(a.Int(0), first), a.AtMost(a.Int(0), second))
	limit := roundedUp(a.term(op, x0, y0).Constant(), moneyGrain)
	nearly, _ := limit.Float64()
	for _, c := range result.Cases {
		made := c.Atom
		if made.constant.Defined() {
			continue
		}
		made.ofProduct = true
		made.noteLimit(value.Real(nearly))
		// A real is rounded in its own way, and keepsLimits bounds it.
		if made.term != nil && made.term.Constant() == nil && !made.kinds.has(value.KindReal) {
			a.ConstrainVariable(made.term, a.Implies(a.And(c.When, below), a.AtMost(made.term, a.Number(limit))))
			a.ConstrainVariable(made.term, a.Implies(a.And(c.When, neitherIsNegative), a.AtMost(a.Int(0), made.term)))
		}
	}
}

// ProductLimit returns the highest limit among the products that v may be, and undefined if it is none.
func (a *Algebra) ProductLimit(v Value) (limit value.Value) {
	for _, c := range v.Cases {
		if x := c.Atom; x.ofProduct && len(x.limits) > 0 && (!limit.Defined() || limit.Float() < x.limits[0]) {
			limit = value.Real(x.limits[0])
		}
	}
	return limit
}

// shareLimit gives the limit of a stored product to the unknown that stands for what an earlier turn has stored there.
func (a *Algebra) shareLimit(v Value) {
	limit := a.ProductLimit(v)
	for _, c := range v.Cases {
		if x := c.Atom; limit.Defined() && !x.constant.Defined() && len(x.limits) == 0 {
			x.ofProduct = true
			x.noteLimit(limit)
		}
	}
}

// highestLimit returns nil if x has no limit, or only negative ones.
func (a *Algebra) highestLimit(x *Atom) *solver.Term {
	limits := limitsOf(x)
	if len(limits) == 0 || slices.Max(limits) < 0 {
		return nil
	}
	return a.termOf(value.Real(slices.Max(limits)))
}

// roundedUp returns the least multiple of grain that is not below x.
func roundedUp(x, grain *big.Rat) *big.Rat {
	steps := new(big.Rat).Quo(x, grain)
	below := new(big.Int).Div(new(big.Int).Neg(steps.Num()), steps.Denom())
	return steps.Mul(steps.SetInt(below.Neg(below)), grain)
}

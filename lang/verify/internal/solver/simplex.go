package solver

import "math/big"

// nudged is a number plus a multiple of an infinitesimal, which turns a strict bound into a plain one.
type nudged struct{ value, nudge *big.Rat }

func (n nudged) sign() int {
	if sign := n.value.Sign(); sign != 0 {
		return sign
	}
	return n.nudge.Sign()
}

func (n nudged) compare(other nudged) int {
	if !same(n.value, other.value) {
		return compareNumbers(n.value, other.value)
	}
	return compareNumbers(n.nudge, other.nudge)
}

func (n *nudged) negative() *nudged {
	if n == nil {
		return nil
	}
	return &nudged{negative(n.value), negative(n.nudge)}
}

// plus returns n + factor × other.
func (n nudged) plus(factor *big.Rat, other nudged) nudged {
	if other.value.Sign() != 0 {
		n.value = sum(n.value, product(factor, other.value))
	}
	if other.nudge.Sign() != 0 {
		n.nudge = sum(n.nudge, product(factor, other.nudge))
	}
	return n
}

func (n nudged) at(epsilon *big.Rat) *big.Rat { return sum(n.value, product(n.nudge, epsilon)) }

// column is a variable or a sum, with its bounds and present value.
type column struct {
	interval
	low, high *nudged
	value     nudged
	equation  []*big.Rat // the column in terms of those that have no equation; nil stands for 0
}

func (c *column) canRise() bool { return c.high == nil || c.value.compare(*c.high) < 0 }
func (c *column) canFall() bool { return c.low == nil || c.value.compare(*c.low) > 0 }

// tableau is the general simplex method of Dutertre and de Moura, with Bland's rule.
type tableau struct {
	variables []*variable // the first columns
	columns   []column
}

// newTableau returns nil when the tableau would cost more than the work that is left.
func (s *Session) newTableau(sums []interval, alone map[*variable]interval, model *Model) *tableau {
	t, places := &tableau{}, map[*variable]int{}
	add := func(in interval, value *big.Rat) *column {
		low, high := s.ends(in)
		t.columns = append(t.columns, column{interval: in, low: low, high: high, value: nudged{value, zero}})
		return &t.columns[len(t.columns)-1]
	}
	for _, in := range sums {
		for _, p := range in.row.parts {
			if _, ok := places[p.variable]; !ok {
				places[p.variable] = len(t.variables)
				t.variables = append(t.variables, p.variable)
				add(alone[p.variable], model.sum(p.variable.alone.parts, zero))
			}
		}
	}
	width := len(t.variables) + len(sums)
	s.work -= costCell * width * (1 + len(sums)/8)
	if s.work < 0 {
		return nil
	}
	for _, in := range sums {
		c := add(in, model.sum(in.row.parts, zero))
		c.equation = make([]*big.Rat, width)
		for _, p := range in.row.parts {
			c.equation[places[p.variable]] = p.factor
		}
	}
	return t
}

// solve brings every column within its bounds, or returns a clause that the bounds break.
// It returns neither when the work runs out.
func (t *tableau) solve(work *int) (conflict []Formula, solved bool) {
	for *work > 0 {
		stray, target := t.firstStray()
		if target == nil {
			return nil, true
		}
		c := &t.columns[stray]
		rising := target == c.low
		conflict = []Formula{c.below.Not()}
		if rising {
			conflict[0] = c.above.Not()
		}
		entering := -1
		for i := 0; i < len(c.equation) && entering < 0; i++ {
			switch other, factor := &t.columns[i], c.equation[i]; {
			case factor == nil:
			case (factor.Sign() > 0) == rising && !other.canRise():
				conflict = append(conflict, other.below.Not())
			case (factor.Sign() > 0) != rising && !other.canFall():
				conflict = append(conflict, other.above.Not())
			default:
				entering = i
			}
		}
		if entering < 0 {
			return conflict, false
		}
		*work -= t.pivot(stray, entering, *target)
	}
	return nil, false
}

// firstStray returns the first column that is out of bounds, and the end that it must come back to.
func (t *tableau) firstStray() (int, *nudged) {
	for i := range t.columns {
		switch c := &t.columns[i]; {
		case c.equation == nil:
		case c.low != nil && c.value.compare(*c.low) < 0:
			return i, c.low
		case c.high != nil && c.value.compare(*c.high) > 0:
			return i, c.high
		}
	}
	return 0, nil
}

// pivot moves the leaving column to target by changing the entering one, swaps their roles, and returns the cost.
func (t *tableau) pivot(leaving, entering int, target nudged) (cost int) {
	old, in := &t.columns[leaving], &t.columns[entering]
	inverse := new(big.Rat).Inv(old.equation[entering])
	shift := nudged{zero, zero}.plus(inverse, target.plus(negative(unit), old.value))
	solved := old.equation
	for i, factor := range solved {
		if factor != nil {
			solved[i] = negative(product(factor, inverse))
		}
	}
	solved[leaving], solved[entering] = inverse, nil
	old.equation, old.value = nil, target
	for i := range t.columns {
		c := &t.columns[i]
		if c.equation == nil || c.equation[entering] == nil {
			continue
		}
		weight := c.equation[entering]
		c.equation[entering], c.value = nil, c.value.plus(weight, shift)
		for j, factor := range solved {
			if factor == nil {
				continue
			}
			total := product(weight, factor)
			if c.equation[j] != nil {
				total = sum(total, c.equation[j])
			}
			cost += costCell * (1 + total.Denom().BitLen()/32)
			c.equation[j] = total
			if total.Sign() == 0 {
				c.equation[j] = nil
			}
		}
	}
	in.equation, in.value = solved, in.value.plus(unit, shift)
	return cost + costCell*len(t.columns)
}

// epsilon returns a power of ten that can stand for the infinitesimal.
func (t *tableau) epsilon() *big.Rat {
	epsilon := unit
	for _, c := range t.columns {
		for c.low != nil && compareNumbers(c.value.at(epsilon), c.low.at(epsilon)) < 0 ||
			c.high != nil && compareNumbers(c.value.at(epsilon), c.high.at(epsilon)) > 0 {
			epsilon = product(epsilon, big.NewRat(1, 10))
		}
	}
	return epsilon
}

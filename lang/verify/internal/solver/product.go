package solver

// A product of two unknowns is a variable of its own. Where a model gives it the wrong value, the solver learns the tangent
// planes at some point (a, b): the sign of (x-a)(y-b) is known in each quadrant, and that is linear in x, y and their product.
// Such a lemma is true at any point. At the corners of the factors' ranges it bounds the product as tightly as can be.

import (
	"math/big"
	"slices"
)

// factors are those of a product.
type factors struct{ x, y *Term }

// maxTangents is how many lemmas one query may learn. Past that a model stands although its products are wrong,
// and is marked Unchecked. Impossible is always certain.
const maxTangents = 48

// Product returns x × y. It is a whole multiple of the product of their grains, if both have one.
func (b *Builder) Product(x, y *Term) *Term {
	switch {
	case x.Constant() != nil:
		return b.Scale(y, x.constant)
	case y.Constant() != nil:
		return b.Scale(x, y.constant)
	case x.key() > y.key():
		x, y = y, x
	}
	of := factors{x, y}
	if b.products[of] == nil {
		var grain *big.Rat
		if first, second := x.grain(), y.grain(); first != nil && second != nil {
			grain = product(first, second)
		}
		p := b.Variable(grain)
		p.parts[0].variable.of, b.products[of] = &of, p
		b.ConstrainVariable(p, b.tangents(p, of, zero, zero))
	}
	return b.products[of]
}

// grain returns a number that divides every value of t, or nil.
func (t *Term) grain() *big.Rat {
	withConstant := append(slices.Clone(t.parts), part{&variable{grain: unit}, t.constant})
	return commonGrain(withConstant)
}

// tangents returns the lemma on the product p at the point (x0, y0).
func (b *Builder) tangents(p *Term, of factors, x0, y0 *big.Rat) Formula {
	plane := b.Sub(b.Add(b.Scale(of.x, y0), b.Scale(of.y, x0)), b.Number(product(x0, y0)))
	right, left := b.AtMost(b.Number(x0), of.x), b.AtMost(of.x, b.Number(x0))
	up, down := b.AtMost(b.Number(y0), of.y), b.AtMost(of.y, b.Number(y0))
	return b.And(
		b.Implies(b.Or(b.And(right, up), b.And(left, down)), b.AtMost(plane, p)),
		b.Implies(b.Or(b.And(right, down), b.And(left, up)), b.AtMost(p, plane)))
}

// productsAgree reports whether the model multiplies correctly where that matters. If it does not, the SAT solver is told why.
func (s *Session) productsAgree(assumptions, bounds []Formula, model *Model) bool {
	wrong := s.b.wrongProduct(assumptions, model)
	if s.tangents >= maxTangents || wrong != nil && s.makesDo() {
		model.Unchecked = model.Unchecked || wrong != nil
		return true
	}
	if wrong != nil {
		s.correct(wrong, s.rangesOf(s.intervals(bounds)), model)
	}
	return wrong == nil
}

// wrongProduct returns a product that the model has wrong, among those that its reasons for the formulas rest on, or nil.
func (b *Builder) wrongProduct(fs []Formula, model *Model) *variable {
	if len(b.products) == 0 {
		return nil
	}
	seen := map[Formula]bool{}
	for pending := slices.Clone(fs); len(pending) > 0; pending = pending[1:] {
		f := pending[0]
		if seen[f] {
			continue
		}
		seen[f] = true
		switch n := b.node(f); {
		case n.kind == nodeBound:
			for _, p := range b.boundOf(f).row.parts {
				v := p.variable
				if v.of != nil && !same(model.Value(v.term), product(model.Value(v.of.x), model.Value(v.of.y))) {
					return v
				}
				pending = append(pending, v.constraint)
			}
		case n.kind != nodeAnd:
		case !f.negated():
			pending = append(pending, n.x, n.y)
		case model.Holds(n.x):
			pending = append(pending, n.y.Not())
		default:
			pending = append(pending, n.x.Not())
		}
	}
	return nil
}

// correct learns a lemma that the model breaks: at a corner if there is such a one, and otherwise at the model's own point.
func (s *Session) correct(v *variable, known ranges, model *Model) {
	x, y := known.ofParts(v.of.x.parts, v.of.x.constant), known.ofParts(v.of.y.parts, v.of.y.constant)
	for _, x0 := range [...]*big.Rat{x.high, x.low} {
		for _, y0 := range [...]*big.Rat{y.high, y.low} {
			if x0 == nil || y0 == nil {
				continue
			}
			if lemma := s.b.tangents(v.term, *v.of, x0, y0); !model.Holds(lemma) {
				s.learn(lemma)
				return
			}
		}
	}
	s.learn(s.b.tangents(v.term, *v.of, model.Value(v.of.x), model.Value(v.of.y)))
	// With one factor held where it is, the lemma is exact. Trying each in turn soon finds a true model, if there is one.
	held := v.of.x
	if s.tangents%2 == 0 {
		held = v.of.y
	}
	hint := s.b.Equal(held, s.b.Number(model.Value(held)))
	s.load(hint)
	s.hints = append(s.hints, hint)
}

func (s *Session) learn(lemma Formula) {
	s.tangents++
	s.load(lemma)
	s.clause(lemma)
	s.facts = append(s.facts, lemma)
}

// extent is the numbers between two ends. A nil end is open.
type extent struct{ low, high *big.Rat }

func (e extent) scaled(factor *big.Rat) extent {
	if factor.Sign() < 0 {
		e.low, e.high = e.high, e.low
	}
	if e.low != nil {
		e.low = product(e.low, factor)
	}
	if e.high != nil {
		e.high = product(e.high, factor)
	}
	return e
}

func (e extent) plus(other extent) (total extent) {
	if e.low != nil && other.low != nil {
		total.low = sum(e.low, other.low)
	}
	if e.high != nil && other.high != nil {
		total.high = sum(e.high, other.high)
	}
	return total
}

func (e extent) within(other extent) extent {
	if e.low == nil || other.low != nil && other.low.Cmp(e.low) > 0 {
		e.low = other.low
	}
	if e.high == nil || other.high != nil && other.high.Cmp(e.high) < 0 {
		e.high = other.high
	}
	return e
}

// ranges holds what some bounds say of each variable.
type ranges map[*variable]extent

func (r ranges) ofParts(parts []part, constant *big.Rat) extent {
	total := extent{constant, constant}
	for _, p := range parts {
		total = total.plus(r[p.variable].scaled(p.factor))
	}
	return total
}

// rangesOf passes the bounds on from one variable to the next, a few times over.
func (s *Session) rangesOf(intervals []interval) ranges {
	const rounds = 4
	known := ranges{}
	for range rounds {
		for _, in := range intervals {
			var whole extent
			low, high := s.ends(in)
			if low != nil {
				whole.low = low.value
			}
			if high != nil {
				whole.high = high.value
			}
			for i, p := range in.row.parts {
				others := known.ofParts(slices.Delete(slices.Clone(in.row.parts), i, i+1), zero)
				rest := whole.plus(others.scaled(minusUnit))
				known[p.variable] = known[p.variable].within(rest.scaled(quotient(unit, p.factor)))
				s.work -= costCell * len(in.row.parts)
			}
		}
	}
	return known
}

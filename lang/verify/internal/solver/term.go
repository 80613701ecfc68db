package solver

import (
	"math/big"
	"slices"
	"strconv"
)

// variable is an unknown number. With a grain it is a whole multiple of that, and otherwise any real.
type variable struct {
	id         int
	grain      *big.Rat
	constraint Formula
	alone      *row
	term       *Term
	of         *factors // of a product
}

type part struct {
	variable *variable
	factor   *big.Rat
}

// Term is a constant plus multiples of variables. Equal Terms of one Builder are the same pointer.
// Rationals are shared, and never changed once made.
type Term struct {
	parts    []part // by variable
	constant *big.Rat
}

// row is a sum of variables whose first factor is 1: the left side of a bound.
type row struct {
	parts []part
	grain *big.Rat // every value of the row is a multiple of this; nil if it holds a real
}

// bound is the comparison row <= limit, or row < limit. On a row with a grain it is never strict.
type bound struct {
	row    *row
	limit  *big.Rat
	rough  float64 // limit, for quick ordering
	strict bool
}

type boundKey struct {
	row    *row
	limit  *Term
	strict bool
}

type comparison struct {
	x, y   *Term
	strict bool
}

// Variable returns a new unknown that is a whole multiple of grain, or any real if grain is nil.
func (b *Builder) Variable(grain *big.Rat) *Term {
	b.variables++
	v := &variable{id: b.variables, grain: grain, constraint: True}
	parts := []part{{v, unit}}
	v.alone, v.term = &row{parts: parts, grain: grain}, &Term{parts: parts, constant: zero}
	return v.term
}

// ConstrainVariable makes every query that mentions v, which came from Variable, assume fact.
func (b *Builder) ConstrainVariable(v *Term, fact Formula) {
	unknown := v.parts[0].variable
	unknown.constraint = b.And(unknown.constraint, fact)
}

// Number returns a constant, and keeps x.
func (b *Builder) Number(x *big.Rat) *Term { return b.intern(&Term{constant: x}) }

// Int returns a whole constant.
func (b *Builder) Int(n int64) *Term {
	var digits [24]byte
	if t, ok := b.terms[string(strconv.AppendInt(digits[:0], n, 10))]; ok {
		return t
	}
	return b.Number(big.NewRat(n, 1))
}

// Constant returns the value of a term without variables, and otherwise nil.
func (t *Term) Constant() *big.Rat {
	if len(t.parts) > 0 {
		return nil
	}
	return t.constant
}

func (b *Builder) intern(t *Term) *Term {
	if len(t.parts) == 1 && t.constant.Sign() == 0 && same(t.parts[0].factor, unit) {
		return t.parts[0].variable.term
	}
	key := t.key()
	if known, ok := b.terms[key]; ok {
		return known
	}
	b.terms[key] = t
	return t
}

func (t *Term) key() string {
	key := appendRat(make([]byte, 0, 32), t.constant)
	for _, p := range t.parts {
		key = strconv.AppendInt(append(key, ' '), int64(p.variable.id), 10)
		key = appendRat(append(key, '*'), p.factor)
	}
	return string(key)
}

func appendRat(text []byte, x *big.Rat) []byte {
	if x.IsInt() && x.Num().IsInt64() {
		return strconv.AppendInt(text, x.Num().Int64(), 10)
	}
	return append(text, x.RatString()...)
}

// Add returns x + y.
func (b *Builder) Add(x, y *Term) *Term { return b.intern(add(x, y)) }

// Sub returns x - y.
func (b *Builder) Sub(x, y *Term) *Term { return b.intern(add(x, scale(y, minusUnit))) }

// Scale returns x times factor.
func (b *Builder) Scale(x *Term, factor *big.Rat) *Term { return b.intern(scale(x, factor)) }

func add(x, y *Term) *Term {
	total := &Term{constant: sum(x.constant, y.constant)}
	xs, ys := x.parts, y.parts
	for len(xs) > 0 && len(ys) > 0 {
		switch p, q := xs[0], ys[0]; {
		case p.variable.id < q.variable.id:
			total.parts, xs = append(total.parts, p), xs[1:]
		case p.variable.id > q.variable.id:
			total.parts, ys = append(total.parts, q), ys[1:]
		default:
			if factor := sum(p.factor, q.factor); factor.Sign() != 0 {
				total.parts = append(total.parts, part{p.variable, factor})
			}
			xs, ys = xs[1:], ys[1:]
		}
	}
	total.parts = append(append(total.parts, xs...), ys...)
	return total
}

func scale(x *Term, factor *big.Rat) *Term {
	scaled := &Term{constant: product(x.constant, factor)}
	if factor.Sign() != 0 {
		for _, p := range x.parts {
			scaled.parts = append(scaled.parts, part{p.variable, product(p.factor, factor)})
		}
	}
	return scaled
}

// Less returns x < y.
func (b *Builder) Less(x, y *Term) Formula { return b.compare(x, y, true) }

// AtMost returns x <= y.
func (b *Builder) AtMost(x, y *Term) Formula { return b.compare(x, y, false) }

// Equal returns x = y.
func (b *Builder) Equal(x, y *Term) Formula { return b.And(b.AtMost(x, y), b.AtMost(y, x)) }

// Between returns low <= x <= high.
func (b *Builder) Between(low, x, high *Term) Formula {
	return b.And(b.AtMost(low, x), b.AtMost(x, high))
}

func (t *Term) isVariable() bool {
	return len(t.parts) == 1 && t.parts[0].factor == unit && t.constant.Sign() == 0
}

func (b *Builder) compare(x, y *Term, strict bool) Formula {
	switch {
	case x == y:
		return Const(!strict)
	case x.isVariable() && len(y.parts) == 0:
		return b.bound(x.parts[0].variable.alone, y, strict)
	case y.isVariable() && len(x.parts) == 0:
		return b.bound(y.parts[0].variable.alone, x, !strict).Not()
	}
	if x.isVariable() && y.isVariable() && x.parts[0].variable.id > y.parts[0].variable.id {
		return b.compare(y, x, !strict).Not()
	}
	key := comparison{x, y, strict}
	f, ok := b.compared[key]
	switch {
	case ok:
		return f
	case x.isVariable() && y.isVariable():
		f = b.bound(b.row([]part{x.parts[0], {y.parts[0].variable, minusUnit}}), b.Int(0), strict)
	default:
		f = b.belowZero(add(x, scale(y, minusUnit)), strict)
	}
	b.compared[key] = f
	return f
}

func (b *Builder) belowZero(t *Term, strict bool) Formula {
	if len(t.parts) == 0 {
		return Const(t.constant.Sign() < 0 || t.constant.Sign() == 0 && !strict)
	}
	leading := t.parts[0].factor
	if leading != unit {
		t = scale(t, new(big.Rat).Inv(leading))
	}
	r, limit := b.row(t.parts), b.Number(negative(t.constant))
	if leading.Sign() < 0 {
		return b.bound(r, limit, !strict).Not()
	}
	return b.bound(r, limit, strict)
}

func (b *Builder) row(parts []part) *row {
	if len(parts) == 1 {
		return parts[0].variable.alone
	}
	key := (&Term{parts: parts, constant: zero}).key()
	r, ok := b.rows[key]
	if !ok {
		r = &row{parts: parts, grain: commonGrain(parts)}
		b.rows[key] = r
	}
	return r
}

// commonGrain returns the greatest number that divides every value of the sum.
func commonGrain(parts []part) *big.Rat {
	if slices.ContainsFunc(parts, func(p part) bool { return p.variable.grain == nil }) {
		return nil
	}
	if p, q := parts[0], parts[1]; len(parts) == 2 && q.factor == minusUnit && p.variable.grain == q.variable.grain {
		return p.variable.grain
	}
	grain := zero
	for _, p := range parts {
		step := product(p.factor, p.variable.grain)
		x, y := new(big.Int).Mul(grain.Num(), step.Denom()), new(big.Int).Mul(step.Num(), grain.Denom())
		grain = new(big.Rat).SetFrac(x.GCD(nil, nil, x, y), new(big.Int).Mul(grain.Denom(), step.Denom()))
	}
	return grain
}

func (b *Builder) bound(r *row, limit *Term, strict bool) Formula {
	key := boundKey{r, limit, strict}
	if f, ok := b.bounds[key]; ok {
		return f
	}
	tight := limit.constant
	if r.grain != nil {
		tight = floorTo(tight, r.grain)
		if strict && same(tight, limit.constant) {
			tight = difference(tight, r.grain)
		}
	}
	var f Formula
	if same(tight, limit.constant) {
		f, b.limits = b.add(node{kind: nodeBound, x: Formula(len(b.limits))}), append(b.limits, bound{r, tight, roughly(tight), strict})
	} else {
		f = b.bound(r, b.Number(tight), false)
	}
	b.bounds[key] = f
	return f
}

// compareBounds puts the stronger of two bounds on one row first.
func compareBounds(x, y *bound) int {
	switch {
	case x.rough < y.rough:
		return -1
	case x.rough > y.rough:
		return 1
	case x.limit != y.limit:
		return compareNumbers(x.limit, y.limit)
	case x.strict == y.strict:
		return 0
	case x.strict:
		return -1
	}
	return 1
}

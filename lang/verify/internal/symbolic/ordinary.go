package symbolic

import (
	"math/big"
	"slices"

	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// How much work one wish for an ordinary value may take, and how many values get a wish of their own.
const (
	wishWork  = 10_000
	maxWishes = 12
)

var centGrain = big.NewRat(1, 100)

// Everyday returns a model of the needs that a reader can check by eye, as far as there is one: among the values
// that the cone looks at, lists are short, and numbers are in whole cents and not negative. m is any model of the needs.
func (a *Algebra) Everyday(m *solver.Model, cone solver.Support, needs []Formula, values []Value) *solver.Model {
	w := wisher{Algebra: a, cone: cone, model: m, needs: slices.Clip(needs)}
	for _, v := range values {
		w.gather(v)
	}
	for _, most := range [...]int64{4, 2, 1} {
		w.wishEach(w.lengths, func(length *solver.Term) Formula { return a.AtMost(length, a.Int(most)) })
	}
	w.wishEach(w.sizes, func(size *solver.Term) Formula { return a.AtMost(a.Int(0), size) })
	inCents := func(size *solver.Term) bool { return new(big.Rat).Quo(w.model.Value(size), centGrain).IsInt() }
	if slices.ContainsFunc(w.sizes, func(size *solver.Term) bool { return !inCents(size) }) {
		w.wishEach(w.sizes, func(size *solver.Term) Formula { return a.Equal(size, a.Variable(centGrain)) })
	}
	return w.model
}

// wisher adds to the needs each wish that can be met.
type wisher struct {
	*Algebra
	cone           solver.Support
	model          *solver.Model
	needs          []Formula
	sizes, lengths []*solver.Term
}

func (w *wisher) gather(v Value) {
	for _, c := range v.Cases {
		x := c.Atom
		if x.constant.Defined() || !w.touches(w.cone, x) {
			continue
		}
		t := w.traitsOf(x)
		if w.cone.HasTerm(t.size) && !slices.Contains(w.sizes, t.size) {
			w.sizes = append(w.sizes, t.size)
		}
		if t.length != nil && w.cone.HasTerm(t.length) {
			w.lengths = append(w.lengths, t.length)
		}
		for _, f := range x.fields {
			w.gather(f.value)
		}
	}
}

// wishEach makes one wish of all the terms, and failing that of the first few, one by one.
func (w *wisher) wishEach(terms []*solver.Term, of func(*solver.Term) Formula) {
	wishes := make([]Formula, len(terms))
	for i, term := range terms {
		wishes[i] = of(term)
	}
	if w.wish(w.All(wishes...)) || len(wishes) == 1 {
		return
	}
	for _, one := range wishes[:min(len(wishes), maxWishes)] {
		w.wish(one)
	}
}

func (w *wisher) wish(f Formula) (granted bool) {
	better := w.model
	if !better.Holds(f) {
		w.Allow(wishWork, func() { _, better = w.Check(append(w.needs, f)...) })
	}
	if better != nil {
		w.model, w.needs = better, append(w.needs, f)
	}
	return better != nil
}

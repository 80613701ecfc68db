package solver

import "slices"

// guesser tries to make formulas true greedily, from the top down. That settles most queries that
// have an answer, in less time than it takes to hand their cone to the SAT solver.
type guesser struct {
	*Builder
	trail  []Formula
	bounds []Formula
	fuel   int
	open   []Formula // the disjunctions that are wanted, and whose side has yet to be picked
	// clash is the latest formula that was wanted after its opposite, and that has not been tried first yet.
	clash Formula
	first []Formula // the clashes of the earlier attempts
}

// guessFuel is how many nodes a guess may visit in all its attempts, and guessBounds how many bounds it may need.
const (
	guessFuel    = 6000
	guessRetries = 8
	guessBounds  = 64
)

// guess returns a model, or nil, which says nothing.
func (s *Session) guess(assumptions []Formula) *Model {
	g := guesser{Builder: s.b, trail: s.b.trail[:0], fuel: guessFuel}
	defer func() { s.b.trail, s.work = g.trail, s.work-(guessFuel-g.fuel)/16 }()
	for !g.attempt(assumptions) {
		if g.clash == False || g.fuel == 0 || len(g.first) == guessRetries {
			return nil
		}
		g.first = append(g.first, g.clash)
	}
	model := &Model{b: s.b}
	for _, f := range g.trail {
		if !f.negated() && s.b.node(f).kind == nodeChoice {
			model.chosen = append(model.chosen, f)
		}
	}
	// A session of its own has no SAT solver to tell of a conflict.
	alone := &Session{b: s.b, work: guessFuel}
	if !alone.arithmeticAgrees(g.bounds, model) || s.b.wrongProduct(assumptions, model) != nil {
		return nil
	}
	return model
}

// attempt starts afresh, and wants the formulas that earlier attempts came to too late before it wants the assumptions.
func (g *guesser) attempt(assumptions []Formula) bool {
	g.walks++
	g.trail, g.bounds = g.trail[:0], g.bounds[:0]
	for _, f := range slices.Backward(g.first) {
		g.want(f)
	}
	g.clash = False
	return !slices.ContainsFunc(assumptions, func(f Formula) bool { return !g.want(f) })
}

// refuse notes that f cannot be had, and returns false.
func (g *guesser) refuse(f Formula) bool {
	if !slices.Contains(g.first, f) && !slices.Contains(g.first, f.Not()) {
		g.clash = f
	}
	return false
}

// want makes f true, or else leaves everything as it was. It picks the side of a disjunction only after all that leaves no choice.
func (g *guesser) want(f Formula) bool {
	height, bounds, open := len(g.trail), len(g.bounds), len(g.open)
	holds := g.demand(f)
	for i := open; holds && i < len(g.open); i++ {
		holds = g.pick(g.node(g.open[i]))
	}
	g.open = g.open[:open]
	if holds {
		return true
	}
	for _, undone := range g.trail[height:] {
		g.node(undone).walk = 0
	}
	g.trail, g.bounds = g.trail[:height], g.bounds[:bounds]
	return false
}

// demand gives f and all that it needs their values, and leaves the disjunctions open.
func (g *guesser) demand(f Formula) bool {
	n := g.node(f)
	switch {
	case f == True || f == False:
		return f == True
	case n.walk == g.walks:
		return n.guessed != f.negated() || g.refuse(f)
	case g.fuel == 0:
		return false
	}
	g.fuel, g.trail, n.walk, n.guessed = g.fuel-1, append(g.trail, f), g.walks, !f.negated()
	switch {
	case n.kind == nodeBound:
		return g.admits(f)
	case n.kind == nodeChoice:
		return g.demand(n.x)
	case !f.negated():
		return g.demand(n.y) && g.demand(n.x)
	}
	g.open = append(g.open, f)
	return true
}

// pick makes one side of a conjunction false.
func (g *guesser) pick(n *node) bool {
	if g.node(n.y).walk == g.walks {
		return g.want(n.y.Not()) || g.want(n.x.Not())
	}
	return g.want(n.x.Not()) || g.want(n.y.Not())
}

// admits adds a bound, unless one on the same row contradicts it.
func (g *guesser) admits(f Formula) bool {
	added, known := g.boundOf(f), false
	for _, other := range g.bounds {
		if b := g.boundOf(other); b.row == added.row {
			order := compareBounds(added, b)
			known = true
			if f.negated() != other.negated() && (order >= 0) == f.negated() {
				return g.refuse(f)
			}
		}
	}
	g.bounds = append(g.bounds, f)
	for _, p := range added.row.parts {
		if !known && !g.demand(p.variable.constraint) {
			return false
		}
	}
	return len(g.bounds) <= guessBounds
}

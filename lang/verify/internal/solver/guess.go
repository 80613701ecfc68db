package solver

// guesser tries to make formulas true greedily, from the top down. That settles most queries that
// have an answer, in less time than it takes to hand their cone to the SAT solver.
type guesser struct {
	*Builder
	trail  []Formula
	bounds []Formula
	fuel   int
}

// guessFuel is how many nodes a guess may visit, and guessBounds how many bounds it may need.
const (
	guessFuel   = 2000
	guessBounds = 64
)

// guess returns a model, or nil, which says nothing.
func (s *Session) guess(assumptions []Formula) *Model {
	s.b.walks++
	g := guesser{Builder: s.b, trail: s.b.trail[:0], fuel: guessFuel}
	defer func() { s.b.trail, s.work = g.trail, s.work-(guessFuel-g.fuel)/16 }()
	for _, f := range assumptions {
		if !g.want(f) {
			return nil
		}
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

// want makes f true, or else leaves everything as it was.
func (g *guesser) want(f Formula) bool {
	n := g.node(f)
	switch {
	case f == True || f == False:
		return f == True
	case n.walk == g.walks:
		return n.guessed != f.negated()
	case g.fuel == 0:
		return false
	}
	height, bounds := len(g.trail), len(g.bounds)
	g.fuel, g.trail, n.walk, n.guessed = g.fuel-1, append(g.trail, f), g.walks, !f.negated()
	if g.justify(f, n) {
		return true
	}
	for _, undone := range g.trail[height:] {
		g.node(undone).walk = 0
	}
	g.trail, g.bounds = g.trail[:height], g.bounds[:bounds]
	return false
}

func (g *guesser) justify(f Formula, n *node) bool {
	switch {
	case n.kind == nodeBound:
		return g.admits(f)
	case n.kind == nodeChoice:
		return g.want(n.x)
	case !f.negated():
		return g.want(n.y) && g.want(n.x)
	case g.node(n.y).walk == g.walks:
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
				return false
			}
		}
	}
	g.bounds = append(g.bounds, f)
	for _, p := range added.row.parts {
		if !known && !g.want(p.variable.constraint) {
			return false
		}
	}
	return len(g.bounds) <= guessBounds
}

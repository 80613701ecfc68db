package solver

import (
	"slices"
	"time"

	"github.com/go-air/gini"
	"github.com/go-air/gini/z"
)

// Answer is the outcome of a query. The zero Answer is Unknown.
type Answer uint8

// The answers. Unknown means that the query ran into a limit.
const (
	Unknown Answer = iota
	Possible
	Impossible
)

// String spells a as SMT-LIB does.
func (a Answer) String() string { return [...]string{"unknown", "sat", "unsat"}[a] }

// What each kind of work costs.
const (
	costNode  = 1
	costSlice = 2_000 // the SAT solver looks at its deadline after 20,000 propagations
	costRound = 10
	costCell  = 1
)

// Check asks whether fs can all hold. The model is nil unless they can.
func (b *Builder) Check(fs ...Formula) (Answer, *Model) { return b.Session().Check(fs...) }

// Session answers a series of related queries, and keeps what it learns from one to the next.
type Session struct {
	b           *Builder
	sat         *gini.Gini
	id          uint32
	size        int                // how many nodes the SAT solver has
	ladders     map[*row][]Formula // the bounds on each row, strongest first
	constrained map[*variable]bool
	facts       []Formula // the constraints met so far
	splits      []Formula // bounds that keep a variable from falling between two of its steps
	pending     []Formula // the nodes that have a number and no clauses yet, the nearest first
	work        int
	tangents    int       // how many lemmas on products this query has learnt
	rough       bool      // see RoughSession
	patches     int       // how many splits and lemmas this query has made to mend a model
	hints       []Formula // what this query assumes only for as long as that is possible
}

// Session starts a series of queries. No variable may gain a constraint while it is in use.
// A query that does not belong to it makes it forget what it has learnt.
func (b *Builder) Session() *Session { return &Session{b: b} }

// RoughSession is a Session for queries whose models need only be nearly right, as when they rule out a guess. Where there are
// products, an exact model can take most of the work, so after a few attempts to mend one it stands and is marked Unchecked.
func (b *Builder) RoughSession() *Session { return &Session{b: b, rough: len(b.products) > 0} }

// makesDo reports whether a model should stand as it is, and otherwise counts one more attempt to mend it.
func (s *Session) makesDo() bool {
	const maxPatches = 6
	s.patches++
	return s.rough && s.patches > maxPatches
}

// Check asks whether the assumptions can all hold.
func (s *Session) Check(assumptions ...Formula) (Answer, *Model) {
	if slices.Contains(assumptions, False) {
		return Impossible, nil
	}
	assumptions = slices.DeleteFunc(slices.Clone(assumptions), func(f Formula) bool { return f == True })
	if len(assumptions) == 0 {
		return Possible, &Model{b: s.b}
	}
	allowed := min(s.b.QueryLimit, s.b.Budget)
	s.work, s.tangents, s.patches, s.hints = allowed, 0, 0, nil
	answer, model := s.search(assumptions)
	s.b.Budget -= allowed - s.work
	if s.b.Watch != nil {
		s.b.Watch(assumptions, answer)
	}
	return answer, model
}

func (s *Session) search(assumptions []Formula) (Answer, *Model) {
	if s.work <= 0 {
		return Unknown, nil
	}
	if model := s.guess(assumptions); model != nil {
		return Possible, model
	}
	if s.id == 0 || s.id != s.b.sessions {
		s.b.sessions++
		*s = Session{
			b: s.b, id: s.b.sessions, work: s.work, rough: s.rough, ladders: map[*row][]Formula{}, constrained: map[*variable]bool{},
		}
	}
	if s.clashesWhileLoading(assumptions) {
		return Impossible, nil
	}
	for s.work > 0 {
		tried := slices.Concat(assumptions, s.hints)
		switch s.try(tried) {
		case -1:
			if len(s.hints) == 0 {
				return Impossible, nil
			}
			s.hints = nil
			continue
		case 0:
			continue
		}
		model, needed := s.justify(tried)
		if s.arithmeticAgrees(needed, model) && s.productsAgree(assumptions, needed, model) {
			return Possible, model
		}
	}
	return Unknown, nil
}

// clashesWhileLoading loads the cone of a query from the top, in ever larger parts, and stops once those rule the query out.
// What makes a query impossible mostly lies near its top, and a long history behind that.
func (s *Session) clashesWhileLoading(assumptions []Formula) bool {
	const firstPart, growth = 250, 4
	s.number(assumptions...)
	for part := firstPart; ; part *= growth {
		s.loadPart(part)
		if len(s.pending) == 0 || s.work <= 0 {
			return false
		}
		if s.try(assumptions) == -1 {
			return true
		}
	}
}

// try gives the SAT solver one slice of work. It returns 1 for an assignment, -1 if there is none, and 0 if it is not done.
func (s *Session) try(assumptions []Formula) int {
	s.work -= costRound + s.size/8
	for _, f := range assumptions {
		s.sat.Assume(s.literal(f))
	}
	// A deadline that has already passed makes the solver do one fixed slice of work.
	result := s.sat.Try(time.Nanosecond)
	if result == 0 {
		s.work -= costSlice
	}
	return result
}

func (s *Session) literal(f Formula) z.Lit {
	if f.negated() {
		return s.b.node(f).literal.Not()
	}
	return s.b.node(f).literal
}

func (s *Session) clause(fs ...Formula) {
	for _, f := range fs {
		s.sat.Add(s.literal(f))
	}
	s.sat.Add(z.LitNull)
}

// load gives the SAT solver the part of the cone of fs that it does not have.
func (s *Session) load(fs ...Formula) {
	s.number(fs...)
	s.loadPart(s.work)
}

// loadPart gives the SAT solver the clauses of so many pending nodes, or of as many as the work that is left pays for.
func (s *Session) loadPart(nodes int) {
	knownFacts, done := len(s.facts), 0
	for ; done < len(s.pending) && done < nodes && s.work > 0; done++ {
		s.work -= costNode
		s.reachFrom(s.pending[done])
	}
	fresh := s.pending[:done]
	s.pending = s.pending[done:]
	if s.sat == nil {
		s.sat = gini.NewVc(s.size+2, 3*len(fresh))
	}
	for _, f := range fresh {
		switch n := s.b.node(f); n.kind {
		case nodeConst:
			s.clause(True)
		case nodeAnd:
			s.clause(f.Not(), n.x)
			s.clause(f.Not(), n.y)
			s.clause(f, n.x.Not(), n.y.Not())
		case nodeBound:
			s.climb(f, s.b.boundOf(f))
		case nodeChoice: // it is free
		}
	}
	for _, fact := range s.facts[knownFacts:] {
		s.clause(fact)
	}
}

// number gives each new node a SAT variable, and leaves it pending.
func (s *Session) number(fs ...Formula) {
	for _, f := range fs {
		if n := s.b.node(f); n.session != s.id {
			s.size++
			n.session, n.literal = s.id, z.Var(s.size).Pos()
			s.pending = append(s.pending, f.positive())
		}
	}
}

// reachFrom numbers the nodes right behind f, and gathers its constraints.
func (s *Session) reachFrom(f Formula) {
	assume := func(fact Formula) {
		if fact != True {
			s.facts = append(s.facts, fact)
			s.number(fact)
		}
	}
	switch n := s.b.node(f); n.kind {
	case nodeAnd:
		s.number(n.x, n.y)
	case nodeChoice:
		assume(n.x)
	case nodeBound:
		for _, p := range s.b.boundOf(f).row.parts {
			if p.variable.constraint != True && !s.constrained[p.variable] {
				s.constrained[p.variable] = true
				assume(p.variable.constraint)
			}
		}
	case nodeConst: // it reaches nothing
	}
}

// climb places a bound among those of its row. Each implies the next, so that comparisons of one
// row with constants never reach the arithmetic in contradiction.
func (s *Session) climb(f Formula, added *bound) {
	ladder := s.ladders[added.row]
	i, _ := slices.BinarySearchFunc(ladder, added, func(rung Formula, added *bound) int {
		return compareBounds(s.b.boundOf(rung), added)
	})
	if i > 0 {
		s.clause(ladder[i-1].Not(), f)
	}
	if i < len(ladder) {
		s.clause(f.Not(), ladder[i])
	}
	s.ladders[added.row] = slices.Insert(ladder, i, f)
}

func (s *Session) holds(f Formula) bool {
	literal := s.literal(f)
	if literal.Var() > s.sat.MaxVar() {
		return f.negated()
	}
	return s.sat.Value(literal)
}

// justify picks from the SAT solver's assignment the choices and bounds that make the assumptions true.
func (s *Session) justify(assumptions []Formula) (model *Model, bounds []Formula) {
	model = &Model{b: s.b}
	s.b.walks++
	pending := slices.Concat(s.facts, assumptions)
	for _, split := range s.splits {
		if !s.holds(split) {
			split = split.Not()
		}
		pending = append(pending, split)
	}
	for len(pending) > 0 {
		f := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		n := s.b.node(f)
		if n.walk == s.b.walks {
			continue
		}
		n.walk = s.b.walks
		switch {
		case n.kind == nodeChoice && !f.negated():
			model.chosen = append(model.chosen, f)
		case n.kind == nodeBound:
			bounds = append(bounds, f)
		case n.kind != nodeAnd:
		case !f.negated():
			pending = append(pending, n.x, n.y)
		case s.holds(n.x) || !s.holds(n.y) && s.b.node(n.y).walk == s.b.walks:
			pending = append(pending, n.y.Not())
		default:
			pending = append(pending, n.x.Not())
		}
	}
	return model, bounds
}

// Package solver decides formulas of propositional logic and exact linear arithmetic.
//
// Formulas are nodes of a shared and-inverter graph. A query hands the SAT solver only the nodes
// that it reaches. Each assignment that comes back is cut down to the comparisons that it needs,
// and those are checked with the simplex method; a contradiction goes back as a clause.
// Work is counted in steps, never in time, so a query gives the same answer on every machine.
package solver

import (
	"slices"

	"github.com/go-air/gini/z"
)

// Formula is a proposition of one Builder. Equal Formulas mean the same. The zero Formula is False.
type Formula int32

// The constants.
const (
	False Formula = 0
	True  Formula = 1
)

// Const returns True or False.
func Const(holds bool) Formula {
	if holds {
		return True
	}
	return False
}

// Not negates f.
func (f Formula) Not() Formula { return f ^ 1 }

func (f Formula) negated() bool     { return f&1 != 0 }
func (f Formula) positive() Formula { return f &^ 1 }

type nodeKind uint8

const (
	nodeConst nodeKind = iota
	nodeChoice
	nodeAnd
	nodeBound
)

type node struct {
	kind    nodeKind
	guessed bool // the value that a guess has given the node
	depth   int32
	x, y    Formula // the two sides of a conjunction; x is also the constraint on a choice, or the index of a bound

	// These belong to the session, and to the walk, that last came by.
	session, walk uint32
	literal       z.Lit
}

// Builder makes formulas and terms, and answers queries about them. It is not safe for concurrent use.
type Builder struct {
	// QueryLimit is the most work that one query may do, and Budget what is left for all of them.
	QueryLimit, Budget int
	// Watch, if set, is told of every query that is not settled by its form alone.
	Watch func(query []Formula, answer Answer)

	nodes           []node
	ands            []Formula // a hash table of the conjunctions, at most half full
	limits          []bound
	terms           map[string]*Term
	rows            map[string]*row
	bounds          map[boundKey]Formula
	compared        map[comparison]Formula
	products        map[factors]*Term
	variables       int
	sessions, walks uint32
	trail           []Formula // kept from one guess to the next for its room
}

// Work is counted in units of about a microsecond.
const (
	defaultQueryLimit = 200_000
	defaultBudget     = 5_000_000
)

// New returns an empty Builder with the default limits.
func New() *Builder {
	return &Builder{
		QueryLimit: defaultQueryLimit,
		Budget:     defaultBudget,
		nodes:      make([]node, 1, 256),
		ands:       make([]Formula, 512),
		terms:      map[string]*Term{},
		rows:       map[string]*row{},
		bounds:     map[boundKey]Formula{},
		compared:   map[comparison]Formula{},
		products:   map[factors]*Term{},
	}
}

// Reserve makes room for so many more nodes.
func (b *Builder) Reserve(nodes int) {
	b.nodes = slices.Grow(b.nodes, nodes)
	b.rehash(len(b.nodes) + nodes/2)
}

// Size returns how many nodes have been built.
func (b *Builder) Size() int { return len(b.nodes) }

// Depth returns the length of the longest chain of connectives in f.
func (b *Builder) Depth(f Formula) int { return int(b.node(f).depth) }

func (b *Builder) node(f Formula) *node { return &b.nodes[f>>1] }

func (b *Builder) add(n node) Formula {
	if len(b.nodes) == cap(b.nodes) { // append would add only a quarter, and so copy a large graph many times
		b.nodes = slices.Grow(b.nodes, len(b.nodes))
	}
	b.nodes = append(b.nodes, n)
	return Formula(len(b.nodes)-1) << 1
}

// Choice returns a new propositional variable.
func (b *Builder) Choice() Formula { return b.add(node{kind: nodeChoice, x: True}) }

// Constrain makes every query that mentions the choice assume fact.
func (b *Builder) Constrain(choice, fact Formula) {
	all := b.And(b.node(choice).x, fact)
	b.node(choice).x = all
}

// And returns the conjunction of x and y.
func (b *Builder) And(x, y Formula) Formula {
	if x > y {
		x, y = y, x
	}
	switch {
	case x == False || x == y.Not():
		return False
	case x == True || x == y:
		return y
	}
	if f, ok := b.absorb(x, y); ok {
		return f
	}
	if 2*len(b.nodes) > len(b.ands) {
		b.rehash(len(b.nodes))
	}
	slot := b.slot(x, y)
	if *slot == False {
		*slot = b.add(node{kind: nodeAnd, x: x, y: y, depth: 1 + max(b.node(x).depth, b.node(y).depth)})
	}
	return *slot
}

// slot returns the place of x AND y in the table, which is empty if there is no such node.
// A Go map takes several times as long, and building formulas is most of what the verifier does.
func (b *Builder) slot(x, y Formula) *Formula {
	const golden = 0x9E3779B97F4A7C15
	for i := (uint64(x)<<32 | uint64(y)) * golden >> 32; ; i++ {
		slot := &b.ands[i&uint64(len(b.ands)-1)]
		if n := b.node(*slot); *slot == False || n.x == x && n.y == y {
			return slot
		}
	}
}

func (b *Builder) rehash(nodes int) {
	size := len(b.ands)
	for size < 4*nodes {
		size *= 2
	}
	b.ands = make([]Formula, size)
	for i, n := range b.nodes {
		if n.kind == nodeAnd {
			*b.slot(n.x, n.y) = Formula(i) << 1
		}
	}
}

func (b *Builder) boundOf(f Formula) *bound { return &b.limits[b.node(f).x] }

// absorb simplifies x AND y by looking one level into y, which is the younger, and into x.
func (b *Builder) absorb(x, y Formula) (Formula, bool) {
	young, old := b.node(y), b.node(x)
	if young.kind != nodeAnd {
		return False, false
	}
	opposed, shared := young.x == x.Not() || young.y == x.Not(), young.x == x || young.y == x
	switch {
	case opposed && y.negated():
		return x, true
	case opposed:
		return False, true
	case shared && !y.negated():
		return y, true
	case shared && young.x == x:
		return b.And(x, young.y.Not()), true
	case shared:
		return b.And(x, young.x.Not()), true
	case old.kind != nodeAnd || x.negated() != y.negated():
		return False, false
	}
	for _, p := range [2][2]Formula{{old.x, old.y}, {old.y, old.x}} {
		for _, q := range [2][2]Formula{{young.x, young.y}, {young.y, young.x}} {
			if p[0] == q[0].Not() && !x.negated() {
				return False, true
			}
			if p[0] == q[0].Not() && p[1] == q[1] {
				return p[1].Not(), true
			}
		}
	}
	return False, false
}

// Or returns the disjunction of x and y.
func (b *Builder) Or(x, y Formula) Formula { return b.And(x.Not(), y.Not()).Not() }

// Implies returns "if x then y".
func (b *Builder) Implies(x, y Formula) Formula { return b.Or(x.Not(), y) }

// Iff returns "x exactly when y".
func (b *Builder) Iff(x, y Formula) Formula { return b.If(x, y, y.Not()) }

// If returns then where cond holds, and otherwise elsewhere.
func (b *Builder) If(cond, then, otherwise Formula) Formula {
	if then == otherwise {
		return then
	}
	return b.Or(b.And(cond, then), b.And(cond.Not(), otherwise))
}

// All returns the conjunction of its arguments.
func (b *Builder) All(fs ...Formula) Formula {
	all := True
	for _, f := range fs {
		all = b.And(all, f)
	}
	return all
}

// Any returns the disjunction of its arguments.
func (b *Builder) Any(fs ...Formula) Formula {
	some := False
	for _, f := range fs {
		some = b.Or(some, f)
	}
	return some
}

// Near returns f with all but the given number of nodes nearest its top replaced by new choices. If that is impossible, so is f.
// A choice with a deep constraint is replaced too, since that may lead anywhere.
func (b *Builder) Near(f Formula, nodes int) Formula {
	const shallow = 12
	kept := map[Formula]bool{}
	for pending := []Formula{f.positive()}; len(pending) > 0 && len(kept) < nodes; pending = pending[1:] {
		if n := b.node(pending[0]); n.kind == nodeAnd && !kept[pending[0]] {
			kept[pending[0]], pending = true, append(pending, n.x.positive(), n.y.positive())
		}
	}
	copies := map[Formula]Formula{}
	var near func(Formula) Formula
	near = func(f Formula) Formula {
		n := *b.node(f)
		leadsFar := n.kind == nodeChoice && b.Depth(n.x) > shallow
		if n.kind != nodeAnd && !leadsFar {
			return f
		}
		copied, ok := copies[f.positive()]
		if !ok && kept[f.positive()] {
			copied = b.And(near(n.x), near(n.y))
		} else if !ok {
			copied = b.Choice()
		}
		copies[f.positive()] = copied
		return copied ^ f&1
	}
	return near(f)
}

// Allow runs some queries on no more than the given work, so that they cannot use up what the others need.
func (b *Builder) Allow(work int, queries func()) {
	spare := max(0, b.Budget-work)
	b.Budget -= spare
	queries()
	b.Budget += spare
}

package model

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// How many paths, facts about one path, and facts in all the guesses are made of.
const (
	maxGuessCells   = 12
	maxCellFacts    = 16
	maxPairedFacts  = 20
	maxCountedCases = 40
)

// relevant returns the cells that loops write and on which a claim depends: the program's own variables first, then the nearest.
func (p *prover) relevant(claim *ast.Claim) []*cell {
	var cells []*cell
	if counter := p.counters[claim]; counter != nil {
		cells = append(cells, counter)
	}
	roots := []formula{p.Broken(claim)}
	for known := -1; known < len(cells) && len(cells) < maxGuessCells; {
		known = len(cells)
		cone := p.Support(roots...)
		for _, wanted := range [...]program.WriterKind{program.Assigned | program.Effected, program.Answered | program.Weighed, 0} {
			for _, choice := range cone.Choices() {
				if c := p.havocs[choice]; c != nil && p.remembers(c, wanted) && len(cells) < maxGuessCells && !slices.Contains(cells, c) {
					cells = append(cells, c)
				}
			}
		}
		for _, c := range cells {
			last := p.x.read(c, p.x.time)
			roots = append(roots, last.Defined)
			for _, each := range last.Cases {
				roots = append(roots, each.When)
			}
		}
	}
	return cells
}

// remembers reports whether a cell holds something that the program keeps, as opposed to a reading or a ghost,
// and whether one of the wanted writers, if any are named, writes it.
func (p *prover) remembers(c *cell, wanted program.WriterKind) bool {
	if c.key.depth > 0 || c.key.space >= confidence {
		return c.key.depth > 0 && c.key.space < confidence && wanted == 0
	}
	written := p.root.places[c.key.place].written
	return written&program.Observed == 0 && (wanted == 0 || written&wanted != 0)
}

func (p *prover) content(c *cell, time int) symbolic.Value { return p.x.read(c, time).Value }

// remembered makes a guess that is worked out once for each time.
func remembered(at func(int) formula, cells ...*cell) guess {
	known := map[int]formula{}
	return guess{cells, func(time int) formula {
		f, ok := known[time]
		if !ok {
			f = at(time)
			known[time] = f
		}
		return f
	}}
}

func (p *prover) guesses(claim *ast.Claim, cells []*cell, effort Effort) []guess {
	// A leading fact is about what the claim itself measures, and is paired with every other.
	var leading, facts, guesses []guess
	if claim.Kind != ast.AtMost {
		itself := remembered(func(time int) formula {
			return p.Test(view{p.x, p.root, time}, symbolic.ThreeValued, claim.Cond).Is(claim.Kind == ast.Always)
		}, cells...)
		if effort == Itself {
			return []guess{itself}
		}
		leading = append(leading, itself)
	}
	for _, c := range cells {
		switch content := p.content(c, p.x.time); {
		case c == p.counters[claim]:
			leading = append(leading, p.compared(c, ast.Le, value.Int(0)), p.compared(c, ast.Le, value.Int(int64(claim.Count))))
		case len(content.Constants()) == len(content.Cases) && p.startOf(c) == nil, effort == Pairs:
			facts = append(facts, p.factsAbout(c)...)
		}
		if effort >= Counters {
			guesses = append(guesses, p.withinProduct(c)...)
		}
		if effort >= Counters && p.startOf(c) != nil {
			guesses = append(guesses, p.bounds(c, claim, cells)...)
			leading = append(leading, p.unmoved(c))
		}
	}
	guesses = append(guesses, leading...)
	guesses = append(guesses, p.noCallBeforeStart(claim)...)
	for i, fact := range facts {
		for _, x := range [...]guess{fact, p.negated(fact)} {
			guesses = append(guesses, x)
			for _, lead := range leading {
				guesses = append(guesses, p.either(x, lead))
			}
			for _, other := range facts[min(i+1, len(facts), maxPairedFacts):min(len(facts), maxPairedFacts)] {
				if effort == Pairs && other.cells[0] != fact.cells[0] {
					guesses = append(guesses, p.either(x, other), p.either(x, p.negated(other)))
				}
			}
		}
	}
	return guesses
}

// noCallBeforeStart guesses, for each plan or rule that starts only once, that a claim counts no call until it has started.
func (p *prover) noCallBeforeStart(claim *ast.Claim) []guess {
	counter := p.counters[claim]
	if counter == nil {
		return nil
	}
	var guesses []guess
	for _, latch := range p.root.started {
		if len(latch.seen) == 0 && len(guesses) < maxGuessCells {
			started := remembered(func(time int) formula { return p.x.read(latch.closed, time).bound }, latch.closed)
			guesses = append(guesses, p.either(started, p.compared(counter, ast.Le, value.Int(0))))
		}
	}
	return guesses
}

// withinProduct guesses that a cell which stores a product is undefined or within the product's limit.
// A SET that cannot be evaluated leaves the value of an earlier turn there.
func (p *prover) withinProduct(c *cell) []guess {
	limit := p.ProductLimit(p.content(c, p.x.time))
	if !limit.Defined() {
		return nil
	}
	undefined := remembered(func(time int) formula { return p.content(c, time).Defined.Not() }, c)
	return []guess{p.either(undefined, p.compared(c, ast.Ge, value.Int(0))), p.either(undefined, p.compared(c, ast.Le, limit))}
}

// unmoved is the fact that a cell holds the integer or amount that it starts with.
func (p *prover) unmoved(c *cell) guess {
	return remembered(func(time int) formula {
		same := never
		whens, terms := p.Counted(p.content(c, time))
		for i, term := range terms {
			same = p.Or(same, p.And(whens[i], p.Equal(term, p.startOf(c))))
		}
		return same
	}, c)
}

func (p *prover) compared(c *cell, op ast.Op, limit value.Value) guess {
	return remembered(func(time int) formula {
		holds, _ := p.Order(op, p.content(c, time), p.Constant(limit))
		return holds
	}, c)
}

func (p *prover) negated(g guess) guess {
	return guess{g.cells, func(time int) formula { return g.at(time).Not() }}
}

func (p *prover) either(x, y guess) guess {
	return guess{slices.Concat(x.cells, y.cells), func(time int) formula { return p.Or(x.at(time), y.at(time)) }}
}

// factsAbout lists simple facts about a cell: that it is defined, that it is each constant that it may hold,
// and how it stands to each limit that the program compares it with.
func (p *prover) factsAbout(c *cell) []guess {
	facts := []guess{remembered(func(time int) formula { return p.content(c, time).Defined }, c)}
	var constants []value.Value
	for _, w := range c.history {
		for _, constant := range w.Constants() {
			if len(constants) < maxCellFacts && !slices.Contains(constants, constant) {
				constants = append(constants, constant)
			}
		}
	}
	for _, constant := range constants {
		facts = append(facts, remembered(func(time int) formula { return p.Equals(p.content(c, time), p.Constant(constant)) }, c))
	}
	for _, limit := range p.limitsOf(c) {
		facts = append(facts, p.compared(c, ast.Ge, limit), p.compared(c, ast.Le, limit))
	}
	return facts[:min(len(facts), maxCellFacts)]
}

// limitsOf lists the numbers and amounts in the comparisons that read a cell's path.
func (p *prover) limitsOf(c *cell) []value.Value {
	if c.key.space == spaces || c.key.depth > 0 {
		return nil
	}
	var limits []value.Value
	for _, comparison := range p.root.comparisonsOf(p.root.places[c.key.place].name) {
		for part := range ast.Subexpressions(comparison) {
			literal, ok := part.(*ast.Literal)
			if ok && (literal.Value.IsNumber() || literal.Value.Kind() == value.KindMoney) && !slices.Contains(limits, literal.Value) {
				limits = append(limits, literal.Value)
			}
		}
	}
	return limits[:min(len(limits), maxCellFacts)]
}

// bounds guesses how far a cell that holds an integer or an amount can move: from where it starts, in so many ticks, and beside another.
func (p *prover) bounds(c *cell, claim *ast.Claim, cells []*cell) []guess {
	start := p.startOf(c)
	if start == nil || len(p.content(c, p.x.time).Cases) > maxCountedCases {
		return nil
	}
	// The ticks bound a counter only in a run that has no more of them than the claim allows for.
	paces := 0
	for _, limit := range append(p.limitsOf(c), value.Int(int64(claim.Count))) {
		if order, _ := value.Compare(limit, value.Int(int64(p.x.MaxTicks()))); order >= 0 && p.x.MaxTicks() > 0 {
			paces = 4
		}
	}
	var guesses []guess
	relate := func(other *cell, holds func(moved, others *solver.Term) formula) {
		guesses = append(guesses, remembered(func(time int) formula {
			all := always
			whens, terms := p.Counted(p.content(c, time))
			otherWhens, otherTerms := []formula{always}, []*solver.Term{nil}
			if other != nil {
				otherWhens, otherTerms = p.Counted(p.content(other, time))
			}
			for i, term := range terms {
				for j, otherTerm := range otherTerms {
					all = p.And(all, p.Implies(p.And(whens[i], otherWhens[j]), holds(p.Sub(term, start), otherTerm)))
				}
			}
			return all
		}, c, cmp.Or(other, c)))
	}
	for _, sign := range [...]int64{1, -1} {
		towards := func(moved *solver.Term) *solver.Term { return p.Scale(moved, big.NewRat(sign, 1)) }
		relate(nil, func(moved, _ *solver.Term) formula { return p.AtMost(p.Int(0), towards(moved)) })
		for pace := range int64(paces) {
			relate(p.ticks, func(moved, ticks *solver.Term) formula {
				return p.AtMost(towards(moved), p.Scale(ticks, big.NewRat(pace+1, 1)))
			})
		}
		for _, limit := range append(p.limitsOf(c), value.Int(int64(claim.Count))) {
			for _, slack := range [...]int64{0, 1} {
				_, ends := p.Counted(p.Constant(limit))
				for _, end := range ends {
					relate(nil, func(moved, _ *solver.Term) formula {
						return p.AtMost(towards(moved), p.Add(towards(p.Sub(end, start)), p.Int(slack)))
					})
				}
			}
		}
		for _, other := range cells {
			if otherStart := p.startOf(other); other != c && otherStart != nil && p.isMoney(c) == p.isMoney(other) {
				relate(other, func(moved, others *solver.Term) formula { return p.AtMost(p.Sub(others, otherStart), towards(moved)) })
				relate(other, func(moved, others *solver.Term) formula { return p.AtMost(towards(moved), p.Sub(others, otherStart)) })
			}
		}
	}
	return guesses
}

func (p *prover) isMoney(c *cell) bool {
	return p.Is(p.content(c, p.x.time), symbolic.KindsOf(value.KindMoney)) != never
}

// startOf returns the first integer or amount that is written to a cell as a constant, if any.
func (p *prover) startOf(c *cell) *solver.Term {
	for _, w := range c.history {
		if _, terms := p.Counted(w.Value); w.arbitrary == nil && len(w.Cases) == 1 && len(terms) == 1 && terms[0].Constant() != nil {
			return terms[0]
		}
	}
	return nil
}

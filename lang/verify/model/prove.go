package model

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/solver"
	"github.com/agentl-dev/agentl/lang/verify/symbolic"
)

// guess is a statement about the state that may hold at the head of a loop.
type guess struct {
	cells []*cell
	at    func(time int) formula
}

// Effort says which guesses are made. Each effort makes those of the ones before it.
type Effort uint8

// The efforts.
const (
	// Itself guesses only that an ALWAYS holds.
	Itself Effort = iota
	// Flags guesses how the number of calls goes with the constants that paths hold.
	Flags
	// Counters guesses bounds on integers and amounts, and how they stand to each other and to the ticks.
	Counters
	// Pairs guesses every disjunction of two simple facts.
	Pairs
)

// Prove tries to show that no run contradicts a claim, with the help of loop invariants. It guesses
// many from the paths that the claim depends on, drops each guess that some iteration can break while
// the others hold, and assumes what is left. The answer is Impossible if the claim is proved.
func (r *Run) Prove(claim *ast.Claim, least, most Effort) solver.Answer {
	p := &prover{Run: r, x: r.End.(view).x, held: map[*loop][]guess{}}
	const workForAnyClaim, workPerExpression = 60_000, 200
	cells, answer := p.relevant(claim), solver.Possible
	r.Allow(workForAnyClaim+workPerExpression*len(r.root.Uses), func() {
		for effort := least; effort <= most && answer == solver.Possible && len(cells) > 0; effort++ {
			if effort > Itself || claim.Kind == ast.Always {
				answer = p.prove(claim, p.guesses(claim, cells, effort))
			}
		}
	})
	return answer
}

func (p *prover) prove(claim *ast.Claim, guesses []guess) solver.Answer {
	for _, l := range p.loops {
		p.held[l] = slices.DeleteFunc(slices.Clone(guesses), func(g guess) bool { return !slices.ContainsFunc(g.cells, l.writes) })
	}
	if !p.prune() {
		return solver.Unknown
	}
	broken := never
	for _, b := range p.breaches[claim] {
		broken = p.Or(broken, p.And(b.when, p.assumed(b.time)))
	}
	answer, _ := p.Check(broken)
	return answer
}

type prover struct {
	*Run
	x    *executor
	held map[*loop][]guess
	// heads holds, for each loop, that its guesses and those of every earlier loop hold at their heads.
	heads []formula
}

func (l *loop) writes(c *cell) bool {
	return l.written[c.key] != nil && l.frame.cellOf(c.key) == c || l.ticks && c == l.clock
}

// assumed is what may be assumed at some time: the guesses of the loops that were entered before it.
func (p *prover) assumed(time int) formula {
	i, _ := slices.BinarySearchFunc(p.loops, time+1, func(l *loop, time int) int { return l.head - time })
	if i == 0 {
		return always
	}
	return p.heads[i-1]
}

// prune drops guesses until the rest hold on entry and are kept by every iteration. It fails if the solver gives up.
func (p *prover) prune() bool {
	for dropped := true; dropped; {
		dropped, p.heads = false, p.heads[:0]
		all := always
		for _, l := range p.loops {
			if p.Size() > maxNodes {
				return false
			}
			all = p.And(all, p.Implies(l.entered, p.allAt(p.held[l], l.head)))
			p.heads = append(p.heads, all)
		}
		for i, l := range p.loops {
			before := always
			if i > 0 {
				before = p.heads[i-1]
			}
			// A guess that is dropped may still be assumed in this round, so only a round that drops none counts.
			count := len(p.held[l])
			if !p.keep(l, p.And(before, l.entered), l.entry) || !p.keep(l, p.And(p.assumed(l.end), l.repeats), l.end) {
				return false
			}
			dropped = dropped || len(p.held[l]) < count
		}
	}
	return true
}

func (p *prover) allAt(guesses []guess, time int) formula {
	all := always
	for _, g := range guesses {
		all = p.And(all, g.at(time))
	}
	return all
}

// keep leaves a loop with the guesses that hold at some time wherever the premise does.
func (p *prover) keep(l *loop, premise formula, time int) bool {
	if len(p.held[l]) == 0 {
		return true
	}
	p.allAt(p.held[l], time)
	for session := p.Session(); ; {
		switch answer, model := session.Check(premise, p.allAt(p.held[l], time).Not()); answer {
		case solver.Impossible:
			return true
		case solver.Unknown:
			return false
		default:
			p.held[l] = slices.DeleteFunc(p.held[l], func(g guess) bool { return !model.Holds(g.at(time)) })
		}
	}
}

// How many paths, facts about one path, and facts in all the guesses are made of.
const (
	maxGuessCells   = 12
	maxCellFacts    = 8
	maxPairedFacts  = 20
	maxCountedCases = 40
)

// relevant returns the cells that loops write and on which a claim depends, the nearest first.
func (p *prover) relevant(claim *ast.Claim) []*cell {
	var cells []*cell
	if counter := p.counters[claim]; counter != nil {
		cells = append(cells, counter)
	}
	roots := []formula{p.Broken(claim)}
	for known := -1; known < len(cells) && len(cells) < maxGuessCells; {
		known = len(cells)
		cone := p.Support(roots...)
		for _, choice := range cone.Choices() {
			if c := p.havocs[choice]; c != nil && len(cells) < maxGuessCells && !slices.Contains(cells, c) {
				cells = append(cells, c)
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
	counter, paired := p.counters[claim], 0
	var facts, guesses []guess
	for _, c := range cells {
		content := p.content(c, p.x.time)
		if effort > Flags || effort == Flags && (c == counter || len(content.Constants()) == len(content.Cases) && len(content.Cases) > 1) {
			facts = append(facts, p.factsAbout(c, c == counter, claim.Count)...)
		}
		if effort >= Counters {
			guesses = append(guesses, p.bounds(c, claim, cells)...)
		}
	}
	if effort == Pairs {
		paired = maxPairedFacts
	}
	// The facts about the counter come first, and are paired with all others however many there are.
	for i, first := range facts {
		for _, positive := range [...]bool{true, false} {
			x := p.signed(first, positive)
			guesses = append(guesses, x)
			for j, second := range facts[i+1:] {
				if first.cells[0] != second.cells[0] && (first.cells[0] == counter || i+1+j < paired) {
					guesses = append(guesses, p.either(x, p.signed(second, true)), p.either(x, p.signed(second, false)))
				}
			}
		}
	}
	if claim.Kind == ast.Always {
		guesses = append(guesses, remembered(func(time int) formula {
			return p.Test(view{p.x, p.root, time}, symbolic.ThreeValued, claim.Cond).True
		}, cells...))
	}
	return guesses
}

func (p *prover) signed(g guess, positive bool) guess {
	if positive {
		return g
	}
	return guess{g.cells, func(time int) formula { return g.at(time).Not() }}
}

func (p *prover) either(x, y guess) guess {
	return guess{slices.Concat(x.cells, y.cells), func(time int) formula { return p.Or(x.at(time), y.at(time)) }}
}

// factsAbout lists simple facts about a cell: that it is defined, that it is each constant that it may hold,
// and how it stands to each limit that the program compares it with.
func (p *prover) factsAbout(c *cell, counter bool, most int) []guess {
	compared := func(op ast.Op, limit value.Value) guess {
		return remembered(func(time int) formula {
			holds, _ := p.Order(op, p.content(c, time), p.Constant(limit))
			return holds
		}, c)
	}
	if counter {
		return []guess{compared(ast.Gt, value.Int(0)), compared(ast.Ge, value.Int(int64(max(most, 2))))}
	}
	facts := []guess{remembered(func(time int) formula { return p.content(c, time).Defined }, c)}
	for _, constant := range p.content(c, p.x.time).Constants() {
		facts = append(facts, remembered(func(time int) formula { return p.Equals(p.content(c, time), p.Constant(constant)) }, c))
	}
	for _, limit := range p.limitsOf(c) {
		facts = append(facts, compared(ast.Ge, limit), compared(ast.Le, limit))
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
		for pace := range int64(4) {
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
			if otherStart := p.startOf(other); other != c && otherStart != nil {
				relate(other, func(moved, others *solver.Term) formula { return p.AtMost(p.Sub(others, otherStart), towards(moved)) })
				relate(other, func(moved, others *solver.Term) formula { return p.AtMost(towards(moved), p.Sub(others, otherStart)) })
			}
		}
	}
	return guesses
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

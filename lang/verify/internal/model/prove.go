package model

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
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
	// Flags guesses how the claim, or the number of calls, goes with the constants that paths hold.
	Flags
	// Counters guesses bounds on integers and amounts, and how they stand to each other and to the ticks.
	Counters
	// Pairs guesses every disjunction of two simple facts.
	Pairs
)

// patience is how many times as long the last efforts may take, since they are all that stands between a claim and "undecided".
const patience = 4

// Prove tries to show that no run contradicts a claim, with the help of loop invariants. It guesses
// many from the paths that the claim depends on, drops each guess that some iteration can break while
// the others hold, and assumes what is left. The answer is Impossible if the claim is proved.
func (r *Run) Prove(claim *ast.Claim, least, most Effort) solver.Answer {
	p := &prover{Run: r, x: r.End.(view).x, held: map[*loop][]guess{}}
	const workForAnyClaim, workPerExpression = 250_000, 500
	work := workForAnyClaim + workPerExpression*len(r.root.Uses)
	if most == Pairs {
		work += (patience - 1) * workForAnyClaim
	}
	cells, answer := p.relevant(claim), solver.Possible
	r.Allow(work, func() {
		for effort := least; effort <= most && answer == solver.Possible && len(cells) > 0; effort++ {
			if effort > Itself || claim.Kind == ast.Always {
				answer = p.prove(claim, p.guesses(claim, cells, effort), nil)
			}
		}
	})
	if answer == solver.Impossible || most < Pairs || !slices.ContainsFunc(p.loops, (*loop).isInner) {
		return answer
	}
	// Paces make every query harder, so they come last, and have work of their own.
	r.Allow(work, func() {
		if p.provesStraight(claim, cells) {
			answer = solver.Impossible
		}
	})
	if answer == solver.Impossible {
		return answer
	}
	r.Allow(work, func() {
		allPaces := func(l *loop) []guess { return p.paced(l, claim, cells) }
		if p.prove(claim, p.guesses(claim, cells, Counters), allPaces) == solver.Impossible {
			answer = solver.Impossible
		}
	})
	return answer
}

// provesStraight tries only the paces that lead straight to the limits of a claim. The solver pays for each guess in each way that
// a step can be worked out, and a product or a rounding has so many ways that it gives up on all the paces together.
func (p *prover) provesStraight(claim *ast.Claim, cells []*cell) bool {
	guesses, anyPace := map[*loop][]guess{}, false
	for _, l := range p.loops {
		switch {
		case l.isInner():
			guesses[l] = p.pacedToLimits(l, claim, cells)
			anyPace = anyPace || len(guesses[l]) > 0
		case claim.Kind == ast.Always:
			guesses[l] = p.guesses(claim, cells, Itself)
		}
	}
	if !anyPace {
		return false
	}
	// There are few queries and no guess to spare, so each query may take longer and must be answered exactly.
	usual := p.QueryLimit
	p.QueryLimit, p.exact = usual*patience, true
	answer := p.prove(claim, nil, func(l *loop) []guess { return guesses[l] })
	p.QueryLimit, p.exact = usual, false
	return answer == solver.Impossible
}

// prove tries some guesses in each loop that writes their cells, and with them any that are made for that loop alone.
func (p *prover) prove(claim *ast.Claim, guesses []guess, own func(*loop) []guess) solver.Answer {
	for _, l := range p.loops {
		p.held[l] = slices.DeleteFunc(slices.Clone(guesses), func(g guess) bool { return !slices.ContainsFunc(g.cells, l.writes) })
		if own != nil {
			p.held[l] = append(p.held[l], own(l)...)
		}
	}
	if !p.prune() {
		return solver.Unknown
	}
	broken := never
	for _, b := range p.breaches[claim] {
		broken = p.Or(broken, p.And(b.when, p.assumed(b.time)))
	}
	answer, model := p.RoughSession().Check(broken)
	if answer == solver.Possible && model.Unchecked {
		// If the solver gives up on an exact answer, the rough one stands, so that stronger guesses are tried.
		if exact, _ := p.Check(broken); exact == solver.Impossible {
			return exact
		}
	}
	return answer
}

type prover struct {
	*Run
	x    *executor
	held map[*loop][]guess
	// heads holds, for each loop, that its guesses and those of every earlier loop hold at their heads.
	heads []formula
	// exact says that no guess is dropped for a model that is only nearly right.
	exact bool
}

func (p *prover) session() *solver.Session {
	if p.exact {
		return p.Session()
	}
	return p.RoughSession()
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
	for session := p.session(); ; {
		switch answer, model := session.Check(premise, p.allAt(p.held[l], time).Not()); answer {
		case solver.Impossible:
			return true
		case solver.Unknown:
			return false
		case solver.Possible:
			p.held[l] = slices.DeleteFunc(p.held[l], func(g guess) bool { return !model.Holds(g.at(time)) })
		default:
			return false
		}
	}
}

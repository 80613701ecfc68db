package model

// A count or a sum moves by at most so much in each iteration of a loop, and the loop's MAX then bounds it.

import (
	"math/big"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// How many paces are tried for one cell in one loop, and how many cells are held against each other.
const (
	maxPaces         = 12
	maxPacedTogether = 3
)

// canBePaced also demands that the three moments of an iteration differ, since the guesses tell them apart by their times.
func (l *loop) canBePaced() bool {
	return l.limit != unlimited && l.entry != l.head && l.head != l.end
}

// isInner reports whether l can be paced and is not the loop of the run's own ticks, which the other guesses count.
func (l *loop) isInner() bool { return l.canBePaced() && (!l.ticks || l.frame.parent != nil) }

// paced guesses, for each count and sum that a bounded loop writes, how fast it can move from where it stood before the loop.
func (p *prover) paced(l *loop, claim *ast.Claim, cells []*cell) []guess {
	if !l.canBePaced() {
		return nil
	}
	done, cells := p.iterationsDone(l), p.sumsIn(l, cells)
	var guesses []guess
	for i, c := range cells {
		paces := p.pacesOf(c, l, claim)
		for _, pace := range paces {
			guesses = append(guesses, p.keepsPace(c, l, done, pace, 1), p.keepsPace(c, l, done, pace, -1))
		}
		// Two cells make many more guesses, so only a few are taken in pairs.
		for j, other := range cells[:min(len(cells), maxPacedTogether)] {
			for _, pace := range paces {
				switch {
				case i >= maxPacedTogether:
				case i < j && p.isMoney(c) == p.isMoney(other):
					guesses = append(guesses, p.sharePace(c, other, l, done, pace))
				case p.isMoney(c) && !p.isMoney(other):
					guesses = append(guesses, p.keepsRate(c, other, l, pace, 1), p.keepsRate(c, other, l, pace, -1))
				}
			}
		}
	}
	return guesses
}

// pacedToLimits guesses only that each count and sum moves towards a limit of the claim no faster than the pace that just reaches it.
func (p *prover) pacedToLimits(l *loop, claim *ast.Claim, cells []*cell) []guess {
	done := p.iterationsDone(l)
	var guesses []guess
	for _, c := range p.sumsIn(l, cells) {
		for _, limit := range sizesIn(claim.Cond) {
			room := limit.Sub(limit, p.startOf(c).Constant())
			if direction := int64(room.Sign()); direction != 0 && len(guesses) < maxPaces {
				pace := room.Quo(room, big.NewRat(direction*int64(l.limit), 1))
				guesses = append(guesses, p.keepsPace(c, l, done, pace, direction))
			}
		}
	}
	return guesses
}

// iterationsDone returns an unknown for how many iterations of a loop came before the present one.
func (p *prover) iterationsDone(l *loop) *solver.Term {
	done := p.Variable(big.NewRat(1, 1))
	p.ConstrainVariable(done, p.Between(p.Int(0), done, p.Int(int64(l.limit-1))))
	return done
}

// sumsIn returns those of the cells that a loop writes and that start as an integer or an amount.
func (p *prover) sumsIn(l *loop, cells []*cell) []*cell {
	return slices.DeleteFunc(slices.Clone(cells), func(c *cell) bool {
		return !l.writes(c) || p.startOf(c) == nil || len(p.content(c, l.end).Cases) > maxCountedCases
	})
}

// keepsPace is the guess that a cell has moved in one direction by no more than its pace for each iteration.
func (p *prover) keepsPace(c *cell, l *loop, done *solver.Term, pace *big.Rat, direction int64) guess {
	return p.onTheWay(l, done, func(time int, iterations *solver.Term) formula {
		return p.ofSteps(c, l, time, func(moved *solver.Term) formula {
			return p.AtMost(p.Scale(moved, big.NewRat(direction, 1)), p.Scale(iterations, pace))
		})
	}, c)
}

// sharePace is the guess that two cells together have grown by no more than a pace for each iteration.
func (p *prover) sharePace(c, other *cell, l *loop, done *solver.Term, pace *big.Rat) guess {
	return p.onTheWay(l, done, func(time int, iterations *solver.Term) formula {
		return p.ofSteps(c, l, time, func(moved *solver.Term) formula {
			return p.ofSteps(other, l, time, func(others *solver.Term) formula {
				return p.AtMost(p.Add(moved, others), p.Scale(iterations, pace))
			})
		})
	}, c, other)
}

// keepsRate is the guess that a sum has moved in one direction by no more than a rate for each step of a count.
func (p *prover) keepsRate(sum, count *cell, l *loop, rate *big.Rat, direction int64) guess {
	return p.onTheWay(l, p.Int(0), func(time int, _ *solver.Term) formula {
		return p.ofSteps(sum, l, time, func(moved *solver.Term) formula {
			return p.ofSteps(count, l, time, func(counted *solver.Term) formula {
				return p.AtMost(p.Scale(p.Sub(moved, p.Scale(counted, rate)), big.NewRat(direction, 1)), p.Int(0))
			})
		})
	}, sum, count)
}

// onTheWay makes a guess of a fact about the iterations of a loop that are complete. Before the loop it says nothing.
func (p *prover) onTheWay(l *loop, done *solver.Term, holds func(time int, iterations *solver.Term) formula, cells ...*cell) guess {
	return remembered(func(time int) formula {
		switch time {
		case l.entry:
			return always
		case l.end:
			return holds(time, p.Add(done, p.Int(1)))
		}
		return holds(time, done)
	}, cells...)
}

// ofSteps says that a cell which held an integer or an amount before a loop still does, and that a fact holds of the difference.
func (p *prover) ofSteps(c *cell, l *loop, time int, fact func(moved *solver.Term) formula) formula {
	holds := always
	startWhens, starts := p.Counted(p.content(c, l.entry))
	whens, terms := p.Counted(p.content(c, time))
	for i, start := range starts {
		within := never
		for j, term := range terms {
			within = p.Or(within, p.And(whens[j], fact(p.Sub(term, start))))
		}
		holds = p.And(holds, p.Implies(startWhens[i], within))
	}
	return holds
}

// pacesOf lists the paces worth trying: those that just reach a limit of the claim, and the steps that the program writes down.
func (p *prover) pacesOf(c *cell, l *loop, claim *ast.Claim) []*big.Rat {
	var paces []*big.Rat
	add := func(pace *big.Rat) {
		pace.Abs(pace)
		if len(paces) < maxPaces && !slices.ContainsFunc(paces, func(known *big.Rat) bool { return known.Cmp(pace) == 0 }) {
			paces = append(paces, pace)
		}
	}
	for _, limit := range append(sizesIn(claim.Cond), big.NewRat(int64(claim.Count), 1)) {
		room := limit.Sub(limit, p.startOf(c).Constant())
		add(new(big.Rat).Quo(room, big.NewRat(int64(l.limit), 1)))
		add(room.Quo(room, big.NewRat(l.turns, 1)))
	}
	if !p.isMoney(c) {
		add(big.NewRat(1, 1))
		add(big.NewRat(2, 1))
	}
	for _, use := range p.root.Uses {
		if c != p.counters[claim] && len(paces) < maxPaces {
			for _, size := range sizesIn(use.Expr) {
				add(size)
			}
		}
	}
	return paces
}

// sizesIn lists the integers and amounts that are written in an expression.
func sizesIn(e ast.Expr) []*big.Rat {
	var sizes []*big.Rat
	for part := range ast.Subexpressions(e) {
		literal, ok := part.(*ast.Literal)
		if ok && (literal.Value.Kind() == value.KindInt || literal.Value.Kind() == value.KindMoney) {
			size, _ := literal.Value.Exact()
			sizes = append(sizes, size)
		}
	}
	return sizes
}

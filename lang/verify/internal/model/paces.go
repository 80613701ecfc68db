package model

// A count or a sum moves by at most so much in each iteration of a loop, and the loop's MAX then bounds it.

import (
	"math/big"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// maxPaces is how many paces are tried for one cell in one loop.
const maxPaces = 12

// canBePaced also demands that the three moments of an iteration differ, since the guesses tell them apart by their times.
func (l *loop) canBePaced() bool {
	isRun := l.ticks && l.frame.parent == nil // whose ticks are counted, so that it needs no pace
	return !isRun && l.limit != unlimited && l.entry != l.head && l.head != l.end
}

// paced guesses, for each count and sum that a bounded loop writes, how fast it can move from where it stood before the loop.
func (p *prover) paced(l *loop, claim *ast.Claim, cells []*cell) []guess {
	if len(cells) == 0 || !l.canBePaced() {
		return nil
	}
	done := p.Variable(big.NewRat(1, 1)) // the iterations before the present one
	p.ConstrainVariable(done, p.Between(p.Int(0), done, p.Int(int64(l.limit-1))))
	var guesses []guess
	for _, c := range cells {
		if !l.writes(c) || p.startOf(c) == nil || len(p.content(c, l.end).Cases) > maxCountedCases {
			continue
		}
		for _, pace := range p.pacesOf(c, l, claim) {
			guesses = append(guesses, p.keepsPace(c, l, done, pace, 1), p.keepsPace(c, l, done, pace, -1))
		}
	}
	return guesses
}

// keepsPace is the guess that a cell has moved in one direction by no more than its pace for each iteration.
func (p *prover) keepsPace(c *cell, l *loop, done *solver.Term, pace *big.Rat, direction int64) guess {
	return remembered(func(time int) formula {
		iterations := done
		switch time {
		case l.entry:
			return always
		case l.end:
			iterations = p.Add(done, p.Int(1))
		}
		holds, most := always, p.Scale(iterations, pace)
		startWhens, starts := p.Counted(p.content(c, l.entry))
		whens, terms := p.Counted(p.content(c, time))
		for i, start := range starts {
			within := never
			for j, term := range terms {
				moved := p.Scale(p.Sub(term, start), big.NewRat(direction, 1))
				within = p.Or(within, p.And(whens[j], p.AtMost(moved, most)))
			}
			holds = p.And(holds, p.Implies(startWhens[i], within))
		}
		return holds
	}, c)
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
		add(room.Quo(room, big.NewRat(int64(l.limit), 1)))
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

package verify

// This file holds the figures on which two versions decide a call: free ones, those of an example, and those of a changed history.

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// situation is a state, and the figure of each tally in the rules on one call.
type situation struct {
	*freeState
	figures map[*ast.Tally]symbolic.Range
	asked   []*ast.Tally // the keys of figures that the state's ledger has answered, in order
}

func newSituation(state *freeState) *situation {
	return &situation{freeState: state, figures: map[*ast.Tally]symbolic.Range{}}
}

// recall is a history that answers from a situation, and fills in what that lacks.
type recall struct {
	*situation
	ledger symbolic.History
}

func (r recall) Answer(q symbolic.Question) symbolic.Range {
	figure, known := r.figures[q.Tally]
	if !known {
		figure = r.ledger.Answer(q)
		r.figures[q.Tally], r.asked = figure, append(r.asked, q.Tally)
	}
	return figure
}

// settleFigures gives each tally the figure that it has in an example, and returns those that bear on the difference.
func (s *situation) settleFigures(fixed *situation, cone solver.Support, example *solver.Model) (shown []Binding) {
	seen := map[string]bool{}
	for _, tally := range s.asked {
		figure, name := s.figures[tally], ast.Format(tally)
		low, high := s.Witness(example, figure.Low), s.Witness(example, figure.High)
		fixed.figures[tally] = symbolic.Range{Low: s.Constant(low), High: s.Constant(high)}
		text := low.String()
		if !value.Equal(low, high) {
			text += " to " + high.String()
		}
		if !seen[name+text] && (s.Touches(cone, figure.Low) || s.Touches(cone, figure.High)) {
			seen[name+text] = true
			shown = append(shown, Binding{name, text})
		}
	}
	return shown
}

// clearsInTime says that neither version would defer the call if every figure were 0.
// Otherwise it makes a poor example, since the gate refuses what no waiting could clear.
func (c *comparison) clearsInTime(s *situation, t target) formula {
	empty, zero := newSituation(s.freeState), s.Constant(value.Int(0))
	for _, tally := range s.asked {
		empty.figures[tally] = symbolic.Range{Low: zero, High: zero}
	}
	before, after := c.rule(c.old, empty, t), c.rule(c.new, empty, t)
	return s.And(s.Implies(before.survives, before.passes), s.Implies(after.survives, after.passes))
}

// under tells whether the old rules on a target may let through more, or less, once the figures have drifted.
func (c *comparison) under(t target, drifts map[*ast.Tally]drift) (opens, closes bool) {
	a := c.newAlgebra()
	first := newSituation(newFreeState(a))
	before := c.rule(c.old, first, t)

	otherHistory := *first.freeState
	otherHistory.ledger = a.NewLedger()
	second := newSituation(&otherHistory)
	for _, tally := range first.asked {
		if drifts[tally] == 0 {
			second.figures[tally] = first.figures[tally]
		}
	}
	after := c.rule(c.old, second, t)

	drifted := always
	for _, tally := range second.asked {
		was, is := first.figures[tally], second.figures[tally]
		if drifts[tally] == falls {
			drifted = a.And(drifted, noLarger(a, is, was))
		}
		if drifts[tally] == rises {
			drifted = a.And(drifted, noLarger(a, was, is))
		}
	}
	gains, _ := a.Check(drifted, after.gains(a, before))
	loses, _ := a.Check(drifted, before.gains(a, after))
	return gains != solver.Impossible, loses != solver.Impossible
}

func noLarger(a *symbolic.Algebra, x, y symbolic.Range) formula {
	_, lowIsLarger := a.Order(ast.Le, x.Low, y.Low)
	_, highIsLarger := a.Order(ast.Le, x.High, y.High)
	return a.Or(lowIsLarger, highIsLarger).Not()
}

package viz

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/flow"
)

// reckoning is a hypothesis or the planner. No value enters there, so package flow knows it only by the paths that it writes.
// Its card stands among the questions.
type reckoning struct {
	card      *Card
	writes    []string
	isPlanner bool
}

func (b *builder) hypothesis(h *ast.Hypothesis) {
	c := b.card(Questions, h.Name.Text, "HYPOTHESIS")
	if h.Description != "" {
		c.say("", "", prose(h.Description))
	}
	if h.Prior.Written {
		c.say(aside, "prior", fmt.Sprintf("%g", h.Prior.Value))
	}
	for _, clue := range h.Clues {
		c.say(aside, "evidence", ast.Format(clue.Test))
	}
	writes := []string{h.Name.Text, "hypothesis." + h.Name.Text, "hypotheses"}
	if h.Explains != nil {
		c.say(aside, "explains", h.Explains.Name)
		writes = append(writes, h.Explains.Name)
	}
	b.reckon(reckoning{card: c, writes: writes}, b.graph.Path("hypothesis."+h.Name.Text))
}

func (b *builder) planner(p *ast.Planner) {
	c := b.card(Questions, "planner", "PLANNER")
	aims := slices.Clone(p.Achieve)
	for _, aim := range p.Achieve {
		c.say(aside, "ACHIEVE", ast.Format(aim))
	}
	for _, goal := range b.agent.Goals {
		aims = append(aims, goal.Cond)
	}
	b.reckon(reckoning{card: c, writes: []string{"planner.exhausted"}, isPlanner: true}, b.graph.Of(aims...))
}

func (b *builder) reckon(r reckoning, reads []*flow.Origin) {
	r.card.Untrusted = flow.Untrusted(reads...)
	for _, o := range reads {
		arrow := Arrow{From: b.cards[o].ID, To: r.card.ID, Carries: true, Untrusted: flow.Untrusted(o)}
		if o.Asker == nil {
			b.Arrows = append(b.Arrows, arrow)
		} else {
			r.card.say(aside, "sees", "the answer "+o.Name)
			b.undrawn = append(b.undrawn, arrow)
		}
	}
	b.reckonings, b.reckons = append(b.reckonings, r), true
}

// joinReckonings draws an arrow to a tool's gate from each that has a say in its calls.
func (b *builder) joinReckonings(gate *Card, guards ast.Expr, tool *ast.Tool) {
	for _, r := range b.reckonings {
		if r.isPlanner && b.graph.Planned(tool) || b.graph.Sways(r.writes, guards, tool) {
			b.Arrows = append(b.Arrows, Arrow{From: r.card.ID, To: gate.ID, Untrusted: r.card.Untrusted})
		}
	}
}

package engine

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/event"
)

type goal struct {
	*ast.Goal
	slot  program.Slot
	conds []*expr.Cond
}

func (a *agent) compileGoals() {
	var all []ast.Expr
	for _, written := range a.tree.Goals {
		g := goal{Goal: written, slot: a.exprs.Slot("goals." + written.Name.Text + ".score")}
		for _, cond := range conditions(written) {
			g.conds = append(g.conds, a.exprs.Ordinary(cond))
		}
		a.goals, all = append(a.goals, g), append(all, conditions(written)...)
	}
	a.goalInputs = a.formulaOf(nil, all...)
}

func conditions(g *ast.Goal) []ast.Expr {
	if g.Cond == nil {
		return g.Targets
	}
	return append([]ast.Expr{g.Cond}, g.Targets...)
}

// score is the share of the goal's conditions that hold.
func (g *goal) score(holds func(*expr.Cond) bool) float64 {
	if len(g.conds) == 0 {
		return 1
	}
	held := 0
	for _, cond := range g.conds {
		if holds(cond) {
			held++
		}
	}
	return float64(held) / float64(len(g.conds))
}

// overall is the mean of the goals' scores by weight.
func (a *agent) overall(score func(*goal) float64) float64 {
	if len(a.goals) == 0 {
		return 1
	}
	var sum, weights float64
	for i := range a.goals {
		g := &a.goals[i]
		sum, weights = sum+float64(g.Weight*score(g)), weights+g.Weight
	}
	if weights == 0 {
		return 0
	}
	return sum / weights
}

func (r *run) scoreGoals() {
	slots, all := &r.agent.slots, value.FromRuntime
	overall := r.agent.overall(func(g *goal) float64 {
		score, sources := g.score(r.holds), value.FromRuntime
		if r.agent.read[g.slot] || r.agent.read[slots.score] || r.agent.read[slots.satisfied] {
			for _, cond := range g.conds {
				sources |= cond.Sources(r.env)
			}
		}
		all |= sources
		if r.agent.followed["goals"] {
			rescore := func(env expr.Env) value.Value { return value.Real(g.scoreIn(env)) }
			r.derive("goals."+g.Name.Text+".score", r.agent.goalInputs, rescore)
		}
		r.publish(expr.World, g.slot, value.Real(score), sources)
		if r.tracing() {
			r.trace(event.Event{Kind: event.Goal, Span: g.Span, Name: g.Name.Text, Value: value.Real(score)})
		}
		return score
	})
	r.satisfied = overall >= 1
	r.publish(expr.World, slots.score, value.Real(overall), all)
	r.publish(expr.World, slots.satisfied, value.Bool(r.satisfied), all)
	if r.agent.followed["goal"] {
		r.derive("goal", r.agent.goalInputs, r.agent.standing)
	}
}

// standing is what is published under `goal`.
func (a *agent) standing(env expr.Env) value.Value {
	overall := a.overall(func(g *goal) float64 { return g.scoreIn(env) })
	return value.Record(
		value.Field{Name: "score", Value: value.Real(overall)},
		value.Field{Name: "satisfied", Value: value.Bool(overall >= 1)},
	)
}

// quietScore scores a goal in the present state, and neither publishes nor reports anything.
func (r *run) quietScore(g *goal) float64 { return g.scoreIn(r.env) }

func (g *goal) scoreIn(env expr.Env) float64 {
	return g.score(func(c *expr.Cond) bool {
		holds, _ := c.Holds(env)
		return holds
	})
}

func (r *run) goalsHold() bool { return r.agent.overall(r.quietScore) >= 1 }

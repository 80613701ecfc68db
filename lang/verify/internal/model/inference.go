package model

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/bayes"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// Inference is what the evidence makes of a hypothesis.
type Inference struct {
	Prior, Posterior, Bits symbolic.Value
	Supported, Capped      formula
	Taint                  taint
}

// maxWeighed is the most clues whose every combination is weighed. With more, only the range of the posterior is known.
const maxWeighed = 5

// Infer weighs a hypothesis in a state.
func Infer(a *symbolic.Algebra, state symbolic.Scope, h *ast.Hypothesis) Inference {
	truths := make([]symbolic.Truth, len(h.Clues))
	var sources taint
	for i, clue := range h.Clues {
		truths[i] = a.Test(state, symbolic.ThreeValued, clue.Test)
		sources = a.Join(sources, truths[i].Taint)
	}
	var result Inference
	if h.PriorFrom == nil && len(truths) <= maxWeighed {
		result = weigh(a, h, truths, nil)
	} else {
		result = inferRange(a, h)
	}
	result.Taint = sources
	return result
}

func weigh(a *symbolic.Algebra, h *ast.Hypothesis, truths []symbolic.Truth, settled []value.Truth) Inference {
	if len(settled) == len(truths) {
		r := bayes.Infer(h, h.Prior.Value, settled)
		number := func(x float64) symbolic.Value { return a.Constant(value.Real(x)) }
		return Inference{number(r.Prior), number(r.Posterior), number(r.Bits), solver.Const(r.Supported), solver.Const(r.Capped), taint{}}
	}
	result, truth := weigh(a, h, truths, append(settled, value.Unknown)), truths[len(settled)]
	for i, when := range [...]formula{truth.False, truth.True} {
		if when != never {
			other := weigh(a, h, truths, append(settled, value.TruthOf(i == 1)))
			result.Posterior, result.Bits = a.Choose(when, other.Posterior, result.Posterior), a.Choose(when, other.Bits, result.Bits)
			result.Supported, result.Capped = a.If(when, other.Supported, result.Supported), a.If(when, other.Capped, result.Capped)
		}
	}
	return result
}

func inferRange(a *symbolic.Algebra, h *ast.Hypothesis) Inference {
	// The weights are summed in another order in a run, so the ends may differ in their last digits.
	const slack = 1e-12
	lowest, highest := bayes.Reachable(h)
	prior := a.Constant(value.Real(h.Prior.Value))
	if h.PriorFrom != nil {
		lowest, highest, prior = 0, 1, a.Quantity(value.KindReal, value.Int(0), value.Int(1))
	}
	posterior := a.Quantity(value.KindReal, value.Real(max(0, lowest-slack)), value.Real(min(1, highest+slack)))
	supported, _ := a.Order(ast.Ge, posterior, a.Constant(value.Real(h.Threshold.Value)))
	return Inference{prior, posterior, a.Quantity(value.KindReal, value.Value{}, value.Value{}), supported, a.Choice(), taint{}}
}

func (x *executor) updateHypotheses() {
	var best, highest symbolic.Value
	var all taint
	for _, h := range x.frame.Hypotheses {
		x.step()
		result := Infer(x.Algebra, x.state(), h)
		for _, root := range [...]string{h.Name.Text, "hypothesis." + h.Name.Text} {
			x.set(world, root+".prior", result.Prior, result.Taint)
			x.set(world, root+".posterior", result.Posterior, result.Taint)
			x.set(world, root+".bits", result.Bits, result.Taint)
			x.set(world, root+".supported", x.Boolean(result.Supported), result.Taint)
			x.set(world, root+".capped", x.Boolean(result.Capped), result.Taint)
		}
		if h.Explains != nil {
			v := symbolic.Result{Value: x.symbol(h.Name.Text)}
			if h.ExplainsValue != nil {
				v = x.evaluate(h.ExplainsValue)
			}
			sources := x.Join(x.ChooseTaint(v.Fault, taint{}, v.Taint), result.Taint)
			x.believe(h.Explains.Name, result.Supported, bound(x.Only(v.Fault.Not(), v.Value), sources), result.Posterior, false)
		}
		if x.reads("hypotheses.best") {
			higher, _ := x.Order(ast.Gt, result.Posterior, highest)
			higher = x.Or(higher, highest.Defined.Not())
			best = x.Choose(higher, x.symbol(h.Name.Text), best)
			highest = x.Choose(higher, result.Posterior, highest)
			all = x.Join(all, result.Taint)
		}
	}
	if best.Defined != never {
		x.set(world, "hypotheses.best", best.Certain(), all)
		x.set(world, "hypotheses.best.posterior", highest.Certain(), all)
	}
}

// GoalConditions lists what a goal is scored by.
func GoalConditions(goal *ast.Goal) []ast.Expr {
	if goal.Cond == nil {
		return goal.Targets
	}
	return append([]ast.Expr{goal.Cond}, goal.Targets...)
}

// scoreGoals adds up the scores in floating point as a run does, one case for each sum.
func (x *executor) scoreGoals() {
	overall := x.reads("goal.score") || x.reads("goal.satisfied")
	sum, weights := x.real(0), 0.0
	var all taint
	for _, goal := range x.frame.Goals {
		path := "goals." + goal.Name.Text + ".score"
		if !overall && !x.reads(path) {
			continue
		}
		conds, held := GoalConditions(goal), x.real(0)
		var sources taint
		for _, cond := range conds {
			x.step()
			truth := x.test(cond)
			held = x.Choose(truth.True, x.mapReal(held, func(n float64) float64 { return n + 1 }), held)
			sources = x.Join(sources, truth.Taint)
		}
		score := x.real(1)
		if len(conds) > 0 {
			score = x.mapReal(held, func(n float64) float64 { return n / float64(len(conds)) })
		}
		x.set(world, path, score, sources)
		if overall {
			sum, weights, all = x.addScore(sum, score, goal.Weight), weights+goal.Weight, x.Join(all, sources)
		}
	}
	mean := x.real(1)
	if len(x.frame.Goals) > 0 {
		mean = x.real(0)
		if weights != 0 {
			mean = x.mapReal(sum, func(total float64) float64 { return total / weights })
		}
	}
	satisfied, _ := x.Order(ast.Ge, mean, x.real(1))
	x.set(world, "goal.score", mean, all)
	x.set(world, "goal.satisfied", x.Boolean(satisfied), all)
}

// mapReal applies f to each known real. Where v is not known, neither is the result.
func (x *executor) mapReal(v symbolic.Value, f func(float64) float64) symbolic.Value {
	return x.Map(v, func(known value.Value) value.Value { return value.Real(f(known.Real())) },
		func(symbolic.Value) symbolic.Value { return x.anyReal() }).Certain()
}

func (x *executor) anyReal() symbolic.Value {
	return x.Quantity(value.KindReal, value.Value{}, value.Value{})
}

func (x *executor) addScore(sum, score symbolic.Value, weight float64) symbolic.Value {
	const maxSums = 256
	if len(sum.Cases)*len(score.Cases) > maxSums || len(sum.Constants()) == 0 {
		return x.anyReal()
	}
	var total symbolic.Value
	for _, c := range slices.Backward(score.Cases) {
		part := float64(weight * c.Atom.Constant().Real())
		total = x.Choose(c.When, x.mapReal(sum, func(before float64) float64 { return before + part }), total)
	}
	return total.Certain()
}

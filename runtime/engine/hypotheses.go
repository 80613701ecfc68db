package engine

import (
	"fmt"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/bayes"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/event"
)

type hypothesis struct {
	*ast.Hypothesis
	clues    []*expr.Cond
	inputs   *formula // all that its clues read
	where    *expr.Cond
	results  [2]resultSlots // as h.X and as hypothesis.h.X
	explains assignment
}

type resultSlots struct{ prior, posterior, bits, supported, capped program.Slot }

func (a *agent) compileHypotheses() {
	c := a.exprs
	var clues []ast.Expr
	for _, written := range a.tree.Hypotheses {
		h := &hypothesis{Hypothesis: written, where: c.Ordinary(written.PriorWhere)}
		first := len(clues)
		for _, clue := range written.Clues {
			h.clues = append(h.clues, c.ThreeValued(clue.Test))
			clues = append(clues, clue.Test)
		}
		h.inputs = a.formulaOf(nil, clues[first:]...)
		for i, root := range [...]string{written.Name.Text, "hypothesis." + written.Name.Text} {
			h.results[i] = resultSlots{
				prior: c.Slot(root + ".prior"), posterior: c.Slot(root + ".posterior"), bits: c.Slot(root + ".bits"),
				supported: c.Slot(root + ".supported"), capped: c.Slot(root + ".capped"),
			}
		}
		if written.Explains != nil {
			h.explains = assignment{c.Slot(written.Explains.Name), c.Value(written.ExplainsValue)}
		}
		a.hypotheses = append(a.hypotheses, h)
	}
	a.clueInputs = a.formulaOf(nil, clues...)
}

func (r *run) updateHypotheses() {
	var best *hypothesis
	highest, all := 0.0, value.Sources(0)
	priors := make([]float64, len(r.agent.hypotheses))
	for i, h := range r.agent.hypotheses {
		result, sources := r.weigh(h)
		priors[i], all = result.Prior, all|sources
		if best == nil || result.Posterior > highest {
			best, highest = h, result.Posterior
		}
	}
	if best != nil {
		r.publishNamed(expr.World, "hypotheses.best", value.Symbol(best.Name.Text), all)
		r.publishNamed(expr.World, "hypotheses.best.posterior", value.Real(highest), all)
		r.derive("hypotheses", r.agent.clueInputs, func(env expr.Env) value.Value { return r.agent.ranking(env, priors) })
	}
}

// ranking is what is published under `hypotheses`.
func (a *agent) ranking(env expr.Env, priors []float64) value.Value {
	best, highest := "", -1.0
	for i, h := range a.hypotheses {
		if posterior := h.infer(env, priors[i]).Posterior; posterior > highest {
			best, highest = h.Name.Text, posterior
		}
	}
	return value.Record(
		value.Field{Name: "best", Value: value.Symbol(best)},
		value.Field{Name: "best.posterior", Value: value.Real(highest)},
	)
}

func (h *hypothesis) infer(env expr.Env, prior float64) bayes.Result {
	truths := make([]value.Truth, len(h.clues))
	for i, clue := range h.clues {
		truths[i] = clue.Truth(env)
	}
	return bayes.Infer(h.Hypothesis, prior, truths)
}

// findings is what is published under the name of a hypothesis, as far as that depends on its clues.
func findings(result bayes.Result) value.Value {
	return value.Record(
		value.Field{Name: "posterior", Value: value.Real(result.Posterior)},
		value.Field{Name: "bits", Value: value.Real(result.Bits)},
		value.Field{Name: "supported", Value: value.Bool(result.Supported)},
		value.Field{Name: "capped", Value: value.Bool(result.Capped)},
	)
}

// weigh starts from the prior, weighs each clue and publishes the result.
func (r *run) weigh(h *hypothesis) (bayes.Result, value.Sources) {
	prior, sources := r.prior(h)
	for _, clue := range h.clues {
		sources |= clue.Sources(r.env)
	}
	result := h.infer(r.env, prior)
	r.derive(h.Name.Text, h.inputs, func(env expr.Env) value.Value { return findings(h.infer(env, prior)) })
	r.setOrigin("hypothesis."+h.Name.Text, r.derived[h.Name.Text])
	for _, slots := range h.results {
		r.publish(expr.World, slots.prior, value.Real(prior), sources)
		r.publish(expr.World, slots.posterior, value.Real(result.Posterior), sources)
		r.publish(expr.World, slots.bits, value.Real(result.Bits), sources)
		r.publish(expr.World, slots.supported, value.Bool(result.Supported), sources)
		r.publish(expr.World, slots.capped, value.Bool(result.Capped), sources)
	}
	if r.tracing() {
		r.traceInference(h, result)
	}
	if result.Supported && h.Explains != nil {
		v := value.Labelled{Value: value.Symbol(h.Name.Text)}
		if h.explains.value != nil {
			v, _ = r.eval(h.explains.value)
		}
		v.Sources |= sources
		r.derive(h.Explains.Name, h.inputs, func(env expr.Env) value.Value {
			if !h.infer(env, prior).Supported {
				return value.Value{}
			}
			return v.Value
		})
		r.env.State.Believe(h.explains.slot, expr.Belief{Labelled: v, Confidence: result.Posterior, Source: hypothesisPrefix + h.Name.Text})
	}
	return result, sources
}

// prior counts the records of PRIOR FROM that satisfy WHERE, which sees each record first and none of the agent's locals.
func (r *run) prior(h *hypothesis) (float64, value.Sources) {
	records := r.records(h.PriorFrom)
	if len(records) == 0 {
		return h.Prior.Value, value.FromInferred
	}
	matching, state := 0, r.env.State
	var firstFault *expr.Fault
	for _, record := range records {
		state.Hide(expr.Locals, expr.Outside)
		for _, field := range record.Fields() {
			if slot, ok := r.agent.exprs.Lookup(field.Name); ok && field.Value.Defined() {
				state.Set(expr.Supposed, slot, field.Value, value.FromMemory)
			}
		}
		holds, fault := h.where.Holds(r.env)
		state.Forget()
		if holds {
			matching++
		} else if firstFault == nil {
			firstFault = fault
		}
	}
	r.reportFault(firstFault)
	return bayes.CountedPrior(matching, len(records)), value.FromInferred
}

func (r *run) records(store *ast.Store) []value.Value {
	if store == nil {
		return nil
	}
	if shared := r.team.shared[store.Key]; shared != nil && store.Compartment == ast.Shared {
		return shared.log.Items()
	}
	if i, ok := r.agent.memory.index[listName{store.Compartment, store.Key}]; ok {
		return r.lists[i].log.Items()
	}
	return nil
}

func (r *run) traceInference(h *hypothesis, result bayes.Result) {
	for i, clue := range result.Clues {
		detail := fmt.Sprintf("%s, %+.3f bits", clue.Truth, clue.Bits)
		if !clue.Counted && clue.Truth != value.Unknown {
			detail += ", not counted beside a stronger clue of the group " + h.Clues[i].Group
		}
		r.trace(event.Event{Kind: event.Clue, Span: h.Clues[i].Span, Name: r.agent.excerpt(h.Clues[i].Test), Detail: detail})
	}
	detail := fmt.Sprintf("prior %.4g, %+.3f bits, posterior %.4g", result.Prior, result.Bits, result.Posterior)
	if result.Capped {
		detail += ", capped"
	}
	if result.Supported {
		detail += ", supported"
	}
	r.trace(event.Event{Kind: event.Hypothesis, Span: h.Span, Name: h.Name.Text, Detail: detail})
}

package engine

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/event"
	"github.com/agentl-dev/agentl/runtime/planner"
)

// synthesis joins the planner to the engine.
type synthesis struct {
	planner   *planner.Planner
	exhausted program.Slot
	verify    *verification // of all the goals, which ends each plan
}

func (a *agent) compileSynthesis() {
	settings := a.tree.Planner
	if settings == nil {
		return
	}
	goals := settings.Achieve
	if len(goals) == 0 {
		for _, g := range a.tree.Goals {
			goals = append(goals, conditions(g)...)
		}
	}
	var all ast.Expr
	for _, goal := range goals {
		if all != nil {
			goal = &ast.Binary{Span: goal.Where(), Op: ast.And, X: all, Y: goal}
		}
		all = goal
	}
	a.synthesis = &synthesis{
		planner.Compile(a.exprs, a.tree.Agent, goals), a.exprs.Slot("planner.exhausted"),
		&verification{span: settings.Span, text: "every goal", cond: a.exprs.Strict(all), sensors: a.sensorsIn(all)},
	}
	for _, tool := range a.synthesis.planner.Operators() {
		a.callable[tool.Name.Text] = true
	}
}

// synthesize searches for a plan and queues it, if nothing else waits.
func (r *run) synthesize() flow {
	s := r.agent.synthesis
	if s == nil || len(r.queue) > 0 {
		return proceed
	}
	refused := map[*ast.Tool]bool{}
	result := s.planner.Search(r.env, func(tool *ast.Tool, args []policy.Arg) policy.Decision {
		action := r.plannedAction(tool, args)
		r.prepare(action)
		decision := action.Policies.Foresee(r.env.Figures)
		if decision.Verdict == policy.Denied && r.tracing() && !refused[tool] {
			refused[tool] = true
			if decision.Rule != nil && decision.Rule.Kind != ast.Allow {
				r.traceRule(decision.Source, decision.Rule, decision.Guard)
			}
			why := "left out by " + action.Policies.ExplainForeseen(r.env.Figures).String()
			r.trace(event.Event{Kind: event.Searched, Span: tool.Span, Name: tool.Name.Text, Detail: why})
		}
		return decision
	}, func() bool { return r.halts(r.world.Step()) })
	if r.halted != nil {
		return stop
	}
	r.flag(expr.World, s.exhausted, len(result.Steps) == 0 && !result.Reached)
	if r.tracing() {
		r.traceSearch(result)
	}
	if len(result.Steps) > 0 {
		r.enqueue(r.planOf(result.Steps), value.FromRuntime, r.origin)
	}
	return proceed
}

// plannedAction is a call as the policy would see it if the planner made it.
func (r *run) plannedAction(tool *ast.Tool, args []policy.Arg) *Action {
	action := r.newAction(tool.Name.Text, tool.Risk.Text, attempt{args: slices.Clone(args)})
	action.Tool, action.Confidence, action.Control = tool, runtimeValue(value.Real(1)), r.control|value.FromRuntime
	conform(tool, &action.Call)
	return action
}

func (r *run) planOf(steps []planner.Step) *plan {
	s := r.agent.synthesis
	p := &plan{name: "__synth_t" + strconv.Itoa(r.ticks), span: s.verify.span, index: synthesized}
	for _, step := range steps {
		t, behind := r.agent.tools[step.Tool.Name.Text], make([]ast.Expr, len(step.Args))
		for i, input := range t.Inputs {
			behind[i] = input.Source()
		}
		p.body = append(p.body, statement{t.Span, func(r *run) flow {
			return r.invoke(t, attempt{span: t.Span, args: slices.Clone(step.Args), behind: behind})
		}})
	}
	p.body = append(p.body, statement{s.verify.span, s.verify.run})
	return p
}

func (r *run) traceSearch(result planner.Result) {
	for _, tool := range result.Late {
		r.trace(event.Event{
			Kind: event.Searched, Span: tool.Span, Name: tool.Name.Text, Detail: "left out where it would pass the DEADLINE",
		})
	}
	for i, step := range result.Steps {
		r.trace(event.Event{
			Kind: event.Searched, Span: step.Tool.Span, Name: step.Tool.Name.Text,
			Detail: fmt.Sprintf("step %d, cost %.4g", i+1, step.Cost),
		})
	}
	summary := fmt.Sprintf("no plan among %d nodes", result.Nodes)
	figures := fmt.Sprintf("chance %.4g, cost %.4g, score %.4g, from %d nodes", result.Chance, result.Cost, result.Score, result.Nodes)
	switch {
	case result.Reached:
		summary = "the goals hold already"
	case result.Sufficient:
		summary = "a sufficient plan: " + figures
	case len(result.Steps) > 0:
		summary = "a partial plan: " + figures
	}
	if result.Truncated {
		summary += "; the search stopped at its limit"
	}
	r.trace(event.Event{Kind: event.Searched, Span: r.agent.tree.Planner.Span, Detail: summary})
}

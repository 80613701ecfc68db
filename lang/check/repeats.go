package check

// Under a written LOOP, whatever holds starts at every tick. This check walks from each start to its calls, and turns back at
// any condition that reads something which may change during a run. A call that it reaches has nothing to stop it.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// endlessCalls reports W206. In a file of several agents, rounds end the run and no LOOP does.
func endlessCalls(p *pass) {
	if p.Loop == nil || p.Loop.Max == 1 || len(p.checked.Program.Agents) > 1 {
		return
	}
	w := &repeatWalk{pass: p, isConstant: expr.Constants(p.Agent), known: map[string]bool{}, walked: once[*ast.Plan]{}}
	if w.varies(p.Loop.Until) {
		return
	}
	w.walk(p.Loop.Body, nil)
	if !w.tickHas(ast.SelectPlan) {
		return
	}
	for _, rule := range p.Decide.Rules {
		w.walk([]ast.Stmt{rule}, nil)
	}
	for _, plan := range p.Plans {
		if plan.When != nil && !w.varies(plan.When) {
			w.walkPlan(plan, []ast.Expr{plan.When})
		}
	}
}

type repeatWalk struct {
	*pass
	isConstant func(name string) bool
	known      map[string]bool // whether each path may change
	walked     once[*ast.Plan]
	changed    map[string]bool // the paths that the program changes, and every prefix of one
}

func (w *repeatWalk) tickHas(kind ast.PhaseKind) bool {
	return len(w.Loop.Body) == 0 || slices.ContainsFunc(w.Loop.Body, func(stmt ast.Stmt) bool {
		phase, ok := stmt.(*ast.Phase)
		return ok && phase.Kind == kind
	})
}

func (w *repeatWalk) walkPlan(plan *ast.Plan, conds []ast.Expr) {
	if plan != nil && w.tickHas(ast.Execute) && w.walked.first(plan) {
		w.walk(plan.Body(), conds)
	}
}

// walk is given the conditions on the way to body, none of which can change.
func (w *repeatWalk) walk(body []ast.Stmt, conds []ast.Expr) {
	for _, stmt := range body {
		switch s := stmt.(type) {
		case *ast.Call:
			w.call(s, conds)
		case *ast.Queue:
			w.walkPlan(w.PlanNamed[s.Plan.Text], conds)
		case *ast.Then:
			w.walk(s.Body, conds)
		case *ast.Foreach:
			if !w.varies(s.Source) {
				w.walk(s.Body, append(slices.Clip(conds), s.Source))
			}
		case *ast.If:
			if !w.varies(s.Cond) {
				inside := append(slices.Clip(conds), s.Cond)
				w.walk(s.Then, inside)
				w.walk(s.Else, inside)
			}
		case *ast.Loop:
			// It says itself that its body repeats.
		case *ast.Ask, *ast.Assign, *ast.Delegate, *ast.Escalate, *ast.Message, *ast.Phase, *ast.Reason, *ast.Retry, *ast.Rollback,
			*ast.Verify:
			// None of these is a call of a tool.
		}
		if w.mayAbandon(stmt) {
			return
		}
	}
}

func (w *repeatWalk) mayAbandon(stmt ast.Stmt) bool {
	for inner := range ast.Statements([]ast.Stmt{stmt}) {
		if verify, ok := inner.(*ast.Verify); ok && w.varies(verify.Cond) {
			return true
		}
	}
	return false
}

func (w *repeatWalk) call(call *ast.Call, conds []ast.Expr) {
	tool := w.ToolNamed[call.Tool.Text]
	// The treasury refuses a second payment of one reference.
	if tool == nil || tool.Pays != nil || !tool.HasEffect() || w.varies(tool.Requires) || w.untilReadsMore(conds) {
		return
	}
	argumentsVary := slices.ContainsFunc(call.Args, func(arg ast.Arg) bool { return w.varies(arg.Value) })
	// With no condition and new arguments at each tick, as when it logs a reading, the call is plainly meant to repeat.
	if len(conds) == 0 && argumentsVary || w.policyMayStop(tool, argumentsVary) {
		return
	}
	f := w.report("W206", call.Tool, "once `%s` is called here, nothing stops it from being called again at every tick", tool.Name.Text).
		help("remove the LOOP, so that each plan and rule starts once, or let the condition read something that the call changes").
		note(w.keyword(w.Loop), "this loop repeats whatever still holds")
	if len(conds) > 0 {
		f.note(conds[len(conds)-1], "nothing that this reads can change during a run")
	}
}

// untilReadsMore reports whether the UNTIL reads a sensor that the call's conditions do not, and so may hold from the first tick.
func (w *repeatWalk) untilReadsMore(conds []ast.Expr) bool {
	for _, e := range w.withGoals(w.Loop.Until) {
		for path := range ast.Reads(e) {
			isRead := func(cond ast.Expr) bool {
				return firstRead(cond, func(name string) bool { return name == path.Name }) != nil
			}
			if w.Paths.Written(path.Name)&program.Observed != 0 && !slices.ContainsFunc(conds, isRead) {
				return true
			}
		}
	}
	return false
}

// withGoals returns e, and the conditions of the goals if e reads their score.
func (w *repeatWalk) withGoals(e ast.Expr) []ast.Expr {
	exprs := []ast.Expr{e}
	if firstRead(e, isGoalScore) != nil {
		for _, goal := range w.Goals {
			exprs = append(append(exprs, goal.Cond), goal.Targets...)
		}
	}
	return exprs
}

func isGoalScore(name string) bool { return name == "goal.score" || name == "goal.satisfied" }

func (w *repeatWalk) policyMayStop(tool *ast.Tool, argumentsVary bool) bool {
	if slices.ContainsFunc(w.AllRules(), func(r *ast.Rule) bool { return r.Covers(tool.Name.Text) && ast.HasTally(r.Guard) }) {
		return true
	}
	allowed := w.Policy.Default.Text != "DENY"
	for _, rule := range w.Policy.Rules {
		if !rule.Covers(tool.Name.Text) {
			continue
		}
		allowed = allowed || rule.Kind == ast.Allow
		guardVaries := rule.Guard != nil && (argumentsVary || w.varies(rule.Guard))
		if guardVaries || rule.Kind == ast.RequireApproval || rule.Kind != ast.Allow && rule.Guard == nil {
			return true
		}
	}
	return !allowed
}

// varies reports whether e may come to something else later in the run. In doubt, it may.
func (w *repeatWalk) varies(e ast.Expr) bool {
	return builtin.Reads(e, builtin.Beliefs, builtin.Hypotheses, builtin.Attestations) || firstRead(e, w.mayChange) != nil
}

func (w *repeatWalk) mayChange(name string) bool {
	if answer, ok := w.known[name]; ok {
		return answer
	}
	w.known[name] = true // for a goal that reads its own score
	w.known[name] = w.decideChange(name)
	return w.known[name]
}

func (w *repeatWalk) decideChange(name string) bool {
	if isGoalScore(name) {
		return slices.ContainsFunc(w.withGoals(&ast.Path{Name: name})[1:], w.varies)
	}
	_, published := w.Published(name)
	if published || strings.HasPrefix(name, "SHARED.") || w.changedPaths()[name] {
		return true
	}
	declared := false
	for prefix := range expr.Prefixes(name) {
		if w.changes(prefix) {
			return true
		}
		declared = declared || w.Paths.Written(prefix) != 0
	}
	return !declared && w.anyNameMayHold() && !w.isConstant(name)
}

// changes reports whether the program or a sensor may give exactly that path a second value.
func (w *repeatWalk) changes(name string) bool {
	written := w.Paths.Written(name)
	if written&^(program.Believed|program.Observed) != 0 {
		return true
	}
	sometimesRead := func(s *ast.Sensor) bool { return s.When != nil && value.Under(name, s.Path.Name) }
	return written&program.Observed != 0 && (!w.imports.Steady(name) || slices.ContainsFunc(w.Sensors, sometimesRead))
}

func (w *repeatWalk) changedPaths() map[string]bool {
	if w.changed == nil {
		w.changed = map[string]bool{}
		for _, name := range pathsWhere(w.Agent, func(path *program.Path) bool { return w.changes(path.Name) }) {
			for prefix := range expr.Prefixes(name) {
				w.changed[prefix] = true
			}
		}
	}
	return w.changed
}

package verify

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// reaction is something that the agent does when a condition comes out a certain way.
type reaction struct {
	at    ast.Node
	cond  ast.Expr
	when  bool
	body  []ast.Stmt // with those of the plans that it queues
	alone bool       // it starts by itself, and is not a branch inside some plan
	// written is the body as it stands in the program, with its blocks.
	written []ast.Stmt
}

// reactionsTo lists the reactions whose conditions read a path.
func (v *verifier) reactionsTo(path string) []*reaction {
	if v.reactions != nil {
		return v.reactions[path]
	}
	v.reactions = map[string][]*reaction{}
	add := func(r *reaction, isPlan bool) {
		r.body = v.response(r.written, isPlan)
		if r.body != nil {
			for read := range ast.Reads(r.cond) {
				if !slices.Contains(v.reactions[read.Name], r) {
					v.reactions[read.Name] = append(v.reactions[read.Name], r)
				}
			}
		}
	}
	for _, plan := range v.Agent.Plans {
		add(&reaction{at: plan.Name, cond: plan.When, when: true, alone: true, written: plan.Body()}, true)
	}
	for body, stmt := range v.Agent.Statements() {
		if branch, ok := stmt.(*ast.If); ok {
			isRule := body.Kind == program.RuleBody && body.Stmts[0] == stmt
			add(&reaction{at: branch.Cond, cond: branch.Cond, when: true, alone: isRule, written: branch.Then}, isRule)
			add(&reaction{at: branch.Cond, cond: branch.Cond, alone: isRule, written: branch.Else}, isRule)
		}
	}
	return v.reactions[path]
}

// response returns the statements of a body and of the plans that it queues, if they amount to something:
// they tell a human, or start a plan that does anything at all. With whole, the body is such a plan itself.
func (v *verifier) response(body []ast.Stmt, whole bool) []ast.Stmt {
	var all []ast.Stmt
	acts := false
	for stmt := range ast.Statements(body) {
		all = append(all, stmt)
		switch s := stmt.(type) {
		case *ast.Escalate, *ast.Ask:
			acts = true
		case *ast.Queue:
			queued := slices.Collect(ast.Statements(v.Agent.PlanNamed[s.Plan.Text].Body()))
			all, acts = append(all, queued...), acts || len(queued) > 0
		case *ast.If, *ast.Then:
		case *ast.Assign, *ast.Call, *ast.Delegate, *ast.Foreach, *ast.Loop, *ast.Message, *ast.Phase, *ast.Reason, *ast.Retry,
			*ast.Rollback, *ast.Verify:
			acts = acts || whole
		}
	}
	if !acts {
		return nil
	}
	return all
}

// escalation finds what the agent does about a prohibition that leaves it no route to an aim.
// If that is not certain, it may still return a statement that can tell a human.
func (v *verifier) escalation(rule *ast.Rule, a *aim) (ast.Node, bool) {
	evident, escalates := v.evidentEscalation(rule, a)
	if escalates {
		return evident, true
	}
	if stuck, _ := v.impasseUnder(rule, a); stuck != nil {
		if at, certain := stuck.notice(); at != nil {
			return at, certain
		}
	}
	return evident, false
}

// evidentEscalation is escalation as far as one tick and the conditions of the plans show it.
func (v *verifier) evidentEscalation(rule *ast.Rule, a *aim) (doubtful ast.Node, _ bool) {
	counts := func(at ast.Node, response []ast.Stmt) bool {
		doubtful = at
		return slices.ContainsFunc(response, reachesOut)
	}
	if v.Agent.Planner != nil {
		if r := v.triggeredBy("planner.exhausted", true, ""); r != nil && counts(r.at, r.body) {
			return r.at, true
		}
	}
	if at := v.noticeOfRefusal(rule, a); at != nil {
		return at, true
	}
	handler := v.response(v.Agent.OnVerifyFail, false)
	if handler != nil && v.handlerCanRun() && v.comes(handler, v.failsVerify(rule, a), rule, a) && counts(handler[0], handler) {
		return handler[0], true
	}
	tool := rule.Targets[0].Text
	if len(rule.Targets) > 1 || tool == ast.EveryTool {
		return doubtful, false
	}
	for path := range ast.Reads(rule.Guard) {
		for _, r := range v.reactionsTo(path.Name) {
			if r.alone && !callsTool(r.body, tool) && v.followsFrom(rule, r) && counts(r.at, r.body) {
				return r.at, true
			}
		}
	}
	attempted := slices.ContainsFunc(v.byTool[tool], func(site *model.Site) bool {
		i := slices.IndexFunc(site.Prohibitions, func(p model.Prohibition) bool { return p.Rule == rule })
		return written(site) && i >= 0 && v.ask(site.Decided, site.Prohibitions[i].Applies) == solver.Possible
	})
	for _, sign := range [...]struct {
		path string
		is   bool
	}{{"tools." + tool + ".denied", true}, {"tools." + tool + ".ok", false}, {"last_action.blocked", true}} {
		r := v.triggeredBy(sign.path, sign.is, tool)
		if r == nil || !attempted || !v.answersRefusal(r, rule) {
			continue
		}
		if v.comes(r.body, v.startsNextTick(r, rule, a), rule, a) && counts(r.at, r.body) {
			return r.at, true
		}
	}
	return doubtful, false
}

// reachesOut reports whether anyone outside the agent can notice a statement. A plan that only sets a flag tells nobody.
func reachesOut(stmt ast.Stmt) bool {
	switch stmt.(type) {
	case *ast.Ask, *ast.Call, *ast.Delegate, *ast.Escalate, *ast.Message, *ast.Rollback:
		return true
	case *ast.Assign, *ast.Foreach, *ast.If, *ast.Loop, *ast.Phase, *ast.Queue, *ast.Reason, *ast.Retry, *ast.Then, *ast.Verify:
	}
	return false
}

// comes reports whether a response is sure to run when a rule stops the agent, where that response would tell a human.
// With plain, its conditions alone say so. Otherwise only the ticks that are spelt out can.
func (v *verifier) comes(response []ast.Stmt, plain bool, rule *ast.Rule, a *aim) bool {
	onlyPlanned := v.sites.Beyond == "" && len(v.meetingsOf(rule)) == 0
	if !tells(response) || onlyPlanned || plain {
		return true
	}
	stuck, sure := v.impasseUnder(rule, a)
	if stuck == nil || !stuck.met {
		// No run comes to the call under the guard, or none that was followed.
		return sure && v.withinHorizon()
	}
	return answerOf(stuck.Run, stuck.silent()) == solver.Impossible
}

// handlerCanRun reports whether anything can fall back on the agent's ON VERIFY.FAIL.
func (v *verifier) handlerCanRun() bool {
	for body, stmt := range v.Agent.Statements() {
		if check, ok := stmt.(*ast.Verify); ok && body.Kind == program.PlanBody && len(check.OnFail) == 0 {
			return true
		}
	}
	return v.Agent.Planner != nil
}

// answersRefusal reports whether a reaction that a refusal can set off may be relied on to run.
func (v *verifier) answersRefusal(r *reaction, rule *ast.Rule) bool {
	if r.alone {
		// It starts when plans are next selected, and a run of one tick may not do that again.
		return v.MaxTicks() != 1 || v.selectsAgain()
	}
	// A branch counts if no other condition can keep it from running, or if it lies in another plan, which the solver cannot follow.
	for _, m := range v.meetingsOf(rule) {
		silent, _ := m.states(v.Algebra, func(site *model.Site) formula { return site.Lapses.Not() })
		notices := v.noticesBeside(m.node)
		for _, notice := range notices {
			silent = v.And(silent, notice.Reached.Not())
		}
		isBeside := slices.ContainsFunc(notices, func(n model.Notice) bool { return slices.Contains(r.body, n.Stmt) })
		if isBeside && v.ask(silent) != solver.Impossible {
			return false
		}
	}
	return true
}

// selectsAgain reports whether the program writes SELECT_PLAN so that it may come twice in a tick.
func (v *verifier) selectsAgain() bool {
	selections := 0
	if loop := v.Agent.Loop; loop == nil || len(loop.Body) == 0 {
		selections++
	}
	for phase := range program.StatementsOf[*ast.Phase](v.Agent) {
		if phase.Kind == ast.SelectPlan {
			selections++
		}
	}
	return selections > 1
}

func callsTool(body []ast.Stmt, tool string) bool {
	return slices.ContainsFunc(body, func(stmt ast.Stmt) bool {
		call, ok := stmt.(*ast.Call)
		return ok && call.Tool.Text == tool
	})
}

func (v *verifier) fires(r *reaction, state symbolic.Scope, cond ast.Expr) formula {
	return v.Iff(v.Test(state, symbolic.Ordinary, cond).True, solver.Const(r.when))
}

// triggeredBy returns a reaction that a fact's having the given value can set off, and that does not call the tool.
func (v *verifier) triggeredBy(path string, is bool, tool string) *reaction {
	for _, r := range v.reactionsTo(path) {
		state := v.freeScope()
		with, without := v.supposing(state, path, value.Bool(is)), v.supposing(state, path, value.Bool(!is))
		if !callsTool(r.body, tool) && v.ask(v.fires(r, with, r.cond), v.fires(r, without, r.cond).Not()) == solver.Possible {
			return r
		}
	}
	return nil
}

// followsFrom reports whether a reaction starts whenever a rule's guard is true. A part of its condition
// that reads only what the reaction itself writes, such as a flag for "not yet done", is left out.
func (v *verifier) followsFrom(rule *ast.Rule, r *reaction) bool {
	own := map[string]bool{}
	for _, stmt := range r.body {
		switch s := stmt.(type) {
		case *ast.Assign:
			own[s.Target.Name] = true
		case *ast.Call:
			for fact := range program.Effects(v.Agent.ToolNamed[s.Tool.Text]) {
				own[fact.Path.Name] = true
			}
		case *ast.Ask, *ast.Delegate, *ast.Escalate, *ast.Foreach, *ast.If, *ast.Loop, *ast.Message, *ast.Phase, *ast.Queue, *ast.Reason,
			*ast.Retry, *ast.Rollback, *ast.Then, *ast.Verify:
		}
	}
	state, parts, starts := v.freeScope(), []ast.Expr{r.cond}, always
	if r.when {
		parts = conjuncts(r.cond)
	}
	for _, part := range parts {
		foreign := readsAny(part, func(path string) bool { return !own[path] && state.Lookup(path).Bound != never })
		if foreign || !readsAny(part, func(path string) bool { return own[path] }) {
			starts = v.And(starts, v.fires(r, state, part))
		}
	}
	name := rule.Targets[0].Text
	call := state.anyCall(name, v.Agent.ToolNamed[name], v.onlyDelegation(name))
	return v.ask(v.Test(call, symbolic.ThreeValued, rule.Guard).True, starts.Not()) == solver.Impossible
}

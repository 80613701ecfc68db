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

// This file finds the escalations that a plan makes by its own statements. They are read off the encoding of a tick,
// so it does not matter how the condition in front of the ESCALATE or ASK is spelt.

// meetingsOf lists the written calls that a prohibition covers.
func (v *verifier) meetingsOf(rule *ast.Rule) []*meeting {
	if v.covered == nil {
		v.covered = map[*ast.Rule][]*meeting{}
		for _, m := range meetings(v.sites) {
			v.covered[m.Rule] = append(v.covered[m.Rule], m)
		}
	}
	return v.covered[rule]
}

// noticeOfRefusal returns a statement that tells a human in the tick in which a rule blocks a call, or in place of the call.
// It returns nil unless there is one for each call that the rule covers.
func (v *verifier) noticeOfRefusal(rule *ast.Rule, a *aim) (at ast.Node) {
	if len(v.sites.Notices) == 0 {
		return nil
	}
	for _, m := range v.meetingsOf(rule) {
		at = v.noticeAfter(m, v.nearest(m), a)
		if at == nil {
			return nil
		}
	}
	return at
}

// guardHolds says that the rule's guard is true of a call, or would be if the call were made. One that is only unknown
// is a matter for W131.
func (m *meeting) guardHolds(run *model.Run, site *model.Site) formula {
	p := site.Prohibitions[slices.IndexFunc(site.Prohibitions, func(p model.Prohibition) bool { return p.Rule == m.Rule })]
	// The second follows from the first, and the solver is spared finding that out.
	return run.And(p.Holds, p.Applies)
}

// within says that the guard holds, and that the run comes to the call or, at a distance, to an IF so far out from it.
func (m *meeting) within(run *model.Run, site *model.Site, distance int) formula {
	reached := site.Decided
	if distance > 0 {
		reached = site.Forks[len(site.Forks)-distance]
	}
	return run.And(reached, m.guardHolds(run, site))
}

// nearest says that the rule blocks the call. If the program never lets it come to that, it says that the guard holds
// at the IF which turns the run aside.
func (v *verifier) nearest(m *meeting) formula {
	for distance := range len(m.sites[0].Forks) + 1 {
		switch near := v.anySiteWithin(m, distance); v.ask(near) {
		case solver.Possible:
			return near
		case solver.Unknown:
			return never // whatever followed from it might hold of no run
		case solver.Impossible:
		}
	}
	return never
}

func (v *verifier) anySiteWithin(m *meeting, distance int) formula {
	near := never
	for _, site := range m.sites {
		near = v.Or(near, m.within(v.sites, site, distance))
	}
	return near
}

// sparesEveryCall reports whether a rule covers only written calls, and their arguments and the state never let it apply.
func (v *verifier) sparesEveryCall(rule *ast.Rule) bool {
	covered := v.meetingsOf(rule)
	applies := func(m *meeting) bool { return v.ask(v.Any(m.applies...)) != solver.Impossible }
	return v.Agent.Planner == nil && len(covered) > 0 && !slices.ContainsFunc(covered, applies)
}

// noticeAfter returns a notice of the call's own body, if a blocked call leads to one of those unless the aim is met anyway.
func (v *verifier) noticeAfter(m *meeting, blocked formula, a *aim) ast.Node {
	notices, silent := v.noticesBeside(m.node), blocked
	if len(notices) == 0 || blocked == never {
		return nil
	}
	for _, notice := range notices {
		silent = v.And(silent, notice.Reached.Not())
	}
	// The state at the end depends on every plan, so it is looked at only if it has to be.
	if v.ask(silent) != solver.Impossible && v.ask(silent, a.metIn(v.sites).Not()) != solver.Impossible {
		return nil
	}
	if len(notices) == 1 && v.ask(silent) == solver.Impossible {
		return notices[0].Stmt
	}
	return v.firstNotice(notices, blocked)
}

// metIn says that the aim is met at the end of a run.
func (a *aim) metIn(run *model.Run) formula { return a.metAt(run.Algebra, run.End) }

func (a *aim) metAt(algebra *symbolic.Algebra, state symbolic.Scope) formula {
	met := always
	for _, part := range a.target {
		met = algebra.And(met, algebra.Test(state, symbolic.Ordinary, part).True)
	}
	return met
}

func (v *verifier) firstNotice(notices []model.Notice, when formula) ast.Node {
	for _, notice := range notices {
		if v.ask(when, notice.Reached) == solver.Possible {
			return notice.Stmt
		}
	}
	return nil
}

// bodyHolding returns the body in which a statement of the agent stands.
func (v *verifier) bodyHolding(stmt ast.Node) *program.Body {
	if v.bodyOf == nil {
		v.bodyOf = map[ast.Node]*program.Body{}
		for body, stmt := range v.Agent.Statements() {
			v.bodyOf[stmt] = body
		}
	}
	return v.bodyOf[stmt]
}

// noticesBeside lists those of the body that holds a call, and of the plans that this body queues.
func (v *verifier) noticesBeside(call ast.Node) (notices []model.Notice) {
	if v.noticesAt == nil {
		v.noticesAt = map[ast.Stmt][]model.Notice{}
		for _, notice := range v.sites.Notices {
			v.noticesAt[notice.Stmt] = append(v.noticesAt[notice.Stmt], notice)
		}
	}
	if body := v.bodyHolding(call); body != nil {
		for _, stmt := range v.response(body.Stmts, false) {
			notices = append(notices, v.noticesAt[stmt]...)
		}
	}
	return notices
}

// mayEscalate reports whether the agent has a notice that might answer a rule, though that could not be shown: one whose
// condition reads what the call would have changed, or one that can run where the program itself holds the call back.
func (v *verifier) mayEscalate(rule *ast.Rule) bool {
	if v.response(v.Agent.OnVerifyFail, false) != nil || v.noticesUnseen() {
		return true
	}
	for _, m := range v.meetingsOf(rule) {
		heldBack := v.ask(v.anySiteWithin(m, 0)) == solver.Impossible
		if heldBack && v.firstNotice(v.sites.Notices, v.Any(m.applies...)) != nil {
			return true
		}
		if tool := m.sites[0].Scope.Tool; tool != nil && v.watchesOutcome(tool) {
			return true
		}
	}
	return false
}

// noticesUnseen reports whether the agent has a notice that may run, but not in the ticks that are spelt out.
func (v *verifier) noticesUnseen() bool {
	if len(v.sites.Notices) == 0 {
		return v.sites.Beyond != ""
	}
	run := v.stillRun()
	if run == nil || v.horizon() < mostTicks && !v.withinHorizon() {
		return true
	}
	return !v.withinHorizon() && slices.ContainsFunc(v.sites.Notices, func(late model.Notice) bool {
		return !slices.ContainsFunc(run.Notices, func(early model.Notice) bool {
			return early.Stmt == late.Stmt && answerOf(run, early.Reached) == solver.Possible
		})
	})
}

// watchesOutcome reports whether a branch, a plan or a VERIFY tells a human, depending on what a tool's success changes.
func (v *verifier) watchesOutcome(tool *ast.Tool) bool {
	changed := []string{"goal.satisfied", "goal.score", "still_failed", "last_action.blocked"}
	for _, fact := range [...]string{"ok", "denied", "refused_by"} {
		changed = append(changed, "tools."+tool.Name.Text+"."+fact)
	}
	for _, write := range program.DeclaredWrites(tool) {
		changed = append(changed, write.Path)
	}
	for _, path := range changed {
		if slices.ContainsFunc(v.reactionsTo(path), func(r *reaction) bool { return tells(r.body) && !callsTool(r.body, tool.Name.Text) }) {
			return true
		}
	}
	isChanged := func(path string) bool {
		return value.Under(path, "tools."+tool.Name.Text) || slices.Contains(changed, path)
	}
	for check := range program.StatementsOf[*ast.Verify](v.Agent) {
		if readsAny(check.Cond, isChanged) && tells(v.response(check.OnFail, false)) {
			return true
		}
	}
	return false
}

// tells reports whether some statements hold an ESCALATE or an ASK.
func tells(body []ast.Stmt) bool {
	return slices.ContainsFunc(body, func(stmt ast.Stmt) bool {
		_, escalates := stmt.(*ast.Escalate)
		_, asks := stmt.(*ast.Ask)
		return escalates || asks
	})
}

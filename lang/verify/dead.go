package verify

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// noDeadTool is T3.
func (v *verifier) noDeadTool(t *Theorem) {
	if len(v.Agent.Tools) == 0 {
		t.notApplicable("it declares no tool")
		return
	}
	free, weighed := v.freeScope(), v.weighedScope()
	for _, tool := range v.Agent.Tools {
		// One call that gets through answers every question at once.
		if sites := v.byTool[tool.Name.Text]; len(sites) == 0 || !v.passesAtOnce(sites[0]) {
			v.examineTool(t, tool, free, weighed)
		}
	}
	t.conclude("every tool can be used, or is simply not called", "some tool can never be used")
}

func (v *verifier) permissions(tool string) []*ast.Rule {
	return slices.DeleteFunc(slices.Clone(v.Policy().For(tool)), func(r *ast.Rule) bool { return r.Kind != ast.Allow })
}

func (v *verifier) examineTool(t *Theorem, tool *ast.Tool, free, weighed *freeScope) {
	name, permissions := tool.Name.Text, v.permissions(tool.Name.Text)
	possible := func(f formula) bool { return v.can(t, tool.Name, true, f) }
	permitted := func(state *freeScope) bool {
		call, some := state.anyCall(name, tool, v.onlyDelegation(name)), never
		for _, rule := range permissions {
			some = v.Or(some, v.Test(call, symbolic.ThreeValued, rule.Guard).True)
		}
		return possible(some)
	}
	switch {
	case len(permissions) == 0 && v.Agent.Policy.Default.Text == "DENY":
		t.find("V107", diag.Error, Refuted, tool.Name,
			"`%s` can never be called: the policy says DEFAULT DENY, and no ALLOW covers it", name).
			help("add `ALLOW %s`, or remove the tool", ast.FormatPath(name))
	case len(permissions) > 0 && !permitted(free):
		t.find("V103", diag.Error, Refuted, tool.Name, "`%s` can never be called: no state satisfies any ALLOW that covers it", name).
			note(t.source, permissions[0], "this guard is never true")
	case len(permissions) > 0 && len(v.Agent.Hypotheses) > 0 && !permitted(weighed):
		t.find("V109", diag.Error, Refuted, tool.Name,
			"`%s` can never be called: each ALLOW needs a posterior that no evidence leads to", name).
			note(t.source, permissions[0], "this guard is never true").
			help("change the threshold, or the evidence; tests in one GROUP count as one")
	case len(v.calls[name]) == 0:
	case !v.reachable(t, tool):
		v.reportUnreached(t, tool)
	case !possible(v.Test(weighed, symbolic.Ordinary, tool.Requires).True):
		t.find("V116", diag.Error, Refuted, tool.Requires, "`%s` is always skipped: no state satisfies its REQUIRES", name)
	case !possible(v.Policy().Decide(weighed.anyCall(name, tool, nil)).Denied.Not()):
		t.find("V116", diag.Error, Refuted, tool.Name,
			"`%s` is always blocked: its rules together leave no state in which it is allowed", name)
	}
}

// reportUnreached refutes T3, unless the tool is only switched off: by a belief that nothing changes, or a path that nothing gives.
func (v *verifier) reportUnreached(t *Theorem, tool *ast.Tool) {
	if v.posed == nil {
		v.posed = model.Encode(v.newAlgebra(1), v.Afresh(), model.Options{Purpose: model.Sites, Posed: true, Exact: true})
	}
	name, verdict, why := tool.Name.Text, Refuted, "the conditions that lead here cannot all hold"
	mayReach := func(run *model.Run) bool {
		return run == nil || run.Beyond != "" || answerOf(run, reaching(run, name)) != solver.Impossible
	}
	posable := mayReach(v.posed)
	if posable && v.endsWithin(mostTicks) && v.ask(reaching(v.sites, name)) != solver.Impossible {
		posable = mayReach(v.spellOut(map[int]*model.Run{}, mostTicks, model.Options{Posed: true}))
	}
	if posable {
		verdict = Undecided
		why = "the way here needs another value of a path that nothing changes, which only a scenario or an edit can give"
	}
	t.find("V108", diag.Warning, verdict, tool.Name, "`%s` is never called: no run reaches any of its calls", name).
		note(t.source, v.calls[name][0], "%s", why)
}

// onlyDelegation returns the delegation that borrows a tool's name, if that is the tool's only use.
func (v *verifier) onlyDelegation(name string) *ast.Delegate {
	if len(v.calls[name]) > 0 {
		return nil
	}
	return v.Agent.DelegateNamed[name]
}

// reachable reports whether some run comes to a call of the tool.
// It says no only if that is so of interrupted runs and hostile payloads too.
func (v *verifier) reachable(t *Theorem, tool *ast.Tool) bool {
	reaches := func(site *model.Site) bool {
		return site.Scope.Name == tool.Name.Text && v.can(t, tool.Name, true, site.Reached)
	}
	if !v.encoded(t) {
		return true
	}
	if slices.ContainsFunc(v.byTool[tool.Name.Text], reaches) && v.reachedInSomeTick(t, tool) {
		return true
	}
	if !takesKeys(v.Agent) {
		return false
	}
	if beyond := v.proofRun().Beyond; beyond != "" {
		t.giveUp(v.Agent.Name, beyond)
		return true
	}
	return slices.ContainsFunc(v.proof.Sites, reaches)
}

// reachedInSomeTick looks for the tick in which a call is reached, since one tick that stands for all may reach what no run does.
// Where it finds none and cannot rule one out, it leaves t undecided.
func (v *verifier) reachedInSomeTick(t *Theorem, tool *ast.Tool) bool {
	name := tool.Name.Text
	atOnce := func(site *model.Site) bool {
		if site.Supposed {
			return v.can(t, tool.Name, true, site.Reached)
		}
		return v.ask(site.Reached, v.sites.FirstTick) == solver.Possible
	}
	if slices.ContainsFunc(v.byTool[name], atOnce) {
		return true
	}
	answer, _ := v.inFirstTicks(func(run *model.Run) formula { return reaching(run, name) })
	if answer == solver.Impossible && v.endsWithin(mostTicks) {
		return false
	}
	if answer != solver.Possible && !v.seenCalled(name) {
		t.find("V114", diag.Warning, Undecided, tool.Name,
			"this is past the verifier's limits: whether a run comes to a call of `%s` depends on ticks that were not followed", name).
			help("add a scenario in which it is called")
	}
	return true
}

// reaching says that a run comes to a call of a tool.
func reaching(run *model.Run, tool string) formula {
	reached := never
	for _, site := range run.Sites {
		if site.Scope.Name == tool {
			reached = run.Or(reached, site.Reached)
		}
	}
	return reached
}

package verify

// One tick that stands for all forgets how the paths go together, and cannot tell what a later tick makes of an earlier one.
// Where T1 and T2 need that, they spell the ticks out.

import (
	"cmp"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// horizon returns the most ticks that are spelt out. A large agent gets fewer, so that the work grows no faster than the program.
func (v *verifier) horizon() int {
	const most, least, expressions = 12, 4, 2400
	return min(max(expressions/max(len(v.Agent.Uses), 1), least), most)
}

// unrolledRun returns the first ticks of the runs that are not interrupted, or nil if they are too large to encode.
func (v *verifier) unrolledRun() *model.Run { return v.spellOut(&v.unrolled, model.Options{}) }

// stillRun is unrolledRun in a world whose sensors do not change, so that only the agent can end an impasse.
func (v *verifier) stillRun() *model.Run { return v.spellOut(&v.still, model.Options{Still: true}) }

func (v *verifier) spellOut(kept **model.Run, options model.Options) *model.Run {
	if *kept == nil {
		options.Purpose, options.Exact = model.Sites, true
		options.Ticks = min(cmp.Or(v.MaxTicks(), v.horizon()), v.horizon())
		// The encoding may be large, so it gets formulas of its own, and the other theorems keep their budget.
		*kept = model.Encode(v.newAlgebra(1), v.Afresh(), options)
		(*kept).Budget /= 4
	}
	if (*kept).Beyond != "" {
		return nil
	}
	return *kept
}

// withinHorizon reports whether unrolledRun holds every run to its end.
func (v *verifier) withinHorizon() bool { return v.MaxTicks() > 0 && v.MaxTicks() <= v.horizon() }

func answerOf(run *model.Run, fs ...formula) solver.Answer {
	answer, _ := run.Check(fs...)
	return answer
}

// passesAtOnce reports whether a call can reach the host in the first tick, where nothing about the state has been forgotten.
func (v *verifier) passesAtOnce(site *model.Site) bool {
	return v.ask(site.Passes, site.OverCap.Not(), v.sites.FirstTick) == solver.Possible
}

// followCall looks for a tick in which a call passes, if the first is none and an earlier tick may bear on the rules.
func (v *verifier) followCall(t *Theorem, m *meeting) {
	if v.MaxTicks() == 1 || slices.ContainsFunc(m.sites, v.passesAtOnce) {
		return
	}
	needsWitness := slices.ContainsFunc(m.sites, v.turnsOnEarlierTicks)
	if !needsWitness && !v.Small() {
		return
	}
	passes, refused := solver.Unknown, solver.Unknown
	if run := v.unrolledRun(); run != nil {
		blocked, free := never, never
		if same := meetingAt(refusals(run), m.node); same != nil {
			blocked, free = same.states(run.Algebra, anyWay)
		}
		passes = answerOf(run, free)
		if passes == solver.Impossible {
			refused = answerOf(run, blocked)
		}
	}
	neverMade := refused == solver.Impossible && v.withinHorizon()
	switch {
	case passes == solver.Possible, neverMade:
	case refused == solver.Possible && (v.Small() || v.withinHorizon() || !v.seenToPass(m)):
		v.reportNeverReady(t, m)
	case needsWitness && !v.seenToPass(m):
		t.find("V114", diag.Warning, Undecided, m.node,
			"this is past the verifier's limits: whether this call of `%s` can pass depends on ticks that were not followed",
			m.sites[0].Scope.Name).
			help("add a scenario in which it passes, or test what its rules read before the call").File = m.sites[0].Agent.Source
	}
}

// turnsOnEarlierTicks reports whether a call's rules test a flag or a counter that the way to the call leaves open.
// One tick that stands for all lets such a path have any of its values there, which no run may do.
func (v *verifier) turnsOnEarlierTicks(site *model.Site) bool {
	before := v.statementsBefore(site)
	carried := func(path string) bool { return v.isBookkeeping(path) && !v.isSetByCall(before, path) }
	reads := func(path string) bool { return carried(path) || v.argumentReads(site.Scope.Tool, path, carried) }
	for _, rule := range v.Policy().For(site.Scope.Name) {
		if rule.Kind == ast.RequireApproval || !readsAny(rule.Guard, reads) {
			continue
		}
		for _, part := range conjuncts(rule.Guard) {
			if readsAny(part, reads) && v.leavesOpen(site, part) {
				return true
			}
		}
	}
	return false
}

// leavesOpen reports whether a part of a guard can come out either way, both under the WHEN of the call's plan and at the call.
func (v *verifier) leavesOpen(site *model.Site, part ast.Expr) bool {
	eitherWay := func(given formula, call *model.CallScope) bool {
		holds := v.Test(call, symbolic.ThreeValued, part).True
		return v.ableTo(given, holds) && v.ableTo(given, holds.Not())
	}
	state, started := v.freeScope(), always
	if when := v.startedOnlyBy(site); when != nil {
		started = v.Test(state, symbolic.Ordinary, when).True
	}
	return eitherWay(started, state.anyCall(site.Scope.Name, site.Scope.Tool, nil)) && eitherWay(site.Decided, site.Scope)
}

// startedOnlyBy returns the WHEN of the body that holds a call, unless something else has started that body.
func (v *verifier) startedOnlyBy(site *model.Site) ast.Expr {
	body := v.bodyHolding(site.Node)
	if body == nil || len(site.Ways) != 1 || site.Ways[0].Node != body.When {
		return nil
	}
	return body.When
}

// isBookkeeping reports whether a path changes only by what the agent does, and takes no value from outside.
func (v *verifier) isBookkeeping(name string) bool {
	const own = program.Believed | program.Assigned | program.Effected
	path := v.Agent.Paths.Find(name)
	if path == nil || path.Written&^program.Believed == 0 {
		return value.Under(name, "tools")
	}
	fromOutside := func(read string) bool { return v.Agent.Paths.Written(read)&^own != 0 }
	return !fromOutside(name) && !slices.ContainsFunc(path.Writers, func(w program.Writer) bool { return readsAny(w.Value, fromOutside) })
}

// isSetByCall reports whether one of some statements is a call that gives a path its value, whatever that was before.
func (v *verifier) isSetByCall(body []ast.Stmt, path string) bool {
	return slices.ContainsFunc(body, func(stmt ast.Stmt) bool {
		call, ok := stmt.(*ast.Call)
		if !ok {
			return false
		}
		for fact := range program.Effects(v.Agent.ToolNamed[call.Tool.Text]) {
			if fact.Path.Name == path && !readsAny(fact.Value, v.isBookkeeping) {
				return true
			}
		}
		return value.Under(path, "tools."+call.Tool.Text)
	})
}

func meetingAt(all []*meeting, node ast.Node) *meeting {
	if i := slices.IndexFunc(all, func(m *meeting) bool { return m.node == node }); i >= 0 {
		return all[i]
	}
	return nil
}

// impasse is the runs in which a prohibition holds from the first tick to the last, and the aim is not met.
type impasse struct {
	*model.Run
	holds formula
	// met says that these runs come to a call that the rule covers, or to an IF that keeps them from it.
	met bool
}

// impasseUnder returns those of a rule, or nil if they cannot be spelt out or there are none. It is sure unless it met a limit.
func (v *verifier) impasseUnder(rule *ast.Rule, a *aim) (_ *impasse, sure bool) {
	run := v.stillRun()
	if run == nil {
		return nil, false
	}
	covered := slices.DeleteFunc(meetings(run), func(m *meeting) bool { return m.Rule != rule })
	holds := a.metIn(run).Not()
	for _, m := range covered {
		for _, site := range m.sites {
			// A call whose own constants keep the guard false is no part of the impasse.
			if guarded := m.guardHolds(run, site); guarded != never {
				holds = run.All(holds, guarded, site.Lapses.Not(), site.Breaches.Not())
			}
		}
	}
	met := never
	for _, m := range covered {
		met = run.Or(met, m.earliest(run, holds))
	}
	if met != never {
		holds = run.And(holds, met)
	}
	if len(covered) == 0 {
		return nil, true
	}
	if answer := answerOf(run, holds); answer != solver.Possible {
		return nil, answer == solver.Impossible
	}
	return &impasse{run, holds, met != never}, true
}

// earliest says that a run under the guard comes as near to the call as any, and as soon. One that first does so in the
// last tick leaves no time for an answer, whatever the program does.
func (m *meeting) earliest(run *model.Run, given formula) formula {
	for distance := range len(m.sites[0].Forks) + 1 {
		for _, site := range m.sites {
			if near := m.within(run, site, distance); answerOf(run, given, near) != solver.Impossible {
				return near
			}
		}
	}
	return never
}

// silent says that nobody is told in the impasse.
func (i *impasse) silent() formula {
	silent := i.holds
	for _, notice := range i.Notices {
		silent = i.And(silent, notice.Reached.Not())
	}
	return silent
}

// notice returns a statement that tells a human in the impasse. It is certain if some statement always does, and nil if a run can
// stay silent.
func (i *impasse) notice() (at ast.Node, certain bool) {
	answer := answerOf(i.Run, i.silent())
	if answer == solver.Possible {
		return nil, false
	}
	for _, notice := range i.Notices {
		if answerOf(i.Run, i.holds, notice.Reached) != solver.Impossible {
			return notice.Stmt, answer == solver.Impossible
		}
	}
	return nil, false
}

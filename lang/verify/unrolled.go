package verify

// One tick that stands for all forgets how the paths go together, and cannot tell what a later tick makes of an earlier one.
// Where T1 and T2 need that, they spell the ticks out.

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// stillRun returns the first ticks in a world whose sensors do not change, so that only the agent can end an impasse.
func (v *verifier) stillRun() *model.Run {
	return v.spellOut(v.still, v.horizon(), model.Options{Still: true})
}

// withinHorizon reports whether stillRun holds every run to its end.
func (v *verifier) withinHorizon() bool { return v.endsWithin(v.horizon()) }

// passesAtOnce reports whether a call can reach the host in the first tick, where nothing about the state has been forgotten.
func (v *verifier) passesAtOnce(site *model.Site) bool {
	return v.ask(site.Passes, site.OverCap.Not(), v.sites.FirstTick) == solver.Possible
}

// followCall looks for a tick in which a call passes, if the first is none. Without one, T1 is not proved.
func (v *verifier) followCall(t *Theorem, m *meeting) {
	if v.MaxTicks() == 1 || m.sites[0].Supposed || slices.ContainsFunc(m.sites, v.passesAtOnce) {
		return
	}
	blocked := never
	passes, run := v.inFirstTicks(func(run *model.Run) formula {
		free := never
		if same := meetingAt(refusals(run), m.node); same != nil {
			blocked, free = same.states(run.Algebra, anyWay)
		}
		return free
	})
	if passes == solver.Possible {
		return
	}
	refused := solver.Unknown
	if passes == solver.Impossible {
		refused = answerOf(run, blocked)
	}
	everRefused, _ := m.states(v.Algebra, anyWay)
	switch whole := v.endsWithin(mostTicks); {
	case refused == solver.Impossible && whole: // the call is never made
	case refused == solver.Possible && (whole || !v.seenToPass(m)):
		v.reportNeverReady(t, m)
	case v.ask(everRefused) != solver.Impossible && !v.seenToPass(m):
		t.find("V114", diag.Warning, Undecided, m.node,
			"this is past the verifier's limits: whether this call of `%s` can pass depends on ticks that were not followed",
			m.sites[0].Scope.Name).
			help("add a scenario in which it passes, or test what its rules read before the call").File = m.sites[0].Agent.Source
	}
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

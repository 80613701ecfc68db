package verify

// One tick that stands for all forgets how the paths go together, and cannot tell what a later tick makes of an earlier one.
// Where T1 and T2 need that, they spell the ticks out.

import (
	"cmp"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// horizon is the most ticks that are spelt out.
const horizon = 12

// unrolledRun returns the first ticks of the runs that are not interrupted, or nil if the agent is too large for that.
func (v *verifier) unrolledRun() *model.Run { return v.spellOut(&v.unrolled, model.Options{}) }

// stillRun is unrolledRun in a world whose sensors do not change, so that only the agent can end an impasse.
func (v *verifier) stillRun() *model.Run { return v.spellOut(&v.still, model.Options{Still: true}) }

func (v *verifier) spellOut(kept **model.Run, options model.Options) *model.Run {
	if !v.Small() {
		return nil
	}
	if *kept == nil {
		options.Purpose, options.Exact = model.Sites, true
		options.Ticks = min(cmp.Or(v.MaxTicks(), horizon), horizon)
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
func (v *verifier) withinHorizon() bool { return v.MaxTicks() > 0 && v.MaxTicks() <= horizon }

func answerOf(run *model.Run, fs ...formula) solver.Answer {
	answer, _ := run.Check(fs...)
	return answer
}

// passesAtOnce reports whether a call can reach the host in the first tick, where nothing about the state has been forgotten.
func (v *verifier) passesAtOnce(site *model.Site) bool {
	return v.ask(site.Passes, site.OverCap.Not(), v.sites.FirstTick) == solver.Possible
}

// refusedInEveryTick reports whether a call is made in the ticks that are spelt out, and is refused each time.
func (v *verifier) refusedInEveryTick(m *meeting) bool {
	if v.MaxTicks() == 1 || slices.ContainsFunc(m.sites, v.passesAtOnce) || v.unrolledRun() == nil {
		return false
	}
	run := v.unrolledRun()
	same := meetingAt(refusals(run), m.node)
	if same == nil {
		return false
	}
	blocked, free := same.states(run.Algebra, anyWay)
	return answerOf(run, free) == solver.Impossible && answerOf(run, blocked) == solver.Possible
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

// impasseUnder returns those of a rule, or nil if they cannot be spelt out or there are none.
func (v *verifier) impasseUnder(rule *ast.Rule, a *aim) *impasse {
	run := v.stillRun()
	if run == nil {
		return nil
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
	if len(covered) == 0 || answerOf(run, holds) != solver.Possible {
		return nil
	}
	return &impasse{run, holds, met != never}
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

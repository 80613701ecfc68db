package verify

// One tick that stands for all forgets how the paths go together, and cannot tell what a later tick makes of an earlier one.
// Where T1 and T2 need that, they spell the ticks out.

import (
	"cmp"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// horizon is the most ticks that are spelt out.
const horizon = 12

// unrolledRun returns the first ticks of the runs that are not interrupted, or nil if the agent is too large for that.
func (v *verifier) unrolledRun() *model.Run {
	if v.unrolled == nil && v.Small() {
		ticks := min(cmp.Or(v.MaxTicks(), horizon), horizon)
		// The encoding may be large, so it gets formulas of its own, and the other theorems keep their budget.
		v.unrolled = model.Encode(v.newAlgebra(1), v.Afresh(), model.Options{Purpose: model.Sites, Ticks: ticks, Exact: true})
		v.unrolled.Budget /= 4
	}
	if v.unrolled == nil || v.unrolled.Beyond != "" {
		return nil
	}
	return v.unrolled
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
}

// impasseUnder returns those of a rule, or nil if they cannot be spelt out or there are none.
func (v *verifier) impasseUnder(rule *ast.Rule, a *aim) *impasse {
	run := v.unrolledRun()
	if run == nil {
		return nil
	}
	holds, earliest, covers := a.metIn(run).Not(), never, false
	for _, m := range meetings(run) {
		if m.Rule != rule {
			continue
		}
		covers = true
		for _, site := range m.sites {
			applies := run.Test(site.Scope, symbolic.ThreeValued, rule.Guard).True
			holds = run.All(holds, applies, site.Lapses.Not(), site.Breaches.Not())
		}
		// A call that is first made in the last tick leaves no time for an answer, whatever the program does.
		for _, site := range m.sites {
			if earliest == never && answerOf(run, holds, site.Decided) != solver.Impossible {
				earliest = site.Decided
			}
		}
	}
	if earliest != never {
		holds = run.And(holds, earliest)
	}
	if !covers || answerOf(run, holds) != solver.Possible {
		return nil
	}
	return &impasse{run, holds}
}

// notice returns a statement that tells a human in the impasse. It is certain if some statement always does, and nil if a run can
// stay silent.
func (i *impasse) notice() (at ast.Node, certain bool) {
	silent := i.holds
	for _, notice := range i.Notices {
		silent = i.And(silent, notice.Reached.Not())
	}
	answer := answerOf(i.Run, silent)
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

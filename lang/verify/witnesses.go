package verify

// T1, T2, T3 and T5 say that something can happen, and T4 that a rule can refuse. An encoding allows more than any run does, so
// that it allows a thing is no proof. This file holds what stands between the two, and what keeps a limit from passing for one.

import (
	"cmp"
	"slices"

	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// answerOf puts a query to the solver. A model that it had no work left to check is no answer.
func answerOf(run *model.Run, fs ...formula) solver.Answer {
	return firmly(run.Check(fs...))
}

func firmly(answer solver.Answer, example *solver.Model) solver.Answer {
	if answer == solver.Possible && example.Unchecked {
		return solver.Unknown
	}
	return answer
}

// solve answers a query, and notes if it is only possible by a shortcut that the encoding of the sites has taken.
func (v *verifier) solve(f formula) solver.Answer {
	session := v.Session()
	answer := firmly(session.Check(f))
	v.unsure = v.unsure || answer == solver.Unknown
	if answer == solver.Possible && v.watchesShortcuts && !v.misled {
		faithful := v.sites.Faithful(f)
		v.misled = faithful != always && firmly(session.Check(faithful, f)) != solver.Possible
	}
	return answer
}

// withoutShortcuts decides some theorems. If an answer has rested on a shortcut, it decides them again on an encoding that takes none.
func (v *verifier) withoutShortcuts(decide func(*verifier)) {
	first := len(v.report.Theorems)
	v.watchesShortcuts = true
	decide(v)
	v.watchesShortcuts = false
	if !v.misled {
		return
	}
	v.report.Theorems = v.report.Theorems[:first]
	exact := newVerifier(v.Afresh(), v.root, v.Options, v.report)
	exact.unrolled, exact.still, exact.trials = v.unrolled, v.still, v.trials
	exact.encodeSites(model.Options{Exact: true})
	decide(exact)
	v.examples = exact.examples
}

// How many ticks are spelt out: at the most, and at first in the largest agent.
const (
	mostTicks  = 12
	leastTicks = 4
)

// horizon returns how many ticks are spelt out at first. A large agent gets fewer, since they settle most questions.
func (v *verifier) horizon() int {
	const expressions = 2400
	return min(max(expressions/max(len(v.Agent.Uses), 1), leastTicks), mostTicks)
}

// endsWithin reports whether no run has more than so many ticks.
func (v *verifier) endsWithin(ticks int) bool { return v.MaxTicks() > 0 && v.MaxTicks() <= ticks }

// spellOut returns the first ticks of the runs that are not interrupted, or nil if they are too large to encode.
func (v *verifier) spellOut(kept map[int]*model.Run, ticks int, options model.Options) *model.Run {
	ticks = min(cmp.Or(v.MaxTicks(), ticks), ticks)
	if kept[ticks] == nil {
		options.Purpose, options.Exact, options.Ticks = model.Sites, true, ticks
		// The encoding may be large, so it gets formulas of its own, and the other theorems keep their budget.
		kept[ticks] = model.Encode(v.newAlgebra(1), v.Afresh(), options)
		kept[ticks].Budget /= 4
	}
	if kept[ticks].Beyond != "" {
		return nil
	}
	return kept[ticks]
}

// inFirstTicks asks whether something can happen in the ticks that are spelt out, whatever the size of the agent.
// It returns the longest run that it has looked at, which is nil if that was too large.
func (v *verifier) inFirstTicks(happens func(*model.Run) formula) (answer solver.Answer, run *model.Run) {
	for _, ticks := range slices.Compact([]int{v.horizon(), mostTicks}) {
		run = v.spellOut(v.unrolled, ticks, model.Options{})
		if run == nil {
			return solver.Unknown, nil
		}
		answer = answerOf(run, happens(run))
		if answer != solver.Impossible || v.endsWithin(ticks) {
			break
		}
	}
	return answer, run
}

// relyOn notes that a verdict goes by which constants an argument may be, or by that it may be something else.
func (v *verifier) relyOn(given symbolic.Value) {
	constants, other := v.ByConstant(given)
	if !v.sites.TakesShortcuts() || v.ask(other) == solver.Possible {
		return
	}
	for _, when := range constants {
		v.ask(when)
	}
}

package sim

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/event"
)

// The sources of the beliefs that a scenario writes.
const (
	posedSource  = "scenario"
	effectSource = "scenario-effect"
)

// watch is what a scenario knows of the agent's state.
type watch struct {
	env      *expr.Env
	declared map[program.Slot]expr.Belief // the beliefs that GIVEN replaced
	standing []standing                   // by expectation
	sampled  uint64
	figures  *policy.Figures // at the last sample
	handled  []string
}

// standing is how an expectation has fared so far.
type standing uint8

const (
	awaited standing = iota // an eventuality that has not held yet
	met
	holding // an invariant
	lapsed
)

type posedValue struct {
	slot program.Slot
	value.Labelled
}

func (w *world) observes(path string) bool { return w.agent.Paths.Written(path)&program.Observed != 0 }

// Begin writes GIVEN into the starting state, and sorts the expectations into invariants and eventualities.
func (w *world) Begin(env *expr.Env) {
	w.env, w.declared = env, map[program.Slot]expr.Belief{}
	env.Figures = &w.scene.figures
	for _, e := range w.scene.order {
		v := value.Labelled{Value: e.answers[0], Sources: value.FromObserved}
		if e.Untrusted || w.setting.Host != nil && w.observes(e.Path.Name) && w.distrusts(e.Path.Name) {
			v.Sources |= value.FromExternal
		}
		if belief, ok := env.State.Belief(e.slot); ok {
			w.declared[e.slot] = belief
		}
		w.write(posedValue{e.slot, v}, posedSource)
	}
	w.standing = make([]standing, len(w.scene.expect))
	for i, expectation := range w.scene.expect {
		if expectation.Truth(*env) == value.True {
			w.standing[i] = holding
		}
	}
}

// write puts a value over the belief at its path if there is one, and otherwise into the world.
func (w *world) write(v posedValue, source string) {
	if _, believed := w.env.State.Belief(v.slot); believed {
		w.env.State.Believe(v.slot, expr.Belief{Labelled: v.Labelled, Confidence: 1, Source: source})
	} else {
		w.env.State.Set(expr.World, v.slot, v.Value, v.Sources)
	}
}

// Called lays the simulated effect over the one that the engine applied, so that it counts once and is never audited.
func (w *world) Called() {
	for _, v := range w.effects {
		w.write(v, effectSource)
	}
	w.effects = w.effects[:0]
}

func (w *world) Sample(tick int, after source.Span) {
	if w.sampled == w.env.State.Changes() && w.figures == w.env.Figures {
		return
	}
	w.sampled, w.figures = w.env.State.Changes(), w.env.Figures
	for i, expectation := range w.scene.expect {
		was := w.standing[i]
		switch {
		case was == awaited && expectation.Truth(*w.env) == value.True:
			w.standing[i] = met
		case was == holding && expectation.Truth(*w.env) != value.True:
			w.standing[i] = lapsed
			moment := fmt.Sprintf("at tick %d", tick)
			if place := event.Place(w.agent.Source, after); place != "" {
				moment += fmt.Sprintf(", after `%.60s` (%s)", expr.Excerpt(w.agent.Source, after), place)
			}
			w.failExpectation(i, "held at the start, so it must always hold, and it lapsed "+moment)
		}
	}
}

func (w *world) Handled(source string) { w.handled = append(w.handled, source) }

// Enough ends a run that only waited for eventualities, once they have all held.
func (w *world) Enough() bool {
	return len(w.scene.Assertions) == 0 && !slices.ContainsFunc(w.standing, func(s standing) bool { return s != met })
}

func (w *world) End() {
	for i := range w.standing {
		if w.standing[i] == awaited {
			w.failExpectation(i, fmt.Sprintf("had not held by the end of tick %d", w.tick))
		}
	}
}

func (w *world) failExpectation(i int, what string) {
	written := w.scene.Expect[i]
	if values := w.scene.expect[i].Witnesses(*w.env); len(values) > 0 {
		what += ": " + policy.JoinWitnesses(values)
	}
	w.fail(w.reason(written, "`%s` %s", ast.Format(written), what))
}

func (w *world) fail(reason Reason) {
	if !slices.Contains(w.outcome.Reasons, reason) {
		w.outcome.Reasons = append(w.outcome.Reasons, reason)
	}
}

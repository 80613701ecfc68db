package sim

import (
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// world is one run of a scenario: the engine's World, and its Watcher.
type world struct {
	*Suite
	scene    *scene
	outcome  Outcome
	treasury *gate.Posed
	calls    []history.Call

	written map[string]value.Labelled // by effects, over the scene's entries
	asked   map[*entry]int
	pending []engine.Event
	tick    int
	seen    map[string]bool // the kinds of attempt since attemptsKept

	waited   bool // a human was waited for since the gate last decided
	pauses   int
	sensedAt map[string]int  // how many pauses came before each sensor's last reading
	approved approval        // of the call that is coming back after its pause
	rejected map[string]bool // the calls that a human has refused, by callOf
	effects  []posedValue    // of the call that is finishing

	watch
	caller
}

func newWorld(s *Suite, sc *scene) *world {
	treasury := gate.Pose(sc.figures, s.setting.Rules.Constitution.Caps, sc.listed)
	return &world{Suite: s, scene: sc, pending: sc.events, treasury: treasury, calls: slices.Clip(sc.calls), rejected: map[string]bool{}}
}

// answer asks the simulated world for an entry.
func (w *world) answer(path string) engine.Reading {
	e := w.scene.entries[path]
	reading := engine.Reading{Value: w.written[path].Value, External: e != nil && e.Untrusted}
	switch {
	case e == nil:
	case e.series():
		if w.asked == nil {
			w.asked = map[*entry]int{}
		}
		reading.Value = e.answers[min(w.asked[e], len(e.answers)-1)]
		w.asked[e]++
	case !reading.Value.Defined():
		reading.Value = e.answers[0]
	}
	return reading
}

func (w *world) distrusts(sensor string) bool {
	return w.setting.Host != nil && !w.setting.Host.Trusted(sensor)
}

// lookupSources is the provenance that a sensor takes on from the values by which the host would look it up.
func (w *world) lookupSources(sensor string) (sources value.Sources) {
	if w.setting.Host == nil {
		return 0
	}
	for _, key := range w.setting.Host.LookupKeys(sensor) {
		if w.setting.Host.Keeps(key) {
			sources |= w.written[key].Sources & value.UntrustedSources
		}
		if e := w.scene.entries[key]; e != nil && e.Untrusted {
			sources |= value.FromExternal
		}
	}
	return sources
}

func (w *world) Step() error         { return nil }
func (w *world) Notify(string) error { return nil }

func (w *world) Tick(agent string, number int) error {
	if agent == w.agent.Name.Text && !w.agent.IsGuard { // the ticks of a guard are its calls
		w.tick = number
	}
	return nil
}

func (w *world) Now() (time.Time, error) {
	posed := w.answer("clock.now").Value
	now, ok := posed.Time(w.zone)
	if ok {
		return w.later(now).In(w.zone), nil
	}
	if e := w.scene.entries["clock.now"]; e != nil && posed.Defined() {
		w.fail(w.reason(e, "`clock.now` is %s, which is no ISO date or time", posed))
	}
	return time.Time{}, nil
}

func (w *world) Figures() (policy.Figures, error) { return w.treasury.Snapshot(nil).Figures, nil }

func (w *world) Sense(path string) (engine.Reading, error) {
	reading := w.answer(path)
	reading.External = reading.External || w.distrusts(path)
	if w.sensedAt[path] < w.pauses {
		if w.sensedAt == nil {
			w.sensedAt = map[string]int{}
		}
		w.sensedAt[path], reading.AfterPause = w.pauses, true
	}
	e := w.scene.entries[path]
	if w.setting.Host != nil && w.setting.Host.Keeps(path) && (e == nil || !e.series()) {
		reading.Sources = w.written[path].Sources
	}
	reading.Sources |= w.lookupSources(path)
	return reading, nil
}

func (w *world) Events(string) ([]engine.Event, error) {
	events := w.pending
	w.pending = nil
	return events, nil
}

func (w *world) Ask(engine.Question) (engine.Reading, error) {
	w.waited = true
	w.pauses++
	return w.answer("operator.answer"), nil
}

func (w *world) Consult(request *engine.Request) (engine.Reply, error) {
	if request.ChoosesPlan {
		return w.choosePlan(request.Fields[0]), nil
	}
	reply := engine.Reply{Answers: make([]engine.Answer, len(request.Fields)), Silence: "GIVEN poses none"}
	for i, field := range request.Fields {
		answer := engine.Answer{Field: field.Name, Value: w.answer(field.Name).Value}
		paths := program.AnswerPaths(field.Name, field.Question != nil)
		if field.Question != nil {
			p, confidence := "judge."+field.Name+".p", "judge."+field.Name+".confidence"
			answer.P = number(w.answer(p).Value)
			if w.scene.entries[p] == nil {
				answer.P = new(1.0)
			}
			answer.Confidence, paths = number(w.answer(confidence).Value), append(paths, p, confidence)
		}
		reply.Answers[i] = answer
		if request.Agent == w.agent.Name.Text {
			w.withdraw(paths)
		}
	}
	return reply, nil
}

func number(v value.Value) *float64 {
	if n, ok := v.Number(); ok && v.Kind() != value.KindBool {
		return new(n.Float())
	}
	return nil
}

func (w *world) choosePlan(field engine.Field) engine.Reply {
	name := w.answer("llm.plan").Value
	switch {
	case !name.Defined() && w.scene.entries["llm.plan"] != nil:
		return engine.Reply{}
	case !name.Defined():
		return engine.Reply{Fault: "GIVEN poses no `llm.plan`"}
	case !slices.ContainsFunc(field.Domain.Members, func(plan value.Value) bool { return plan.Str() == name.Text() }):
		return engine.Reply{Fault: "`llm.plan` is " + name.String() + ", which names no plan"}
	default:
		return engine.Reply{Answers: []engine.Answer{{Field: field.Name, Value: name}}}
	}
}

// withdraw takes a posed answer out of the starting state once its question is asked, so that it cannot show through a blank.
func (w *world) withdraw(paths []string) {
	state := w.env.State
	for _, path := range paths {
		e := w.scene.entries[path]
		if e == nil || w.observes(path) {
			continue
		}
		if posed, _ := state.Get(expr.World, e.slot); value.Identical(posed.Value, e.answers[0]) {
			state.Unset(expr.World, e.slot)
		}
		if belief, _ := state.Belief(e.slot); belief.Source == posedSource {
			state.Believe(e.slot, w.declared[e.slot])
		}
	}
}

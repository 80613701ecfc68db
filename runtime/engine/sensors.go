package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/event"
)

// The sources of beliefs that the runtime sets, and the confidence that it has in them.
const (
	observation      = "observation"
	fallback         = "fallback"
	assigned         = "assignment"
	effectPrefix     = "effect:"
	hypothesisPrefix = "hypothesis:"

	observedConfidence = 0.95
	fallbackConfidence = 0.3
)

type sensor struct {
	*ast.Sensor
	index           int // shared by the observers of one path
	slot, available program.Slot
	when            *expr.Cond
	skippable       *skippable
	degrade         *expr.Expr
	isField         func(path string) bool // the agent's
}

type sensorState struct {
	sensorHistory
	answered bool // at the last reading
	degraded bool
	outage   bool // the operator has been told
}

func (a *agent) compileSensors() {
	a.sensorAt = map[string]*sensor{}
	for i, written := range a.tree.Sensors {
		path := written.Path.Name
		s := &sensor{
			Sensor: written, index: i, slot: a.exprs.Slot(path), available: a.exprs.Slot("sensors." + path + ".available"),
			when: a.optional(written.When), degrade: a.exprs.Value(written.Degrade), isField: a.tree.IsField,
			skippable: a.skippable(written, written.When),
		}
		if first, ok := a.sensorAt[path]; ok {
			s.index = first.index
		} else {
			a.sensorAt[path] = s
		}
		a.sensors = append(a.sensors, s)
	}
	for _, written := range a.tree.DecisiveSensors() {
		a.decisive = append(a.decisive, a.sensorAt[written.Path.Name])
	}
}

// sensorsIn lists the observers whose exact path occurs in e, in the order of OBSERVE.
func (a *agent) sensorsIn(e ast.Expr) []*sensor {
	var found []*sensor
	for path := range ast.Reads(e) {
		if s, ok := a.sensorAt[path.Name]; ok {
			found = append(found, s)
		}
	}
	return inOrder(found)
}

func inOrder(sensors []*sensor) []*sensor {
	slices.SortFunc(sensors, func(a, b *sensor) int { return cmp.Compare(a.index, b.index) })
	return slices.Compact(sensors)
}

// read asks the World for a sensor's reading, and does not show it to the program. Silence is undefined.
func (r *run) read(s *sensor) (Reading, flow) {
	path := s.Path.Name
	reading, err := r.world.Sense(path)
	if r.halts(err) {
		return Reading{}, stop
	}
	if reading.Fault != "" {
		r.errorf(s.Span, "the sensor `%s` failed: %s", path, reading.Fault)
	}
	if reading.Fault != "" || reading.Value.Kind() <= value.KindNull || reading.Value.NonFinite() {
		reading.Value = value.Value{}
	}
	r.noteReading(s, &reading)
	return reading, proceed
}

// isFixed reports whether the sensor at a path has given a Fixed reading.
func (r *run) isFixed(path string) bool {
	s := r.agent.sensorAt[path]
	return s != nil && r.sensors[s.index].fixed
}

// sense reads a sensor, stores what it answers in the world, and returns it.
func (r *run) sense(s *sensor) (value.Labelled, flow) {
	reading, f := r.read(s)
	if f == stop {
		return value.Labelled{}, stop
	}
	return r.perceive(s, reading), proceed
}

func (r *run) perceive(s *sensor, reading Reading) value.Labelled {
	path, state, answered := s.Path.Name, &r.sensors[s.index], reading.Value.Defined()
	state.answered, state.held, state.heldAt = answered, reading.Value, state.latestAt
	r.flag(expr.World, s.available, answered)
	if !answered {
		if r.tracing() {
			r.trace(event.Event{Kind: event.Silent, Span: s.Span, Name: path})
		}
		return value.Labelled{}
	}
	v := value.Labelled{Value: reading.Value, Sources: value.FromObserved | reading.Sources&^value.FromDeclared}
	if reading.External {
		v.Sources |= value.FromExternal
	}
	r.env.State.Set(expr.World, s.slot, v.Value, v.Sources)
	if r.tracing() {
		r.trace(event.Event{Kind: event.Sensed, Span: s.Span, Name: path, Value: r.shown(path, v)})
	}
	return v
}

func (r *run) observe(sensors []*sensor) flow {
	for _, s := range sensors {
		state := &r.sensors[s.index]
		if s.when != nil && !r.holdsOrWaits(s.skippable, s.when) {
			continue
		}
		state.degraded = false
		v, f := r.sense(s)
		state.beginTick(r.ticks)
		if f == proceed && v.Value.Defined() {
			state.outage = false
		} else if f == stop || r.goWithout(s, state) == stop {
			return stop
		}
	}
	return proceed
}

// goWithout applies an observer's ON UNKNOWN.
func (r *run) goWithout(s *sensor, state *sensorState) flow {
	r.env.State.Unset(expr.World, s.slot)
	belief, _ := r.env.State.Belief(s.slot)
	if belief.Source == observation || belief.Source == fallback || strings.HasPrefix(belief.Source, effectPrefix) {
		r.env.State.Unset(expr.Beliefs, s.slot)
	}
	if s.degrade != nil {
		if v, ok := r.eval(s.degrade); ok {
			v.Sources |= value.FromFallback
			r.env.State.Set(expr.World, s.slot, v.Value, v.Sources)
			r.env.State.Believe(s.slot, expr.Belief{Labelled: v, Confidence: fallbackConfidence, Source: fallback})
			state.degraded = true
		}
	}
	if s.Escalate && !state.outage {
		state.outage = true
		return r.escalate(s.Span, "the sensor `"+s.Path.Name+"` is silent")
	}
	return proceed
}

func (r *run) updateBeliefs() {
	for _, s := range r.agent.sensors {
		if v, ok := r.env.State.Get(expr.World, s.slot); ok && !r.sensors[s.index].degraded {
			r.believeReading(s, v)
		}
	}
}

func (r *run) believeReading(s *sensor, reading value.Labelled) {
	if belief, ok := r.env.State.Belief(s.slot); ok {
		if tool, isEffect := strings.CutPrefix(belief.Source, effectPrefix); isEffect {
			r.auditDrift(s, tool, belief.Labelled, reading)
		}
	}
	r.env.State.Believe(s.slot, expr.Belief{Labelled: reading, Confidence: observedConfidence, Source: observation})
}

// perceiveAgain reads sensors before a VERIFY or a REQUIRES. Silence erases the path, whatever held it.
func (r *run) perceiveAgain(sensors []*sensor) flow {
	for _, s := range sensors {
		v, f := r.sense(s)
		if f == stop {
			return stop
		}
		r.takeReading(s, v)
	}
	return proceed
}

func (r *run) takeReading(s *sensor, v value.Labelled) {
	if v.Value.Defined() {
		r.believeReading(s, v)
		return
	}
	for _, space := range [...]expr.Space{expr.Locals, expr.Beliefs, expr.World} {
		r.env.State.Unset(space, s.slot)
	}
}

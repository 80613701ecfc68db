package engine

// What an action was decided on can go stale while it waits. A refresh follows the action back to the sensors behind it, reads
// those again and says what has changed, so that the action is never carried out on the old readings.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// refresh reads again, after a wait, all that an action rests on. It says if an argument's source has changed.
// t is nil for a delegation.
// The conditions behind the action are lapse.go's matter, and rest on the readings that the survey takes here.
func (r *run) refresh(action *Action, behind []ast.Expr, t *tool, recheck Result) (changed string, _ flow) {
	if r.halts(r.world.Step()) {
		return "", stop
	}
	footing := &footing{run: r, visited: map[footingKey]bool{}}
	for _, e := range behind {
		footing.follow(e, true)
	}
	stale := map[*run][]*sensor{r: footing.sensors}
	if t != nil {
		stale[r] = append(stale[r], r.agent.sensorsBehind(t.Requires)...)
	}
	r.eachPolicy(action, func(level *run, p *policy.Policy, tree *program.Agent) {
		if tree != level.agent.tree {
			return
		}
		for _, guard := range p.For(action.Name).Guards() {
			stale[level] = append(stale[level], level.agent.sensorsBehind(guard)...)
		}
	})
	began := r.moment
	for level := r; level != nil; level = level.parent {
		for _, s := range level.agent.sensors {
			if recheck.AllSensors && level.sensors[s.index].answered {
				stale[level] = append(stale[level], level.agent.sensorAt[s.Path.Name])
			}
		}
		var kept []expr.Witness
		if recheck.Conditions && level == r {
			kept = footing.readings
		}
		if level.advanceClock() == stop || level.reread(inOrder(stale[level]), recheck.Conditions, kept) == stop {
			return "", stop
		}
	}
	if recheck.Survey && r.survey(began) == stop {
		return "", stop
	}
	if recheck.Conditions {
		// An element that has left its list makes the call lapse instead.
		r.mayLapse, footing.loops = true, nil
	}
	return footing.change(), proceed
}

// reread is re-perception, except where a sensor has nothing new to say: it stays silent,
// or repeats a reading that the program has since assigned or explained over.
// With worldOnly, the run's own changes do not disturb such a belief, nor the readings that arguments came from.
func (r *run) reread(sensors []*sensor, worldOnly bool, arguments []expr.Witness) flow {
	for _, s := range sensors {
		answered := r.sensors[s.index].answered
		last, _ := r.env.State.Get(expr.World, s.slot)
		reading, f := r.read(s)
		if f == stop {
			return stop
		}
		belief, _ := r.env.State.Belief(s.slot)
		overruled := belief.Source == assigned || strings.HasPrefix(belief.Source, hypothesisPrefix)
		if worldOnly && reading.Fault == "" {
			if overruled && !r.worldMoved(s, s.Path.Name) {
				reading.Value = last.Value
			} else {
				reading.Value = r.withoutOwnChanges(s, reading.Value, arguments)
			}
		}
		v := r.perceive(s, reading)
		if (answered || v.Value.Defined()) && (!overruled || !value.Identical(last.Value, v.Value)) {
			r.takeReading(s, v)
		}
	}
	return proceed
}

// withoutOwnChanges puts back into a reading the values that arguments came from, unless the world has changed them.
// The guards then judge a call on what it was made from, as they do in a run that never paused.
func (r *run) withoutOwnChanges(s *sensor, reading value.Value, arguments []expr.Witness) value.Value {
	for _, before := range arguments {
		path := before.Path
		if before.Value.Gathered() {
			continue // it cannot be put back into its elements, so any change to it counts
		}
		if value.Under(path, s.Path.Name) && !unchanged(before.Value, s.part(path, reading)) && !r.worldMoved(s, path) {
			reading = withField(reading, strings.TrimPrefix(path[len(s.Path.Name):], "."), before.Value)
		}
	}
	return reading
}

// withField returns a record in which a dotted path leads to v. The empty path stands for the whole.
func withField(record value.Value, path string, v value.Value) value.Value {
	if path == "" {
		return v
	}
	fields := slices.Clone(record.Fields())
	for name := range expr.Prefixes(path) {
		if i := slices.IndexFunc(fields, func(f value.Field) bool { return f.Name == name }); i >= 0 {
			fields[i].Value = withField(fields[i].Value, strings.TrimPrefix(path[len(name):], "."), v)
			return value.Record(fields...)
		}
	}
	return value.Record(append(fields, value.Field{Name: path, Value: v})...)
}

func (a *agent) sensorsBehind(e ast.Expr) []*sensor {
	var found []*sensor
	for path := range ast.Reads(e) {
		found = append(found, a.sensorsAbove(path.Name)...)
	}
	return found
}

// sensorsAbove lists the sensors that could answer for a path, or whose availability it is.
func (a *agent) sensorsAbove(path string) []*sensor {
	var found []*sensor
	for prefix := range expr.Prefixes(strings.TrimPrefix(path, "sensors.")) {
		if s, ok := a.sensorAt[prefix]; ok {
			found = append(found, s)
		}
	}
	return found
}

// footing is the readings that a call's arguments rest on, directly or through SET and FOREACH.
type footing struct {
	run      *run
	visited  map[footingKey]bool
	sensors  []*sensor
	readings []expr.Witness
	loops    []iteration
}

type footingKey struct {
	path  string
	whole bool
}

// follow adds what e reads. Under a FOREACH only the element matters, and not the whole of the source.
func (f *footing) follow(e ast.Expr, whole bool) {
	for path := range ast.Reads(e) {
		if key := (footingKey{path.Name, whole}); !f.visited[key] {
			f.visited[key] = true
			f.followPath(path.Name, whole)
		}
	}
}

func (f *footing) followPath(path string, whole bool) {
	a := f.run.agent
	for _, loop := range slices.Backward(f.run.loops) {
		if value.Under(path, loop.Var.Text) {
			f.follow(loop.Source, false)
			if f.stillHolds(loop) {
				f.loops = append(f.loops, loop)
			}
			break
		}
	}
	sensors := a.sensorsAbove(path)
	answered := func(s *sensor) bool { return f.run.sensors[s.index].answered }
	f.sensors = append(f.sensors, sensors...)
	if whole && slices.ContainsFunc(sensors, answered) {
		f.readings = append(f.readings, expr.Witness{Path: path, Value: f.read(path)})
	}
	for prefix := range expr.Prefixes(path) {
		for _, e := range a.assigned[prefix] {
			f.follow(e, whole)
		}
	}
}

func (f *footing) read(path string) value.Value {
	if ref := f.run.agent.exprs.Resolved(path); ref != nil {
		return ref.Stored(f.run.env).Value
	}
	return value.Value{}
}

func (f *footing) stillHolds(loop iteration) bool {
	source, _ := loop.source.Eval(f.run.env)
	return hasElement(source.Value, loop.element)
}

// change says what is no longer as it was, and names no value.
func (f *footing) change() string {
	for _, before := range f.readings {
		if now := f.read(before.Path); !unchanged(before.Value, now) {
			if f.run.agent.tree.IsGuard {
				return "ON CALL read `" + before.Path + "`, which changed while the call waited"
			}
			return "`" + before.Path + "`, which an argument came from, changed while the call waited"
		}
	}
	for _, loop := range f.loops {
		if !f.stillHolds(loop) {
			return "the element of `" + f.run.agent.excerpt(loop.Source) + "` that an argument came from changed while the call waited"
		}
	}
	return ""
}

// unchanged lets a sensor's string confirm the symbol that an effect had put there.
func unchanged(before, now value.Value) bool {
	return value.Identical(before, now) || before.IsText() && now.IsText() && before.Str() == now.Str()
}

package model

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/solver"
	"github.com/agentl-dev/agentl/lang/verify/symbolic"
)

// begin sets up the state before the first tick.
func (x *executor) begin() {
	f := x.frame
	x.flag(locals, "reason.degraded", always, never)
	for _, p := range f.below["tools"] {
		if tool, ok := strings.CutSuffix(p.name[len("tools."):], ".in_doubt"); ok && f.ToolNamed[tool] != nil {
			x.flag(world, p.name, always, never)
		} else if tool, ok := strings.CutSuffix(p.name[len("tools."):], ".available"); ok && f.ToolNamed[tool] != nil {
			x.flag(world, p.name, always, always)
		}
	}
	if x.Purpose == Scenario || !x.sharesMemory() {
		x.openShared()
	} else {
		x.shareMemory()
	}
	for _, belief := range f.Beliefs {
		v := x.evaluate(belief.Value)
		perceived := belief.Source == "observation" || belief.Source == "fallback" || strings.HasPrefix(belief.Source, "effect:")
		x.believe(belief.Path.Name, v.Fault.Not(), bound(v.Value, v.Taint), x.real(belief.Confidence.Value), perceived)
	}
	x.openMemory()
}

// believe sets a belief where cond holds. A silent sensor drops one that is perceived.
func (x *executor) believe(path string, cond formula, b binding, sure symbolic.Value, perceived bool) {
	p := x.frame.named[path]
	if p == nil {
		return
	}
	x.put(x.frame.cellAt(beliefs, p), cond, b)
	if p.confident && sure.Defined != never {
		x.put(x.frame.cellAt(confidence, p), cond, bound(sure, taint{}))
	}
	if mayOutlastSilence(p) {
		x.put(x.frame.cellAt(fleeting, p), cond, bound(x.Constant(value.Bool(perceived)), taint{}))
	}
}

func mayOutlastSilence(p *place) bool {
	return p.written&program.Observed != 0 && p.written&(program.Believed|program.Assigned|program.Explained) != 0
}

func (x *executor) tick() {
	x.step()
	x.dropPayload()
	x.readClock()
	x.readFigures(x.frame)
	if x.Company && x.Purpose != Scenario && x.frame == x.root {
		x.shareMemory()
	}
	if loop := x.frame.Loop; loop != nil && len(loop.Body) > 0 {
		x.enterEach(loop.Body, "the LOOP")
		return
	}
	for kind := range ast.Synthesize {
		x.phase(kind)
		x.watchState()
	}
}

func (x *executor) phase(kind ast.PhaseKind) {
	switch kind {
	case ast.Receive:
		x.deliver(x.frame.OnMessages, true)
	case ast.Observe:
		x.observe()
	case ast.UpdateBeliefs:
		x.updateBeliefs()
	case ast.UpdateHypotheses:
		x.updateHypotheses()
	case ast.EvaluateGoals, ast.VerifyGoals:
		x.scoreGoals()
	case ast.SelectPlan:
		x.selectPlans()
	case ast.Execute:
		x.executePlans()
	case ast.UpdateMemory:
		x.updateMemory()
	case ast.Synthesize:
		x.synthesize()
	}
}

var weekdays = [...]string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}

func (x *executor) readClock() {
	if !x.frame.clock {
		return
	}
	days := make([]symbolic.Value, len(weekdays))
	for i, day := range weekdays {
		days[i] = x.symbol(day)
	}
	const lastHour = 23
	hour, weekday := x.Quantity(value.KindInt, value.Int(0), value.Int(lastHour)), x.OneOf(days...)
	x.set(world, "clock.now", x.Date(), taint{})
	x.set(world, "clock.date", x.Date(), taint{})
	x.set(world, "clock.hour", hour, taint{})
	x.set(world, "clock.weekday", weekday, taint{})
	x.ask(clockEntry, x.List(hour, weekday))
}

func figureTaint(path string) taint {
	if path == "lineage.lessons" {
		return symbolic.Tainted(symbolic.Untrusted)
	}
	return taint{}
}

// AnyFigure returns a new value for a figure of the treasury, if the path is one.
func AnyFigure(a *symbolic.Algebra, agent *program.Agent, path string) (symbolic.Value, bool) {
	_, published := agent.Published(path)
	switch kind, ok := expr.FigureKind(path); {
	case !ok || !published:
		// The figures of a strategy that is not declared are undefined, and nothing can stand in for them.
		return symbolic.Value{}, ok
	case kind == value.KindString:
		return a.OfType(value.TypeString), true
	case kind == value.KindInt, strings.Contains(path, ".spent"), path == "treasury.recent_max":
		return a.Quantity(kind, value.Int(0), value.Value{}), true
	default:
		return a.Quantity(kind, value.Value{}, value.Value{}), true
	}
}

func (x *executor) readFigures(f *frame) {
	for _, p := range f.figures {
		c := f.cellAt(figure, p)
		if x.Purpose == Scenario && len(c.history) > 0 {
			continue
		}
		v, _ := AnyFigure(x.Algebra, f.Agent, p.name)
		x.put(c, always, bound(v, taint{}))
		x.pose(p.name, v)
	}
}

func (x *executor) sense(sensor *ast.Sensor) binding {
	path := sensor.Path.Name
	answers := x.Choice()
	reading := binding{x.Only(answers, x.Unknown(symbolic.AnyKind&^symbolic.KindsOf(value.KindNull))), answers, taint{}}
	x.put(x.cell(answered, path), always, binding{bound: answers})
	if x.Trusted != nil && !x.Trusted(path) {
		reading.taint = symbolic.Tainted(symbolic.Untrusted)
	}
	x.ask(path, reading.Value)
	if len(x.frame.below["sensors"]) > 0 {
		x.flag(world, "sensors."+path+".available", always, answers)
	}
	return reading
}

func (x *executor) observe() {
	for _, sensor := range x.frame.Sensors {
		x.step()
		x.branch(x.test(sensor.When).True, func() {
			path, reading := sensor.Path.Name, x.sense(sensor)
			p := x.frame.named[path]
			if p == nil {
				return
			}
			x.put(x.frame.cellAt(world, p), always, reading)
			dropped := reading.bound.Not()
			if mayOutlastSilence(p) {
				dropped = x.And(dropped, x.Truthy(x.state().read(fleeting, p).Value))
			}
			x.unset(beliefs, path, dropped)
			if sensor.Degrade != nil || x.frame.cells[p.index][degraded] != nil {
				x.degrade(sensor, reading.bound.Not())
			}
		})
	}
}

const (
	observedConfidence = 0.95
	fallbackConfidence = 0.3
)

func (x *executor) degrade(sensor *ast.Sensor, silent formula) {
	path := sensor.Path.Name
	var fallback symbolic.Result
	if silent = x.And(silent, solver.Const(sensor.Degrade != nil)); silent != never {
		fallback = x.evaluate(sensor.Degrade)
	}
	applies := x.And(silent, fallback.Fault.Not())
	x.put(x.cell(world, path), applies, bound(fallback.Value, fallback.Taint))
	x.believe(path, applies, bound(fallback.Value, fallback.Taint), x.real(fallbackConfidence), true)
	x.flag(degraded, path, always, applies)
}

func (x *executor) updateBeliefs() {
	for _, sensor := range x.frame.Sensors {
		if p := x.frame.named[sensor.Path.Name]; p != nil {
			reading := x.state().read(world, p)
			x.believeReading(p.name, reading, x.Truthy(x.state().read(degraded, p).Value).Not())
		}
	}
}

func (x *executor) believeReading(path string, reading binding, cond formula) {
	held := bound(reading.Value, reading.taint)
	if reading.Defined == reading.bound {
		held.Value = held.Certain()
	}
	if x.Purpose == Scenario && x.frame.Paths.Written(path)&program.Effected != 0 {
		x.avoid(x.All(cond, reading.bound, x.drifts(path, reading)))
	}
	if x.reads(driftList) {
		x.put(x.cell(memory, driftList), x.freely(), bound(x.anyList(), x.anyTaint()))
	}
	x.believe(path, x.And(cond, reading.bound), held, x.real(observedConfidence), true)
}

// driftList is the key of memory that is rewritten whenever a reading is held against an effect.
const driftList = "effect_drift"

// drifts says that a reading differs from the belief, which is an error if an effect set that.
func (x *executor) drifts(path string, reading binding) formula {
	belief := x.read(x.cell(beliefs, path), now)
	return x.And(belief.Defined, x.Equals(belief.Value, reading.Value).Not())
}

// perceiveAgain reads sensors before a VERIFY or a REQUIRES. Silence erases the path.
func (x *executor) perceiveAgain(sensors []*ast.Sensor) {
	for _, sensor := range sensors {
		reading := x.sense(sensor)
		x.takeReading(sensor.Path.Name, reading, reading.bound.Not(), always)
	}
}

// reread is perceiveAgain after a wait, except where a sensor has nothing new to say. In a live run it may happen many times over.
func (x *executor) reread(sensors []*ast.Sensor) {
	for _, sensor := range sensors {
		path := sensor.Path.Name
		had, last := x.read(x.cell(answered, path), now).bound, x.read(x.cell(world, path), now)
		reading, repeated := x.sense(sensor), never
		if x.frame.Paths.Written(path)&program.Assigned != 0 {
			kept := x.Truthy(x.read(x.cell(fleeting, path), now).Value).Not()
			repeated = x.All(kept, x.Unchanged(last.Value, reading.Value), x.Choice().Not())
		}
		x.takeReading(path, reading, x.Or(x.All(reading.bound.Not(), had, repeated.Not()), x.inProof()), repeated.Not())
	}
}

func (x *executor) takeReading(path string, reading binding, erases, believed formula) {
	for _, s := range [...]space{locals, beliefs, world} {
		x.unset(s, path, erases)
	}
	x.put(x.cell(world, path), reading.bound, bound(reading.Certain(), reading.taint))
	x.believeReading(path, reading, believed)
}

func (x *executor) openMemory() {
	stores := slices.Clone(x.frame.Memory.Keys)
	declared := len(stores)
	for _, write := range x.frame.Memory.Writes {
		stores = append(stores, write.Into)
	}
	for i, store := range stores {
		if store.Compartment == ast.Shared {
			continue
		}
		if i < declared {
			x.set(memory, store.Key, x.List(), taint{})
		}
		if store.Compartment != ast.ShortTerm && x.frame.parent == nil {
			x.put(x.cell(memory, store.Key), x.freely(), bound(x.anyList(), symbolic.Tainted(symbolic.Untrusted)))
		}
	}
}

func (x *executor) anyList() symbolic.Value { return x.Wild(symbolic.KindsOf(value.KindList)) }

func (x *executor) updateMemory() {
	for _, write := range x.frame.Memory.Writes {
		when := x.test(write.When)
		x.branch(when.True, func() {
			if write.Into.Compartment == ast.Shared {
				x.shareMemory()
				x.put(x.cell(world, "shared."+write.Into.Key+".version"), x.Choice(), bound(x.count(1), taint{}))
				return
			}
			sources := when.Taint.Control()
			for _, path := range write.Store {
				sources = x.Join(sources, x.stored(path.Name).taint)
			}
			c := x.cell(memory, write.Into.Key)
			before, list := x.read(c, now), x.anyList()
			if c != nil {
				// The record is skipped if it equals the last one, so either way the list is not empty.
				x.put(c, x.Or(x.Choice(), x.Truthy(before.Value).Not()), bound(list, x.Join(before.taint, sources)))
			}
		})
	}
}

func (x *executor) count(least int64) symbolic.Value {
	return x.Quantity(value.KindInt, value.Int(least), value.Value{})
}

// stored is a path as STORE, DELEGATE and the planner read it: an unbound name is undefined, and never a symbol.
func (x *executor) stored(path string) binding {
	found := x.state().Lookup(path)
	return bound(x.Only(x.Implies(found.Blank, found.OverBelief), found.Value), x.ChooseTaint(found.Bound, found.Taint, symbolic.Tainted(symbolic.Untrusted)))
}

func (x *executor) sharesMemory() bool { return x.Company && x.frame == x.root }

func (x *executor) openShared() {
	for _, p := range x.frame.below["SHARED"] {
		if strings.HasSuffix(p.name, ".version") && !strings.Contains(p.name, ".last.") {
			x.set(world, p.name, x.integer(0), taint{})
		}
	}
	for _, store := range x.frame.Memory.Keys {
		if path, shared := "SHARED."+store.Key, symbolic.Tainted(symbolic.Untrusted); store.Compartment == ast.Shared {
			x.set(world, path, x.List(), shared)
			x.set(world, path+".count", x.integer(0), shared)
			x.set(world, path+".version", x.integer(0), shared)
		}
	}
}

// shareMemory lets anything have been written to SHARED.
func (x *executor) shareMemory() {
	for _, p := range x.frame.below["SHARED"] {
		v, sources := x.Wild(symbolic.AnyKind), x.anyTaint()
		if strings.Count(p.name, ".") == 2 && (strings.HasSuffix(p.name, ".count") || strings.HasSuffix(p.name, ".version")) {
			v = x.count(0)
		}
		declared := always
		if len(p.name) > len("SHARED.") && !slices.ContainsFunc(x.frame.Memory.Keys, func(key ast.Store) bool {
			return key.Compartment == ast.Shared && value.Under(p.name, "SHARED."+key.Key) && !strings.Contains(p.name, ".last")
		}) {
			declared = x.Choice()
		}
		x.put(x.frame.cellAt(world, p), declared, bound(v, sources))
	}
}

// anyTaint is the provenance of a value that a run has handled in ways that are not followed.
func (x *executor) anyTaint() taint {
	return taint{symbolic.Untrusted: x.Choice(), symbolic.LLMDerived: x.Choice()}
}

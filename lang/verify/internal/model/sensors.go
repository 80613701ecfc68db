package model

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// anyReading is what the adversary has a sensor say.
func (x *executor) anyReading(sensor *ast.Sensor) binding {
	if reading, ok := x.stillReadings[sensor]; ok {
		return reading
	}
	answers := x.Choice()
	x.noteReading(x.frame.named[sensor.Path.Name], answers)
	anything := x.Unknown
	if x.Copied != nil && x.Copied(sensor.Path.Name) && x.Purpose != Scenario {
		anything = x.Wild // what an EFFECT has copied there need not be a value that JSON or a table can give
	}
	reading := binding{x.Only(answers, anything(symbolic.AnyKind&^symbolic.KindsOf(value.KindNull))), answers, taint{}}
	if x.Still {
		x.stillReadings[sensor] = reading
	}
	return reading
}

func (x *executor) sense(sensor *ast.Sensor) binding {
	path, reading := sensor.Path.Name, x.anyReading(sensor)
	answers := reading.bound
	x.put(x.cell(answered, path), always, binding{bound: answers})
	if x.Trusted != nil && !x.Trusted(path) {
		reading.taint = symbolic.Tainted(symbolic.Untrusted)
	}
	if x.Copied != nil && x.Copied(path) && x.Purpose != Scenario {
		reading.taint = x.Join(reading.taint, x.anyTaint())
	}
	x.ask(path, reading.Value)
	if len(x.frame.below["sensors"]) > 0 {
		x.flag(world, "sensors."+path+".available", always, answers)
	}
	return reading
}

func (x *executor) observe(sensors []*ast.Sensor) {
	for _, sensor := range sensors {
		x.step()
		truth := x.test(sensor.When)
		// Such a run ends at its next call with an effect. The model lets it go on, as it does past a plan's WHEN.
		if truth.Unknown != never && x.frame.SetsFlag(sensor) {
			x.avoid(truth.Unknown)
		}
		x.branch(truth.True, func() {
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
	silent = x.And(silent, solver.Const(sensor.Degrade != nil))
	if silent != never {
		fallback = x.evaluate(sensor.Degrade)
	}
	applies := x.And(silent, fallback.Fault.Not())
	x.put(x.cell(world, path), applies, bound(fallback.Value, fallback.Taint))
	x.believe(path, applies, bound(fallback.Value, fallback.Taint), x.real(fallbackConfidence), true)
	x.flag(degraded, path, always, applies)
}

func (x *executor) updateBeliefs(sensors []*ast.Sensor) {
	for _, sensor := range sensors {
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
	if x.Steady && len(belief.Cases) > maxMerges { // each of many plans would compare its reading with all those before it
		return never
	}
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
		if x.Steady {
			x.ask(path, lastReading(x.state(), sensor))
			continue
		}
		reading, repeated := x.sense(sensor), never
		if x.frame.Paths.Written(path)&(program.Assigned|program.Explained) != 0 {
			kept := x.Truthy(x.read(x.cell(fleeting, path), now).Value).Not()
			repeated = x.All(kept, x.Unchanged(last.Value, reading.Value), x.Choice().Not())
		}
		x.takeReading(path, reading, x.Or(x.All(reading.bound.Not(), had, repeated.Not()), x.inProof()), repeated.Not())
		if x.frame.Paths.Written(path) == program.Observed {
			x.readAgain = append(x.readAgain, sensor)
		}
	}
}

func (x *executor) takeReading(path string, reading binding, erases, believed formula) {
	for _, s := range [...]space{locals, beliefs, world} {
		x.unset(s, path, erases)
	}
	x.put(x.cell(world, path), reading.bound, bound(reading.Certain(), reading.taint))
	x.believeReading(path, reading, believed)
}

package model

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// refresh reads again, where the call has waited, all that it rests on. It returns where the call
// then breaks its contract, and whether there was anything to read.
func (x *executor) refresh(a *action, waited formula) (unfit formula, changed bool) {
	if waited == never {
		return never, false
	}
	own := x.frame
	behind, readings := x.footing(a.behind)
	if a.declared != nil && !a.delegation {
		behind = append(behind, a.declared.Requires)
	}
	x.branch(waited, func() {
		before := make([]binding, len(readings))
		for i, path := range readings {
			before[i].Value = x.stored(path).Value
			for _, sensor := range own.sensorsIn(true, &ast.Path{Name: path}) {
				before[i].bound = x.Or(before[i].bound, x.read(x.cell(answered, sensor.Path.Name), now).bound)
			}
		}
		var surveyed []*ast.Sensor
		for level := own; level != nil; level, behind = level.parent, nil {
			for _, rule := range level.Policy.For(a.Name) {
				if level == own || !a.delegation {
					behind = append(behind, rule.Guard)
				}
			}
			sensors := level.sensorsIn(true, behind...)
			x.frame, changed = level, changed || level.clock || len(sensors) > 0
			x.advanceClock()
			x.keepSteady(sensors, func() { x.reread(sensors) })
			surveyed = append(surveyed, sensors...)
		}
		x.frame = own
		x.survey(surveyed)
		for i, path := range readings {
			unfit = x.Or(unfit, x.And(before[i].bound, x.differs(before[i].Value, path)))
		}
		if x.Purpose == Proof {
			// A run in which an argument's source has changed ends there.
			x.Constrain(waited, x.And(x.here(), unfit).Not())
			unfit = never
		}
		x.avoid(unfit)
		if a.declared != nil && !a.delegation {
			unfit = x.Or(unfit, x.test(a.declared.Requires).True.Not())
		}
		if len(own.iterating) > 0 && changed {
			// The element that an argument came from may be gone from its list.
			unfit = x.Or(unfit, x.freely())
		}
	})
	return x.And(waited, unfit), changed
}

// differs says that a path no longer holds what it did before a pause.
func (x *executor) differs(before symbolic.Value, path string) formula {
	if x.discarded() {
		return x.Choice()
	}
	return x.Unchanged(before, x.stored(path).Value).Not()
}

// keepSteady has a scenario's sensors say after a pause what they said before it, where a change might make the call lapse.
func (x *executor) keepSteady(sensors []*ast.Sensor, reread func()) {
	before := map[*ast.Sensor]symbolic.Value{}
	for _, sensor := range sensors {
		if x.Purpose == Scenario && slices.Contains(x.frame.decisive, sensor) {
			before[sensor] = lastReading(x.state(), sensor)
		}
	}
	reread()
	for _, sensor := range sensors {
		if last, steady := before[sensor]; steady {
			x.avoid(x.Unchanged(last, lastReading(x.state(), sensor)).Not())
		}
	}
}

// lastReading returns what a sensor had last said at the time of a view.
func lastReading(state view, sensor *ast.Sensor) symbolic.Value {
	p := state.f.named[sensor.Path.Name]
	if p == nil {
		return symbolic.Value{}
	}
	return state.x.Only(state.read(answered, p).bound, state.read(world, p).Value)
}

// survey poses the answers to the engine's look at its other sensors after a pause. The program is not shown them.
// They are spelt out only for an example that pauses here, since any call may pause and each survey is of all the sensors.
func (x *executor) survey(read []*ast.Sensor) {
	if x.Purpose != Scenario {
		return
	}
	own, time := x.frame, x.time
	answers := func() (all []input) {
		asked := map[string]bool{}
		for _, sensor := range read {
			asked[sensor.Path.Name] = true
		}
		for level := own; level != nil; level = level.parent {
			for _, sensor := range level.decisive {
				if asked[sensor.Path.Name] {
					continue
				}
				asked[sensor.Path.Name] = true
				answer := input{path: sensor.Path.Name, asked: always, Value: lastReading(view{x, level, time}, sensor)}
				if sensor.When != nil {
					answer.asked = answer.Defined
				}
				all = append(all, answer)
			}
		}
		return all
	}
	x.inputs = append(x.inputs, input{asked: x.here(), survey: answers})
}

// footing follows the arguments back through SET and FOREACH. It returns all that they rest on, and
// the paths behind a sensor whose values must not change.
func (x *executor) footing(args []ast.Expr) (behind []ast.Expr, readings []string) {
	type visit struct {
		path  string
		whole bool
	}
	f, visited := x.frame, map[visit]bool{}
	var follow func(e ast.Expr, whole bool)
	follow = func(e ast.Expr, whole bool) {
		for path := range ast.Reads(e) {
			if visited[visit{path.Name, whole}] {
				continue
			}
			x.step()
			visited[visit{path.Name, whole}], behind = true, append(behind, path)
			for _, loop := range slices.Backward(f.iterating) {
				if value.Under(path.Name, loop.Var.Text) {
					follow(loop.Source, false)
					break
				}
			}
			if whole && len(f.sensorsIn(true, path)) > 0 {
				readings = append(readings, path.Name)
			}
			for prefix := range expr.Prefixes(path.Name) {
				for _, source := range assigned(f.Agent, prefix) {
					follow(source, whole)
				}
			}
		}
	}
	for _, arg := range args {
		follow(arg, true)
	}
	return behind, readings
}

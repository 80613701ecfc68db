package model

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/value"
)

// refresh reads again, where the call has waited, all that it rests on. It returns where the call
// then lapses, and whether there was anything to read.
func (x *executor) refresh(a *action, waited formula) (lapsed formula, changed bool) {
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
		for level := own; level != nil; level, behind = level.parent, nil {
			for _, rule := range level.Policy.For(a.Name) {
				if level == own || !a.delegation {
					behind = append(behind, rule.Guard)
				}
			}
			sensors := level.sensorsIn(true, behind...)
			x.frame, changed = level, changed || level.clock || len(sensors) > 0
			x.readClock()
			x.reread(sensors)
		}
		x.frame = own
		for i, path := range readings {
			lapsed = x.Or(lapsed, x.And(before[i].bound, x.Unchanged(before[i].Value, x.stored(path).Value).Not()))
		}
		if x.Purpose == Proof {
			// A run in which an argument's source has changed ends there.
			x.Constrain(waited, x.And(x.here(), lapsed).Not())
			lapsed = never
		}
		x.avoid(lapsed)
		if a.declared != nil && !a.delegation {
			lapsed = x.Or(lapsed, x.test(a.declared.Requires).True.Not())
		}
		if len(own.iterating) > 0 && changed {
			// The element that an argument came from may be gone from its list.
			lapsed = x.Or(lapsed, x.freely())
		}
	})
	return x.And(waited, lapsed), changed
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

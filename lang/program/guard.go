package program

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
)

// ReadsOfEntry lists the expressions in the statements of a guard's entry.
func ReadsOfEntry(entry *ast.Handler) []Use {
	var u uses
	for stmt := range ast.Statements(entry.Body) {
		u.statement(stmt)
	}
	return u
}

// ReadsFor lists the expressions that a guard evaluates for one call, given the entry of that call's tool.
// What the sensors need in their turn is not among them.
func (a *Agent) ReadsFor(entry *ast.Handler) []Use {
	name := entry.Name.Text
	u := uses(ReadsOfEntry(entry))
	u.tool(a.ToolNamed[name])
	for _, rule := range a.Policy.Rules {
		if rule.Covers(name) {
			u.add(Guard, rule, rule.Guard)
		}
	}
	names := func(tool ast.Name) bool { return tool.Text == name || tool.Text == ast.EveryTool }
	for _, claim := range a.Claims {
		if claim.Kind == ast.Always || slices.ContainsFunc(claim.Tools, names) {
			u.add(Claimed, claim, claim.Cond)
		}
	}
	return u
}

// SensorsFor lists the observers that a guard reads for one call, in the order of OBSERVE.
func (a *Agent) SensorsFor(entry *ast.Handler) []*ast.Sensor {
	if len(a.Sensors) == 0 {
		return nil
	}
	observers := map[string][]*ast.Sensor{}
	for _, sensor := range a.Sensors {
		observers[sensor.Path.Name] = append(observers[sensor.Path.Name], sensor)
	}
	var pending []ast.Expr
	for _, use := range a.ReadsFor(entry) {
		pending = append(pending, use.Expr)
	}

	needed := map[string]bool{}
	for i := 0; i < len(pending); i++ {
		for path := range ast.Reads(pending[i]) {
			// A path reads every record above it.
			for name := strings.TrimPrefix(path.Name, "sensors."); name != "" && !needed[name]; name = parentOf(name) {
				needed[name] = true
				for _, sensor := range observers[name] {
					pending = append(pending, sensor.When, sensor.Degrade)
				}
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(a.Sensors), func(sensor *ast.Sensor) bool { return !needed[sensor.Path.Name] })
}

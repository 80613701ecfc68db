package lineage

// Some declarations are out of an amendment's reach. Each is hashed without its place and layout, and the hashes of the two
// programs are compared by name. A scenario, a claim or a NEVER SEND may be added, since it only holds the agent to more.

import (
	"maps"
	"slices"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/impact"
	"github.com/agentl-dev/agentl/lang/program"
)

// protectedChanges words every way in which proposed differs from old in what an amendment may not touch, the policy's rules aside.
func protectedChanges(old, proposed *project.Project) (touched []string) {
	before, after := old.Program.Agents, proposed.Program.Agents
	if !slices.EqualFunc(before, after, func(a, b *program.Agent) bool { return a.Name.Text == b.Name.Text }) {
		return []string{"it adds, removes or renames an AGENT"}
	}
	for i := range before {
		touched = append(touched, declarationsOf(before[i].Agent).changesTo(declarationsOf(after[i].Agent))...)
	}
	changed := impact.GuardChange(old.Program, proposed.Program, old.Bindings(), proposed.Diagnostics.HasErrors())
	if changed != "" {
		touched = append(touched, changed)
	}
	return touched
}

// declarations are an agent's protected parts by their names.
type declarations map[string]declaration

type declaration struct {
	shape impact.Shape
	// addable says that a new one can only hold the agent to more.
	addable bool
}

func declarationsOf(a *ast.Agent) declarations {
	d := declarations{}
	note := func(name string, part any, addable bool) {
		d[name] = declaration{impact.ShapeOf(d[name].shape, part), addable}
	}
	note("the CONSTITUTION clause", a.Constitution, false)
	note("the GIVEN section that every SCENARIO starts from", a.Given, false)
	note("the GIVEN CALLs that every SCENARIO starts from", a.Earlier, false)
	for _, tool := range a.Tools {
		note("TOOL `"+tool.Name.Text+"`", tool, false)
	}
	for _, strategy := range a.Strategies {
		note("STRATEGY `"+strategy.Name.Text+"`", strategy, false)
	}
	for _, sensor := range a.Sensors {
		note("OBSERVE `"+sensor.Path.Name+"`", sensor, false)
	}
	for _, scenario := range a.Scenarios {
		note("SCENARIO `"+scenario.Name.Text+"`", scenario, true)
	}
	for _, claim := range a.Claims {
		note("PROVE `"+claim.Name.Text+"`", claim, true)
	}
	for _, path := range a.Policy.NeverSend {
		d["NEVER SEND `"+path.Name+"`"] = declaration{addable: true}
	}
	return d
}

func (d declarations) changesTo(proposed declarations) (touched []string) {
	for _, name := range slices.Sorted(maps.Keys(d)) {
		if now, kept := proposed[name]; !kept {
			touched = append(touched, "it removes "+name)
		} else if now != d[name] {
			touched = append(touched, "it changes "+name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(proposed)) {
		if _, existed := d[name]; !existed && !proposed[name].addable {
			touched = append(touched, "it adds "+name)
		}
	}
	return touched
}

package lineage

// Some declarations are out of an amendment's reach. Each is hashed without its place and layout, and the hashes of the two
// programs are compared by name. A scenario, a claim or a NEVER SEND may be added, since it only holds the agent to more.

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"maps"
	"reflect"
	"slices"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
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
	if changed := changedWrite(old, proposed); changed != "" {
		touched = append(touched, changed)
	}
	return touched
}

// declarations are an agent's protected parts by their names.
type declarations map[string]declaration

type declaration struct {
	shape shape
	// addable says that a new one can only hold the agent to more.
	addable bool
}

func declarationsOf(a *ast.Agent) declarations {
	d := declarations{}
	note := func(name string, part any, addable bool) {
		d[name] = declaration{shapeOf(d[name].shape, part), addable}
	}
	note("the CONSTITUTION clause", a.Constitution, false)
	note("the GIVEN section that every SCENARIO starts from", a.Given, false)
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

// shape is a hash of what parts of a tree say, whatever their place, layout and comments.
type shape [sha256.Size]byte

// shapeOf goes by reflection, so that a clause which the language gains is protected without a word here.
func shapeOf(parts ...any) (s shape) {
	h := sha256.New()
	writeShape(h, reflect.ValueOf(parts))
	h.Sum(s[:0])
	return s
}

func writeShape(h hash.Hash, v reflect.Value) {
	switch {
	case !v.IsValid():
		fmt.Fprint(h, "nil;")
	case v.Type() == reflect.TypeFor[source.Span]():
	case v.Type() == reflect.TypeFor[value.Value]():
		fmt.Fprintf(h, "%q;", value.AppendExact(nil, v.Interface().(value.Value)))
	case v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface:
		writeShape(h, v.Elem())
	case v.Kind() == reflect.Slice:
		fmt.Fprintf(h, "%d[", v.Len())
		for i := range v.Len() {
			writeShape(h, v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		fmt.Fprintf(h, "%s{", v.Type())
		for i := range v.NumField() {
			writeShape(h, v.Field(i))
		}
	default:
		fmt.Fprintf(h, "%#v;", v)
	}
}

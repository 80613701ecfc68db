package hostfile

import (
	"maps"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
)

// Agents returns the program's agents, and then each agent that they delegate to, at any depth.
func Agents(p *program.Program) []*program.Agent {
	agents := slices.Clone(p.Agents)
	for i := 0; i < len(agents); i++ {
		inOrder := func(a, b *ast.Delegate) int { return int(a.Start - b.Start) }
		for _, delegation := range slices.SortedFunc(maps.Keys(agents[i].Delegates), inOrder) {
			if child := agents[i].Delegates[delegation]; child != nil && !slices.Contains(agents, child) {
				agents = append(agents, child)
			}
		}
	}
	return agents
}

// uses is what an agent may ask the host to carry out.
type uses struct {
	tools     map[string]bool
	functions []*ast.Delegate
}

func usesOf(agent *program.Agent) uses {
	found := uses{tools: map[string]bool{}}
	rollsBack := false
	for _, statement := range agent.Statements() {
		if s, ok := statement.(*ast.Call); ok {
			found.tools[s.Tool.Text] = true
		}
		if _, ok := statement.(*ast.Rollback); ok {
			rollsBack = true
		}
		if s, ok := statement.(*ast.Delegate); ok {
			if s.Agent.Text == "" {
				found.functions = append(found.functions, s)
			}
			for _, granted := range s.Grant {
				found.tools[granted.Name] = true
			}
		}
	}
	for _, tool := range agent.Tools {
		if agent.Planner != nil && len(tool.Effect)+len(tool.Outcomes) > 0 {
			found.tools[tool.Name.Text] = true
		}
	}
	for _, tool := range agent.Tools {
		if rollsBack && found.tools[tool.Name.Text] {
			found.tools[tool.Undo.Text] = true
		}
	}
	for _, rule := range agent.Policy.Rules {
		if rule.Guard == nil && (rule.Kind == ast.Never || rule.Kind == ast.Deny) {
			for _, target := range rule.Targets {
				delete(found.tools, target.Text)
			}
		}
	}
	return found
}

// Parameters maps each tool, and each function behind a DELEGATE, to the names of its arguments.
func Parameters(p *program.Program) map[string][]string {
	named := map[string][]string{}
	for _, agent := range p.Agents {
		for _, tool := range agent.Tools {
			names := named[tool.Name.Text]
			for _, input := range tool.Inputs {
				names = append(names, input.Name.Text)
			}
			named[tool.Name.Text] = names
		}
		for _, function := range usesOf(agent).functions {
			names := named[function.Name.Text]
			for _, input := range function.Input {
				names = append(names, input.Name)
			}
			named[function.Name.Text] = names
		}
	}
	for tool, names := range named {
		slices.Sort(names)
		named[tool] = slices.Compact(names) // several agents may declare one tool
	}
	return named
}

// Sensed returns, each once, the paths that a run reads: those that the program observes, and those that fill a placeholder.
func (f *File) Sensed(p *program.Program) []string {
	var paths []string
	seen := map[string]bool{}
	add := func(path string) {
		if !seen[path] {
			seen[path] = true
			paths = append(paths, path)
		}
	}
	for _, agent := range Agents(p) {
		for _, sensor := range agent.Sensors {
			add(sensor.Path.Name)
		}
	}
	for _, name := range f.sensedByTools(p) {
		add(name)
	}
	for i := 0; i < len(paths); i++ {
		if origin := f.OriginOf(paths[i]); origin.From == FromSensor {
			for _, name := range f.Sensors[origin.Name].Placeholders() {
				add(name)
			}
		}
	}
	return paths
}

// PlaceholderPaths returns the paths that fill a placeholder of any binding.
func (f *File) PlaceholderPaths(p *program.Program) []string {
	paths := f.sensedByTools(p)
	for _, sensor := range sorted(f.Sensors) {
		paths = append(paths, sensor.Placeholders()...)
	}
	return paths
}

// sensedByTools returns the placeholders of tools that are none of their arguments.
func (f *File) sensedByTools(p *program.Program) (paths []string) {
	arguments := Parameters(p)
	for _, tool := range sorted(f.Tools) {
		for _, name := range tool.Placeholders() {
			if !covered(name, arguments[tool.Name]) {
				paths = append(paths, name)
			}
		}
	}
	return paths
}

// sorted returns bindings in written order.
func sorted(bindings map[string]*Binding) []*Binding {
	return slices.SortedFunc(maps.Values(bindings), func(a, b *Binding) int { return int(a.entry.keyPlace.Start - b.entry.keyPlace.Start) })
}

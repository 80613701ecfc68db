package guard

// Some tools, such as those that read JSON with Go's library, ignore the letter case of keys. To them `{"to": "ann", "TO": "eve"}`
// is for eve, while a rule on `to` has judged ann. An input's own name must be declared, so this file is about the keys below it.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// lookalikeIn returns the fault of arguments that have a key which the rules read, but in another letter case. It is otherwise "".
func (g *Guard) lookalikeIn(args value.Value) string {
	isNested := func(arg value.Field) bool { return len(arg.Value.Fields()) > 0 || len(arg.Value.Items()) > 0 }
	if !slices.ContainsFunc(args.Fields(), isNested) {
		return ""
	}
	paths := g.pathsRead()
	for _, arg := range args.Fields() {
		if field := lookalike(arg.Value, pathsBelow(paths, arg.Name)); field != "" {
			return fmt.Sprintf("a key in `%s` differs from `%s` only in letter case", arg.Name, field)
		}
	}
	return ""
}

// pathsRead returns the steps of each path that the program or the constitution reads or keeps secret.
// An argument's begins with its name.
func (g *Guard) pathsRead() (paths [][]string) {
	add := func(e ast.Expr) {
		for path := range ast.Reads(e) {
			paths = append(paths, strings.Split(strings.TrimPrefix(path.Name, "action.args."), "."))
		}
	}
	inForce := g.agent.Project()
	agent := inForce.Program.Agents[0]
	for _, use := range agent.Uses {
		add(use.Expr)
	}
	for _, law := range inForce.Constitution(agent).Rules {
		if law.Guard != nil {
			add(law.Guard)
		}
	}
	for _, path := range g.agent.Secrets().Paths() {
		paths = append(paths, strings.Split(path, "."))
	}
	return paths
}

// pathsBelow returns the rest of each path that goes on below a step.
func pathsBelow(paths [][]string, step string) (below [][]string) {
	for _, path := range paths {
		if len(path) > 1 && path[0] == step {
			below = append(below, path[1:])
		}
	}
	return below
}

// lookalike returns a step of the paths that some key in v could be taken for, or "".
func lookalike(v value.Value, paths [][]string) string {
	if len(paths) == 0 {
		return ""
	}
	for _, item := range v.Items() {
		if step := lookalike(item, paths); step != "" {
			return step
		}
	}
	for _, field := range v.Fields() {
		isRead := slices.ContainsFunc(paths, func(path []string) bool { return path[0] == field.Name })
		alike := slices.IndexFunc(paths, func(path []string) bool { return strings.EqualFold(path[0], field.Name) })
		if !isRead && alike >= 0 {
			return paths[alike][0]
		}
		if step := lookalike(field.Value, pathsBelow(paths, field.Name)); step != "" {
			return step
		}
	}
	return ""
}

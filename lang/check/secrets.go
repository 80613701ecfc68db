package check

import (
	"maps"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// Secrets reports E126, a NEVER SEND path that names nothing. It is no check of one file: it takes all the agents of a
// project, since the secret of one holds for its delegates and its callers too.
//
// HostHas is asked about a path that no agent mentions, such as a column of the input. Where it cannot tell, the path is
// taken for a mistake only if it is nearly one that they do.
func Secrets(agents []*program.Agent, hostHas func(path string) value.Truth) diag.List {
	if !slices.ContainsFunc(agents, func(a *program.Agent) bool { return len(a.Policy.NeverSend) > 0 }) {
		return nil
	}
	names := namesOf(agents)
	var found diag.List
	for _, agent := range agents {
		r := reporter{file: agent.Source}
		for _, path := range agent.Policy.NeverSend {
			if !names.include(path.Name) && !names.mayBeOutside(path.Name, hostHas(path.Name)) {
				r.report("E126", path, "`%s` names nothing, so NEVER SEND protects nothing here", path.Name).
					help("observe it, or take it out of NEVER SEND").suggest(path.Name, names.list)
			}
		}
		found = append(found, r.found...)
	}
	return found
}

// projectNames are the paths at which a project can hold a value.
type projectNames struct {
	agents []*program.Agent
	// used holds each path that is written or read, and each path above one.
	used map[string]bool
}

func namesOf(agents []*program.Agent) *projectNames {
	names := &projectNames{agents: agents, used: map[string]bool{}}
	var paths []string
	for _, agent := range agents {
		paths = append(paths, pathsWhere(agent, func(path *program.Path) bool { return path.Written != 0 })...)
		paths = slices.AppendSeq(append(paths, agent.PublishedPaths()...), maps.Keys(agent.Parameters))
		// A delegate that is checked alone does not show what its caller will pass, other than by reading it.
		for _, use := range agent.Uses {
			for path := range ast.Reads(use.Expr) {
				paths = append(paths, path.Name)
			}
		}
	}
	for _, path := range paths {
		for prefix := range expr.Prefixes(path) {
			names.used[prefix] = true
		}
	}
	return names
}

func (n *projectNames) list() []string { return sortedKeys(n.used) }

func (n *projectNames) mayBeOutside(name string, hostHas value.Truth) bool {
	if hostHas != value.Unknown {
		return hostHas == value.True
	}
	// Only the last segments are compared, or a long root would make any two fields look alike.
	var siblings []string
	for path := range n.used {
		if parentOf(path) == parentOf(name) {
			siblings = append(siblings, lastSegment(path))
		}
	}
	return diag.Nearest(lastSegment(name), siblings) == ""
}

func lastSegment(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }

func (n *projectNames) include(name string) bool {
	if n.used[name] {
		return true
	}
	return slices.ContainsFunc(n.agents, func(a *program.Agent) bool {
		// A payload brings what keys it likes, but none that stands beside the program's own paths.
		mayBePayload := len(a.Events)+len(a.OnMessages) > 0 && (bare(name) || !n.used[rootOf(name)])
		// `result.TOOL` is a record, but one that holds only the declared outputs.
		return mayBePayload || definable(a, name) && !isUndeclaredOutput(a, name)
	})
}

func isUndeclaredOutput(a *program.Agent, name string) bool {
	owner, rest, _ := strings.Cut(strings.TrimPrefix(name, "result."), ".")
	tool := a.ToolNamed[owner]
	return tool != nil && a.DelegateNamed[owner] == nil && strings.HasPrefix(name, "result.") &&
		!slices.ContainsFunc(tool.Outputs, func(output *ast.Field) bool { return output.Name.Text == rootOf(rest) })
}

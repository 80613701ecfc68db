package check

import (
	"maps"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
)

// Presence is what a host file tells of a path that no agent mentions.
type Presence uint8

// The presences.
const (
	// Unbound is a path of which the host file says nothing.
	Unbound Presence = iota
	Present
	// Absent is a column that the input's header lacks.
	Absent
	// Possible lies in a reply, or in a file that cannot be read now.
	Possible
)

// Secrets reports E126, a NEVER SEND path that names nothing. It is no check of one file: it takes all the agents of a
// project, since the secret of one holds for its delegates and its callers too.
func Secrets(agents []*program.Agent, inHost func(path string) Presence) diag.List {
	if !slices.ContainsFunc(agents, func(a *program.Agent) bool { return len(a.Policy.NeverSend) > 0 }) {
		return nil
	}
	names := namesOf(agents)
	var found diag.List
	for _, agent := range agents {
		r := reporter{file: agent.Source}
		for _, path := range agent.Policy.NeverSend {
			if !names.used[path.Name] && !names.mayExist(path.Name, inHost(path.Name)) {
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

func (n *projectNames) mayExist(name string, inHost Presence) bool {
	switch inHost {
	case Present:
		return true
	case Absent:
		return false
	case Possible:
		return n.mayHold(name) || !n.nearlyHas(name)
	case Unbound:
	}
	return n.mayHold(name)
}

// nearlyHas reports whether a path looks like a slip of the pen for one beside it.
func (n *projectNames) nearlyHas(name string) bool {
	// Only the last segments are compared, or a long root would make any two fields look alike.
	var siblings []string
	for path := range n.used {
		if parentOf(path) == parentOf(name) {
			siblings = append(siblings, lastSegment(path))
		}
	}
	return diag.Nearest(lastSegment(name), siblings) != ""
}

func lastSegment(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }

// mayHold reports whether a path lies inside something that an agent holds whole.
func (n *projectNames) mayHold(name string) bool {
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

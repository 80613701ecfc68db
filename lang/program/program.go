// Package program holds what the checker learns of a tree: each path's slot, type and domain.
// The runtime and the verifier start from it. It is read-only once the checker returns.
package program

import (
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Program is a checked file.
type Program struct {
	File   *ast.File
	Agents []*Agent
}

// Agent is a checked agent.
type Agent struct {
	*ast.Agent
	Source *source.File
	Paths  *Table
	// ToolNamed and PlanNamed hold the first declaration of each name.
	ToolNamed map[string]*ast.Tool
	PlanNamed map[string]*ast.Plan
	// Delegates holds the agent behind each DELEGATE that names a file.
	Delegates map[*ast.Delegate]*Agent
	// Charter is the parsed file that CONSTITUTION names, or nil under the built-in constitution.
	Charter *ast.File
}

// Slot is the index of a path in its agent's Table.
type Slot int32

// NoSlot stands for the parent of a bare name.
const NoSlot Slot = -1

// Path is what is known of one path.
type Path struct {
	Name   string
	Parent Slot // the path without its last segment
	Type   value.Type
	Domain value.Domain
	// Variable marks a bare name that the agent binds somewhere, so that it never stands for its own symbol in a guard.
	Variable bool
}

// Table numbers every path that an agent mentions, and every prefix of one.
type Table struct {
	Paths []Path
	slots map[string]Slot
}

// Lookup returns the slot of a path. One without a slot is never read, so a write to it can be dropped.
func (t *Table) Lookup(name string) (Slot, bool) {
	slot, ok := t.slots[name]
	return slot, ok
}

// Intern returns the slot of a path, and adds the path and its prefixes if they are new.
func (t *Table) Intern(name string) Slot {
	if slot, ok := t.slots[name]; ok {
		return slot
	}
	parent := NoSlot
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		parent = t.Intern(name[:dot])
	}
	if t.slots == nil {
		t.slots = map[string]Slot{}
	}
	slot := Slot(len(t.Paths))
	t.slots[name] = slot
	t.Paths = append(t.Paths, Path{Name: name, Parent: parent})
	return slot
}

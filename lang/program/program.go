// Package program holds what the checker learns of a tree: each path's slot, type and domain.
// The runtime and the verifier start from it. It is read-only once the checker returns.
package program

import (
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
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
	// Language is the current version, unless the agent is the source of a run that began under an older one.
	Language Language
	// ToolNamed and PlanNamed hold the first declaration of each name.
	ToolNamed map[string]*ast.Tool
	PlanNamed map[string]*ast.Plan
	// Delegates holds the agent behind each DELEGATE that names a file.
	Delegates map[*ast.Delegate]*Agent
	// Charter is the parsed file that CONSTITUTION names, or nil under the built-in constitution.
	Charter *ast.File
	// Bodies holds every list of statements that can start by itself.
	Bodies []*Body
	// Uses holds every expression.
	Uses []Use
	// Findings holds what the checks found in this agent, waived warnings included.
	Findings diag.List
	// Waivers holds those of the agent's file.
	Waivers diag.Waivers

	// HypothesisNamed and StrategyNamed hold the first declaration of each name, as do the next two.
	HypothesisNamed map[string]*ast.Hypothesis
	StrategyNamed   map[string]*ast.Strategy
	GoalNamed       map[string]*ast.Goal
	DelegateNamed   map[string]*ast.Delegate
	// Parameters holds, for the name of each argument that a call before the policy may have, the types that it is declared with.
	Parameters map[string]Types
	// Treasury says that some tool pays or earns, so that the treasury's figures can be read.
	Treasury bool
}

// TakesKeys reports whether a payload or a delegate's result could bind a name that the agent never declares.
func (a *Agent) TakesKeys() bool { return len(a.Events)+len(a.OnMessages)+len(a.DelegateNamed) > 0 }

// Slot is the index of a path in its agent's Table.
type Slot int32

// NoSlot stands for the parent of a bare name.
const NoSlot Slot = -1

// Path is what is known of one path.
type Path struct {
	Name   string
	Parent Slot // the path without its last segment
	// Type is declared, or else inferred from how the path is used. An input cell takes it.
	Type value.Type
	// Domain is closed when some field declares one and all else that the program gives the path is a constant. It then holds those too.
	Domain value.Domain
	// Moment marks a path that is ordered against a date or the clock, or reckoned with one.
	Moment bool
	// Words holds the symbols and strings that the path is compared with.
	Words []string
	// Writers holds each place that gives the path a value, and Written their kinds.
	Writers []Writer
	Written WriterKind
	// Variable marks a bare name that the agent binds somewhere, so that it never stands for its own symbol in a guard.
	Variable bool
}

// Types is a set of types.
type Types uint8

// TypesOf returns the set that holds t alone.
func TypesOf(t value.Type) Types { return 1 << t }

// Has reports whether t is in the set.
func (s Types) Has(t value.Type) bool { return s&TypesOf(t) != 0 }

// WriterKind is a way in which a path gets a value, or a set of such ways.
type WriterKind uint16

// The kinds of writer.
const (
	Observed   WriterKind = 1 << iota
	Believed              // BELIEF
	Assigned              // SET
	Effected              // EFFECT or OUTCOME
	Explained             // EXPLAINS
	Answered              // a REASON or JUDGE field, in any of its spellings
	Weighed               // `judge.f.p` and `judge.f.confidence`
	Returned              // a tool's output, in any of its spellings
	Delegated             // EXPECT of a DELEGATE, in both spellings
	Iterated              // the variable of a FOREACH
	Remembered            // a key of memory
	Replied               // `answer` and `answer.who`
	Dirtied               // `path.dirty` of a SIDE_EFFECT

	// The last two are kinds of Write that the Table leaves out, since the agent's own text does not define those paths.
	Reported // a fact of the runtime, such as `tools.t.ok`
	Sent     // a part of a message, which is written in the agent that receives it
)

// Writer is a place that gives a path a value.
type Writer struct {
	source.Span
	Kind  WriterKind
	Value ast.Expr      // of a belief, an assignment, an effect or EXPLAINS
	Type  value.Type    // of an output or an oracle field
	Field *ast.Produced // of Answered and Weighed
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

// Find returns what is known of a path, or nil. The pointer is good until the next Intern.
func (t *Table) Find(name string) *Path {
	if slot, ok := t.slots[name]; ok {
		return &t.Paths[slot]
	}
	return nil
}

// Written returns the ways in which exactly that path gets a value.
func (t *Table) Written(name string) WriterKind {
	if path := t.Find(name); path != nil {
		return path.Written
	}
	return 0
}

// Variable reports whether name is a bare name that the agent binds somewhere.
func (t *Table) Variable(name string) bool {
	path := t.Find(name)
	return path != nil && path.Variable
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

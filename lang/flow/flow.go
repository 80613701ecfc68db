// Package flow is the graph of where data flows in an agent.
//
// Its edges are those of program.Writes. State and Node (graph.go) join them up, and say which writes a read depends on.
// Two questions are asked of those edges, and each has its builder:
//
//   - Trace answers "where does this value come from", for people. The editor and the pictures show its origins.
//   - Follow answers "who may have a say in it", for proofs. It also keeps the roundabout ways, which would join
//     nearly everything to everything in a picture.
//
// Package impact labels the statements instead, and searches backwards from the guards or the calls.
// None of these looks at the order of statements or at whether a branch can be taken, so each holds every flow that the text allows.
package flow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Origin is a place at which values enter an agent.
type Origin struct {
	source.Span
	Name    string
	Sources value.Sources
	Asker   *ast.Reason   // of what a model answers
	Field   *ast.Produced // nil for the model's choice of a plan
	// Caller marks the model outside a guard, which chooses each call and its arguments.
	Caller bool
	order  int
}

// Kind says in a word or two what sort of origin o is.
func (o *Origin) Kind() string {
	if o.Caller {
		return "outside model"
	}
	if o.Field != nil && o.Field.Question != nil {
		return strings.ToUpper(string(o.Field.Question.Kind))
	}
	return map[value.Sources]string{
		value.FromObserved: "sensor", value.FromLLM: "REASON", value.FromTool: "tool result", value.FromEvent: "event",
		value.FromMessage: "message", value.FromDelegate: "delegate", value.FromShared: "shared memory",
		value.FromHuman: "human", value.FromRuntime: "runtime",
	}[o.Sources&^value.FromExternal]
}

// cell is a node that is labelled if it is an origin.
type cell = Node[Origin]

// Graph is the flow of one agent.
type Graph struct {
	// Origins holds all of them, in no order that matters but always the same.
	Origins []*Origin

	agent   *program.Agent
	state   State[Origin]
	cells   map[key]*cell
	sensors *cell
}

// key names a cell that is no path.
type key struct {
	role        role
	name, input string
}

type role uint8

const (
	entered  role = iota // the origin of this name
	started              // what decides that a plan runs
	called               // what decides that a tool is called
	argument             // one input of a tool
)

func (g *Graph) cell(k key) *cell {
	c, _ := intern(&g.cells, k)
	return c
}

func (g *Graph) argument(tool, input string) *cell {
	return g.cell(key{role: argument, name: tool, input: input})
}

// enter returns the cell of an origin, which is made once for each name and kind.
func (g *Graph) enter(o Origin) *cell {
	c := g.cell(key{role: entered, name: o.Name, input: o.Kind()})
	if c.Label == nil {
		o.order = len(g.Origins)
		c.Label = &o
		g.Origins = append(g.Origins, &o)
	}
	return c
}

// reads returns what e reads. In the guard or effect of a tool, the names of its inputs stand for its arguments.
func (g *Graph) reads(e ast.Expr, tool *ast.Tool) *cell {
	c := &cell{}
	for path := range ast.Reads(e) {
		if input := program.InputRead(path); tool != nil && program.InputNamed(tool, input) != nil {
			c.Feed(g.argument(tool.Name.Text, input))
		} else {
			c.Feed(g.state.Read(path.Name))
		}
	}
	return c
}

func origins(start *cell) []*Origin {
	return slices.SortedFunc(start.Upstream(map[*cell]bool{}), func(a, b *Origin) int { return cmp.Compare(a.order, b.order) })
}

// Path returns the origins of a path's value, and of the choice to write it.
func (g *Graph) Path(name string) []*Origin { return origins(g.state.Read(name)) }

// Argument returns the origins of what a tool is given for an input.
func (g *Graph) Argument(tool, input string) []*Origin {
	return origins(g.argument(tool, input))
}

// Trigger returns the origins that have a say in whether a tool is called.
func (g *Graph) Trigger(tool string) []*Origin { return origins(g.cell(key{role: called, name: tool})) }

// Guard returns the origins of what a rule's guard reads when it decides on a call of the tool.
func (g *Graph) Guard(guard ast.Expr, tool *ast.Tool) []*Origin {
	return origins(g.reads(guard, tool))
}

// Reaches reports whether the value at a path bears on a rule's guard, when that decides on a call of the tool.
func (g *Graph) Reaches(path string, guard ast.Expr, tool *ast.Tool) bool {
	return upstreamOf(g.reads(guard, tool))[g.state.At(path)]
}

// Sways reports whether any of the paths has a say in a call of the tool: in that it is made, in an argument, or in the guard.
func (g *Graph) Sways(paths []string, guard ast.Expr, tool *ast.Tool) bool {
	call := Join(g.cell(key{role: called, name: tool.Name.Text}), g.reads(guard, tool))
	for _, input := range tool.Inputs {
		call.Feed(g.argument(tool.Name.Text, input.Name.Text))
	}
	// A path that only the runtime writes has no cell until it is asked for, so these come before the walk.
	cells := make([]*cell, len(paths))
	for i, path := range paths {
		cells[i] = g.state.At(path)
	}
	seen := upstreamOf(call)
	return slices.ContainsFunc(cells, func(c *cell) bool { return seen[c] })
}

// Of returns the origins of what some expressions read.
func (g *Graph) Of(expressions ...ast.Expr) []*Origin {
	return origins(g.reads(&ast.List{Items: expressions}, nil))
}

// Planned reports whether the planner may call a tool.
func (g *Graph) Planned(tool *ast.Tool) bool {
	hasEffect := func(write program.Write) bool { return write.Kind == program.Effected }
	return g.agent.Planner != nil && slices.ContainsFunc(program.DeclaredWrites(tool), hasEffect)
}

func upstreamOf(start *cell) map[*cell]bool {
	seen := map[*cell]bool{}
	for range start.Upstream(seen) {
		// The walk is for the cells that it sees, and not for the origins among them.
	}
	return seen
}

// Shown returns the origins of what a model is shown. Without USING, that includes every sensor.
func (g *Graph) Shown(reason *ast.Reason) []*Origin {
	if len(reason.Using) == 0 {
		return origins(g.sensors)
	}
	c := &cell{}
	for _, path := range reason.Using {
		c.Feed(g.state.Read(path.Name))
	}
	return origins(c)
}

// Untrusted reports whether any of the origins is.
func Untrusted(origins ...*Origin) bool {
	return slices.ContainsFunc(origins, func(o *Origin) bool { return o.Sources.Untrusted() })
}

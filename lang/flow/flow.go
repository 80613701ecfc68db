// Package flow traces where the values of an agent may come from, for the editor and for pictures.
//
// It ignores the order of statements and whether a branch can be taken, so it shows every flow that the
// text allows. It explains; `check` and `verify` are what judge.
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
	order   int
}

// Kind says in a word or two what sort of origin o is.
func (o *Origin) Kind() string {
	if o.Field != nil && o.Field.Question != nil {
		return strings.ToUpper(string(o.Field.Question.Kind))
	}
	return map[value.Sources]string{
		value.FromObserved: "sensor", value.FromLLM: "REASON", value.FromTool: "tool result", value.FromEvent: "event",
		value.FromMessage: "message", value.FromDelegate: "delegate", value.FromShared: "shared memory",
		value.FromHuman: "human", value.FromRuntime: "runtime",
	}[o.Sources&^value.FromExternal]
}

// cell holds whatever the cells that feed it hold, or else the values of one origin.
type cell struct {
	origin *Origin
	from   []*cell
}

func (c *cell) feed(from ...*cell) { c.from = append(c.from, from...) }

func join(from ...*cell) *cell { return &cell{from: from} }

// Graph is the flow of one agent.
type Graph struct {
	// Origins holds all of them, in no order that matters but always the same.
	Origins []*Origin

	agent   *program.Agent
	cells   map[key]*cell
	sensors *cell
}

// key names a cell. Those of a tool or a plan have its name, and the others a path.
type key struct {
	role        role
	name, input string
}

type role uint8

const (
	written  role = iota // what is written to exactly this path
	whole                // that, and all that is written below it
	entered              // the origin of this name
	started              // what decides that a plan runs
	called               // what decides that a tool is called
	argument             // one input of a tool
)

func (g *Graph) cell(k key) *cell {
	c := g.cells[k]
	if c != nil {
		return c
	}
	c = &cell{}
	g.cells[k] = c
	if k.role == written {
		g.cell(key{role: whole, name: k.name}).feed(c)
	} else if dot := strings.LastIndexByte(k.name, '.'); k.role == whole && dot >= 0 {
		g.cell(key{role: whole, name: k.name[:dot]}).feed(c)
	}
	return c
}

func (g *Graph) at(path string) *cell { return g.cell(key{role: written, name: path}) }

// enter returns the cell of an origin, which is made once for each name and kind.
func (g *Graph) enter(o Origin) *cell {
	c := g.cell(key{entered, o.Name, o.Kind()})
	if c.origin == nil {
		o.order = len(g.Origins)
		c.origin = &o
		g.Origins = append(g.Origins, &o)
	}
	return c
}

// path returns what reading a path may give: its own value, its fields, or a field of what is above it.
func (g *Graph) path(name string) *cell {
	c := join(g.cell(key{role: whole, name: name}))
	for dot := strings.LastIndexByte(name, '.'); dot >= 0; dot = strings.LastIndexByte(name[:dot], '.') {
		c.feed(g.at(name[:dot]))
	}
	return c
}

// reads returns what e reads. In the guard or effect of a tool, the names of its inputs stand for its arguments.
func (g *Graph) reads(e ast.Expr, tool *ast.Tool) *cell {
	c := &cell{}
	for path := range ast.Reads(e) {
		root, _, _ := strings.Cut(strings.TrimPrefix(path.Name, "action.args."), ".")
		if tool != nil && program.InputNamed(tool, root) != nil {
			c.feed(g.cell(key{argument, tool.Name.Text, root}))
		} else {
			c.feed(g.path(path.Name))
		}
	}
	return c
}

func origins(start *cell) []*Origin {
	var found []*Origin
	seen := map[*cell]bool{start: true}
	for queue := []*cell{start}; len(queue) > 0; queue = queue[1:] {
		if o := queue[0].origin; o != nil {
			found = append(found, o)
		}
		for _, c := range queue[0].from {
			if !seen[c] {
				seen[c], queue = true, append(queue, c)
			}
		}
	}
	slices.SortFunc(found, func(a, b *Origin) int { return cmp.Compare(a.order, b.order) })
	return found
}

// Path returns the origins of a path's value, and of the choice to write it.
func (g *Graph) Path(name string) []*Origin { return origins(g.path(name)) }

// Argument returns the origins of what a tool is given for an input.
func (g *Graph) Argument(tool, input string) []*Origin {
	return origins(g.cell(key{argument, tool, input}))
}

// Trigger returns the origins that have a say in whether a tool is called.
func (g *Graph) Trigger(tool string) []*Origin { return origins(g.cell(key{role: called, name: tool})) }

// Guard returns the origins of what a rule's guard reads when it judges a tool.
func (g *Graph) Guard(guard ast.Expr, tool *ast.Tool) []*Origin {
	return origins(g.reads(guard, tool))
}

// Shown returns the origins of what a model is shown. Without USING, that includes every sensor.
func (g *Graph) Shown(reason *ast.Reason) []*Origin {
	if len(reason.Using) == 0 {
		return origins(g.sensors)
	}
	c := &cell{}
	for _, path := range reason.Using {
		c.feed(g.path(path.Name))
	}
	return origins(c)
}

// Untrusted reports whether any of the origins is.
func Untrusted(origins ...*Origin) bool {
	return slices.ContainsFunc(origins, func(o *Origin) bool { return o.Sources.Untrusted() })
}

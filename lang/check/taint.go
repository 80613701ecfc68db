package check

// Each value that a body holds is a cell, with edges to the cells that are made from it. Taints start at the sources and spread
// along the edges until nothing changes. What a body leaves at a path reaches every other body that reads the path.

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/program"
)

// taint is a set of untrusted origins.
type taint uint8

const (
	fromModel   taint = 1 << iota
	fromRawText       // from a model that was shown free text
	fromPayload
	fromTool // or from a delegate

	// A taint that has come from another body is shifted left by this much.
	crossed = 4
)

// local forgets whether a taint has come from another body.
func (t taint) local() taint { return (t | t>>crossed) & (1<<crossed - 1) }

// foreign keeps the taints that have come from another body.
func (t taint) foreign() taint { return t >> crossed }

// cell is a value at some point of a body. Taints flow along the edges, each of which is followed once for each taint.
type cell struct {
	taint taint
	next  []*cell
	// export is set on a cell that holds what a body leaves at a path.
	export *export
	body   *program.Body
}

// export is a path as the bodies hand it to each other.
type export struct {
	// origins holds, for each taint, the first two bodies that leave it here: enough to tell each body whether another does.
	origins [crossed][]*program.Body
	entries []*cell // what each body that reads the path finds there at its start
}

type graph struct {
	exports map[string]*export
	pending []*cell
}

func (g *graph) source(t taint) *cell {
	c := &cell{}
	g.add(c, t)
	return c
}

func (g *graph) add(c *cell, t taint) {
	if c.taint|t != c.taint {
		c.taint |= t
		g.pending = append(g.pending, c)
	}
}

// join returns a cell that holds the taints of both.
func join(a, b *cell) *cell {
	if a == nil || a == b {
		return b
	}
	if b == nil {
		return a
	}
	joined := &cell{}
	a.next, b.next = append(a.next, joined), append(b.next, joined)
	return joined
}

func (g *graph) exportOf(path string) *export {
	if g.exports[path] == nil {
		g.exports[path] = &export{}
	}
	return g.exports[path]
}

// leave says that a body ends with c at a path.
func (g *graph) leave(body *program.Body, path string, c *cell) {
	if c != nil {
		c.next = append(c.next, &cell{export: g.exportOf(path), body: body})
	}
}

// enter returns what the other bodies may have left at a path.
func (g *graph) enter(body *program.Body, path string) *cell {
	entry, e := &cell{body: body}, g.exportOf(path)
	e.entries = append(e.entries, entry)
	return entry
}

// spread carries every taint as far as it goes.
func (g *graph) spread() {
	for len(g.pending) > 0 {
		c := g.pending[len(g.pending)-1]
		g.pending = g.pending[:len(g.pending)-1]
		for _, next := range c.next {
			g.add(next, c.taint)
		}
		if c.export != nil {
			g.cross(c)
		}
	}
}

func (g *graph) cross(c *cell) {
	for bit := range crossed {
		origins := &c.export.origins[bit]
		if c.taint.local()&(1<<bit) == 0 || len(*origins) == 2 || slices.Contains(*origins, c.body) {
			continue
		}
		*origins = append(*origins, c.body)
		for _, entry := range c.export.entries {
			if entry.body != c.body {
				g.add(entry, 1<<(bit+crossed))
			}
		}
	}
}

func (c *cell) taints() taint {
	if c == nil {
		return 0
	}
	return c.taint
}

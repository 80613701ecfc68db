package impact

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/flow"
)

// Refusal is what a program may do otherwise once a call of one tool is refused.
//
// It leaves out that the run may then last longer, try the same plans again and have more money left, as after any refusal.
type Refusal struct {
	change  *Change
	tool    string
	called  *flow.Node[site]
	retries visited
}

// Refusing returns what follows from a refusal of the tool in the new version.
func (c *Change) Refusing(tool string) Refusal {
	g := c.after
	r := Refusal{change: c, tool: tool, called: g.state.At(calledPath(tool)), retries: c.afterAnyRefusal()}
	for node := range c.upstreamOf(calledPath(tool)) {
		if node.Label != nil && node.Label.trigger {
			r.retries[node] = true
		}
	}
	return r
}

func (c *Change) afterAnyRefusal() visited {
	return visited{c.after.state.At(pacePath): true, c.after.state.At(booksPath): true}
}

func (c *Change) upstreamOf(path string) visited {
	if c.upstream[path] == nil {
		c.upstream[path] = visited{}
		c.after.search([]string{path}, c.afterAnyRefusal(), c.upstream[path])
	}
	return c.upstream[path]
}

// MovesRulesOf reports whether the refusal may change what the rules of another tool read.
func (r Refusal) MovesRulesOf(tool string) bool {
	return r.reaches(ruledPath(tool)) || r.reaches(ruledPath(ast.EveryTool))
}

// MovesCallsOf reports whether the refusal may change when another tool is called, or with what.
func (r Refusal) MovesCallsOf(tool string) bool { return r.reaches(calledPath(tool)) }

// HasFallback reports whether the tool is called in several places, and what comes of one call may choose or shape another.
func (r Refusal) HasFallback() bool {
	calls := r.change.callSites[r.tool]
	if len(calls) < 2 {
		return false
	}
	// If one body holds them all, to start it again is only a retry.
	spread := slices.ContainsFunc(calls, func(call *site) bool { return call.start != calls[0].start })
	return slices.ContainsFunc(calls, func(call *site) bool {
		return slices.ContainsFunc(call.asks, r.reaches) || spread && slices.ContainsFunc(call.start.causes, r.reaches)
	})
}

func (r Refusal) reaches(path string) bool {
	if !r.change.upstreamOf(path)[r.called] { // most paths have nothing to do with most tools
		return false
	}
	seen := visited{}
	r.change.after.search([]string{path}, r.retries, seen)
	return seen[r.called]
}

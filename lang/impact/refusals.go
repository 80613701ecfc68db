package impact

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/flow"
	"github.com/agentl-dev/agentl/lang/program"
)

// Refusals is what the new version may do otherwise once calls of some tools are refused. One pass over the graph serves them all.
//
// It leaves out that the caps and budgets then have more room, and that a later tick may try the refused call again.
type Refusals struct {
	change *Change
	marks  map[*flow.Node[site]]mark
}

// mark says whose refusals reach a node. Each question is whether some tool other than a given one does, so two names are enough,
// and a node's mark changes at most three times.
type mark struct {
	tools []string
	plan  *program.Body // the one plan that makes all of those calls, or nil
}

// Reach is how far a refusal is followed.
type Reach int

const (
	// Direct follows what the program makes of the call's outcome.
	Direct Reach = iota
	// Indirect adds the treasury's figures, and that the plan may start again, with all its other calls.
	Indirect
)

// Refusing returns what follows from refusals of the tools in the new version.
func (c *Change) Refusing(tools []string, reach Reach) Refusals {
	r, state := Refusals{change: c, marks: map[*flow.Node[site]]mark{}}, &c.after.state
	closed := visited{state.At(pacePath): true, state.At(fundsPath): true, state.At(booksPath): reach == Direct}
	var pending []*flow.Node[site]
	for _, tool := range tools {
		called := state.At(calledPath(tool))
		r.add(called, mark{tools: []string{tool}, plan: c.callSites[tool].home()})
		pending = append(pending, called)
	}
	for ; len(pending) > 0; pending = pending[1:] {
		for _, next := range c.readers()[pending[0]] {
			passed, passes := r.marks[pending[0]].through(next.Label, reach)
			if passes && !closed[next] && r.add(next, passed) {
				pending = append(pending, next)
			}
		}
	}
	return r
}

// through returns what a site passes on of a mark, and false if it passes on nothing.
func (m mark) through(s *site, reach Reach) (mark, bool) {
	if s == nil || s.starts == nil {
		return m, s == nil || !s.editsOnly
	}
	isRetry := m.plan == s.starts && !s.starts.Handles()
	return mark{tools: m.tools}, !isRetry || s.restarts && reach == Indirect
}

// add merges a mark into that of a node, and reports whether that has changed.
func (r Refusals) add(node *flow.Node[site], more mark) bool {
	before, marked := r.marks[node]
	if !marked {
		r.marks[node] = more
		return true
	}
	after := before
	if more.plan != before.plan {
		after.plan = nil
	}
	for _, tool := range more.tools {
		if len(after.tools) < 2 && tool != after.tools[0] {
			after.tools = []string{after.tools[0], tool}
		}
	}
	r.marks[node] = after
	return after.plan != before.plan || len(after.tools) > len(before.tools)
}

// home returns the one body from which all the calls are made, or nil.
func (calls sites) home() *program.Body {
	if len(calls) == 0 || slices.ContainsFunc(calls, func(s *site) bool { return s.call.home != calls[0].call.home }) {
		return nil
	}
	return calls[0].call.home
}

// reaching names some of the tools whose refusals reach the paths: all of them, or at least two.
func (r Refusals) reaching(paths ...string) (tools []string) {
	for _, path := range paths {
		for _, written := range r.change.after.state.Read(path).From() {
			tools = append(tools, r.marks[written].tools...)
		}
	}
	return tools
}

func (r Refusals) other(tool string, paths ...string) string {
	for _, refused := range r.reaching(paths...) {
		if refused != tool {
			return refused
		}
	}
	return ""
}

// BehindRulesOf names another tool whose refusal may change what the rules of this one read, or returns "".
func (r Refusals) BehindRulesOf(tool string) string {
	return r.other(tool, ruledPath(tool), ruledPath(ast.EveryTool))
}

// BehindCallsOf names another tool whose refusal may change when this one is called, or with what, or returns "".
func (r Refusals) BehindCallsOf(tool string) string {
	return r.other(tool, calledPath(tool), untilPath)
}

// FeedsItself reports whether a run may call a refused tool several times, and what comes of one call may choose, shape or
// admit another. It may miss a tool for which BehindCallsOf or BehindRulesOf names another.
func (r Refusals) FeedsItself(tool string) bool {
	reaches := func(paths ...string) bool { return slices.Contains(r.reaching(paths...), tool) }
	calls := r.change.callSites[tool]
	oneHome, ruled := calls.home() != nil, reaches(ruledPath(tool), ruledPath(ast.EveryTool))
	return slices.ContainsFunc(calls, func(s *site) bool {
		if len(calls) == 1 && !s.call.inLoop && !s.call.onDemand {
			return ruled && s.call.everyTick || s.call.again && reaches(s.call.args...)
		}
		// If one plan makes them all, to start it again is only a retry.
		chosen := reaches(s.call.args...) || reaches(s.call.conditions...)
		return ruled || chosen || (!oneHome || s.call.onDemand) && reaches(s.call.causes...)
	})
}

// PaysInLoop reports whether a FOREACH or a LOOP statement pays with the tool, so that its turns compete for the same money.
func (c *Change) PaysInLoop(tool string) bool {
	return slices.ContainsFunc(c.callSites[tool], func(s *site) bool { return s.call.inLoop && s.call.pays })
}

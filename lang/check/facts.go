package check

import (
	"slices"
	"strings"
	"sync"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
)

// unknownFacts reports E023.
func unknownFacts(p *pass) {
	published := sync.OnceValue(p.PublishedPaths)
	for _, use := range p.Uses {
		for path := range ast.Reads(use.Expr) {
			name := path.Name
			if bare(name) || use.Role == program.Supposed || !p.runtimeOwns(rootOf(name)) || definable(p.Agent, name) {
				continue
			}
			if p.IsGuard && name == ast.Arguments && use.Role == program.Listed {
				continue
			}
			// A part of the way to a fact, such as `tools.pay`, may be listed for all that is below it.
			first, _ := slices.BinarySearch(published(), name+".")
			if use.Role == program.Listed && first < len(published()) && strings.HasPrefix(published()[first], name+".") {
				continue
			}
			p.report("E023", path, "the runtime has no fact `%s` for this agent", name).within(use.Owner).
				help("the manual lists the facts under \"The runtime's facts\"; observe a value of your own").
				suggest(name, p.definableNames)
		}
	}
}

// runtimeOwns reports whether nothing but the runtime is likely to put a value below a name.
func (p *pass) runtimeOwns(root string) bool {
	if p.roots[root] || p.ToolNamed[root] != nil || p.DelegateNamed[root] != nil || p.HypothesisNamed[root] != nil {
		return false
	}
	switch root {
	case "tools", "sensors", "goals", "hypothesis", "hypotheses", "last_action", "planner", "clock", "treasury", "lineage":
		return true
	case "action", "goal", "strategy": // a payload may well have such a key
		return !p.anyNameMayHold()
	case "judge", "reason": // a delegate that asks nothing may be handed its caller's answers
		for range p.Reasons() {
			return root == "judge" || !p.anyNameMayHold()
		}
	}
	return false
}

package impact

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
)

// talliedPath is written by each call of a tool, and read by the rules that count those calls. A refusal shows it to the author.
func talliedPath(tool string) string { return "CALLS(" + tool + ")" }

// talliedBy lists the earlier calls that a rule reads. It leaves out those that the rule itself limits, as the caps are left out:
// such a limit holds however the calls come about.
func talliedBy(a *program.Agent, rule *ast.Rule) (paths []string) {
	for tally := range ast.Tallies(rule.Guard) {
		for _, pattern := range tally.Patterns() {
			usesRoom := pattern == tally.Pattern && pattern.Of != ast.RefusedCalls
			for _, tool := range toolsOf(a, pattern) {
				isTarget := slices.ContainsFunc(rule.Targets, func(target ast.Name) bool { return target.Text == tool })
				isLimited := isTarget || pattern.Covers(ast.EveryTool) && rule.Covers(ast.EveryTool)
				if !usesRoom || !isLimited {
					paths = append(paths, talliedPath(tool))
				}
			}
		}
	}
	return paths
}

// toolsOf spells out the tools and delegations that a pattern covers.
func toolsOf(a *program.Agent, pattern *ast.Pattern) (tools []string) {
	for _, member := range a.Family() {
		for name := range member.ToolNamed {
			tools = append(tools, name)
		}
		for name := range member.DelegateNamed {
			tools = append(tools, name)
		}
	}
	slices.Sort(tools)
	return slices.DeleteFunc(slices.Compact(tools), func(tool string) bool { return !pattern.Covers(tool) })
}

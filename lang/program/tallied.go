package program

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// AddsMoney reports whether a tally is the TOTAL of a field that one of the agent's tools declares as Money.
func (a *Agent) AddsMoney(tally *ast.Tally) bool {
	isAmount := func(field *ast.Field) bool {
		return field.Name.Text == tally.Field.Text && field.Type == value.TypeMoney
	}
	return tally.Kind == ast.Total && slices.ContainsFunc(a.Tools, func(tool *ast.Tool) bool {
		takes := slices.ContainsFunc(tool.Inputs, func(input *ast.Input) bool { return isAmount(&input.Field) })
		return tally.Pattern.Covers(tool.Name.Text) && (takes || slices.ContainsFunc(tool.Outputs, isAmount))
	})
}

// fieldsTallied lists what the agent's rules and claims read of a tool's earlier calls, besides its inputs.
func (a *Agent) fieldsTallied(tool *ast.Tool) (fields []string) {
	for _, use := range a.Uses {
		for tally := range ast.Tallies(use.Expr) {
			for _, pattern := range tally.Patterns() {
				if pattern.Covers(tool.Name.Text) {
					fields = append(fields, tally.Fields(pattern)...)
				}
			}
		}
	}
	return slices.DeleteFunc(fields, func(name string) bool { return InputNamed(tool, name) != nil })
}

// AllRules lists the rules of the agent's policy, and then those of its constitution as they are written.
func (a *Agent) AllRules() []*ast.Rule {
	if a.Charter == nil || a.Charter.Constitution == nil {
		return a.Policy.Rules
	}
	return slices.Concat(a.Policy.Rules, a.Charter.Constitution.Policy.Rules)
}

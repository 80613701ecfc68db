package program

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// OutputsRead lists the outputs of a tool that the agent can read in any way. Handed holds the paths that its callers EXPECT of it.
func (a *Agent) OutputsRead(tool *ast.Tool, handed []*ast.Path) []*ast.Field {
	reads := slices.Clone(handed)
	for _, use := range a.Uses {
		if use.Role.Runs() || use.Role == Claimed {
			reads = slices.AppendSeq(reads, ast.Reads(use.Expr))
		}
	}
	for _, field := range a.fieldsTallied(tool) {
		reads = append(reads, &ast.Path{Name: field})
	}
	for _, other := range a.Tools {
		for _, input := range other.Inputs {
			// An UNDO takes an input from the call's outputs if the call has no argument of that name.
			undoes := other.Name.Text == tool.Undo.Text && InputNamed(tool, input.Name.Text) == nil
			if undoes {
				reads = append(reads, &ast.Path{Name: input.Name.Text})
			} else if a.Planner != nil {
				reads = append(reads, input.Source())
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(tool.Outputs), func(output *ast.Field) bool {
		key, prefixed := output.Name.Text, tool.Name.Text+"."+output.Name.Text
		spellings := []string{key, prefixed, "result." + key, "result." + prefixed}
		return !slices.ContainsFunc(reads, func(read *ast.Path) bool {
			isWhole := read.Name == "result" || read.Name == "result."+tool.Name.Text
			return isWhole || slices.ContainsFunc(spellings, func(path string) bool { return value.Under(read.Name, path) })
		})
	})
}

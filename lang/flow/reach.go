package flow

import "github.com/agentl-dev/agentl/lang/ast"

// Reaches reports whether the value at a path bears on a rule's guard, when that decides on a call of the tool.
func (g *Graph) Reaches(path string, guard ast.Expr, tool *ast.Tool) bool {
	seen := map[*cell]bool{}
	for range g.reads(guard, tool).Upstream(seen) {
		// The walk is for the cells that it sees, and not for the origins among them.
	}
	return seen[g.state.At(path)]
}

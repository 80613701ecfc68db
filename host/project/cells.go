package project

import (
	"slices"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// markCells marks each side of an equality, and each right side of IN, that is a cell: a column of the input,
// or of a row of a sensor's table. Only the host file knows which those are. Runs, scenarios and proofs all go by the mark.
func markCells(p *program.Program, host *hostfile.File) {
	columns := slices.DeleteFunc(host.Sensed(p), func(path string) bool { return host.OriginOf(path).From != hostfile.FromInput })
	for _, agent := range hostfile.Agents(p) {
		var rows []string
		for loop := range program.StatementsOf[*ast.Foreach](agent) {
			if list, ok := loop.Source.(*ast.Path); ok && host.Sensors[list.Name].IsTable() {
				rows = append(rows, loop.Var.Text)
			}
		}
		for _, use := range agent.Uses {
			for _, path := range compared(use.Expr) {
				holds := func(name string) bool { return value.Under(path.Name, name) }
				inRecord := slices.ContainsFunc(columns, holds) && host.OriginOf(path.Name).From == hostfile.FromInput
				path.Cell = inRecord || slices.ContainsFunc(rows, holds)
			}
		}
	}
}

// compared lists the paths in e that are a side of `==`, of `!=`, or of an IN with a written list, or the right of any other IN,
// and those that a function takes as a text.
func compared(e ast.Expr) []*ast.Path {
	var sides []ast.Expr
	for part := range ast.Subexpressions(e) {
		sides = append(sides, builtin.TextArguments(part)...)
		test, ok := part.(*ast.Binary)
		if !ok {
			continue
		}
		list, written := test.Y.(*ast.List)
		switch {
		case test.Op == ast.Eq || test.Op == ast.Ne:
			sides = append(sides, test.X, test.Y)
		case test.Op == ast.In && written:
			sides = append(append(sides, test.X), list.Items...)
		case test.Op == ast.In:
			sides = append(sides, test.Y)
		}
	}
	var paths []*ast.Path
	for _, side := range sides {
		if path, ok := side.(*ast.Path); ok {
			paths = append(paths, path)
		}
	}
	return paths
}

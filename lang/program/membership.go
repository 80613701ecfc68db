package program

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
)

// OnlyActs reports whether an IF does nothing but call, escalate and queue, so that a run can go on past it while it is unknown.
// An ELSE acts when the test is false, and a SET may be what holds a later call back.
func OnlyActs(branch *ast.If) bool {
	return len(branch.Else) == 0 && !slices.ContainsFunc(branch.Then, mayHoldBack)
}

func mayHoldBack(statement ast.Stmt) bool {
	_, calls := statement.(*ast.Call)
	_, escalates := statement.(*ast.Escalate)
	_, queues := statement.(*ast.Queue)
	return !calls && !escalates && !queues
}

// MarkElements sets ast.Path.Element throughout an agent whose Uses are known.
func (a *Agent) MarkElements() {
	variables := map[string]bool{}
	for loop := range StatementsOf[*ast.Foreach](a) {
		variables[loop.Var.Text] = true
	}
	for _, use := range a.Uses {
		for part := range ast.Subexpressions(use.Expr) {
			test, ok := part.(*ast.Binary)
			if !ok || test.Op != ast.In {
				continue
			}
			if holder, ok := test.Y.(*ast.Path); ok {
				root, _, _ := strings.Cut(holder.Name, ".")
				holder.Element = variables[root]
			}
		}
	}
}

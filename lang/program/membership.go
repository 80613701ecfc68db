package program

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// OnlyActs reports whether an IF can only lead to more calls by holding, so that it is safe to skip while it is unknown.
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

// SetsFlag reports whether a plan sets a path that the agent reads elsewhere, other than in a goal.
// Such a plan may be what holds a call back, so it is not safe to skip while its WHEN is unknown.
func (a *Agent) SetsFlag(plan *ast.Plan) bool {
	for statement := range ast.Statements(plan.Body()) {
		set, isSet := statement.(*ast.Assign)
		if isSet && a.readsOutside(plan, set.Target.Name) {
			return true
		}
	}
	return false
}

func (a *Agent) readsOutside(plan *ast.Plan, path string) bool {
	for _, use := range a.Uses {
		at := use.Expr.Where()
		isInside := plan.Start <= at.Start && at.End <= plan.End
		if isInside || use.Role == Aim || !use.Role.Runs() {
			continue
		}
		for read := range ast.Reads(use.Expr) {
			if value.Under(read.Name, path) || value.Under(path, read.Name) {
				return true
			}
		}
	}
	return false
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

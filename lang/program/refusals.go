package program

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// HandlesRefusal reports whether a later IF in the body of a call has a branch for the call's being refused,
// as `IF NOT tools.pay.ok THEN …` has. The author then knows that the call can be blocked, and has said what is to happen.
func (b *Body) HandlesRefusal(call ast.Node, tool string) bool {
	at := call.Where()
	if at.Start < b.Start || at.End > b.End {
		return false
	}
	for stmt := range ast.Statements(b.Stmts) {
		branch, isIf := stmt.(*ast.If)
		if isIf && branch.Start >= at.End && branchesOnRefusal(branch, "tools."+tool) {
			return true
		}
	}
	return false
}

func branchesOnRefusal(branch *ast.If, facts string) bool {
	isSuccess := func(e ast.Expr) bool {
		path, isPath := e.(*ast.Path)
		return isPath && path.Name == facts+".ok"
	}
	for part := range ast.Subexpressions(branch.Cond) {
		if isSuccess(part) && len(branch.Else) > 0 {
			return true
		}
		if path, ok := part.(*ast.Path); ok && (path.Name == facts+".denied" || path.Name == facts+".refused_by") {
			return true
		}
		if negation, ok := part.(*ast.Unary); ok && negation.Op == ast.Not && isSuccess(negation.X) {
			return true
		}
		if test, ok := part.(*ast.Binary); ok && test.Op == ast.Eq && isSuccess(test.X) && isNo(test.Y) {
			return true
		}
	}
	return false
}

func isNo(e ast.Expr) bool {
	word, isPath := e.(*ast.Path)
	return isPath && value.TruthWord(word.Name) == value.False
}

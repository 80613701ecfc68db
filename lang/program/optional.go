package program

import "github.com/agentl-dev/agentl/lang/ast"

// MarkOptionalOutputs sets ast.Path.Optional throughout an agent whose Uses are known.
// It passes over a name that a value is compared with, as in `status == error`, since that may well mean the word.
func (a *Agent) MarkOptionalOutputs() {
	optional := map[string]bool{}
	for _, tool := range a.Tools {
		for _, output := range tool.Outputs {
			if output.Optional {
				optional[output.Name.Text] = true
			}
		}
	}
	if len(optional) == 0 {
		return
	}
	for _, use := range a.Uses {
		words := comparedWith(use.Expr)
		for path := range ast.Reads(use.Expr) {
			path.Optional = optional[path.Name] && !words[path]
		}
	}
}

// comparedWith gathers the right sides of `==` and `!=` in an expression, and the items of a list on the right of IN.
func comparedWith(e ast.Expr) map[ast.Expr]bool {
	sides := map[ast.Expr]bool{}
	for part := range ast.Subexpressions(e) {
		test, isTest := part.(*ast.Binary)
		if !isTest {
			continue
		}
		sides[test.Y] = test.Op == ast.Eq || test.Op == ast.Ne
		if list, isList := test.Y.(*ast.List); isList && test.Op == ast.In {
			for _, item := range list.Items {
				sides[item] = true
			}
		}
	}
	return sides
}

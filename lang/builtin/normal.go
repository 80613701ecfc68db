package builtin

// `lower`, `upper`, `trim` and `domain` give each text in one spelling. What is spelled otherwise equals none of their results.

import (
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/text"
)

// NormalForm returns a text as the function would give it, and "" if it would give nothing like it.
func (f *Function) NormalForm(written string) string {
	switch f.ID { //nolint:exhaustive // the others give any text, or none
	case Lower:
		return strings.ToLower(written)
	case Upper:
		return strings.ToUpper(written)
	case Trim:
		return strings.TrimSpace(written)
	case Domain:
		if name, err := text.Domain(written); err == nil {
			return name
		}
		name, _ := text.NormalDomain(strings.TrimPrefix(written, "@")) // what is no domain has no normal form
		return name
	}
	return written
}

// Rewritten takes `lower`, `upper` and `trim` off an expression. It returns what they are applied to, and them from the innermost out.
func Rewritten(e ast.Expr) (operand ast.Expr, rewrites []*Function) {
	f, args := Called(e)
	if f == nil || f.ID != Lower && f.ID != Upper && f.ID != Trim {
		return e, nil
	}
	operand, rewrites = Rewritten(args[0])
	return operand, append(rewrites, f)
}

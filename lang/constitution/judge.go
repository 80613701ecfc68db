package constitution

import (
	"fmt"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/source"
)

// Objection is why a constitution refuses every call of a tool, whatever its arguments.
type Objection struct {
	Span          source.Span // in the tool's own file
	Message, Help string
}

// Object returns the objection to a tool, or nil. Signed says that the agent is signed, or must be.
func (c *Constitution) Object(tool *ast.Tool, signed bool) *Objection {
	name, category := tool.Name.Text, tool.Category.Text
	acts := len(tool.SideEffects) > 0 || tool.Pays != nil
	switch {
	case c.forbidden.has(name):
		return &Objection{Span: tool.Name.Span, Message: fmt.Sprintf("the constitution forbids `%s`", name)}
	case category == "" && acts && (signed || c.Source != nil):
		return &Objection{tool.Name.Span, fmt.Sprintf("`%s` has a side effect and names no CATEGORY", name), c.helpOnCategories()}
	case category == "":
		return nil
	case c.forbidden.has(category):
		return &Objection{Span: tool.Category.Span, Message: fmt.Sprintf("the constitution forbids the category `%s`", category)}
	case !c.allowed.has(category):
		return &Objection{tool.Category.Span, fmt.Sprintf("the constitution does not allow the category `%s`", category), c.helpOnCategories()}
	}
	return nil
}

func (c *Constitution) helpOnCategories() string {
	const shown = 20
	return fmt.Sprintf("the constitution's CATEGORIES include %v", c.Categories[:min(shown, len(c.Categories))])
}

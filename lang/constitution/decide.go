package constitution

import (
	"fmt"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/source"
)

// Decision is a constitution's answer to a call. A denial is a violation. The zero Decision denies.
type Decision struct {
	Verdict policy.Verdict
	Why     string // empty when the call is allowed
	// Rule is the rule that decided, without the figures that Why shows.
	Rule string
	// Place is its file and line.
	Place string
	// Approvals are the rules that ask for a human, one for each quorum, if the verdict is NeedsApproval.
	Approvals []policy.Explanation
}

// Decide is a pure function of a call and the treasury's figures, which may be nil when there are no Rules.
// Signed is as for Object.
func (c *Constitution) Decide(call *policy.Call, figures *policy.Figures, signed bool) Decision {
	tool := call.Tool
	if tool == nil {
		tool = &ast.Tool{Name: ast.Name{Text: call.Name}}
	}
	if objection := c.Object(tool, signed); objection != nil {
		return Decision{Verdict: policy.Denied, Why: objection.Message}
	}
	if c.compiled == nil {
		return Decision{Verdict: policy.Allowed}
	}
	rules := c.compiled()
	decision := rules.Decide(call, figures)
	if decision.Verdict == policy.Allowed {
		return Decision{Verdict: policy.Allowed}
	}
	answer := Decision{Verdict: decision.Verdict, Why: rules.Explain(decision, call, figures).String(), Rule: decision.Text()}
	answer.Place = decision.Place()
	if decision.Verdict == policy.NeedsApproval {
		answer.Approvals = rules.Approvals(call, figures)
	}
	return answer
}

// Questions lists what the rules on a call need to know of earlier calls.
func (c *Constitution) Questions(call *policy.Call, figures *policy.Figures) []history.Question {
	if c.compiled == nil {
		return nil
	}
	return c.compiled().Questions(call, figures)
}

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
	case !c.allowed[category]:
		return &Objection{
			tool.Category.Span, fmt.Sprintf("the constitution does not allow the category `%s`", category), c.helpOnCategories(),
		}
	}
	return nil
}

func (c *Constitution) helpOnCategories() string {
	const shown = 20
	return fmt.Sprintf("the constitution's CATEGORIES include %v", c.Categories[:min(shown, len(c.Categories))])
}

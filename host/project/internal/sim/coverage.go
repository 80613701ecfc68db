package sim

import (
	"cmp"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/runtime/event"
)

// Coverage follows the traces of an agent's scenarios, to find the rules and branches that none of them reaches.
type Coverage struct {
	agent   *program.Agent
	reached map[mark]bool
}

// mark is an event that shows some part of a program to have been reached.
type mark struct {
	kind  event.Kind
	span  source.Span
	holds bool
}

// Part is a rule, plan, handler or branch.
type Part struct {
	Kind    string `json:"kind"`
	Line    int    `json:"line"`
	Text    string `json:"text"`
	Reached bool   `json:"reached"`
}

// NewCoverage starts with nothing reached.
func NewCoverage(agent *program.Agent) *Coverage { return &Coverage{agent, map[mark]bool{}} }

// Note takes one event of a trace.
func (c *Coverage) Note(e event.Event) {
	if e.Source == c.agent.Source {
		c.reached[mark{e.Kind, e.Span, (e.Kind == event.Branch || e.Kind == event.Verified) && e.Value.Bool()}] = true
	}
}

// Parts lists the agent's parts by line. A rule is reached when it applies to a call, and a branch when it runs.
func (c *Coverage) Parts() []Part {
	parts, file := []Part{}, c.agent.Source
	add := func(kind, text string, m mark) {
		parts = append(parts, Part{kind, file.LineOf(m.span.Start), text, c.reached[m]})
	}
	for _, rule := range c.agent.Policy.Rules {
		add("rule", expr.Excerpt(file, rule.Span), mark{kind: event.Rule, span: rule.Span})
	}
	for _, plan := range c.agent.Plans {
		add("plan", "PLAN "+plan.Name.Text, mark{kind: event.Plan, span: plan.Span})
	}
	for _, handler := range slices.Concat(c.agent.Events, c.agent.OnMessages) {
		add("handler", "the handler of "+handler.Name.Text, mark{kind: event.Handled, span: handler.Span})
	}
	for _, handler := range c.agent.OnCalls {
		if len(handler.Body) > 0 {
			add("handler", "ON CALL "+ast.FormatName(handler.Name.Text), mark{kind: event.Handled, span: handler.Span})
		}
	}
	for _, s := range c.agent.Statements() {
		if s, ok := s.(*ast.If); ok {
			add("branch", "THEN of IF "+ast.Format(s.Cond), mark{event.Branch, s.Span, true})
			if len(s.Else) > 0 {
				add("branch", "ELSE of IF "+ast.Format(s.Cond), mark{event.Branch, s.Span, false})
			}
		}
		if s, ok := s.(*ast.Verify); ok && len(s.OnFail) > 0 {
			add("branch", "ON FAIL of VERIFY "+ast.Format(s.Cond), mark{event.Verified, s.Span, false})
		}
	}
	slices.SortStableFunc(parts, func(a, b Part) int { return cmp.Compare(a.Line, b.Line) })
	return parts
}

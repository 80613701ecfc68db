// Package limits tells how much of each limit an agent has used, for `status` and the console.
//
// It reads the tallies in the rules that are signed, or else in those of the last run. One that is the same for every call is asked of
// the index. For one that depends on the call, it shows the figure that a recent decision recorded.
package limits

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/tally"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// Use is how one tally of a rule stands.
type Use struct {
	Rule  string `json:"rule"`
	Tally string `json:"tally"`
	// Place is the rule's file and line, which name it without quoting it.
	Place string `json:"-"`
	// Used is what surely counts, and AtMost what may. Used is undefined if there is no figure, and AtMost if that has no bound.
	Used   value.Value `json:"used,omitzero"`
	AtMost value.Value `json:"at_most,omitzero"`
	// Limit is undefined unless the rule plainly bounds the figure by a constant.
	Limit value.Value `json:"limit,omitzero"`
	// Withheld says that the figure is a secret.
	Withheld bool `json:"withheld,omitempty"`
	// PerCall says that the figure depends on the call or its run. It is then the one that a recent call of Run was decided on.
	PerCall bool   `json:"per_call,omitempty"`
	Run     string `json:"run,omitempty"`
}

// Of returns the use of each tally in the rules of the transaction's agent, in written order.
func Of(tx *store.Tx) ([]Use, error) {
	rules, err := rulesInForce(tx)
	if err != nil {
		return nil, err
	}
	var fixed, perCall []history.Question
	for _, rule := range rules {
		for t := range ast.Tallies(rule.Guard) {
			if question, isFixed := fixedQuestion(t); isFixed {
				fixed = append(fixed, question)
			} else {
				perCall = append(perCall, history.Question{Tally: t})
			}
		}
	}
	answers, err := tally.Answer(tx, fixed, history.Asker{Now: tx.Now()})
	if err != nil {
		return nil, err
	}
	latest, err := latestFigures(tx, perCall)
	if err != nil {
		return nil, err
	}

	var uses []Use
	for _, rule := range rules {
		for t := range ast.Tallies(rule.Guard) {
			use := Use{Rule: expr.Excerpt(rule.source, rule.Span), Tally: ast.Format(t), Limit: limitOn(t, rule.Rule)}
			use.Place = policy.Decision{Rule: rule.Rule, Source: rule.source}.Place()
			figure, isFixed := answers[t]
			if !isFixed {
				use.PerCall = true
				figure, use.Run = latest[t].Figure, latest[t].run
			}
			use.Withheld = figure.Secret
			if !figure.Secret {
				use.Used, use.AtMost = figure.Low, figure.High
			}
			uses = append(uses, use)
		}
	}
	return uses, nil
}

// fixedQuestion returns the question of a tally that has the same figure for every call.
func fixedQuestion(t *ast.Tally) (question history.Question, isFixed bool) {
	labels := make([][]value.Value, 2)
	for i, pattern := range t.Patterns() {
		for _, label := range pattern.Labels {
			constant, isConstant := expr.Constant(label.Value, isVariable)
			if !isConstant || !constant.Present() {
				return question, false
			}
			labels[i] = append(labels[i], constant)
		}
	}
	return history.Question{Tally: t, Labels: labels[0], SinceLabels: labels[1]}, !t.InRun
}

// isVariable is true of every name in a label but the truth words, such as `yes`.
func isVariable(name string) bool { return value.TruthWord(name) == value.Unknown }

// limitOn finds the most that a rule lets a tally of its own tools come to, in a comparison such as `TOTAL(…) + amount > $50`.
func limitOn(t *ast.Tally, rule *ast.Rule) value.Value {
	if !slices.ContainsFunc(t.Pattern.Tools, func(tool ast.Name) bool { return rule.Covers(tool.Text) || tool.Text == ast.EveryTool }) {
		return value.Value{}
	}
	beyond, at := ast.Gt, ast.Ge
	if rule.Kind == ast.Allow {
		beyond, at = ast.Le, ast.Lt
	}
	for _, part := range joined(rule.Guard, ast.And, ast.Or) {
		comparison, isBinary := part.(*ast.Binary)
		if !isBinary || comparison.Op != beyond && comparison.Op != at {
			continue
		}
		terms := joined(comparison.X, ast.Add)
		bound, isLiteral := comparison.Y.(*ast.Literal)
		if !isLiteral || !slices.Contains(terms, ast.Expr(t)) {
			continue
		}
		if t.Kind != ast.Total && len(terms) == 1 && comparison.Op == beyond {
			// `CALLS(…) > 2` lets a third call through.
			limit, _ := value.Calculator{}.Add(bound.Value, value.Int(1))
			return limit
		}
		return bound.Value
	}
	return value.Value{}
}

// joined lists the operands of a chain of the given operators.
func joined(e ast.Expr, ops ...ast.Op) []ast.Expr {
	if binary, ok := e.(*ast.Binary); ok && slices.Contains(ops, binary.Op) {
		return append(joined(binary.X, ops...), joined(binary.Y, ops...)...)
	}
	return []ast.Expr{e}
}

// Figure words the use, as "$80 of $100".
func (u Use) Figure() string {
	text := u.Used.String()
	switch {
	case u.Withheld:
		text = secret.Withheld
	case !u.Used.Defined():
		text = "?"
	case !u.AtMost.Defined():
		text = "at least " + text
	case !value.Equal(u.Used, u.AtMost):
		text += " to " + u.AtMost.String()
	}
	if u.Limit.Defined() {
		text += " of " + u.Limit.String()
	}
	return text
}

// Caveat says whose figure it is, if it is not every call's.
func (u Use) Caveat() string {
	switch {
	case !u.PerCall:
		return ""
	case u.Run == "":
		return "it depends on the call, and no recent one has asked"
	}
	return fmt.Sprintf("it depends on the call, and stood so before the latest, in run %s", u.Run)
}

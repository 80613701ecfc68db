package constitution

import (
	"slices"
	"strings"
	"sync"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

// Rule is a NEVER, a DEFER or a REQUIRE APPROVAL of a constitution.
type Rule struct {
	*ast.Rule
	// OnPayments says that the guard reads a payment's figures, so that the rule skips calls that pay nothing.
	OnPayments bool
}

// facts are what a rule may read, besides a payment's figures, the arguments and the strategies.
var facts = []string{
	"action", "action.tool", "action.risk", "action.origin", "action.confidence", "action.category",
	"treasury.balance", "treasury.spent_today", "treasury.spent_total", "treasury.recent_max", "treasury.net_worth", "treasury.surplus",
	"lineage.fitness", "lineage.violations", "lineage.generation", "lineage.lessons",
}

const helpOnRules = "a constitution only restricts, with NEVER, DEFER and REQUIRE APPROVAL"

func (r *resolver) policy(c *Constitution, written *ast.Policy) {
	if written.Default.End > written.Default.Start {
		r.fault(FaultRule, written.Default.Span, helpOnRules, "a constitution has no DEFAULT")
	}
	for _, path := range written.NeverSend {
		r.fault(FaultRule, path.Span, "move it to the agent's POLICY",
			"a constitution cannot hold NEVER SEND, because it knows no program's paths")
	}
	var restrictions ast.Policy
	for _, rule := range written.Rules {
		if rule.Kind == ast.Allow || rule.Kind == ast.Deny {
			r.fault(FaultRule, rule.Span, helpOnRules, "a constitution cannot hold %s", rule.Kind)
			continue
		}
		resolved := *rule
		resolved.Guard = r.guard(rule.Guard)
		onPayments := false
		for path := range ast.Reads(resolved.Guard) {
			onPayments = onPayments || expr.OfPayment(path.Name)
		}
		c.Rules = append(c.Rules, Rule{&resolved, onPayments})
		restrictions.Rules = append(restrictions.Rules, &resolved)
	}
	if len(c.Rules) > 0 {
		c.compiled = sync.OnceValue(func() *policy.Stateless { return policy.CompileStateless(c.Source, &restrictions) })
	}
}

// guard returns a copy of e in which each bare word that is compared with a fact is a constant, and reports every other stray path.
func (r *resolver) guard(e ast.Expr) ast.Expr {
	switch e := e.(type) {
	case *ast.Path:
		if e.Name == "yes" || e.Name == "true" {
			return constantOf(e)
		}
		if !readable(e.Name) {
			r.fault(FaultPath, e.Span,
				"a constitution reads the facts under `action`, `treasury`, `strategy` and `lineage`; an argument is `action.args.NAME`",
				"a constitution cannot read `%s`", e.Name)
		}
	case *ast.Unary:
		return &ast.Unary{Span: e.Span, Op: e.Op, X: r.guard(e.X)}
	case *ast.Binary:
		return &ast.Binary{Span: e.Span, Op: e.Op, X: r.operand(e.X, e.Op, e.Y), Y: r.operand(e.Y, e.Op, e.X)}
	case *ast.List:
		list := &ast.List{Span: e.Span}
		for _, item := range e.Items {
			list.Items = append(list.Items, r.operand(item, ast.Eq, e))
		}
		return list
	case *ast.Apply:
		apply := &ast.Apply{Span: e.Span, Func: e.Func}
		for _, arg := range e.Args {
			apply.Args = append(apply.Args, ast.Arg{Label: arg.Label, Value: r.guard(arg.Value)})
		}
		return apply
	case *ast.Tally:
		tally := *e
		tally.Pattern = r.pattern(e.Pattern)
		if e.Since != nil {
			tally.Since = r.pattern(e.Since)
		}
		return &tally
	case *ast.Literal, nil: // nil is the guard of a rule that has none
	default:
		r.fault(FaultRule, e.Where(), "write the rule another way", "a constitution cannot hold this kind of expression")
	}
	return e
}

func (r *resolver) pattern(written *ast.Pattern) *ast.Pattern {
	pattern := *written
	pattern.Labels = slices.Clone(written.Labels)
	for i, label := range pattern.Labels {
		if word, isWord := bareWord(label.Value); isWord && expr.IsPlainWord(word.Name) {
			pattern.Labels[i].Value = constantOf(word)
		} else {
			pattern.Labels[i].Value = r.guard(label.Value)
		}
	}
	return &pattern
}

func (r *resolver) operand(e ast.Expr, op ast.Op, other ast.Expr) ast.Expr {
	word, isWord := bareWord(e)
	_, otherIsWord := bareWord(other)
	_, otherIsLiteral := other.(*ast.Literal)
	if !isWord || otherIsWord || otherIsLiteral || ast.HasTally(other) {
		return r.guard(e)
	}
	_, isLevel := value.LevelNamed(word.Name)
	_, otherIsList := other.(*ast.List)
	isMember := op == ast.In && word.Start < other.Where().Start && !otherIsList
	if op == ast.Eq || op == ast.Ne || op.Orders() && isLevel || isMember {
		return constantOf(word)
	}
	return r.guard(e)
}

func bareWord(e ast.Expr) (*ast.Path, bool) {
	path, ok := e.(*ast.Path)
	return path, ok && !strings.Contains(path.Name, ".")
}

func constantOf(word *ast.Path) ast.Expr {
	return &ast.Literal{Span: word.Span, Value: value.Symbol(word.Name)}
}

func readable(path string) bool {
	if segments := strings.Split(path, "."); segments[0] == "strategy" {
		return len(segments) == 3 && (segments[2] == "spent" || segments[2] == "left")
	}
	return strings.HasPrefix(path, "action.args.") || expr.OfPayment(path) || slices.Contains(facts, path)
}

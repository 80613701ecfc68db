package syntax

import (
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/ast"
)

var (
	ruleList   = list{what: "a rule", words: []string{"DEFAULT", "NEVER", "DENY", "ALLOW", "REQUIRE", "DEFER"}}
	targetList = list{what: "a tool's name", open: true}
	claimList  = list{what: "a claim: `NEVER CALL`, `AT MOST` or `ALWAYS`", words: []string{"NEVER", "AT", "ALWAYS"}}
)

type (
	defaultRule struct {
		Verdict name `parser:"'DEFAULT' Sep? @@"`
	}
	sendRule struct {
		Paths []*path `parser:"'NEVER' 'SEND' Sep? @@ ((?= ',' (?! 'DEFER' (Ident | String | Open | '*')) (Ident | Sep)) ',' Sep? @@)*"`
	}
	toolRule struct {
		Many  block    `parser:"('NEVER' | 'DENY' | 'DEFER' | 'ALLOW' | 'REQUIRE' 'APPROVAL'? 'FOR') ( @@"`
		One   target   `parser:"                                                                    | @@ )"`
		By    quorum   `parser:"('BY' @@)?"`
		Guard ast.Expr `parser:"(('WHEN' | 'IF') Sep? @@)?"`
		Late  quorum   `parser:"('BY' @@)?"`
	}
	oneTarget struct {
		Target target `parser:"@@"`
	}
)

// policy adds a POLICY section to those before it, with which it shares seen.
func (p *parser) policy(policy *ast.Policy, seen firsts, body block) {
	p.each(body, &ruleList, func(first *lexer.Token) {
		switch {
		case first.Value == "DEFAULT":
			if rule := parse[defaultRule](p); rule != nil {
				// Sections add up, so each may restate the default. Only another one would replace it.
				verdict := ast.Name{Span: rule.Verdict.Span, Text: strings.ToUpper(rule.Verdict.Text)}
				if _, written := seen[first.Value]; !written || verdict.Text != policy.Default.Text {
					p.clause(seen, first)
					policy.Default = verdict
				}
			}
		case first.Value == "NEVER" && second(p.lex).Value == "SEND":
			if rule := parse[sendRule](p); rule != nil {
				for _, withheld := range rule.Paths {
					policy.NeverSend = append(policy.NeverSend, withheld.node())
				}
			}
		default:
			if rule := parse[toolRule](p); rule != nil {
				policy.Rules = append(policy.Rules, p.rule(first, rule))
			}
		}
	})
}

func (p *parser) rule(first *lexer.Token, written *toolRule) *ast.Rule {
	switch late := written.Late.node(); {
	case late == nil:
	case written.By.node() != nil:
		p.fault(late.Span, "a rule names one group").help("write one rule for each group that must approve")
	default:
		p.fault(late.Span, "`BY` must come before the guard").help("write `REQUIRE APPROVAL FOR tool BY 2 OF leads WHEN …`")
	}
	return &ast.Rule{
		Span: p.span(first), Kind: ruleKind(first.Value), Targets: p.targets(written.Many, written.One),
		By: written.By.node(), Guard: written.Guard,
	}
}

func ruleKind(keyword string) ast.RuleKind {
	switch keyword {
	case "NEVER":
		return ast.Never
	case "DENY":
		return ast.Deny
	case "DEFER":
		return ast.Defer
	case "ALLOW":
		return ast.Allow
	}
	return ast.RequireApproval
}

func (p *parser) targets(many block, one ...target) (targets []ast.Name) {
	if !many.written() {
		for _, t := range one {
			targets = append(targets, ast.Name(t))
		}
		return targets
	}
	for _, item := range clauses[oneTarget](p, many, &targetList) {
		targets = append(targets, ast.Name(item.Target))
	}
	if p.empty(many) {
		p.fault(many.Span, "these braces name no tool").help("list the tools, or write `*` for all of them")
	}
	return targets
}

func (p *parser) empty(b block) bool { return int(p.tokens[b.open].Partner) == b.open+1 }

type claim struct {
	Always ast.Expr `parser:"  'ALWAYS' Sep? @@"`
	Most   number   `parser:"| ('NEVER' | 'AT' 'MOST' @@) 'CALL'"`
	Many   block    `parser:"  ( @@"`
	Listed []target `parser:"  | @@ ((?= ',' (?! 'AT' | 'ALWAYS') (Ident | String)) ',' @@)* )"`
	Guard  ast.Expr `parser:"  (('WHEN' | 'IF') Sep? @@)?"`
}

func (p *parser) claims(s *namedSection) (claims []*ast.Claim) {
	for first, item := range clauses[claim](p, s.Body, &claimList) {
		c := &ast.Claim{Span: p.span(first), Name: ast.Name(s.Name), Tools: p.targets(item.Many, item.Listed...), Cond: item.Guard}
		switch first.Value {
		case "ALWAYS":
			c.Kind, c.Cond = ast.Always, item.Always
		case "AT":
			c.Kind, c.Count = ast.AtMost, item.Most.count()
		}
		claims = append(claims, c)
	}
	if p.empty(s.Body) {
		p.fault(s.Body.Span, "%s claims nothing", quote("PROVE "+s.Name.Text)).
			help("a claim begins with `NEVER CALL`, `AT MOST` or `ALWAYS`")
	}
	return claims
}

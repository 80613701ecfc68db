package syntax

import (
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/ast"
)

var (
	stepList   = list{what: "`STEP`", words: []string{"STEP"}, noCommas: true}
	decideList = list{what: "a rule or `REASON`", words: []string{"RULES", "IF", "REASON"}}
	ifList     = list{what: "`IF`", words: []string{"IF"}}
)

type (
	planSection struct {
		Name name     `parser:"'PLAN' @@"`
		When ast.Expr `parser:"('WHEN' Sep? @@)?"`
		braced
	}
	step struct {
		Name name  `parser:"'STEP' @@ Sep?"`
		Body block `parser:"@@?"`
	}
	handlerSection struct {
		Event   *path   `parser:"( 'EVENT' @@"`
		Message *name   `parser:"| 'ON' ( 'MESSAGE' @@"`
		Call    *dotted `parser:"       | 'CALL' @@"`
		Other   noCause `parser:"       | 'VERIFY' '.' 'FAIL' | @@ ) )"`
		braced
	}
	handlerGuard struct {
		Cond ast.Expr `parser:"'WHEN' Sep? @@"`
	}
)

type noCause struct{}

func (*noCause) Parse(*lexer.PeekingLexer) error {
	return expected("`MESSAGE`, `CALL` or `VERIFY.FAIL`")
}

func (p *parser) plan(a *ast.Agent, first *lexer.Token) {
	s := parse[planSection](p)
	if s == nil {
		return
	}
	plan := &ast.Plan{Span: p.span(first), Name: ast.Name(s.Name), When: s.When}
	if p.file.Slice(p.tokens[s.Body.open+1].Span) == "STEP" {
		p.each(s.Body, &stepList, func(first *lexer.Token) { p.step(plan, first) })
	} else {
		plan.Steps = []*ast.Step{{Span: s.Body.Span, Name: ast.Name{Text: "main"}, Body: p.body(s.Body)}}
	}
	a.Plans = append(a.Plans, plan)
}

func (p *parser) step(plan *ast.Plan, first *lexer.Token) {
	s := parse[step](p)
	if s == nil {
		return
	}
	node := &ast.Step{Name: ast.Name(s.Name)}
	if s.Body.written() {
		node.Body = p.body(s.Body)
	} else {
		p.mark(s.Name.Span, EndsLabel)
		p.items(&statementList, "STEP", func(*lexer.Token) { node.Body = p.appendStatement(node.Body) })
	}
	node.Span = p.span(first)
	plan.Steps = append(plan.Steps, node)
}

func (p *parser) handler(a *ast.Agent, seen firsts, first *lexer.Token) {
	s := parse[handlerSection](p)
	switch {
	case s == nil:
	case s.Event != nil:
		a.Events = append(a.Events, p.handlerBody(first, s.Event.name(), s.Body))
	case s.Message != nil:
		a.OnMessages = append(a.OnMessages, p.handlerBody(first, ast.Name(*s.Message), s.Body))
	case s.Call != nil:
		a.OnCalls = append(a.OnCalls, &ast.Handler{Span: p.span(first), Name: ast.Name(*s.Call), Body: p.body(s.Body)})
	case p.file.Slice(p.tokens[s.Body.open-1].Span) == "FAIL":
		p.once(seen, "ON VERIFY.FAIL", spanOf(first).To(p.tokens[s.Body.open-1].Span))
		a.OnVerifyFail = withoutThen(p.body(s.Body))
	}
}

func (p *parser) handlerBody(first *lexer.Token, n ast.Name, body block) *ast.Handler {
	h, seen := &ast.Handler{Span: p.span(first), Name: n}, firsts{}
	p.each(body, &statementList, func(first *lexer.Token) {
		if first.Value != "WHEN" {
			h.Body = p.appendStatement(h.Body)
		} else if g := parse[handlerGuard](p); g != nil {
			p.clause(seen, first)
			h.When = g.Cond
		}
	})
	return h
}

func (p *parser) decide(d *ast.Decide, body block) {
	rule := func(first *lexer.Token) {
		if s := p.conditional(first); s != nil {
			d.Rules = append(d.Rules, s)
		}
	}
	seen := firsts{}
	p.each(body, &decideList, func(first *lexer.Token) {
		switch first.Value {
		case "RULES":
			if s := parse[plainSection](p); s != nil {
				p.each(s.Body, &ifList, rule)
			}
		case "REASON":
			p.clause(seen, first)
			d.Reason = p.reason(first)
		default:
			rule(first)
		}
	})
}

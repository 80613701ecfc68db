package syntax

import (
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/ast"
)

var statementList = list{what: "a statement", open: true, words: []string{
	"SET", "IF", "THEN", "LOOP", "FOREACH", "VERIFY", "REASON", "JUDGE", "ASK", "DELEGATE", "MESSAGE", "RETRY", "ROLLBACK", "ESCALATE",
}}

type (
	// pathStatement is a call, an assignment or the name of a plan.
	pathStatement struct {
		Path  *path     `parser:"@@"`
		Args  arguments `parser:"( @@"`
		Value ast.Expr  `parser:"| '=' @@ )?"`
	}
	setStatement struct {
		Path  *path    `parser:"'SET' @@ Sep?"`
		Value ast.Expr `parser:"@@"`
	}
	ifHead struct {
		Cond ast.Expr `parser:"'IF' @@ 'THEN'"`
	}
	loopStatement struct {
		Until ast.Expr `parser:"'LOOP' ('UNTIL' @@)?"`
		Max   number   `parser:"('MAX' @@)?"`
		braced
	}
	foreachStatement struct {
		Var    name     `parser:"'FOREACH' @@"`
		Source ast.Expr `parser:"'IN' @@"`
		Max    number   `parser:"('MAX' @@)?"`
		braced
	}
	verifyStatement struct {
		Label text     `parser:"'VERIFY' @@?"`
		Body  block    `parser:"( @@"`
		Cond  ast.Expr `parser:"| @@ )"`
	}
	verifyBody struct {
		Cond   ast.Expr      `parser:"('CONDITION' Sep?)? @@"`
		OnFail []lexer.Token `parser:"(@'ON' 'FAIL' Sep?)?"`
	}
	retryStatement struct {
		Times number `parser:"'RETRY' @@?"`
	}
)

func (p *parser) body(b block) (body []ast.Stmt) {
	p.each(b, &statementList, func(*lexer.Token) { body = p.appendStatement(body) })
	return body
}

// branch reads a block or a single statement.
func (p *parser) branch() []ast.Stmt {
	var b block
	if b.Parse(p.lex) == nil {
		return p.body(b)
	}
	return p.appendStatement(nil)
}

// withoutThen puts each THEN's branch in its place. The top level of a failure's handler is where RETRY counts.
func withoutThen(body []ast.Stmt) (flat []ast.Stmt) {
	for _, s := range body {
		if then, ok := s.(*ast.Then); ok {
			flat = append(flat, withoutThen(then.Body)...)
		} else {
			flat = append(flat, s)
		}
	}
	return flat
}

func (p *parser) appendStatement(body []ast.Stmt) []ast.Stmt {
	if p.depth == MaxDepth {
		p.fail(errTooDeep)
		return body
	}
	p.depth++
	if s := p.statement(p.lex.Peek()); s != nil {
		body = append(body, s)
	}
	p.depth--
	return body
}

// present keeps a nil node from becoming a statement that is not nil.
func present[Node any, Stmt interface {
	*Node
	ast.Stmt
}](s Stmt) ast.Stmt {
	if s == nil {
		return nil
	}
	return s
}

func (p *parser) statement(first *lexer.Token) ast.Stmt {
	if is(first, Ident) {
		return p.pathStatement(first)
	}
	switch first.Value {
	case "SET":
		if s := parse[setStatement](p); s != nil {
			return p.assign(first, s.Path, s.Value)
		}
		return nil
	case "THEN":
		p.lex.Next()
		body := p.branch()
		return &ast.Then{Span: p.span(first), Body: body}
	case "IF":
		return present(p.conditional(first))
	case "LOOP":
		return present(p.loop(first))
	case "FOREACH":
		return p.foreach(first)
	case "REASON", "JUDGE":
		return present(p.reason(first))
	case "ASK", "DELEGATE", "MESSAGE":
		return p.exchange(first)
	case "RETRY":
		if s := parse[retryStatement](p); s != nil {
			return &ast.Retry{Span: p.span(first), Times: number(quantity(s.Times).or(1)).count()}
		}
		return nil
	case "ROLLBACK":
		return &ast.Rollback{Span: spanOf(p.lex.Next())}
	case "ESCALATE":
		return &ast.Escalate{Span: spanOf(p.lex.Next())}
	case "VERIFY":
		if startsExpr(second(p.lex)) {
			return p.verify(first)
		}
	}
	if kind, ok := phaseNamed(first.Value); ok {
		return &ast.Phase{Span: spanOf(p.lex.Next()), Kind: kind}
	}
	p.fail(expected(statementList.what))
	return nil
}

func phaseNamed(word string) (ast.PhaseKind, bool) {
	switch word {
	case "DECIDE":
		return ast.SelectPlan, true
	case "ACT":
		return ast.Execute, true
	}
	for kind := ast.Receive; kind <= ast.Synthesize; kind++ {
		if kind.String() == word {
			return kind, true
		}
	}
	return 0, false
}

func (p *parser) pathStatement(first *lexer.Token) ast.Stmt {
	switch s := parse[pathStatement](p); {
	case s == nil:
		return nil
	case s.Args.written:
		return &ast.Call{Span: p.span(first), Tool: s.Path.name(), Args: s.Args.list}
	case s.Value != nil:
		return p.assign(first, s.Path, s.Value)
	default:
		return &ast.Queue{Span: s.Path.Span, Plan: s.Path.name()}
	}
}

func (p *parser) assign(first *lexer.Token, target *path, v ast.Expr) ast.Stmt {
	p.mark(target.Span, EndsTarget)
	return &ast.Assign{Span: p.span(first), Target: target.node(), Value: v}
}

func (p *parser) conditional(first *lexer.Token) *ast.If {
	s := &ast.If{}
	if head := parse[ifHead](p); head != nil {
		s.Cond, s.Then = head.Cond, p.branch()
	} else if b := (block{}); p.skipToBody(&b) {
		s.Cond, s.Then = orBroken(nil, spanOf(first)), p.body(b)
	} else {
		return nil
	}
	if !p.failed && accept(p.lex, "ELSE") {
		s.Else = p.otherwise()
	}
	s.Span = p.span(first)
	return s
}

// otherwise reads the branch after ELSE. A chain of ELSE IF is a list to its reader, so it counts as terms, not as depth.
func (p *parser) otherwise() []ast.Stmt {
	if p.lex.Peek().Value != "IF" {
		return p.branch()
	}
	if p.chain == MaxTerms {
		p.fail(errLongChain)
		return nil
	}
	p.chain++
	p.depth--
	body := p.branch()
	p.depth++
	p.chain--
	return body
}

const errLongChain = refusal("this chain of `ELSE IF` is longer than the limit of 10,000")

func (p *parser) loop(first *lexer.Token) *ast.Loop {
	s := parse[loopStatement](p)
	if s == nil {
		return nil
	}
	return &ast.Loop{Span: p.span(first), Until: s.Until, Max: s.Max.count(), Body: p.body(s.Body)}
}

func (p *parser) foreach(first *lexer.Token) ast.Stmt {
	s := parse[foreachStatement](p)
	if s == nil {
		return nil
	}
	return &ast.Foreach{
		Span: p.span(first), Var: ast.Name(s.Var), Source: orBroken(s.Source, spanOf(first)), Max: s.Max.count(), Body: p.body(s.Body),
	}
}

func (p *parser) verify(first *lexer.Token) ast.Stmt {
	s := parse[verifyStatement](p)
	if s == nil {
		return nil
	}
	v := &ast.Verify{Span: p.span(first), Label: s.Label.Text, Cond: s.Cond}
	if s.Label.End > 0 {
		p.tokens[indexOf(first)+2].Role |= StartsTerm
	}
	p.inside(s.Body, func() {
		inner := parse[verifyBody](p)
		if inner == nil {
			return
		}
		p.tokens[indexOf(p.item)].Role |= StartsItem
		v.Cond = inner.Cond
		if len(inner.OnFail) > 0 {
			p.tokens[indexOf(&inner.OnFail[0])].Role |= StartsItem
			v.OnFail = withoutThen(p.branch())
		}
		if !p.failed && !p.lex.Peek().EOF() {
			p.fail(expected("`ON FAIL` or `}`"))
		}
	})
	v.Cond = orBroken(v.Cond, v.Span)
	return v
}

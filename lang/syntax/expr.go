package syntax

import (
	"fmt"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/ast"
)

// Limits on what is parsed.
const (
	MaxDepth = 200    // of brackets, blocks, branches, prefix operators and path segments
	MaxTerms = 10_000 // in one expression, and in one chain of ELSE IF
)

// refusal is an error whose text is the whole message.
type refusal string

func (r refusal) Error() string { return string(r) }

const (
	errTooDeep    = refusal("this is nested deeper than the limit of 200 levels")
	errTooLong    = refusal("this expression is longer than the limit of 10,000 terms")
	errHugeNumber = refusal("this number is too large")
	errChained    = refusal("comparisons do not chain")
	errNoExpr     = expected("an expression")
)

// exprParser reads one expression by precedence climbing. It refuses to go past the limits,
// so that neither it nor any later pass can run out of stack.
type exprParser struct {
	lex          *lexer.PeekingLexer
	depth, terms int
	beforeDomain bool // an outermost `IN [` is left for the field that this is the DEFAULT of
}

func parseExpr(lex *lexer.PeekingLexer) (ast.Expr, error) {
	p := exprParser{lex: lex}
	return p.expr(ast.Or.Precedence())
}

// fallback is the expression after a field's DEFAULT.
type fallback struct{ expr ast.Expr }

func (f *fallback) Parse(lex *lexer.PeekingLexer) (err error) {
	p := exprParser{lex: lex, beforeDomain: true}
	f.expr, err = p.expr(ast.Or.Precedence())
	return err
}

func binaryOp(t *lexer.Token) (ast.Op, bool) {
	if is(t, Punct) || is(t, Keyword) && len(t.Value) <= len("AND") {
		for op := ast.Or; op < ast.Neg; op++ {
			if op != ast.Not && op.String() == t.Value {
				return op, true
			}
		}
	}
	return 0, false
}

func startsExpr(t *lexer.Token) bool {
	switch t.Value {
	case "(", "[", "-", "NOT", "CONFIDENCE", "SHARED":
		return true
	}
	return is(t, Ident) || is(t, Open) || isLiteral(t)
}

// expr reads an expression whose operators all have at least the given precedence.
func (p *exprParser) expr(least int) (ast.Expr, error) {
	first, compared := p.lex.Peek(), false
	x, err := p.operand(least)
	for err == nil {
		op, ok := binaryOp(p.lex.Peek())
		if !ok || op.Precedence() < least || op == ast.In && p.beforeDomain && p.depth == 0 && second(p.lex).Value == "[" {
			return x, nil
		}
		if op.Precedence() == ast.Eq.Precedence() {
			if compared {
				return nil, errChained
			}
			compared = true
		}
		p.lex.Next()
		var y ast.Expr
		y, err = p.expr(op.Precedence() + 1)
		x = &ast.Binary{Span: since(p.lex, first), Op: op, X: x, Y: y}
	}
	return nil, err
}

func (p *exprParser) operand(least int) (ast.Expr, error) {
	if p.terms++; p.terms > MaxTerms {
		return nil, errTooLong
	}
	switch t := p.lex.Peek(); {
	case is(t, Ident) && startsTally(p.lex):
		return p.tally()
	case is(t, Ident), t.Value == "SHARED" && second(p.lex).Value == ".", t.Value == "CONFIDENCE" && second(p.lex).Value == "(":
		return p.pathOrCall()
	case is(t, String) && holdsValues(t.Value):
		return p.text()
	case isLiteral(t):
		v, err := literal(p.lex)
		return &ast.Literal{Span: spanOf(t), Value: v, Text: t.Value}, err
	case t.Value == "NOT" && least <= ast.Not.Precedence():
		return p.prefix(ast.Not)
	case t.Value == "-":
		return p.prefix(ast.Neg)
	case t.Value == "(":
		return p.parenthesised()
	case t.Value == "[":
		return p.list()
	case is(t, Open):
		return p.record()
	}
	return nil, errNoExpr
}

// nested consumes an opening token and reads what lies one level below it.
func (p *exprParser) nested(read func() error) error {
	if p.depth == MaxDepth {
		return errTooDeep
	}
	p.lex.Next()
	p.depth++
	err := read()
	p.depth--
	return err
}

func (p *exprParser) prefix(op ast.Op) (ast.Expr, error) {
	first, unary := p.lex.Peek(), &ast.Unary{Op: op}
	p.terms-- // the operand is the term
	err := p.nested(func() (err error) {
		unary.X, err = p.expr(op.Precedence())
		return err
	})
	unary.Span = since(p.lex, first)
	return unary, err
}

func (p *exprParser) parenthesised() (inner ast.Expr, err error) {
	p.terms--
	err = p.nested(func() (err error) {
		if inner, err = p.expr(ast.Or.Precedence()); err == nil && !accept(p.lex, ")") {
			return expected("`)`")
		}
		return err
	})
	return inner, err
}

// sequence reads elements between the next token and closer, each with an optional comma after it.
func (p *exprParser) sequence(closer string, element func() error) error {
	return p.nested(func() error {
		for !accept(p.lex, closer) {
			if !startsExpr(p.lex.Peek()) {
				return expected("a value or `" + closer + "`")
			}
			if err := element(); err != nil {
				return err
			}
			accept(p.lex, ",")
		}
		return nil
	})
}

func (p *exprParser) list() (ast.Expr, error) {
	first, list := p.lex.Peek(), &ast.List{}
	err := p.sequence("]", func() error {
		item, err := p.expr(ast.Or.Precedence())
		list.Items = append(list.Items, item)
		return err
	})
	list.Span = since(p.lex, first)
	return list, err
}

func (p *exprParser) pathOrCall() (ast.Expr, error) {
	first := p.lex.Peek()
	var n dotted
	if err := n.Parse(p.lex); err != nil {
		return nil, err
	}
	if p.lex.Peek().Value != "(" || first.Value == "SHARED" {
		return &ast.Path{Span: n.Span, Name: n.Text}, nil
	}
	args, err := p.arguments()
	return &ast.Apply{Span: since(p.lex, first), Func: ast.Name(n), Args: args}, err
}

func (p *exprParser) arguments() (args []ast.Arg, err error) {
	labelled := map[string]bool{}
	err = p.sequence(")", func() (err error) {
		var arg ast.Arg
		if t := p.lex.Peek(); canName(t) && is(second(p.lex), Separator) {
			label := t.Value
			if is(t, String) {
				label = unquote(label)
			}
			if label == "" {
				return refusal("a label cannot be empty")
			}
			if labelled[label] {
				return refusal(fmt.Sprintf("the argument %s is given twice", quote(label)))
			}
			labelled[label] = true
			arg.Label = ast.Name{Span: spanOf(p.lex.Next()), Text: label}
			p.lex.Next()
		}
		arg.Value, err = p.expr(ast.Or.Precedence())
		args = append(args, arg)
		return err
	})
	return args, err
}

// arguments are those of a tool call.
type arguments struct {
	list    []ast.Arg
	written bool
}

func (a *arguments) Parse(lex *lexer.PeekingLexer) (err error) {
	if lex.Peek().Value != "(" {
		return expected("`(`")
	}
	p := exprParser{lex: lex}
	a.list, err = p.arguments()
	a.written = true
	return err
}

package syntax

// A `{` begins a record only where an operand is wanted, and a production that takes either a block or an expression tries
// the block first. So no block is ever read as a record. Like a block, a record reaches its production as a single token.

import (
	"errors"
	"fmt"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

const recordHint = "write a record as `{ title: t, \"first name\": n }`"

// record reads the record that the next token holds.
func (p *exprParser) record() (ast.Expr, error) {
	token := p.lex.Peek()
	lex, ok := inBraces(token)
	if !ok {
		return nil, errNoExpr
	}
	if p.mayBeBlock() && !lex.Peek().EOF() && second(lex).Value != ":" {
		return nil, errNoExpr // as in `PLAN p WHEN x == { … }`, where the block is the plan's body
	}

	var args []ast.Arg
	err := p.nested(func() (err error) {
		within := exprParser{lex: lex, depth: p.depth, terms: p.terms}
		args, err = within.fields()
		p.terms = within.terms
		return err
	})
	if _, placed := errors.AsType[*textFault](err); err != nil && !placed {
		return nil, &textFault{at: spanOf(lex.Peek()), message: err.Error(), help: recordHint}
	}
	return ast.NewRecord(spanOf(token), args), err
}

// inBraces returns a lexer for what a token holds between its braces.
func inBraces(token *lexer.Token) (lex *lexer.PeekingLexer, ok bool) {
	inner := scanValue(token.Value)
	if len(inner.tokens) == 0 || inner.tokens[0].Kind != Open { // the scanner has supplied the brace, and said so
		return nil, false
	}
	content := level{scanner: inner, next: 1, end: int(inner.tokens[0].Partner), base: token.Pos.Offset}
	lex, _ = lexer.Upgrade(&content) // a level never fails
	return lex, true
}

// mayBeBlock reports whether a `{` here could be the body that follows a condition which was left unfinished.
func (p *exprParser) mayBeBlock() bool {
	return p.depth == 0 && (p.lex.Cursor() == 0 || !is(previous(p.lex), Separator))
}

// fields reads all that stands between the braces of a record.
func (p *exprParser) fields() ([]ast.Arg, error) {
	var fields []ast.Arg
	seen := map[string]bool{}
	for first := p.lex.Peek(); !first.EOF(); first = p.lex.Peek() {
		key, err := p.key()
		if err != nil {
			return nil, err
		}
		if seen[key.Text] {
			twice := fmt.Sprintf("the key %s is given twice", quote(key.Text))
			return nil, &textFault{at: key.Span, message: twice, help: "remove one of the two"}
		}
		seen[key.Text] = true
		if !accept(p.lex, ":") {
			return nil, expected("`:` after the key " + quote(key.Text))
		}
		field, err := p.expr(ast.Or.Precedence())
		if err != nil {
			return nil, err
		}
		fields = append(fields, ast.Arg{Label: key, Value: asInJSON(field)})
		accept(p.lex, ",")
	}
	return fields, nil
}

var jsonWords = map[string]value.Value{
	"yes": value.Bool(true), "true": value.Bool(true), "no": value.Bool(false), "false": value.Bool(false), "null": value.Null(),
}

// asInJSON makes a boolean or null of a field that is just such a word. No contract converts a field, so `{ urgent: no }`
// would otherwise reach a service as the text "no", which many take for true.
func asInJSON(field ast.Expr) ast.Expr {
	word, isPath := field.(*ast.Path)
	if !isPath || !jsonWords[word.Name].Defined() {
		return field
	}
	return &ast.Literal{Span: word.Span, Value: jsonWords[word.Name], Text: word.Name}
}

func (p *exprParser) key() (ast.Name, error) {
	t := p.lex.Peek()
	switch {
	case is(t, Keyword):
		return ast.Name{}, refusal(fmt.Sprintf("`%s` is a reserved word, so as a key it needs quotes", t.Value))
	case is(t, String) && holdsValues(t.Value):
		return ast.Name{}, refusal("a key is the program's own words, and cannot hold a value")
	case t.Value == `""`, !is(t, Ident) && !is(t, String):
		return ast.Name{}, expected("a key or `}`")
	}
	var key name
	err := key.Parse(p.lex)
	return ast.Name(key), err
}

package syntax

// None of these words is reserved.
//
//	EarlierCall = GIVEN (REFUSED | APPROVED | PENDING)? CALL Tool ("(" Name ":" Expr … ")")? (number TIMES)? (duration AGO)?

import (
	"fmt"
	"math"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/ast"
)

// mostTimes bounds TIMES, since a scenario goes through all its earlier calls at each decision.
const mostTimes = 100_000

var callStates = map[string]ast.CallState{"REFUSED": ast.WasRefused, "APPROVED": ast.WasApproved, "PENDING": ast.IsPending}

type (
	earlierCall struct {
		State  string     `parser:"'GIVEN' @('REFUSED' | 'APPROVED' | 'PENDING')? 'CALL'"`
		Tool   toolName   `parser:"@@"`
		Values callValues `parser:"@@"`
		Times  times      `parser:"@@"`
		Age    age        `parser:"@@"`
	}
	// Each of these may be left out.
	callValues struct{ labelled []ast.Arg }
	times      ast.Quantity
	age        ast.Quantity
)

// startsEarlierCall reports whether the GIVEN that comes next poses a call.
func startsEarlierCall(lex *lexer.PeekingLexer) bool {
	word := second(lex).Value
	_, isState := callStates[word]
	return lex.Peek().Value == "GIVEN" && (isState || word == "CALL")
}

// earlierCall adds the call that comes next to calls, if it can be read.
func (p *parser) earlierCall(calls []*ast.EarlierCall, first *lexer.Token) []*ast.EarlierCall {
	item := parse[earlierCall](p)
	if item == nil {
		return calls
	}
	for _, v := range item.Values.labelled {
		if v.Label.Text == "" {
			p.fault(v.Value.Where(), "a value of an earlier call needs a label").
				help("name the input or output, as in `GIVEN CALL refund(amount: $40)`")
			break
		}
	}
	return append(calls, &ast.EarlierCall{
		Span: p.span(first), State: callStates[item.State], Tool: ast.Name(item.Tool), Values: item.Values.labelled,
		Times: ast.Quantity(item.Times), Age: ast.Quantity(item.Age),
	})
}

func (v *callValues) Parse(lex *lexer.PeekingLexer) (err error) {
	if lex.Peek().Value == "(" {
		v.labelled, err = (&exprParser{lex: lex}).arguments()
	}
	return err
}

func (n *times) Parse(lex *lexer.PeekingLexer) error {
	*n = times{Value: 1}
	if !is(lex.Peek(), Number) {
		return nil
	}
	if count := magnitude(lex.Peek().Value); count < 1 || count > mostTimes || count != math.Trunc(count) {
		return refusal(fmt.Sprintf("`TIMES` takes a whole number from 1 to %d", mostTimes))
	}
	return quantityBefore("TIMES", (*quantity)(n), lex)
}

func (a *age) Parse(lex *lexer.PeekingLexer) error {
	if !is(lex.Peek(), Duration) {
		return nil
	}
	if magnitude(lex.Peek().Value) > longestWindow {
		return refusal("a call can be at most 100 years old")
	}
	if err := quantityBefore("AGO", (*quantity)(a), lex); err != nil {
		return err
	}
	if second(lex).Value == "TIMES" {
		return refusal("`TIMES` comes before `AGO`, as in `3 TIMES 2h AGO`")
	}
	return nil
}

func quantityBefore(word string, q *quantity, lex *lexer.PeekingLexer) error {
	if err := q.Parse(lex); err != nil {
		return err
	}
	if !accept(lex, word) {
		return expected(quote(word))
	}
	return nil
}

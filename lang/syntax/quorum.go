package syntax

// A quorum stands after the BY of a rule and after a constitution's ESCALATE TO. OF is not reserved.
//
//	Quorum = (number OF)? Ident

import (
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/ast"
)

type quorum ast.Quorum

func (q *quorum) Parse(lex *lexer.PeekingLexer) error {
	first := lex.Peek()
	q.Count.Value = 1
	switch {
	case is(first, Number):
		if err := (*number)(&q.Count).Parse(lex); err != nil {
			return err
		}
		if !accept(lex, "OF") {
			return expected("`OF` and the name of a group")
		}
	case !is(first, Ident), second(lex).Value == "OF":
		return expected("a group, as in `leads`, or a count in digits and a group, as in `2 OF leads`")
	}
	if !is(lex.Peek(), Ident) {
		return expected("the name of a group")
	}
	if err := (*ident)(&q.Group).Parse(lex); err != nil {
		return err
	}
	q.Span = since(lex, first)
	return nil
}

// node returns nil for a quorum that is not written.
func (q quorum) node() *ast.Quorum {
	if q.End == 0 {
		return nil
	}
	return (*ast.Quorum)(&q)
}

// stageOrQuorum follows the BY of an expectation. A count tells a quorum from a stage.
type stageOrQuorum struct {
	stage name
	asks  quorum
}

func (s *stageOrQuorum) Parse(lex *lexer.PeekingLexer) error {
	if is(lex.Peek(), Number) {
		return s.asks.Parse(lex)
	}
	return s.stage.Parse(lex)
}

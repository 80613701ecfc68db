package syntax

import (
	"io"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/source"
)

// level hands participle the tokens between one pair of braces. A nested block is a single Open token
// that spans all of it, so no production can recurse, and a mistake inside a block stays there.
type level struct {
	*scanner
	next, end int
	base      int // where in the file the scanner's text begins, if that is a value inside a string
}

func (l *level) Next() (lexer.Token, error) {
	if l.next >= l.end {
		at := len(l.text)
		if l.end < len(l.tokens) {
			at = int(l.tokens[l.end].Start)
		}
		return lexer.EOFToken(position(l.base+at, l.base+at, l.end)), nil
	}
	index := l.next
	t := l.tokens[index]
	l.next++
	if t.Kind == Open {
		l.next, t.End = int(t.Partner)+1, l.tokens[t.Partner].End
	}
	spelling, respelt := l.respelt[t.Start]
	if !respelt {
		spelling = l.text[t.Start:t.End]
	}
	return lexer.Token{Type: lexer.TokenType(t.Kind), Value: spelling, Pos: position(l.base+int(t.Start), l.base+int(t.End), index)}, nil
}

// position packs a token's span and its index into participle's position. Lines and columns are worked out
// only for diagnostics, so their fields are free.
func position(start, end, index int) lexer.Position {
	return lexer.Position{Offset: start, Column: end, Line: index}
}

func spanOf(t *lexer.Token) source.Span { return span(t.Pos.Offset, t.Pos.Column) }

func indexOf(t *lexer.Token) int { return t.Pos.Line }

func is(t *lexer.Token, kind Kind) bool { return t.Type == lexer.TokenType(kind) }

func tokenAt(lex *lexer.PeekingLexer, cursor lexer.RawCursor) *lexer.Token {
	return &lex.Range(cursor, cursor+1)[0]
}

// previous returns the token that was consumed last. There must be one.
func previous(lex *lexer.PeekingLexer) *lexer.Token { return tokenAt(lex, lex.RawCursor()-1) }

// second returns the token after the next.
func second(lex *lexer.PeekingLexer) *lexer.Token {
	if lex.Peek().EOF() {
		return lex.Peek()
	}
	return tokenAt(lex, lex.RawCursor()+1)
}

// since returns the span from first to the token that was consumed last.
func since(lex *lexer.PeekingLexer, first *lexer.Token) source.Span {
	if lex.Peek() == first {
		return spanOf(first)
	}
	return spanOf(first).To(spanOf(previous(lex)))
}

func accept(lex *lexer.PeekingLexer, spelling string) bool {
	if lex.Peek().Value != spelling {
		return false
	}
	lex.Next()
	return true
}

// definition is the lexer as participle knows it.
type definition struct{}

func (definition) Symbols() map[string]lexer.TokenType {
	return map[string]lexer.TokenType{
		"EOF":    lexer.EOF,
		"Ident":  lexer.TokenType(Ident),
		"String": lexer.TokenType(String),
		"Sep":    lexer.TokenType(Separator),
		"Open":   lexer.TokenType(Open),
	}
}

func (definition) Lex(name string, r io.Reader) (lexer.Lexer, error) {
	file, err := source.ReadFrom(name, r)
	if err != nil {
		return nil, err
	}
	s := newParser(file, dialect{}).scanner
	return &level{scanner: s, end: len(s.tokens)}, nil
}

package syntax

// A string is one token, whatever it holds. Only where it stands as an expression is each `${…}` in it read as a value,
// so a description or a name keeps those characters. A value ends on the line on which it begins, which keeps a
// forgotten `}` from swallowing the rest of the file.

import (
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

const (
	valueOpener = "${"
	escapeHint  = "for the characters themselves, write `\\${`"
	// maxTextDepth bounds texts within texts, each of which is scanned once more.
	maxTextDepth = 16
)

// nextMark returns the offset of the first `"` or `${` in text, at or after from, that no backslash escapes, or else len(text).
func nextMark(text string, from int) int {
	for i := from; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] == '"', text[i] == '$' && strings.HasPrefix(text[i:], valueOpener):
			return i
		}
	}
	return len(text)
}

// valueEnd returns the offset just past the `}` that closes the `${` at start.
func valueEnd(text string, start, depth int) (end int, closed bool) {
	braces := 0
	for i := start + len(valueOpener); i < len(text) && depth < maxTextDepth; i++ {
		switch text[i] {
		case '\n', '\\':
			return 0, false
		case '{':
			braces++
		case '}':
			if braces == 0 {
				return i + 1, true
			}
			braces--
		case '"':
			quote, ok := closingQuote(text, i, depth+1)
			if !ok || strings.Contains(text[i:quote], "\n") {
				return 0, false
			}
			i = quote
		}
	}
	return 0, false
}

// closingQuote returns the offset of the quote that closes the one at start. It fails if a value between them is not closed.
func closingQuote(text string, start, depth int) (quote int, closed bool) {
	for at := nextMark(text, start+1); at < len(text); at = nextMark(text, at) {
		if text[at] == '"' {
			return at, true
		}
		at, closed = valueEnd(text, at, depth)
		if !closed {
			break
		}
	}
	return 0, false
}

// firstValue returns the offset of the first `${` in the spelling of a string.
func firstValue(spelling string) (at int, found bool) {
	at = nextMark(spelling, 1)
	return at, at < len(spelling) && spelling[at] == '$'
}

func holdsValues(spelling string) bool {
	_, found := firstValue(spelling)
	return found
}

// textFault is a mistake inside a string or a record, which has a narrower place than the token.
type textFault struct {
	at            source.Span
	message, help string
	fixes         []diag.Fix
}

func (f *textFault) Error() string { return f.message }

func (p *parser) reportInText(f *textFault) {
	p.fault(f.at, "%s", f.message).help(f.help).Fixes = f.fixes
}

// misplacedValue is a fault at the `${` at an offset, with the fix that makes characters of it.
func misplacedValue(offset int, message, advice string) *textFault {
	at := span(offset, offset+len(valueOpener))
	escape := diag.Fix{Title: "write `\\${`", Edits: []diag.Edit{{Span: at, Text: `\${`}}}
	return &textFault{at: at, message: message, help: advice + "; " + escapeHint, fixes: []diag.Fix{escape}}
}

// ownWords reports a value in a question or a task. What comes from outside must not become part of an instruction.
func (p *parser) ownWords(written text, what, advice string) {
	at, found := firstValue(p.file.Slice(written.Span))
	if found && !p.plainStrings {
		p.reportInText(misplacedValue(int(written.Start)+at, what+" is the program's own words, and cannot hold a value", advice))
	}
}

// text reads a string that holds values.
func (p *exprParser) text() (ast.Expr, error) {
	token := p.lex.Next()
	spelling, base := token.Value, token.Pos.Offset
	var parts []ast.Expr
	for from := 1; ; {
		mark := min(nextMark(spelling, from), len(spelling)-1)
		characters := value.String(escapes.Replace(spelling[from:mark]))
		parts = append(parts, &ast.Literal{Span: span(base+from, base+mark), Value: characters})
		if spelling[mark] != '$' {
			return ast.NewText(spanOf(token), parts), nil
		}
		end, closed := valueEnd(spelling, mark, 0)
		if !closed {
			return nil, unclosedValue(spelling[mark:], base+mark)
		}
		start := mark + len(valueOpener)
		inner, err := p.value(spelling[start:end-1], base+start)
		if err != nil {
			return nil, err
		}
		parts, from = append(parts, inner), end
	}
}

func unclosedValue(rest string, offset int) error {
	advice := "close it with `}` on the same line"
	if strings.Contains(firstLine(rest), `\"`) {
		advice = "inside `${…}`, quotes take no backslash"
	}
	return misplacedValue(offset, "this `${` is never closed", advice)
}

// value reads what stands between `${` and `}`, which begins at the offset base of the file.
func (p *exprParser) value(written string, base int) (ast.Expr, error) {
	inner := scanValue(written)
	moved := func(s source.Span) source.Span { return span(base+int(s.Start), base+int(s.End)) }
	switch {
	case len(inner.faults) > 0:
		return nil, &textFault{at: moved(inner.faults[0].Span), message: inner.faults[0].Message, help: escapeHint}
	case len(inner.comments) > 0:
		return nil, &textFault{at: moved(inner.comments[0]), message: "a comment cannot stand inside `${…}`", help: escapeHint}
	case len(inner.tokens) == 0:
		return nil, misplacedValue(base-len(valueOpener), "this `${}` holds no value", "write one, as in `${customer.name}`")
	case p.depth == MaxDepth:
		return nil, errTooDeep
	}

	lex, _ := lexer.Upgrade(&level{scanner: inner, end: len(inner.tokens), base: base}) // a level never fails
	within := exprParser{lex: lex, depth: p.depth + 1, terms: p.terms}
	e, err := within.expr(ast.Or.Precedence())
	p.terms = within.terms
	next := lex.Peek()
	if err == nil && !next.EOF() {
		err = expected("an operator or `}`")
	}
	switch err.(type) { //nolint:errorlint // the parser's errors are not wrapped
	case nil, *textFault:
		return e, err
	}
	return nil, &textFault{at: spanOf(next), message: err.Error() + " inside `${…}`", help: escapeHint}
}

// scanValue cuts what stands between `${` and `}` into tokens, whose spans count from its start.
func scanValue(written string) *scanner {
	file, err := source.New("", []byte(written))
	if err != nil || file.Text != written {
		s := &scanner{reporter: &reporter{}}
		s.fault(span(0, len(written)), "this value holds a character that cannot stand outside a string")
		return s
	}
	return newParser(file, dialect{}).scanner
}

// SplitTexts returns the tokens with those of each `${…}` among them, for an editor. What lies around a value stays a String.
func SplitTexts(file *source.File, tokens []Token) []Token {
	return appendSplit(make([]Token, 0, len(tokens)), file.Text, tokens, 0)
}

func endsPath(r rune) bool { return r != '.' && (r >= utf8.RuneSelf || wordLength(string(r)) == 0) }

func appendSplit(split []Token, text string, tokens []Token, base int32) []Token {
	for i, t := range tokens {
		spelling := text[t.Start:t.End]
		isSegment := i > 0 && text[tokens[i-1].Start:tokens[i-1].End] == "."
		t.Start, t.End = base+t.Start, base+t.End
		start := t.Start
		for from := 1; t.Kind == String && !isSegment; {
			mark := nextMark(spelling, from)
			if !strings.HasPrefix(spelling[mark:], valueOpener) {
				break
			}
			end, closed := valueEnd(spelling, mark, 0)
			inside := mark + len(valueOpener)
			if !closed { // it is still being typed, and so ends with its word
				end = inside + 1 + strings.IndexFunc(spelling[inside:], endsPath)
			}
			if end <= inside {
				break
			}
			split = append(split, Token{Span: source.Span{Start: t.Start, End: start + int32(inside)}, Kind: String})
			written := spelling[inside : end-1]
			split = appendSplit(split, written, scanValue(written).tokens, start+int32(inside))
			t.Start, from = start+int32(end-1), end-1
		}
		split = append(split, t)
	}
	return split
}

package syntax

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// expected is the error of a terminal that is not there. It says what was wanted in the reader's words.
type expected string

func (e expected) Error() string { return "expected " + string(e) }

// The terminals of the grammar. Each builds its piece of the tree.
type (
	name     ast.Name     // an identifier, reserved word, number or string
	ident    ast.Name     // an identifier
	text     ast.Name     // a string
	toolName ast.Name     // an identifier, or a string for a name that is none
	anyToken ast.Name     // whatever single token comes next
	version  ast.Name     // a string, number or date
	dotted   ast.Name     // Name ('.' Name)*
	target   ast.Name     // '*' | Path | String
	path     ast.Path     // Ident ('.' Name)*
	number   ast.Quantity // a plain number
	duration ast.Quantity // a duration, in seconds
	quantity ast.Quantity // a number, percentage or duration
	amount   ast.Amount   // an amount, or a number of dollars
	member   ast.Literal  // of a domain: '-'? (quantity | amount), a string or a word
	block    struct {     // '{' … '}', still to be read
		source.Span
		open int // the index of the `{`
	}
)

func (n *name) Parse(lex *lexer.PeekingLexer) error {
	t := lex.Peek()
	switch {
	case is(t, Ident), is(t, Keyword):
		n.Text = t.Value
	case is(t, String):
		n.Text = unquote(t.Value)
	case is(t, Number):
		n.Text = normalise(t.Value)
	default:
		return expected("a name")
	}
	n.Span = spanOf(lex.Next())
	return nil
}

func (n *ident) Parse(lex *lexer.PeekingLexer) error {
	if !is(lex.Peek(), Ident) {
		return expected("a name")
	}
	return (*name)(n).Parse(lex)
}

func (n *text) Parse(lex *lexer.PeekingLexer) error {
	if !is(lex.Peek(), String) {
		return expected("a string")
	}
	return (*name)(n).Parse(lex)
}

func (n *toolName) Parse(lex *lexer.PeekingLexer) error {
	if !canName(lex.Peek()) {
		return expected("a tool's name")
	}
	return (*name)(n).Parse(lex)
}

// canName reports whether a token can be the name of a tool or the label of an argument.
func canName(t *lexer.Token) bool { return is(t, Ident) || is(t, String) }

func (n *anyToken) Parse(lex *lexer.PeekingLexer) error {
	t := lex.Peek()
	if t.EOF() || is(t, Open) || is(t, Stray) {
		return expected("a value")
	}
	if is(t, String) {
		return (*name)(n).Parse(lex)
	}
	n.Span, n.Text = spanOf(lex.Next()), t.Value
	return nil
}

func (n *version) Parse(lex *lexer.PeekingLexer) error {
	if t := lex.Peek(); !is(t, String) && !is(t, Number) && !is(t, Date) {
		return expected("a string, a number or a date")
	}
	return (*anyToken)(n).Parse(lex)
}

func (n *dotted) Parse(lex *lexer.PeekingLexer) error {
	if err := (*name)(n).Parse(lex); err != nil {
		return err
	}
	if lex.Peek().Value != "." {
		return nil
	}
	segments := append(make([]string, 0, 4), n.Text)
	for accept(lex, ".") {
		var segment name
		if segment.Parse(lex) != nil {
			return expected("a name")
		}
		if segments = append(segments, segment.Text); len(segments) > MaxDepth {
			return errTooDeep
		}
		n.End = segment.End
	}
	n.Text = strings.Join(segments, ".")
	return nil
}

func (n *target) Parse(lex *lexer.PeekingLexer) error {
	switch t := lex.Peek(); {
	case t.Value == ast.EveryTool:
		return (*anyToken)(n).Parse(lex)
	case canName(t):
		return (*dotted)(n).Parse(lex)
	}
	return expected("a tool's name or `*`")
}

func (p *path) Parse(lex *lexer.PeekingLexer) error {
	if !is(lex.Peek(), Ident) {
		return expected("a name")
	}
	var n dotted
	err := n.Parse(lex)
	p.Span, p.Name = n.Span, n.Text
	return err
}

func (p *path) node() *ast.Path { return (*ast.Path)(p) }

func (p *path) name() ast.Name { return ast.Name{Span: p.Span, Text: p.Name} }

func (q *quantity) Parse(lex *lexer.PeekingLexer) error {
	t := lex.Peek()
	if !is(t, Number) && !is(t, Percent) && !is(t, Duration) {
		return expected("a number")
	}
	x := magnitude(t.Value)
	if math.IsInf(x, 0) {
		return errHugeNumber
	}
	*q = quantity{Span: spanOf(lex.Next()), Value: x, Written: true}
	return nil
}

func (q *number) Parse(lex *lexer.PeekingLexer) error {
	if !is(lex.Peek(), Number) {
		return expected("a plain number")
	}
	return (*quantity)(q).Parse(lex)
}

// count truncates q.
func (q number) count() int { return int(min(q.Value, math.MaxInt32)) }

func (q *duration) Parse(lex *lexer.PeekingLexer) error {
	if !is(lex.Peek(), Duration) {
		return expected("a duration such as `30s`, `5m` or `2h`")
	}
	return (*quantity)(q).Parse(lex)
}

func (a *amount) Parse(lex *lexer.PeekingLexer) error {
	t := lex.Peek()
	if !is(t, Money) && !is(t, Number) {
		return expected("an amount such as `$20`")
	}
	money, err := value.ParseMoney(t.Value)
	if err != nil {
		return refusal(err.Error())
	}
	*a = amount{Span: spanOf(lex.Next()), Value: money, Written: true}
	return nil
}

func (m *member) Parse(lex *lexer.PeekingLexer) (err error) {
	first := lex.Peek()
	if is(first, Ident) || is(first, Keyword) {
		m.Span, m.Value = spanOf(lex.Next()), value.Symbol(first.Value)
		return nil
	}
	negative := accept(lex, "-")
	if t := lex.Peek(); !isLiteral(t) || is(t, Date) || negative && is(t, String) {
		return expected("a number, a string or a word")
	}
	if m.Value, err = literal(lex); err != nil {
		return err
	}
	m.Span = since(lex, first)
	switch {
	case !negative:
	case m.Value.Kind() == value.KindInt:
		m.Value = value.Int(-m.Value.Int())
	case m.Value.Kind() == value.KindMoney:
		m.Value = value.Amount(-m.Value.Money())
	default:
		m.Value = value.Real(-m.Value.Real())
	}
	return nil
}

func (b *block) Parse(lex *lexer.PeekingLexer) error {
	if !is(lex.Peek(), Open) {
		return errNoBlock
	}
	t := lex.Next()
	b.Span, b.open = spanOf(t), indexOf(t)
	return nil
}

func (b block) written() bool { return b.End > 0 }

const errNoBlock = expected("`{`")

func isLiteral(t *lexer.Token) bool {
	return t.Type >= lexer.TokenType(Number) && t.Type <= lexer.TokenType(String)
}

// literal consumes a token for which isLiteral holds.
func literal(lex *lexer.PeekingLexer) (value.Value, error) {
	switch t := lex.Peek(); {
	case is(t, String):
		return value.String(unquote(lex.Next().Value)), nil
	case is(t, Date):
		return value.String(lex.Next().Value), nil
	case is(t, Money):
		var a amount
		err := a.Parse(lex)
		return value.Amount(a.Value), err
	case digitsLength(t.Value) == len(t.Value):
		if n, err := strconv.ParseInt(t.Value, 10, 64); !errors.Is(err, strconv.ErrRange) {
			lex.Next()
			return value.Int(n), nil
		}
	}
	var q quantity
	err := q.Parse(lex)
	return value.Real(q.Value), err
}

// magnitude reads a number with its unit. Dividing by way of the exponent rounds once, so 57.7% equals 0.577.
func magnitude(spelling string) float64 {
	digits, scale := spelling[:numberLength(spelling)], 1.0
	switch spelling[len(digits):] {
	case "%":
		digits += "e-2"
	case "ms":
		digits += "e-3"
	case "m", "min":
		scale = 60
	case "h":
		scale = 3600
	case "d":
		scale = 86400
	}
	x, _ := strconv.ParseFloat(digits, 64) // out of range gives an infinity, which the caller refuses
	return x * scale
}

// normalise spells a number that is used as a name: 007 is 7, and 1.50 is 1.5.
func normalise(numeral string) string {
	orZero := func(digits string) string {
		if digits == "" {
			return "0"
		}
		return digits
	}
	whole, fraction, isReal := strings.Cut(numeral, ".")
	whole = orZero(strings.TrimLeft(whole, "0"))
	if !isReal {
		return whole
	}
	return whole + "." + orZero(strings.TrimRight(fraction, "0"))
}

var (
	escapePairs  = []string{`\n`, "\n", `\t`, "\t", `\r`, "\r", `\"`, `"`, `\\`, `\`}
	plainEscapes = strings.NewReplacer(escapePairs...)
	escapes      = strings.NewReplacer(append([]string{`\${`, "${"}, escapePairs...)...)
)

func unquote(spelling string) string {
	inside := spelling[1 : len(spelling)-1]
	if !strings.Contains(inside, `\`) {
		return inside
	}
	return escapes.Replace(inside)
}

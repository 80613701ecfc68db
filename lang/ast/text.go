package ast

import (
	"strings"

	"github.com/agentl-dev/agentl/lang/source"
)

// TextName is the function to which a text with values, such as "Dear ${name}.", is lowered. No program can write this name.
// Its arguments alternate between the string's own characters and its values, and both ends are characters, if only empty ones.
const TextName = "${}"

// NewText returns the text with values that has the given parts.
func NewText(span source.Span, parts []Expr) *Apply {
	text := &Apply{Span: span, Func: Name{Span: source.Span{Start: span.Start, End: span.Start}, Text: TextName}}
	for _, part := range parts {
		text.Args = append(text.Args, Arg{Value: part})
	}
	return text
}

// IsText reports whether e is a text with values.
func (e *Apply) IsText() bool { return e.Func.Text == TextName }

var escapes = strings.NewReplacer("\n", `\n`, "\t", `\t`, "\r", `\r`, `"`, `\"`, `\`, `\\`, "${", `\${`)

// Quote spells a string as a program would, so that it is read back as exactly these characters.
func Quote(text string) string { return `"` + escapes.Replace(text) + `"` }

func (p *printer) text(e *Apply) {
	p.WriteByte('"')
	for i, part := range e.Args {
		characters, isLiteral := part.Value.(*Literal)
		if isLiteral && i%2 == 0 {
			p.WriteString(escapes.Replace(characters.Value.Str()))
			continue
		}
		p.WriteString("${")
		p.expr(part.Value, 0)
		p.WriteByte('}')
	}
	p.WriteByte('"')
}

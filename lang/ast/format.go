package ast

import "strings"

// Format spells e on one line as a program would, with no more parentheses than it needs. A nil e is empty.
func Format(e Expr) string {
	var out printer
	out.expr(e, 0)
	return out.String()
}

// FormatPath spells a path as a program would, quoting the segments that need it.
func FormatPath(name string) string {
	segments := strings.Split(name, ".")
	afterIndex := false // two numbers around a dot would be read as one
	for i, segment := range segments {
		word := isWord(segment)
		index := segment == "0" || segment != "" && segment[0] != '0' && strings.TrimLeft(segment, digits) == ""
		if afterIndex = index && !afterIndex; !word && !afterIndex {
			segments[i] = Quote(segment)
		}
	}
	return strings.Join(segments, ".")
}

// FormatName spells the name of a tool or an input as a program would, in quotes unless it is one word.
func FormatName(name string) string {
	if isWord(name) || name == EveryTool {
		return name
	}
	return Quote(name)
}

func isWord(text string) bool {
	return text != "" && strings.TrimLeft(text, wordCharacters) == "" && text[0] > '9'
}

const (
	digits         = "0123456789"
	wordCharacters = "abcdefghijklmnopqrstuvwxyz_ABCDEFGHIJKLMNOPQRSTUVWXYZ" + digits
)

type printer struct{ strings.Builder }

// expr writes e, in parentheses if its operator has less than the given precedence.
func (p *printer) expr(e Expr, least int) {
	if precedence(e) < least {
		p.WriteByte('(')
		defer p.WriteByte(')')
	}
	switch e := e.(type) {
	case *Literal:
		if e.Text != "" {
			p.WriteString(strings.ReplaceAll(e.Text, "\n", `\n`))
		} else {
			p.WriteString(strings.ReplaceAll(e.Value.String(), "${", `\${`))
		}
	case *Path:
		p.WriteString(FormatPath(e.Name))
	case *List:
		p.WriteByte('[')
		for i, item := range e.Items {
			p.element(i, Arg{Value: item})
		}
		p.WriteByte(']')
	case *Apply:
		if e.IsRecord() {
			p.record(e)
			return
		}
		if e.IsText() {
			p.text(e)
			return
		}
		p.WriteString(FormatPath(e.Func.Text) + "(")
		for i, arg := range e.Args {
			p.element(i, arg)
		}
		p.WriteByte(')')
	case *Tally:
		p.tally(e)
	case *Unary:
		p.WriteString(e.Op.String())
		if e.Op == Not {
			p.WriteByte(' ')
		}
		p.expr(e.X, e.Op.Precedence())
	case *Binary:
		left := e.Op.Precedence()
		if left == Eq.Precedence() {
			left++ // comparisons do not chain
		}
		p.expr(e.X, left)
		p.WriteString(" " + e.Op.String() + " ")
		p.expr(e.Y, e.Op.Precedence()+1)
	}
}

func (p *printer) element(index int, arg Arg) {
	if index > 0 {
		p.WriteString(", ")
	}
	if arg.Label.Text != "" {
		p.WriteString(FormatName(arg.Label.Text) + ": ")
	}
	p.expr(arg.Value, 0)
}

func precedence(e Expr) int {
	switch e := e.(type) {
	case *Unary:
		return e.Op.Precedence()
	case *Binary:
		return e.Op.Precedence()
	case *Literal, *Path, *List, *Apply, *Tally:
		// These never need parentheses.
	}
	return Neg.Precedence() + 1
}

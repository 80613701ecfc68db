package hostfile

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Template is a text with {name} placeholders. What a variable holds is never taken for a placeholder.
type Template struct {
	Written string // safe to show, since it still says ${NAME}

	literals     []string // one more than placeholders, which stand between them
	placeholders []Placeholder
	place        source.Span
}

// Placeholder is {name}, or {name:cents} or {name:dollars} for an amount as a whole number of those.
type Placeholder struct {
	Name string
	// Unit is centsSuffix, dollarsSuffix or empty.
	Unit string
}

// Lookup gives the value of a name. It is undefined for an optional input that a call leaves out.
type Lookup func(name string) (value.Value, error)

const (
	namePattern   = `[\pL_][\pL\pN_. -]*`
	centsSuffix   = ":cents"
	dollarsSuffix = ":dollars"
)

// braces matches {name} and {{name}}, which stands for that text itself. The dollar sign is matched so that ${NAME} is passed over.
var braces = sync.OnceValue(func() *regexp.Regexp {
	const placeholder = `\{` + namePattern + `(?:` + centsSuffix + `|` + dollarsSuffix + `)?\}`
	return regexp.MustCompile(`\{` + placeholder + `\}|\$?` + placeholder)
})

// readBraces takes apart a match of braces that is no variable.
func readBraces(match string) (p Placeholder, escaped bool) {
	written := strings.Trim(match, "{}")
	p.Name, _, _ = strings.Cut(written, ":")
	p.Unit = written[len(p.Name):]
	return p, strings.HasPrefix(match, "{{")
}

// pieces cuts a string at its braces. The pieces alternate between text, with its variables read, and a match of braces.
// The first and the last are text.
func (d *decoder) pieces(n *node) (pieces []string) {
	from := 0
	for _, span := range braces().FindAllStringIndex(n.text, -1) {
		start, end := span[0], span[1]
		if n.text[start] != '$' {
			pieces = append(pieces, d.expand(n, n.text[from:start]), n.text[start:end])
			from = end
		}
	}
	return append(pieces, d.expand(n, n.text[from:]))
}

func (d *decoder) template(n *node) Template {
	d.expect(n, unstable.String, "a string in quotes")
	return templateOf(n, d.pieces(n))
}

func templateOf(n *node, pieces []string) Template {
	t := Template{Written: n.text, place: n.place, literals: []string{pieces[0]}}
	for i := 1; i < len(pieces); i += 2 {
		placeholder, escaped := readBraces(pieces[i])
		if escaped {
			t.literals[len(t.literals)-1] += placeholder.String() + pieces[i+1]
			continue
		}
		t.placeholders = append(t.placeholders, placeholder)
		t.literals = append(t.literals, pieces[i+1])
	}
	return t
}

// reread returns the pieces of a string that has been read once already, and so reports nothing a second time.
func (d *decoder) reread(n *node) []string {
	return (&decoder{file: d.file, lookup: d.lookup}).pieces(n)
}

// Names returns the names of the placeholders in written order.
func (t Template) Names() []string {
	names := make([]string, len(t.placeholders))
	for i, placeholder := range t.placeholders {
		names[i] = placeholder.Name
	}
	return names
}

// Prefix returns the text before the first placeholder, which is all of it when there is none.
func (t Template) Prefix() string { return t.literals[0] }

// Sample returns the text with an `x` for each placeholder.
func (t Template) Sample() string { return strings.Join(t.literals, "x") }

// Only returns the placeholder that is the whole template, if there is one.
func (t Template) Only() (Placeholder, bool) {
	if len(t.placeholders) != 1 || t.literals[0] != "" || t.literals[1] != "" {
		return Placeholder{}, false
	}
	return t.placeholders[0], true
}

// Fill replaces each placeholder by what text returns, given all that stands before it.
func (t Template) Fill(text func(p Placeholder, before string) (string, error)) (string, error) {
	var filled strings.Builder
	filled.WriteString(t.literals[0])
	for i, placeholder := range t.placeholders {
		part, err := text(placeholder, filled.String())
		if err != nil {
			return "", err
		}
		filled.WriteString(part)
		filled.WriteString(t.literals[i+1])
	}
	return filled.String(), nil
}

// Value fills the template. A placeholder that stands alone keeps its type, and may be undefined. Anything else is a string.
func (t Template) Value(lookup Lookup) (value.Value, error) {
	if placeholder, alone := t.Only(); alone {
		return placeholder.Value(lookup)
	}
	text, err := t.Fill(func(p Placeholder, _ string) (string, error) { return p.Text(lookup) })
	return value.String(text), err
}

func (p Placeholder) String() string { return "{" + p.Name + p.Unit + "}" }

// Value returns what the placeholder stands for. Its errors quote no value, which may be a secret.
func (p Placeholder) Value(lookup Lookup) (value.Value, error) {
	v, err := lookup(p.Name)
	switch {
	case err != nil:
		return value.Value{}, err
	case v.NonFinite():
		return value.Value{}, fmt.Errorf("`%s` is not a finite number", p)
	case p.Unit == "" || !v.Defined():
		return v, nil
	}
	amount, isMoney := v.AsMoney()
	switch {
	case !isMoney:
		return value.Value{}, fmt.Errorf("`%s` is not an amount of money", p)
	case p.Unit == dollarsSuffix && amount%value.Dollar != 0:
		return value.Value{}, fmt.Errorf("`%s` is not a whole number of dollars", p)
	case p.Unit == dollarsSuffix:
		return value.Int(int64(amount / value.Dollar)), nil
	case amount%value.Cent != 0:
		return value.Value{}, fmt.Errorf("`%s` has a fraction of a cent; round it in the program, as in `round(%s, 2)`", p, p.Name)
	}
	return value.Int(int64(amount / value.Cent)), nil
}

// Text returns what the placeholder stands for inside a text.
func (p Placeholder) Text(lookup Lookup) (string, error) {
	v, err := p.Value(lookup)
	if err != nil {
		return "", err
	}
	if !v.Defined() {
		return "", fmt.Errorf("`%s` has no value, and cannot be left out there", p)
	}
	text, isText := AsText(v)
	if !isText {
		return "", fmt.Errorf("`%s` is of kind %s, which cannot stand in a text", p, v.Kind())
	}
	return text, nil
}

// AsText spells a single value as the world outside reads it. A list, a record and null have no such spelling.
func AsText(v value.Value) (text string, ok bool) {
	switch kind := v.Kind(); {
	case kind == value.KindMoney:
		return v.Money().Decimal(), true
	case kind <= value.KindNull || kind == value.KindList || kind == value.KindRecord:
		return "", false
	}
	return v.Text(), true
}

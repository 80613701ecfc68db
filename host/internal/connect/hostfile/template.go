package hostfile

import (
	"regexp"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/agentl-dev/agentl/lang/source"
)

// Template is a text with {name} placeholders. What a variable holds is never taken for a placeholder.
type Template struct {
	Written string // safe to show, since it still says ${NAME}

	literals []string // one more than names, which stand between them
	names    []string
	place    source.Span
}

// The dollar signs are matched so that ${NAME} is passed over.
var placeholders = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$?\{[\pL_][\pL\pN_. -]*\}`) })

func (d *decoder) template(n *node) Template {
	t := Template{Written: n.text, place: n.place}
	d.expect(n, unstable.String, "a string in quotes")
	from := 0
	for _, match := range placeholders().FindAllStringIndex(n.text, -1) {
		if n.text[match[0]] != '$' {
			t.literals = append(t.literals, d.expand(n, n.text[from:match[0]]))
			t.names = append(t.names, n.text[match[0]+1:match[1]-1])
			from = match[1]
		}
	}
	t.literals = append(t.literals, d.expand(n, n.text[from:]))
	return t
}

// Names returns the placeholders in written order.
func (t Template) Names() []string { return t.names }

// Prefix returns the text before the first placeholder, which is all of it when there is none.
func (t Template) Prefix() string { return t.literals[0] }

// Only returns the placeholder that is the whole template, if there is one.
func (t Template) Only() (name string, ok bool) {
	if len(t.names) != 1 || t.literals[0] != "" || t.literals[1] != "" {
		return "", false
	}
	return t.names[0], true
}

// Fill replaces each placeholder by what text returns, given its name and all that stands before it.
func (t Template) Fill(text func(name, before string) (string, error)) (string, error) {
	var filled strings.Builder
	filled.WriteString(t.literals[0])
	for i, name := range t.names {
		part, err := text(name, filled.String())
		if err != nil {
			return "", err
		}
		filled.WriteString(part)
		filled.WriteString(t.literals[i+1])
	}
	return filled.String(), nil
}

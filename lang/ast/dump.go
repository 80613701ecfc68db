package ast

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strings"
	"unicode"

	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// part is a piece of a tree, ready to be shown: a leaf, a list, or a node whose parts have names.
// What is absent, empty or false has no part.
type part struct {
	name  string
	leaf  string // as text shows it
	json  string // the leaf as JSON
	node  string
	span  source.Span
	list  bool
	parts []part
}

// WriteText shows a tree as an indented outline, with the line of each node. Expressions are spelt out.
func WriteText(w io.Writer, f *File) error {
	var out bytes.Buffer
	for _, p := range declarations(f, true) {
		p.writeText(&out, f.Source, 0)
	}
	_, err := out.WriteTo(w)
	return err
}

// WriteJSON writes a tree as one line of JSON. Each node has its kind, its line and its range of bytes.
func WriteJSON(w io.Writer, f *File) error {
	var out bytes.Buffer
	fmt.Fprintf(&out, `{"file":%s`, jsonOf(f.Source.Name))
	for _, p := range declarations(f, false) {
		fmt.Fprintf(&out, ",%q:", p.name)
		p.writeJSON(&out, f.Source)
	}
	out.WriteString("}\n")
	_, err := out.WriteTo(w)
	return err
}

func declarations(f *File, spellExprs bool) []part {
	return describer{spellExprs}.fields(reflect.ValueOf(struct {
		Agents       []*Agent
		Constitution *Constitution
	}{f.Agents, f.Constitution}))
}

func jsonOf[T any](leaf T) string {
	text, _ := json.Marshal(leaf) // strings, booleans and finite numbers always encode
	return string(text)
}

func leafOf[T any](leaf T) (part, bool) {
	return part{leaf: fmt.Sprint(leaf), json: jsonOf(leaf)}, true
}

func textOf(text string) (part, bool) {
	return part{leaf: value.String(text).String(), json: jsonOf(text)}, text != ""
}

type describer struct{ spellExprs bool }

func (d describer) describe(v reflect.Value) (part, bool) {
	if kind := v.Kind(); (kind == reflect.Pointer || kind == reflect.Interface) && v.IsNil() {
		return part{}, false
	}
	switch x := v.Interface().(type) {
	case Expr:
		if d.spellExprs {
			return leafOf(Format(x))
		}
	case string:
		return textOf(x)
	case Name:
		return textOf(x.Text)
	case Quantity:
		p, _ := leafOf(x.Value)
		return p, x.Written || x.Value != 0
	case Amount:
		return part{leaf: x.Value.String(), json: jsonOf(x.Value.Decimal())}, x.Written
	case value.Value:
		return d.value(x), true
	case Selection:
		p, _ := leafOf(x.String())
		return p, x != CarriedOut
	case fmt.Stringer:
		return leafOf(x.String())
	}
	return d.byKind(v)
}

func (describer) value(v value.Value) part {
	p := part{leaf: v.String(), json: jsonOf(v.Text())}
	switch v.Kind() {
	case value.KindInt:
		p.json = jsonOf(v.Int())
	case value.KindReal:
		p.json = jsonOf(v.Real())
	case value.KindMoney:
		p.json = jsonOf(v.Money().Decimal())
	}
	return p
}

func (d describer) byKind(v reflect.Value) (part, bool) {
	switch v.Kind() {
	case reflect.Interface:
		return d.byKind(v.Elem())
	case reflect.Pointer:
		p, _ := d.byKind(v.Elem())
		return p, true
	case reflect.Slice:
		p := part{list: true}
		for i := range v.Len() {
			element, ok := d.describe(v.Index(i))
			if !ok && element.json == "" {
				element = part{leaf: "SILENT", json: "null"} // only a GIVEN sequence has gaps
			}
			p.parts = append(p.parts, element)
		}
		return p, v.Len() > 0
	case reflect.Struct:
		p := part{parts: d.fields(v)}
		if node, ok := v.Interface().(Node); ok && node.Where().End > 0 {
			p.node, p.span = v.Type().Name(), node.Where()
		} else if arg, ok := v.Interface().(Arg); ok && d.spellExprs {
			var out printer
			out.element(0, arg)
			return leafOf(out.String())
		}
		return p, len(p.parts) > 0
	}
	p, _ := leafOf(v.Interface())
	return p, !v.IsZero()
}

func (d describer) fields(v reflect.Value) (parts []part) {
	for field, content := range v.Fields() {
		switch {
		case field.Type == reflect.TypeFor[source.Span]():
		case field.Anonymous:
			parts = append(parts, d.fields(content)...)
		default:
			if p, ok := d.describe(content); ok {
				p.name = snakeCase(field.Name)
				parts = append(parts, p)
			}
		}
	}
	return parts
}

func snakeCase(name string) string {
	var out strings.Builder
	for i, r := range name {
		if i > 0 && unicode.IsUpper(r) {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}

func (p part) writeText(out *bytes.Buffer, file *source.File, depth int) {
	head := p.leaf
	switch {
	case p.node != "":
		head = fmt.Sprintf("%s (line %d)", p.node, file.LineOf(p.span.Start))
	case p.list && p.parts[0].json != "":
		leaves := make([]string, len(p.parts))
		for i, element := range p.parts {
			leaves[i] = element.leaf
		}
		head, p.parts = strings.Join(leaves, ", "), nil
	}
	label := "-"
	if p.name != "" {
		label = p.name + ":"
	}
	indent := strings.Repeat("  ", min(depth, maxIndent))
	fmt.Fprintln(out, indent+strings.TrimSpace(label+" "+source.Printable(head)))
	for _, inner := range p.parts {
		inner.writeText(out, file, depth+1)
	}
}

// maxIndent keeps the outline of a long chain of ELSE IF in proportion to the program.
const maxIndent = 60

func (p part) writeJSON(out *bytes.Buffer, file *source.File) {
	if p.json != "" {
		out.WriteString(p.json)
		return
	}
	brackets, separator := "{}", ""
	if p.list {
		brackets = "[]"
	}
	out.WriteByte(brackets[0])
	if p.node != "" {
		fmt.Fprintf(out, `"node":%q,"line":%d,"bytes":[%d,%d]`, p.node, file.LineOf(p.span.Start), p.span.Start, p.span.End)
		separator = ","
	}
	for _, inner := range p.parts {
		out.WriteString(separator)
		if !p.list {
			fmt.Fprintf(out, "%q:", inner.name)
		}
		inner.writeJSON(out, file)
		separator = ","
	}
	out.WriteByte(brackets[1])
}

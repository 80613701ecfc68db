package hostfile

import (
	"fmt"
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/agentl-dev/agentl/lang/value"
)

// ValueTemplate is a TOML value of any depth whose strings are templates: a `form`, a `json`, a `query` or a sensor's `args`.
type ValueTemplate struct {
	key      string        // in the table above it
	kind     unstable.Kind // String has a text, Array and Table have parts, and any other is a constant
	text     Template
	parts    []*ValueTemplate
	constant value.Value
}

// valueTemplate returns nil for a key that is absent.
func (d *decoder) valueTemplate(n *node) *ValueTemplate {
	if n == nil {
		return nil
	}
	return d.valueTemplateAt(n, 0)
}

// tableTemplate is valueTemplate for a key that must be a table.
func (d *decoder) tableTemplate(n *node) *ValueTemplate {
	if !d.expect(n, unstable.Table, "a table") {
		return nil
	}
	return d.valueTemplate(n)
}

func (d *decoder) valueTemplateAt(n *node, depth int) *ValueTemplate {
	t := &ValueTemplate{key: n.key, kind: n.kind}
	switch {
	case depth > value.MaxDepth:
		d.fail(n.place, "", "`%s` is nested deeper than the limit of %d levels", n.key, value.MaxDepth)
		return &ValueTemplate{key: n.key}
	case n.kind == unstable.String:
		t.text = d.template(n)
	case n.kind == unstable.Array || n.isTable():
		for _, child := range n.children {
			t.parts = append(t.parts, d.valueTemplateAt(child, depth+1))
		}
	default:
		t.constant = d.constant(n)
	}
	return t
}

// Value fills the template. An optional input that is absent and stands alone is left out of its table, or of the end of its list.
func (t *ValueTemplate) Value(lookup Lookup) (value.Value, error) {
	if t.kind == unstable.String {
		return t.text.Value(lookup)
	}
	if t.constant.Defined() {
		return t.constant, nil
	}
	items := make([]value.Value, len(t.parts))
	for i, part := range t.parts {
		item, err := part.Value(lookup)
		if err != nil {
			return value.Value{}, err
		}
		items[i] = item
	}
	if t.kind == unstable.Array {
		return t.list(items)
	}
	fields := make([]value.Field, 0, len(items))
	for i, item := range items {
		if item.Defined() {
			fields = append(fields, value.Field{Name: t.parts[i].key, Value: item})
		}
	}
	return value.Record(fields...), nil
}

// list refuses a gap, since the other side may go by position, as in the cells of a row.
func (t *ValueTemplate) list(items []value.Value) (value.Value, error) {
	gap := slices.IndexFunc(items, func(item value.Value) bool { return !item.Defined() })
	if gap < 0 {
		return value.List(items...), nil
	}
	if slices.ContainsFunc(items[gap:], value.Value.Defined) {
		return value.Value{}, fmt.Errorf("`%s` has no value, and leaving it out would move the rest of its list", t.parts[gap].text.Written)
	}
	return value.List(items[:gap]...), nil
}

// strings lists the parts that are strings, at any depth and in written order. A nil template has none.
func (t *ValueTemplate) strings() (found []*ValueTemplate) {
	if t == nil {
		return nil
	}
	if t.kind == unstable.String {
		return []*ValueTemplate{t}
	}
	for _, part := range t.parts {
		found = append(found, part.strings()...)
	}
	return found
}

// ArgumentNames lists the keys of a sensor's `args`, which are the inputs that its command can name.
func (b *Binding) ArgumentNames() (keys []string) {
	if b.Body == nil {
		return nil
	}
	for _, part := range b.Body.parts {
		keys = append(keys, part.key)
	}
	return keys
}

package input

import (
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
)

// step is a record on the way to a field.
type step struct {
	fields []value.Field
	prefix string // the record's path and a dot, or nothing for the outermost
	name   string // of the field by which the way goes on
}

// visitor is given a value, and the records that lead to it.
type visitor func(found value.Value, way []step) error

// eachAt visits the values at a path, in any spelling of its names. It goes through each element of a list,
// unless the path gives a position there.
func eachAt(v value.Value, path string, visit visitor) error {
	var rest strings.Builder
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		if _, err := strconv.Atoi(name); err != nil {
			name = fold(name)
		}
		rest.WriteString(name + ".")
	}
	return visit.walk(v, "", rest.String(), nil)
}

// walk is given the path to v and the rest of it, with a dot after each name.
func (visit visitor) walk(v value.Value, prefix, rest string, way []step) error {
	if v.Kind() == value.KindList {
		return visit.walkList(v.Items(), prefix, rest, way)
	}
	if rest == "" {
		return visit(v, way)
	}
	for _, field := range v.Fields() {
		below, found := strings.CutPrefix(rest, fold(field.Name)+".")
		if !found {
			continue
		}
		here := step{fields: v.Fields(), prefix: prefix, name: field.Name}
		err := visit.walk(field.Value, prefix+field.Name+".", below, append(way, here))
		if err != nil {
			return err
		}
	}
	return nil
}

func (visit visitor) walkList(items []value.Value, prefix, rest string, way []step) error {
	first, below, _ := strings.Cut(rest, ".")
	position, err := strconv.Atoi(first)
	if err == nil {
		if position < 0 {
			position += len(items)
		}
		if position < 0 || position >= len(items) {
			return nil
		}
		return visit.walk(items[position], prefix+first+".", below, way)
	}
	for _, item := range items {
		err := visit.walk(item, prefix, rest, way)
		if err != nil {
			return err
		}
	}
	return nil
}

package symbolic

// The formulas say little of how the parts of an unknown list or record hang together.
// This file builds one that has the fields, the elements and the sum that a model gives it.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// witnessFields lists the named parts of x that are defined, without its elements and its sum.
func (a *Algebra) witnessFields(m *solver.Model, x *Atom) (fields []value.Field) {
	for _, f := range x.fields {
		if part := a.Witness(m, f.value); part.Defined() && !strings.HasPrefix(f.name, "[") {
			fields = append(fields, value.Field{Name: f.name, Value: part})
		}
	}
	return fields
}

// witnessRecord puts each field that was gathered, such as `lines.price`, back into the elements of a list.
func (a *Algebra) witnessRecord(m *solver.Model, x *Atom) value.Value {
	var fields []value.Field
	var lists []string
	columns := map[string][]value.Field{}
	for _, f := range a.witnessFields(m, x) {
		dot := strings.LastIndexByte(f.Name, '.')
		if x.closed || dot < 0 || !f.Value.Gathered() {
			fields = append(fields, f)
			continue
		}
		list := f.Name[:dot]
		if columns[list] == nil {
			lists = append(lists, list)
		}
		columns[list] = append(columns[list], value.Field{Name: f.Name[dot+1:], Value: f.Value})
	}
	for _, list := range lists {
		at := slices.IndexFunc(fields, func(f value.Field) bool { return f.Name == list })
		if at < 0 {
			at, fields = len(fields), append(fields, value.Field{Name: list})
		}
		fields[at].Value = value.List(withColumns(fields[at].Value.Items(), columns[list])...)
	}
	return value.Record(fields...)
}

func (a *Algebra) witnessItems(m *solver.Model, x *Atom) []value.Value {
	partNamed := func(name string) (v value.Value, asked bool) {
		if at := slices.IndexFunc(x.fields, func(f field) bool { return f.name == name }); at >= 0 {
			return a.Witness(m, x.fields[at].value), true
		}
		return value.Int(0), false
	}
	items := make([]value.Value, a.witnessLength(m, x))
	for i := range items {
		items[i], _ = partNamed(a.elementName(i))
		if x.items != nil {
			items[i] = a.Witness(m, x.items[i])
		}
	}
	items = a.withSought(m, x, items)
	if total, summed := partNamed(totalName); summed && x.items == nil && len(items) > 0 {
		items[0] = firstSummand(total, items[1:])
	}
	return withColumns(items, a.witnessFields(m, x))
}

// withSought puts what IN has found in a list at its end, and makes the list longer if it must.
func (a *Algebra) withSought(m *solver.Model, list *Atom, items []value.Value) []value.Value {
	var found []value.Value
	for _, search := range list.sought {
		// A list may have been looked for in itself, and has no witness yet.
		if t := a.traitsOf(search.Atom); m.Holds(search.When) && !m.Holds(a.Or(t.list, t.record)) {
			found = append(found, a.witness(m, search.Atom))
		}
	}
	return append(items[:max(0, len(items)-len(found))], found...)
}

// firstSummand returns what the rest of a list lacks to come to a total. For a list that has none, it returns a word.
func firstSummand(total value.Value, rest []value.Value) value.Value {
	if !total.Defined() {
		return value.Symbol("other")
	}
	others, _ := value.Calculator{}.Sum(value.List(rest...))
	if first, err := value.Sub(total, others); err == nil {
		return first
	}
	return total
}

// withColumns gives the elements of a list the fields that were gathered from it. A 0 fills a short column, and keeps its sum.
func withColumns(elements []value.Value, columns []value.Field) []value.Value {
	if len(columns) == 0 {
		return elements
	}
	length := len(elements)
	for _, column := range columns {
		length = max(length, column.Value.Len())
	}
	rows := make([]value.Value, length)
	for i := range rows {
		var fields []value.Field
		if i < len(elements) {
			fields = slices.Clone(elements[i].Fields())
		}
		for _, column := range columns {
			cell := value.Int(0)
			if i < column.Value.Len() {
				cell = column.Value.Items()[i]
			}
			fields = slices.DeleteFunc(fields, func(f value.Field) bool { return f.Name == column.Name })
			if cell.Defined() {
				fields = append(fields, value.Field{Name: column.Name, Value: cell})
			}
		}
		rows[i] = value.Record(fields...)
	}
	return rows
}

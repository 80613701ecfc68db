package input

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
)

// table reads the rows below a header.
type table struct {
	splitter
	header header
	totals totals
	at     []int // where each column of the layout stands, or -1
	others []int
	key    []int
	cells  []value.Value
	held   map[string][]int // where each folded name stands
	texts  []string         // of the latest row
	// currency is what a title or a note gives, unless that is dollars.
	currency string
}

func openTable(text *bufio.Reader, layout Layout, key []int) (rows, error) {
	sample, err := text.Peek(sampleSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	found, err := findHeader(sample, layout)
	if err != nil {
		return nil, err
	}
	t := &table{header: found, key: key, cells: make([]value.Value, len(layout.Columns))}
	t.splitter = splitter{lines: lines{text: text, end: lineEnd(sample)}, separator: found.separator, decoded: layout.Encoding != nil}
	if err := t.locate(layout); err != nil {
		return nil, err
	}
	t.totals = newTotals(found.names, layout, t.at, key)
	if len(layout.usage.amounts) > 0 {
		titles := found.titles
		if !slices.Contains(t.totals.kinds, currencyCell) {
			titles = slices.Concat(titles, notesBelow(sample, found, t.totals.kinds))
		}
		t.currency = currencyInTitles(titles)
	}
	return t, nil
}

func (t *table) locate(layout Layout) error {
	t.held = positions(t.header.names)
	only := func(name string) (int, error) {
		switch at := t.held[fold(name)]; len(at) {
		case 0:
			return -1, nil
		case 1:
			return at[0], nil
		default:
			return 0, fmt.Errorf("the header on line %d has `%s` twice, as columns %d and %d", t.header.line, name, at[0]+1, at[1]+1)
		}
	}
	listed := map[int]bool{}
	for _, column := range layout.Columns {
		at, err := only(column.Name)
		if err != nil {
			return err
		}
		t.at, listed[at] = append(t.at, at), true
	}
	for i, name := range t.header.names {
		if layout.KeepOthers && name != "" && !listed[i] {
			if _, err := only(name); err != nil {
				return err
			}
			t.others = append(t.others, i)
		}
	}
	return nil
}

func (t *table) convention() convention {
	if t.separator == ',' {
		return usuallyPoint
	}
	return eitherMark
}

func (t *table) next() (row, error) {
	for {
		cells, line, fault, err := t.splitter.next()
		switch {
		case err != nil:
			return row{}, err
		case line <= t.header.line:
		case fault != nil:
			return row{line: line, fault: fault}, nil //nolint:nilerr // the fault is this row's, not the file's
		case !t.isFiller(cells):
			return t.row(line, cells), nil
		}
	}
}

// isFiller recognises an empty row, the end mark of DOS, and the header again where two files were joined.
func (t *table) isFiller(cells []string) bool {
	cells = cells[:filled(cells)]
	return len(cells) == 0 || len(cells) == 1 && cells[0] == "\x1a" ||
		len(cells) > 1 && slices.EqualFunc(cells, t.header.names, func(cell, name string) bool {
			return strings.TrimPrefix(cell, "\ufeff") == name
		})
}

func (t *table) row(line int, cells []string) row {
	r := row{line: line, cells: t.cells}
	switch named := len(t.header.names); {
	case len(cells) < named:
		r.fault = fmt.Errorf("the row is cut short: it has %d of the header's %d cells", len(cells), named)
	case len(cells) > t.header.width || filled(cells) > named:
		r.fault = fmt.Errorf("the row has %d cells and the header %d; a cell that holds %q needs quotes", len(cells), named, t.separator)
	}
	if r.fault != nil {
		return r // with no key, since it may be cut or shifted too
	}
	t.texts = cells
	r.isTotal = t.totals.isTotal(cells)
	if r.isTotal {
		return r
	}
	for i, at := range t.at {
		t.cells[i] = value.Value{}
		if at >= 0 {
			t.cells[i] = value.String(withoutFormula(cells[at]))
		}
	}
	for _, at := range t.others {
		if cells[at] != "" {
			r.others = append(r.others, value.Field{Name: t.header.names[at], Value: value.String(withoutFormula(cells[at]))})
		}
	}
	for _, i := range t.key {
		r.key = append(r.key, cells[t.at[i]]) // as it is written, which is how stored keys are spelled
	}
	if r.key != nil {
		return r
	}
	r.content = make([]byte, 0, len(t.splitter.row.bytes)+2*len(cells))
	for _, cell := range cells[:len(t.header.names)] {
		r.content = value.AppendJSONString(r.content, cell)
	}
	return r
}

func (t *table) heading(column string) string {
	if at := t.held[fold(column)]; at != nil {
		return t.header.names[at[0]]
	}
	return column
}

func (t *table) latest() untyped { return t }

func (t *table) cell(name string) value.Value {
	if at := t.held[fold(name)]; at != nil {
		return value.String(t.texts[at[0]])
	}
	return value.Value{}
}

func (t *table) fields() (fields []value.Field) {
	for at, name := range t.header.names {
		if name != "" {
			fields = append(fields, value.Field{Name: name, Value: value.String(t.texts[at])})
		}
	}
	return fields
}

package input

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/value"
)

// screen refuses a record that can be read, but would be misread: for an id that is damaged, or an amount in another currency.
type screen struct {
	layout Layout
	roles  []idRole // of each column
	// deeper is the usage of what lies inside a cell, or in a column that is not listed.
	deeper Usage
}

func newScreen(layout Layout) screen {
	layout, _ = layout.withKey()
	s := screen{layout: layout, roles: make([]idRole, len(layout.Columns)), deeper: layout.usage}
	for i, column := range layout.Columns {
		role := layout.usage.roleOf(column.Name)
		isFigure := column.Date || column.Type == value.TypeMoney || column.Type == value.TypeNumber
		isOwnersWord := column.declared && role == perhapsID
		if !isFigure && !isOwnersWord {
			s.roles[i] = role
		}
	}
	s.deeper.passed = slices.DeleteFunc(slices.Clone(layout.usage.passed), func(path string) bool {
		i := layout.index(path)
		return i >= 0 && !layout.Columns[i].mayHaveParts()
	})
	return s
}

func (c Column) mayHaveParts() bool {
	return c.Type == value.TypeList || c.Type == value.TypeAny && !c.Date
}

// check is given a row, the record that was typed from it, and the rows that it came from.
func (s *screen) check(r row, typed value.Value, from rows) error {
	for i, part := range r.key {
		err := checkID(value.String(part), surelyID)
		if err != nil {
			return fmt.Errorf("the key `%s`: %s %w", s.layout.Key[i], s.quote(s.layout.Key[i], value.String(part)), err)
		}
	}
	for i, cell := range r.cells {
		name := s.layout.Columns[i].Name
		err := checkID(cell, s.roles[i])
		if err != nil {
			return fmt.Errorf("column `%s`: %s %w", name, s.quote(name, cell), err)
		}
	}
	err := s.deeper.checkIDs(typed)
	if err != nil || len(s.layout.usage.amounts) == 0 {
		return err
	}
	return s.layout.usage.checkCurrencies(s.whole(typed, from.latest()))
}

// whole returns the record with all its columns, since the program may not read the one that has the currency.
func (s *screen) whole(typed value.Value, record untyped) value.Value {
	if object, ok := record.(plainRecord); ok {
		return object.Value
	}
	fields := record.fields()
	for _, cell := range typed.Fields() {
		if cell.Value.Kind() == value.KindList {
			fields = slices.DeleteFunc(fields, func(field value.Field) bool { return fold(field.Name) == fold(cell.Name) })
			fields = append(fields, cell)
		}
	}
	return value.Record(fields...)
}

func (s *screen) quote(column string, cell value.Value) string {
	if s.layout.Withholds(column) {
		return "the cell, which is under NEVER SEND,"
	}
	return fmt.Sprintf("%.40q", cell.Text())
}

package input

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/value"
)

// screen refuses a record that can be read, but would be misread: for an id that is damaged, or an amount in another currency.
type screen struct {
	layout Layout
	// roles has one for each column, and keyRoles for each part of the key.
	roles, keyRoles []idRole
	// lacksCurrency says that the file is a table in which no amount can have a currency.
	lacksCurrency bool
	// deeper is the usage of what lies inside a cell, or in a column that is not listed.
	deeper Usage
	// opening is the latest row of a table that gave a currency.
	opening value.Value
}

func newScreen(layout Layout, from rows) screen {
	layout, key := layout.withKey()
	layout.usage = layout.usage.WrittenAs(layout.Conventions)
	s := screen{layout: layout, roles: make([]idRole, len(layout.Columns)), deeper: layout.usage}
	for i, column := range layout.Columns {
		role := layout.usage.roleOf(column.Name)
		isOwnersWord := column.declared && role == perhapsID
		if column.mayBeID() && !isOwnersWord {
			s.roles[i] = role
		}
	}
	for _, i := range key {
		// A key of several columns may take in an amount, which is honest as 1200.00.
		role, column := perhapsID, layout.Columns[i]
		if len(key) == 1 && column.mayBeID() || idName().MatchString(column.Name) {
			role = surelyID
		}
		s.keyRoles = append(s.keyRoles, role)
	}
	if t, isTable := from.(*table); isTable {
		isList := func(c Column) bool { return c.Type == value.TypeList }
		namesCurrency := func(name string) bool { return currencyInName(name) != "" }
		s.layout.usage.titleCurrency = t.currency
		s.lacksCurrency = !slices.Contains(t.totals.kinds, currencyCell) && !slices.ContainsFunc(layout.Columns, isList) &&
			!slices.ContainsFunc(t.header.names, namesCurrency) && s.layout.usage.titleCurrency == ""
	}
	s.deeper.passed = slices.DeleteFunc(slices.Clone(layout.usage.passed), func(path string) bool {
		i := layout.index(path)
		return i >= 0 && !layout.Columns[i].mayHaveParts()
	})
	return s
}

func (c Column) mayBeID() bool {
	return !c.Date && c.Type != value.TypeMoney && c.Type != value.TypeNumber
}

func (c Column) mayHaveParts() bool {
	return c.Type == value.TypeList || c.Type == value.TypeAny && !c.Date
}

// check is given a row, the record that was typed from it, and the rows that it came from.
func (s *screen) check(r row, typed value.Value, from rows) error {
	for i, part := range r.key {
		err := checkID(value.String(part), s.keyRoles[i])
		if err != nil {
			return fmt.Errorf("the key `%s`: %s %w", s.layout.Key[i], s.quote(r, s.layout.Key[i], value.String(part)), err)
		}
	}
	for i, cell := range r.cells {
		name := s.layout.Columns[i].Name
		role := s.roles[i]
		if role == surelyID && s.layout.Columns[i].Type == value.TypeInt && cell.IsText() {
			continue // it has been read as the whole number that it is, or refused
		}
		err := checkID(cell, role)
		if err != nil {
			return fmt.Errorf("column `%s`: %s %w", name, s.quote(r, name, cell), err)
		}
	}
	if object, ok := from.latest().(plainRecord); ok {
		if err := s.layout.usage.checkInnerLists(object.Value); err != nil {
			return err
		}
	}
	err := s.deeper.checkIDs(typed)
	if err != nil || s.lacksCurrency || len(s.layout.usage.amounts) == 0 {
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
	return s.withCurrencyAbove(value.Record(fields...))
}

// withCurrencyAbove serves a shop's export, which has a row for each line of an order, and gives the currency only in the first.
// The rows of one order start with the same cell.
func (s *screen) withCurrencyAbove(row value.Value) value.Value {
	if len(currencyFields(row)) > 0 {
		s.opening = row
		return row
	}
	if !s.opening.Defined() {
		return row
	}
	order := s.opening.Fields()[0].Value.Str()
	if order == "" || order != row.Fields()[0].Value.Str() {
		return row
	}
	return WithCurrencyOf([]value.Value{s.opening})(row)
}

func (s *screen) quote(r row, column string, cell value.Value) string {
	if s.layout.withholdsCell(r, column, cell) {
		return "the cell, which is under NEVER SEND,"
	}
	return fmt.Sprintf("%.40q", cell.Text())
}

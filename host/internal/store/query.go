package store

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Rows are matched to structs here, and not by a library such as sqlx. Those match columns by name, where most of ours are
// expressions, and they leave the reading to database/sql, whose connections cannot send a queue in one round trip.

// Each calls fn with every row of a query, without holding them all. fn may make no statement of its own.
// The query must only read: a write made through it would not be undone if the transaction's function failed.
//
// T is a type that Exec takes, for a query of one column, or a struct of such, whose exported fields take
// the columns in order. A struct inside it takes as many as it has fields. NULL is the zero value.
func Each[T any](tx *Tx, fn func(T) error, sql string, args ...any) error {
	var row, zero T
	fields := appendFields(nil, reflect.ValueOf(&row).Elem())
	return tx.query(sql, args, func(columns []driver.Value) error {
		if len(columns) != len(fields) {
			return fmt.Errorf("store: %T takes %d columns, and %q has %d", row, len(fields), sql, len(columns))
		}
		row = zero
		for i, column := range columns {
			if !fromColumn(fields[i], column) {
				cause := fmt.Errorf("column %d of %q holds a %T, not a %s", i+1, sql, column, fields[i].Type())
				return &Error{Store: tx.store.name, Kind: ErrDamaged, Cause: cause}
			}
		}
		return fn(row)
	})
}

// All returns the rows of a query. See Each for T.
func All[T any](tx *Tx, sql string, args ...any) (rows []T, err error) {
	err = Each(tx, func(row T) error {
		rows = append(rows, row)
		return nil
	}, sql, args...)
	return rows, err
}

var errEnough = errors.New("enough rows")

// Find returns the first row of a query, if there is one. See Each for T.
func Find[T any](tx *Tx, sql string, args ...any) (first T, found bool, err error) {
	err = Each(tx, func(row T) error {
		first, found = row, true
		return errEnough
	}, sql, args...)
	if errors.Is(err, errEnough) {
		err = nil
	}
	return first, found, err
}

// One returns the first row of a query, or ErrNoRow. See Each for T.
func One[T any](tx *Tx, sql string, args ...any) (T, error) {
	first, found, err := Find[T](tx, sql, args...)
	if err == nil && !found {
		err = ErrNoRow
	}
	return first, err
}

// appendFields lists the variables in v that take one column each.
func appendFields(list []reflect.Value, v reflect.Value) []reflect.Value {
	if v.Kind() != reflect.Struct || v.Type() == timeType {
		return append(list, v)
	}
	for i := range v.NumField() {
		if field := v.Field(i); field.CanSet() {
			list = appendFields(list, field)
		}
	}
	return list
}

// List returns the parameters for the right side of an IN, such as ($2, $3), and all the arguments of the query.
// There must be an item.
func List(items []string, argsBefore ...any) (list string, args []any) {
	args = slices.Clip(argsBefore)
	parameters := make([]string, len(items))
	for i, item := range items {
		args = append(args, item)
		parameters[i] = "$" + strconv.Itoa(len(args))
	}
	return "(" + strings.Join(parameters, ", ") + ")", args
}

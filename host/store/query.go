package store

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Each calls fn with every row of a query, without holding them all. fn may make no statement of its own.
//
// T is a type that Exec takes, for a query of one column, or a struct of such, whose exported fields take
// the columns in order. A struct inside it takes as many as it has fields. NULL is the zero value.
func Each[T any](tx *Tx, fn func(T) error, sql string, args ...any) error {
	var row, zero T
	fields := leaves(nil, reflect.ValueOf(&row).Elem())
	_, err := tx.run(sql, args, func(columns []driver.Value) error {
		if len(columns) != len(fields) {
			return fmt.Errorf("store: %T takes %d columns, and %q has %d", row, len(fields), sql, len(columns))
		}
		row = zero
		for i, column := range columns {
			if !fromColumn(fields[i], column) {
				return &Error{tx.store.name, ErrDamaged, fmt.Errorf("column %d of %q holds a %T, not a %s", i+1, sql, column, fields[i].Type())}
			}
		}
		return fn(row)
	})
	return err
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

func leaves(list []reflect.Value, v reflect.Value) []reflect.Value {
	if v.Kind() != reflect.Struct || v.Type() == reflect.TypeFor[time.Time]() {
		return append(list, v)
	}
	for i := range v.NumField() {
		if field := v.Field(i); field.CanSet() {
			list = leaves(list, field)
		}
	}
	return list
}

// quoteMark begins a text that is stored quoted, because PostgreSQL takes neither NUL nor invalid UTF-8.
const quoteMark = "\x01"

func storable(text string) bool {
	return !strings.HasPrefix(text, quoteMark) && strings.IndexByte(text, 0) < 0 && utf8.ValidString(text)
}

func toColumns(args []any) []driver.Value {
	columns := make([]driver.Value, len(args))
	for i, arg := range args {
		columns[i] = toColumn(arg)
	}
	return columns
}

func toColumn(arg any) driver.Value {
	switch x := arg.(type) {
	case nil, int64, float64, bool:
		return arg
	case string:
		if storable(x) {
			return arg
		}
		return quoteMark + strconv.Quote(x)
	case []byte:
		if x == nil {
			return []byte{}
		}
		return arg
	case time.Time:
		if x.IsZero() {
			return int64(0)
		}
		return x.UnixMicro()
	}
	switch v := reflect.ValueOf(arg); {
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return int64(v.Uint())
	case v.CanFloat():
		return v.Float()
	case v.Kind() == reflect.Bool:
		return v.Bool()
	case v.Kind() == reflect.String:
		return toColumn(v.String())
	case holdsBytes(v):
		data := make([]byte, v.Len())
		reflect.Copy(reflect.ValueOf(data), v)
		return data
	}
	panic(fmt.Sprintf("store: a %T cannot be an argument", arg))
}

func holdsBytes(v reflect.Value) bool {
	return (v.Kind() == reflect.Slice || v.Kind() == reflect.Array) && v.Type().Elem().Kind() == reflect.Uint8
}

// fromColumn sets a field that holds its zero value, and reports whether the column fits it.
func fromColumn(field reflect.Value, column driver.Value) bool {
	switch x := column.(type) {
	case nil:
		return true
	case int64:
		return fromInteger(field, x)
	case bool:
		if x {
			return fromInteger(field, 1)
		}
		return fromInteger(field, 0)
	case float64:
		if field.CanFloat() {
			field.SetFloat(x)
		}
		return field.CanFloat()
	case string:
		if quoted, ok := strings.CutPrefix(x, quoteMark); ok {
			x, _ = strconv.Unquote(quoted)
		}
		if field.Kind() != reflect.String {
			return fromBytes(field, []byte(x))
		}
		field.SetString(x)
		return true
	case []byte:
		return fromBytes(field, x)
	}
	return false
}

func fromInteger(field reflect.Value, n int64) bool {
	switch {
	case field.CanInt():
		field.SetInt(n)
	case field.CanUint():
		field.SetUint(uint64(n))
	case field.CanFloat():
		field.SetFloat(float64(n))
	case field.Kind() == reflect.Bool:
		field.SetBool(n != 0)
	case field.Kind() != reflect.Struct:
		return false
	case n != 0:
		*field.Addr().Interface().(*time.Time) = time.UnixMicro(n).UTC()
	}
	return true
}

func fromBytes(field reflect.Value, data []byte) bool {
	switch {
	case field.Kind() == reflect.String:
		field.SetString(string(data))
	case !holdsBytes(field):
		return false
	case field.Kind() == reflect.Slice:
		field.SetBytes(data)
	default:
		copy(field.Bytes(), data)
		return len(data) == field.Len()
	}
	return true
}

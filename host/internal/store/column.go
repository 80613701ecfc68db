package store

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Go values become columns, and columns Go values, by the conversions of database/sql. This file adds what is
// particular to the stored format, and must never change, since released stores are written in it:
//
//   - A time is a count of microseconds, and the zero time is 0.
//   - A text that PostgreSQL would refuse, for a NUL or for invalid UTF-8, is quoteMark and then the text in Go's quotes.
//   - An array of bytes, such as a hash, is stored as its bytes, and a nil slice as no bytes.
//   - NULL reads as the zero value.

const quoteMark = "\x01"

func toColumns(args []any) []driver.Value {
	columns := make([]driver.Value, len(args))
	for i, arg := range args {
		columns[i] = toColumn(arg)
	}
	return columns
}

// withOwnBytes replaces each slice of bytes with a copy, for a statement that is sent later.
func withOwnBytes(columns []driver.Value) []driver.Value {
	for i, column := range columns {
		if data, ok := column.([]byte); ok {
			columns[i] = append([]byte{}, data...)
		}
	}
	return columns
}

// toColumn panics on a type that no column can hold, which is a mistake in the calling code.
func toColumn(arg any) driver.Value {
	switch x := arg.(type) {
	case nil, int64, float64, bool:
		return arg
	case string:
		if strings.HasPrefix(x, quoteMark) || strings.IndexByte(x, 0) >= 0 || !utf8.ValidString(x) {
			return quoteMark + strconv.Quote(x)
		}
		return arg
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
	v := reflect.ValueOf(arg)
	switch {
	case v.CanUint():
		return int64(v.Uint()) // database/sql refuses the upper half of the range
	case v.Kind() == reflect.Array && holdsBytes(v):
		data := make([]byte, v.Len())
		reflect.Copy(reflect.ValueOf(data), v)
		return data
	}
	plain, err := driver.DefaultParameterConverter.ConvertValue(arg)
	if err != nil {
		panic(fmt.Sprintf("store: a %T cannot be an argument", arg))
	}
	return toColumn(plain)
}

// fromColumn sets a field that holds its zero value, and reports whether the column fits it.
func fromColumn(field reflect.Value, column driver.Value) bool {
	if column == nil {
		return true
	}
	if text, ok := column.(string); ok && strings.HasPrefix(text, quoteMark) {
		column, _ = strconv.Unquote(text[len(quoteMark):]) // a damaged text reads as empty
	}
	switch {
	case field.Kind() == reflect.String:
		return convert(column, field.SetString)
	case field.Kind() == reflect.Bool:
		return convert(column, field.SetBool)
	case field.CanInt():
		return convert(column, field.SetInt)
	case field.CanFloat():
		return convert(column, field.SetFloat)
	case field.CanUint():
		return convert(column, func(n int64) { field.SetUint(uint64(n)) })
	case field.Type() == timeType:
		return convert(column, func(microseconds int64) {
			if microseconds != 0 {
				*field.Addr().Interface().(*time.Time) = time.UnixMicro(microseconds).UTC()
			}
		})
	case field.Kind() == reflect.Slice && holdsBytes(field):
		return convert(column, field.SetBytes)
	case field.Kind() == reflect.Array && holdsBytes(field):
		var data []byte
		ok := convert(column, func(read []byte) { data = read })
		copy(field.Bytes(), data)
		return ok && len(data) == field.Len()
	}
	return false
}

// convert passes the column to set as a T, if it can be one. The library's error is dropped because it quotes the value.
func convert[T any](column driver.Value, set func(T)) bool {
	if same, ok := column.(T); ok {
		set(same)
		return true
	}
	var converted sql.Null[T]
	if converted.Scan(column) != nil {
		return false
	}
	set(converted.V)
	return true
}

var timeType = reflect.TypeFor[time.Time]()

// holdsBytes takes a slice or an array.
func holdsBytes(v reflect.Value) bool { return v.Type().Elem().Kind() == reflect.Uint8 }

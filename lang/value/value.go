// Package value defines what programs compute with: values, Money, three-valued logic and provenance.
package value

import (
	"math"
	"slices"
	"strings"
)

// Kind tells values apart.
type Kind uint8

// The kinds of value.
const (
	KindUndefined Kind = iota
	KindNull
	KindBool
	KindInt
	KindReal
	KindMoney
	KindString
	KindSymbol
	KindList
	KindRecord
)

var kindNames = [...]string{"undefined", "null", "boolean", "integer", "real", "money", "string", "symbol", "list", "record"}

func (k Kind) String() string { return kindNames[k] }

// Value is immutable and cheap to copy. The zero Value is undefined.
type Value struct {
	text  string
	parts *parts
	bits  uint64
	kind  Kind
}

type parts struct {
	items  []Value
	fields []Field
}

// Field is one entry of a record.
type Field struct {
	Name  string
	Value Value
}

// Null returns the null that a host may pass inside a record.
func Null() Value { return Value{kind: KindNull} }

// Bool returns a boolean.
func Bool(b bool) Value {
	if b {
		return Value{kind: KindBool, bits: 1}
	}
	return Value{kind: KindBool}
}

// Int returns an integer.
func Int(n int64) Value { return Value{kind: KindInt, bits: uint64(n)} }

// Real returns a real number.
func Real(x float64) Value { return Value{kind: KindReal, bits: math.Float64bits(x)} }

// Amount returns an amount of money.
func Amount(m Money) Value { return Value{kind: KindMoney, bits: uint64(m)} }

// String returns a string.
func String(s string) Value { return Value{kind: KindString, text: s} }

// Symbol returns a symbolic constant.
func Symbol(name string) Value { return Value{kind: KindSymbol, text: name} }

// List returns a list, which takes ownership of items.
func List(items ...Value) Value { return Value{kind: KindList, parts: &parts{items: items}} }

// Record returns a record, which takes ownership of fields and keeps their order. Names must differ.
func Record(fields ...Field) Value { return Value{kind: KindRecord, parts: &parts{fields: fields}} }

// Kind returns the kind of v.
func (v Value) Kind() Kind { return v.kind }

// Defined reports whether v is a value at all.
func (v Value) Defined() bool { return v.kind != KindUndefined }

// Bool returns the content of a boolean.
func (v Value) Bool() bool { return v.bits != 0 }

// Int returns the content of an integer.
func (v Value) Int() int64 { return int64(v.bits) }

// Real returns the content of a real.
func (v Value) Real() float64 { return math.Float64frombits(v.bits) }

// Money returns the content of an amount.
func (v Value) Money() Money { return Money(v.bits) }

// Str returns the content of a string or the name of a symbol.
func (v Value) Str() string { return v.text }

// Items returns the elements of a list, which the caller must not change.
func (v Value) Items() []Value {
	if v.parts == nil {
		return nil
	}
	return v.parts.items
}

// Fields returns the entries of a record, which the caller must not change.
func (v Value) Fields() []Field {
	if v.parts == nil {
		return nil
	}
	return v.parts.fields
}

// Field returns the named entry of a record, or undefined.
func (v Value) Field(name string) Value {
	fields := v.Fields()
	if i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == name }); i >= 0 {
		return fields[i].Value
	}
	return Value{}
}

// Under reports whether path is root or lies below it by whole segments.
func Under(path, root string) bool {
	return strings.HasPrefix(path, root) && (len(path) == len(root) || path[len(root)] == '.')
}

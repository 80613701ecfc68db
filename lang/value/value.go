// Package value defines what programs compute with: values, Money, three-valued logic and provenance.
//
// A Value is a small immutable struct, so it is passed by copy and shared freely between runs. Money is a whole number of
// millionths of a dollar, and never a real. Every operation of the language on values is a function here, which the engine
// calls and the verifier folds constants with. Provenance travels beside a value, in a Labelled.
package value

import (
	"math"
	"math/big"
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

var kindNames = [...]string{"undefined", "null", "boolean", "integer", "real", "money", "string", "symbol", "list", "record", "wide"}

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
	// A part may be shared many times over, so these are kept as it is built and never by a walk.
	depth, size int
	gathered    bool // see Gathered

	// These hold what is too large to be stored.
	wide *big.Int
	far  *moment
}

// The limits of one value, whether it is read from outside or built by a program.
const (
	MaxBytes = 16 << 20
	MaxDepth = 200
)

func (p *parts) count(v Value) {
	depth, size := 1, 1+len(v.text)
	if v.parts != nil {
		depth, size = v.parts.depth+1, v.parts.size+1
	}
	p.depth, p.size = max(p.depth, depth), min(p.size+size, math.MaxInt32/2)
}

// Oversized reports whether v is past MaxBytes or MaxDepth.
func (v Value) Oversized() bool {
	return v.parts != nil && (v.parts.depth > MaxDepth || v.parts.size > MaxBytes)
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
func List(items ...Value) Value {
	p := &parts{items: items}
	for _, item := range items {
		p.count(item)
	}
	return Value{kind: KindList, parts: p}
}

// Record returns a record, which takes ownership of fields and keeps their order. Names must differ.
func Record(fields ...Field) Value {
	if len(fields) == 0 {
		return Value{kind: KindRecord}
	}
	p := &parts{fields: fields}
	for i := range fields {
		p.count(fields[i].Value)
	}
	return Value{kind: KindRecord, parts: p}
}

// Log is a list that only grows, and whose value can be taken after each append at no cost.
type Log struct{ parts parts }

// Append adds an item at the end.
func (l *Log) Append(item Value) {
	l.parts.items = append(l.parts.items, item)
	l.parts.count(item)
}

// Items returns the items so far, which the caller must not change.
func (l *Log) Items() []Value { return slices.Clip(l.parts.items) }

// Value returns the list as it stands.
func (l *Log) Value() Value {
	return Value{kind: KindList, parts: &parts{items: l.Items(), depth: l.parts.depth, size: l.parts.size}}
}

// Kind returns the kind of v.
func (v Value) Kind() Kind { return v.kind }

// Defined reports whether v is a value at all.
func (v Value) Defined() bool { return v.kind != KindUndefined }

// Present reports whether v is defined and not null, which is how JSON says that there is nothing.
func (v Value) Present() bool { return v.kind > KindNull }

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

// At follows a dotted path into nested records. A field whose own name holds dots is found too, the longest name first.
func (v Value) At(path string) Value {
	for end := len(path); end >= 0 && v.kind == KindRecord; end = strings.LastIndexByte(path[:end], '.') {
		found := v.Field(path[:end])
		if end < len(path) {
			found = found.At(path[end+1:])
		}
		if found.Defined() {
			return found
		}
	}
	return Value{}
}

// IsText reports whether v is a string or a symbol.
func (v Value) IsText() bool { return v.kind == KindString || v.kind == KindSymbol }

// IsNumber reports whether v is an integer or a real.
func (v Value) IsNumber() bool { return v.kind == KindInt || v.kind == KindReal }

// Float returns the content of an integer or a real.
func (v Value) Float() float64 {
	if v.kind == KindInt {
		return float64(v.Int())
	}
	return v.Real()
}

// IsNaN reports whether v is the real that is not a number.
func (v Value) IsNaN() bool { return v.kind == KindReal && math.IsNaN(v.Real()) }

// NonFinite reports whether v is an infinite real or NaN.
func (v Value) NonFinite() bool {
	const exponent = 0x7FF << 52
	return v.kind == KindReal && v.bits&exponent == exponent
}

// Under reports whether path is root or lies below it by whole segments.
func Under(path, root string) bool {
	return strings.HasPrefix(path, root) && (len(path) == len(root) || path[len(root)] == '.')
}

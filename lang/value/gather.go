package value

// A path that goes through a list, as `order.lines.price` does, gathers that field from every element.
// Whoever writes `order.lines.sku == "gift"` takes the path for one value, and a plain false would let the call through.
// So the list remembers how it was made, wherever it is copied to, and does not pass for a single value.

import (
	"errors"
	"math/big"
	"slices"
	"strings"
)

// Gather returns a gathered list, which takes ownership of items.
func Gather(items ...Value) Value {
	list := List(items...)
	list.parts.gathered = true
	return list
}

// Gathered reports whether v is the list of a field of every element of another.
func (v Value) Gathered() bool { return v.kind == KindList && v.parts != nil && v.parts.gathered }

// WithTexts returns a list in which each text is changed, and any other element is as it was.
func (v Value) WithTexts(change func(string) string) Value {
	items := slices.Clone(v.Items())
	for i, item := range items {
		if item.IsText() {
			items[i] = String(change(item.Str()))
		}
	}
	if v.Gathered() {
		return Gather(items...)
	}
	return List(items...)
}

// Single returns v for use where one value is wanted, which a gathered list is not.
func (v Value) Single() Value {
	if v.Gathered() {
		return Value{}
	}
	return v
}

// Reach is At for a path that may go through lists.
func (c Calculator) Reach(v Value, path string) Value {
	if c.Narrow {
		return v.At(path)
	}
	return v.reach(path)
}

func (v Value) reach(path string) Value {
	if v.kind == KindList {
		return v.fieldOfEach(path)
	}
	var found Value
	for end := len(path); end >= 0 && v.kind == KindRecord; end = strings.LastIndexByte(path[:end], '.') {
		part := v.Field(path[:end])
		if end < len(path) {
			part = part.reach(path[end+1:])
		}
		found = either(found, part)
	}
	return found
}

// either joins two answers to one path, as in `{"to.id": 1, "to": {"id": 2}}`. If they differ it gathers both,
// so that whoever wrote the record cannot show one to a rule and the other to the tool.
func either(first, second Value) Value {
	switch {
	case !first.Defined():
		return second
	case !second.Defined(), Identical(first, second):
		return first
	}
	return Gather(appendFlat(appendFlat(nil, first), second)...)
}

// fieldOfEach leaves a gap for each element that lacks the field. If all of them do, the path is undefined, as a misspelt one is.
func (v Value) fieldOfEach(path string) Value {
	if StartsWithNumber(path) {
		return Value{}
	}
	items, found := make([]Value, 0, v.Len()), v.Len() == 0
	for _, element := range v.Items() {
		field := element.reach(path)
		items, found = appendFlat(items, field), found || field.Defined()
	}
	if !found {
		return Value{}
	}
	return Gather(items...)
}

// StartsWithNumber reports whether the first segment of a path is all digits. That looks like a position, and gathers nothing.
func StartsWithNumber(path string) bool {
	first, _, _ := strings.Cut(path, ".")
	return strings.Trim(first, "0123456789") == ""
}

// appendFlat puts the elements of a list in its place, so that IN and `sum` see through lists within lists.
func appendFlat(items []Value, v Value) []Value {
	if v.kind != KindList {
		return append(items, v)
	}
	for _, item := range v.Items() {
		items = appendFlat(items, item)
	}
	return items
}

var (
	errNotList    = errors.New("the operand is not a list")
	errGap        = errors.New("an element of the list is undefined")
	errNotSummand = errors.New("an element of the list is not a number or an amount")
)

// Sum is `sum`. It adds decimals exactly and rounds once, so the prices 0.1 and 0.2 from a JSON reply come to $0.30.
func (Calculator) Sum(list Value) (Value, error) {
	if list.kind != KindList {
		return Value{}, errNotList
	}
	items := list.Items()
	if slices.ContainsFunc(items, func(item Value) bool { return !item.Defined() }) {
		return Value{}, errGap
	}
	total, kind, allAmounts := new(big.Rat), KindInt, true
	for _, item := range items {
		term := summand(item)
		size, ok := term.Exact()
		if !ok {
			return Value{}, errNotSummand
		}
		_, isAmount := term.AsMoney()
		total.Add(total, size)
		kind, allAmounts = max(kind, term.kind), allAmounts && isAmount
	}
	if kind == KindMoney && !allAmounts {
		return Value{}, errNotAmount
	}
	sum := nearest(kind, total)
	if sum.kind == kindWide || sum.NonFinite() {
		return Value{}, errOverflow
	}
	return sum, nil
}

// summand reads a text as the number or the amount that it spells.
func summand(v Value) Value {
	if !v.IsText() {
		return v
	}
	if n, ok := String(v.text).Number(); ok {
		return n
	}
	if m, ok := v.AsMoney(); ok {
		return Amount(m)
	}
	return Value{}
}

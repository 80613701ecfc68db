package value

// How a value reads inside a text with values. That is for people, unlike String, which spells a value as a program would.

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

var (
	errLongText  = fmt.Errorf("the text is past the limit of %d MiB", MaxBytes>>20)
	errNotFinite = errors.New("the number is not finite")
)

// Join returns the text in which each part reads as people write it. It is undefined if any part is undefined or null,
// or holds something that is.
func Join(parts ...Value) (Value, error) {
	var w wording
	for _, part := range parts {
		w.write(part)
	}
	if w.err != nil || w.lacking {
		return Value{}, w.err
	}
	return String(w.text.String()), nil
}

type wording struct {
	text    strings.Builder
	lacking bool
	err     error
}

func (w *wording) add(text string) {
	if w.text.Len()+len(text) > MaxBytes {
		w.err = errLongText
		return
	}
	w.text.WriteString(text)
}

func (w *wording) write(v Value) {
	if w.err != nil {
		return
	}
	switch v.kind {
	case KindUndefined, KindNull:
		w.lacking = true
	case KindBool:
		w.add(yesOrNo(v.Bool()))
	case KindReal:
		w.writeReal(v)
	case KindInt, KindMoney, KindString, KindSymbol:
		w.add(v.Text())
	case KindList:
		for i, item := range v.Items() {
			w.separate(i)
			w.writeInner(item)
		}
	case KindRecord:
		for i, field := range v.Fields() {
			w.separate(i)
			w.add(field.Name + ": ")
			w.writeInner(field.Value)
		}
	case kindWide:
		w.err = errOverflow
	}
}

func yesOrNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}

// writeReal writes no exponent, no `.0` and no `-0`.
func (w *wording) writeReal(v Value) {
	switch {
	case v.NonFinite():
		w.err = errNotFinite
	case v.Real() == 0:
		w.add("0")
	default:
		w.add(strconv.FormatFloat(v.Real(), 'f', -1, 64))
	}
}

func (w *wording) separate(index int) {
	if index > 0 {
		w.add(", ")
	}
}

// writeInner puts a list or a record that lies inside another in parentheses.
func (w *wording) writeInner(v Value) {
	if v.kind != KindList && v.kind != KindRecord {
		w.write(v)
		return
	}
	w.add("(")
	w.write(v)
	w.add(")")
}

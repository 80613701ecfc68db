package value

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// This file reads JSON by recursive descent, straight into Values. Records, replies and stored runs all come through it, and need
// what encoding/json does not give: keys in order, repeated keys and bad UTF-8 refused, and a message that says what was expected.

// JSONError says what is wrong with a JSON text, and where.
type JSONError struct {
	Offset       int // in bytes, from 0
	Line, Column int // from 1
	Cause        string
}

func (e *JSONError) Error() string {
	if e.Line == 1 {
		return fmt.Sprintf("%s at column %d", e.Cause, e.Column)
	}
	return fmt.Sprintf("%s at line %d, column %d", e.Cause, e.Line, e.Column)
}

// ErrTooLarge is the answer to a text that is past MaxBytes.
var ErrTooLarge = fmt.Errorf("the value is larger than the limit of %d MiB", MaxBytes>>20)

// ParseJSON reads one JSON value, within MaxBytes and MaxDepth. Records keep the order of their keys, and a repeated
// key is an error. A numeral without a point or exponent is an integer; one past 64 bits keeps its digits as a string.
// A fault in the text is a *JSONError.
func ParseJSON(data []byte) (Value, error) {
	if len(data) > MaxBytes {
		return Value{}, ErrTooLarge
	}
	return (&jsonReader{text: string(data), maxDepth: MaxDepth}).document()
}

// UnmarshalJSON reads v as ParseJSON does.
func (v *Value) UnmarshalJSON(data []byte) (err error) {
	*v, err = ParseJSON(data)
	return err
}

// ParseExact reads what AppendExact wrote. It has no limit on size, and leaves room for records around the deepest value.
func ParseExact(data []byte) (Value, error) {
	return (&jsonReader{text: string(data), maxDepth: 2 * MaxDepth, exact: true}).document()
}

// UnmarshalJSON reads e as ParseExact does.
func (e *Exact) UnmarshalJSON(data []byte) (err error) {
	e.Value, err = ParseExact(data)
	return err
}

// jsonReader stops at its first fault by moving to the end of the text.
type jsonReader struct {
	text     string
	at       int
	maxDepth int
	exact    bool
	verbatim bool
	fault    *JSONError
}

func (r *jsonReader) document() (Value, error) {
	v := r.value(0)
	r.peek()
	if r.at < len(r.text) {
		r.fail("there is more after the JSON value")
	}
	if r.fault != nil {
		return Value{}, r.fault
	}
	return v, nil
}

func (r *jsonReader) fail(cause string) Value {
	if r.fault == nil {
		before := r.text[:r.at]
		column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
		r.fault = &JSONError{r.at, strings.Count(before, "\n") + 1, column + 1, cause}
	}
	r.at = len(r.text)
	return Value{}
}

func (r *jsonReader) expected(what string) Value {
	if r.at == len(r.text) {
		return r.fail("the JSON is cut short: expected " + what)
	}
	found, _ := utf8.DecodeRuneInString(r.text[r.at:])
	return r.fail(fmt.Sprintf("invalid JSON: expected %s, found %q", what, found))
}

// peek skips white space and returns the next byte, or 0 at the end.
func (r *jsonReader) peek() byte {
	for ; r.at < len(r.text); r.at++ {
		if c := r.text[r.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (r *jsonReader) take(word string) bool {
	found := strings.HasPrefix(r.text[r.at:], word)
	if found {
		r.at += len(word)
	}
	return found
}

func (r *jsonReader) value(depth int) Value {
	switch c := r.peek(); {
	case c == '"':
		return String(r.string())
	case c == '-' || c >= '0' && c <= '9':
		return r.number()
	case (c == '[' || c == '{') && depth == r.maxDepth:
		return r.fail(fmt.Sprintf("the JSON is nested deeper than the limit of %d levels", r.maxDepth))
	case c == '[':
		var items []Value
		for more := r.open(']'); more; more = r.next(']') {
			items = append(items, r.value(depth+1))
		}
		return List(items...)
	case c == '{':
		return r.record(depth + 1)
	case r.take("true"):
		return Bool(true)
	case r.take("false"):
		return Bool(false)
	case r.take("null"):
		return Null()
	}
	return r.expected("a value")
}

// open passes a bracket and reports whether an entry follows.
func (r *jsonReader) open(closer byte) bool {
	r.at++
	if r.peek() == closer {
		r.at++
		return false
	}
	return true
}

func (r *jsonReader) next(closer byte) bool {
	c := r.peek()
	if c != ',' && c != closer {
		r.expected("`,` or `" + string(closer) + "`")
		return false
	}
	r.at++
	return c == ','
}

func (r *jsonReader) record(depth int) Value {
	const fewFields = 16
	var fields []Field
	var later map[string]bool
	for more := r.open('}'); more; more = r.next('}') {
		if r.peek() != '"' {
			return r.expected("a key in double quotes")
		}
		start := r.at
		name := r.string()
		if later[name] || slices.ContainsFunc(fields[:min(len(fields), fewFields)], func(f Field) bool { return f.Name == name }) {
			r.at = start
			return r.fail(fmt.Sprintf("the key %.60q is repeated", name))
		}
		r.peek()
		if !r.take(":") {
			return r.expected("`:`")
		}
		switch {
		case fields == nil:
			fields = make([]Field, 0, 2)
		case len(fields) == fewFields:
			later = map[string]bool{name: true}
		case later != nil:
			later[name] = true
		}
		fields = append(fields, Field{name, r.value(depth)})
	}
	if r.exact {
		return r.untag(fields)
	}
	return Record(fields...)
}

func (r *jsonReader) string() string {
	start, escaped := r.at, false
	for r.at++; r.at < len(r.text) && r.text[r.at] != '"'; r.at++ {
		switch c := r.text[r.at]; {
		case c == '\\' && r.at+1 < len(r.text):
			r.at, escaped = r.at+1, true
		case c < ' ':
			r.fail("invalid JSON: a string holds a raw line break or control character")
			return ""
		}
	}
	if !r.take(`"`) {
		r.expected("the end of the string")
		return ""
	}
	quoted := r.text[start:r.at]
	if !utf8.ValidString(quoted) {
		r.at = start
		r.fail("invalid JSON: a string is not UTF-8")
		return ""
	}
	if !escaped {
		return quoted[1 : len(quoted)-1]
	}
	text, ok := unescape(quoted[1 : len(quoted)-1])
	if !ok {
		r.at = start
		r.fail("invalid JSON: a string holds a bad escape")
	}
	return text
}

func (r *jsonReader) number() Value {
	start := r.at
	r.take("-")
	if !r.take("0") {
		r.digits()
	}
	wholeEnd := r.at
	if r.take(".") {
		r.digits()
	}
	if r.take("e") || r.take("E") {
		_ = r.take("+") || r.take("-")
		r.digits()
	}
	numeral := r.text[start:r.at]
	if r.verbatim {
		return Symbol(numeral)
	}
	if r.at != wholeEnd {
		x, _ := strconv.ParseFloat(numeral, 64) // past the range of reals it is infinite
		return Real(x)
	}
	if n, err := strconv.ParseInt(numeral, 10, 64); err == nil {
		return Int(n)
	}
	return String(numeral)
}

func (r *jsonReader) digits() {
	start := r.at
	for r.at < len(r.text) && r.text[r.at]-'0' < 10 {
		r.at++
	}
	if r.at == start {
		r.expected("a digit")
	}
}

// untag undoes appendTagged and escapeName.
func (r *jsonReader) untag(fields []Field) Value {
	for i, field := range fields {
		switch name := field.Name; {
		case !strings.HasPrefix(name, "$"):
		case strings.HasPrefix(name, "$$"):
			fields[i].Name = name[1:]
		case strings.HasPrefix(name, "$:"):
			fields[i].Name = r.base64(name[2:])
		case len(fields) == 1:
			return r.tagged(name, field.Value)
		default:
			return r.fail(fmt.Sprintf("the tag %.60q has other keys beside it", name))
		}
	}
	return Record(fields...)
}

func (r *jsonReader) tagged(tag string, content Value) Value {
	switch {
	case tag == "$undefined":
		return Value{}
	case tag == "$gathered" && content.kind == KindList:
		return Gather(content.Items()...)
	case content.kind != KindString:
	case tag == "$symbol":
		return Symbol(content.text)
	case tag == "$bytes":
		return String(r.base64(content.text))
	case tag == "$money":
		if m, ok := content.AsMoney(); ok {
			return Amount(m)
		}
	case tag == "$real":
		if x, err := strconv.ParseFloat(content.text, 64); err == nil {
			return Real(x)
		}
	}
	return r.fail(fmt.Sprintf("the tag %.60q is unknown or has a bad value", tag))
}

func (r *jsonReader) base64(text string) string {
	raw, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		r.fail("invalid base64")
	}
	return string(raw)
}

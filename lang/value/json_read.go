package value

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// This file makes Values of the tokens that package jsontext reads. Records, replies and stored runs all come through it, and need
// what encoding/json does not give: keys in order, exact numbers, and repeated keys and bad UTF-8 refused with their place.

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
	return (&jsonReader{maxDepth: MaxDepth}).document(data)
}

// UnmarshalJSON reads v as ParseJSON does.
func (v *Value) UnmarshalJSON(data []byte) (err error) {
	*v, err = ParseJSON(data)
	return err
}

// ParseExact reads what AppendExact wrote. It has no limit on size, and leaves room for records around the deepest value.
func ParseExact(data []byte) (Value, error) {
	return (&jsonReader{maxDepth: 2 * MaxDepth, exact: true}).document(data)
}

// UnmarshalJSON reads e as ParseExact does.
func (e *Exact) UnmarshalJSON(data []byte) (err error) {
	e.Value, err = ParseExact(data)
	return err
}

// jsonReader keeps its first fault, after which it reads no further.
type jsonReader struct {
	maxDepth int
	exact    bool
	verbatim bool

	tokens *jsontext.Decoder
	text   string // one copy of the input, which the strings without escapes share
	fault  *JSONError
}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// allowHalfPairs lets half a surrogate pair, as a client leaves when it cuts a text, be read as U+FFFD. The library ties that to
// bytes that are not UTF-8, so jsonReader.string refuses those itself.
var allowHalfPairs = jsontext.AllowInvalidUTF8(true)

func (r *jsonReader) document(data []byte) (Value, error) {
	r.text = string(data)
	r.tokens = decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(r.tokens)
	r.tokens.Reset(bytes.NewBuffer(data), allowHalfPairs) // it reads a Buffer in place, and leaves the bytes as they are

	v := r.value(0)
	if rest := strings.TrimLeft(r.text[r.offset():], " \t\r\n"); rest != "" {
		r.failAt(len(r.text)-len(rest), "there is more after the JSON value")
	}
	if r.fault != nil {
		return Value{}, r.fault
	}
	return v, nil
}

// offset is where the last token ended.
func (r *jsonReader) offset() int { return int(r.tokens.InputOffset()) }

func (r *jsonReader) fail(cause string) Value { return r.failAt(r.offset(), cause) }

func (r *jsonReader) failAt(offset int, cause string) Value {
	if r.fault == nil {
		before := r.text[:offset]
		column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
		r.fault = &JSONError{Offset: offset, Line: strings.Count(before, "\n") + 1, Column: column + 1, Cause: cause}
	}
	return Value{}
}

// accepts reports whether the library found no fault, and words the one that it found.
func (r *jsonReader) accepts(err error) bool {
	if err == nil {
		return true
	}
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !isSyntax, errors.Is(err, io.ErrUnexpectedEOF): // the input is in memory, so the only other error is its end
		r.failAt(len(r.text), "the JSON is cut short")
	case errors.Is(err, jsontext.ErrDuplicateName):
		r.failAt(int(syntax.ByteOffset), fmt.Sprintf("the key %.60q is repeated", syntax.JSONPointer.LastToken()))
	default:
		r.failAt(int(syntax.ByteOffset), "invalid JSON: "+syntax.Err.Error())
	}
	return false
}

func (r *jsonReader) value(depth int) Value {
	switch r.tokens.PeekKind() { //nolint:exhaustive // the library judges all other kinds
	case jsontext.KindString:
		return String(r.string())
	case jsontext.KindNumber:
		return r.number()
	case jsontext.KindBeginArray:
		return r.list(depth + 1)
	case jsontext.KindBeginObject:
		return r.record(depth + 1)
	default: // a literal, or else a fault that reading it brings out
		literal := r.spelling()
		if literal == "null" {
			return Null()
		}
		return Bool(literal == "true")
	}
}

// spelling reads a string, a number or a literal, and returns it as it is written. It is empty after a fault.
func (r *jsonReader) spelling() string {
	raw, err := r.tokens.ReadValue()
	if !r.accepts(err) {
		return ""
	}
	return r.text[r.offset()-len(raw) : r.offset()]
}

// open passes the bracket that begins a list or a record.
func (r *jsonReader) open(depth int) {
	_, err := r.tokens.ReadToken()
	if r.accepts(err) && depth > r.maxDepth {
		r.failAt(r.offset()-1, fmt.Sprintf("the JSON is nested deeper than the limit of %d levels", r.maxDepth))
	}
}

// more reports whether an entry follows, and otherwise passes the closing bracket.
func (r *jsonReader) more(closer jsontext.Kind) bool {
	if r.fault != nil {
		return false
	}
	if r.tokens.PeekKind() != closer {
		return true
	}
	_, err := r.tokens.ReadToken()
	r.accepts(err)
	return false
}

func (r *jsonReader) list(depth int) Value {
	var items []Value
	r.open(depth)
	for r.more(jsontext.KindEndArray) {
		items = append(items, r.value(depth))
	}
	return List(items...)
}

func (r *jsonReader) record(depth int) Value {
	var fields []Field
	r.open(depth)
	for r.more(jsontext.KindEndObject) {
		if fields == nil {
			fields = make([]Field, 0, 2)
		}
		name := r.string()
		if r.fault == nil {
			fields = append(fields, Field{name, r.value(depth)})
		}
	}
	if r.exact {
		return r.untag(fields)
	}
	return Record(fields...)
}

func (r *jsonReader) string() string {
	quoted := r.spelling()
	switch {
	case quoted == "":
		return ""
	case !utf8.ValidString(quoted):
		r.failAt(r.offset()-len(quoted), "invalid JSON: a string is not UTF-8")
		return ""
	case !strings.Contains(quoted, `\`):
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted) // the only fault left is half a pair, which it replaces
	return string(text)
}

func (r *jsonReader) number() Value {
	numeral := r.spelling()
	if r.verbatim {
		return Symbol(numeral)
	}
	if strings.ContainsAny(numeral, ".eE") {
		x, _ := strconv.ParseFloat(numeral, 64) // past the range of reals it is infinite
		return Real(x)
	}
	if n, err := strconv.ParseInt(numeral, 10, 64); err == nil {
		return Int(n)
	}
	return String(numeral)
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

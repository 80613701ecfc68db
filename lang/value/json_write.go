package value

import (
	"encoding/base64"
	"slices"
	"strconv"
	"unicode/utf8"
)

// AppendJSON appends v as plain JSON, for the world outside. A symbol becomes a string, Money a decimal
// string, what is undefined or not finite null, and a byte that is not UTF-8 the replacement character.
func AppendJSON(out []byte, v Value) []byte { return appendJSON(out, v, false) }

// MarshalJSON writes v as AppendJSON does.
func (v Value) MarshalJSON() ([]byte, error) { return AppendJSON(nil, v), nil }

// AppendExact appends v as JSON from which ParseExact gets the very same value. Identical values give the same bytes.
// It is plain JSON but for what plain JSON would lose:
//
//	{"$symbol":"red"}  {"$money":"12.50"}  {"$real":"NaN"}  {"$undefined":true}  {"$bytes":"BASE64"}  {"$gathered":[1,2]}
//
// A real always has a point or an exponent. A field name that starts with `$` gets another, and one that
// is not UTF-8 is `$:BASE64`.
func AppendExact(out []byte, v Value) []byte { return appendJSON(out, v, true) }

// Exact is a Value that encoding/json writes with AppendExact and reads with ParseExact.
type Exact struct{ Value }

// MarshalJSON writes e as AppendExact does.
func (e Exact) MarshalJSON() ([]byte, error) { return AppendExact(nil, e.Value), nil }

// IsZero lets `omitzero` leave out an undefined value.
func (v Value) IsZero() bool { return !v.Defined() }

func appendJSON(out []byte, v Value, exact bool) []byte {
	if exact && v.Gathered() {
		return append(appendJSON(append(out, `{"$gathered":`...), List(v.Items()...), exact), '}')
	}
	switch v.kind {
	case KindBool:
		return strconv.AppendBool(out, v.Bool())
	case KindInt:
		return strconv.AppendInt(out, v.Int(), 10)
	case KindList:
		out = append(out, '[')
		for i, item := range v.Items() {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, item, exact)
		}
		return append(out, ']')
	case KindRecord:
		out = append(out, '{')
		for i, field := range v.Fields() {
			if i > 0 {
				out = append(out, ',')
			}
			if exact {
				field.Name = escapeName(field.Name)
			}
			out = appendJSON(append(AppendJSONString(out, field.Name), ':'), field.Value, exact)
		}
		return append(out, '}')
	case KindReal:
		if !v.NonFinite() {
			return appendReal(out, v.Real())
		}
	}
	if exact {
		return appendTagged(out, v)
	}
	switch v.kind {
	case KindString, KindSymbol:
		return AppendJSONString(out, v.text)
	case KindMoney:
		return AppendJSONString(out, v.Money().Decimal())
	}
	return append(out, "null"...)
}

func appendTagged(out []byte, v Value) []byte {
	switch v.kind {
	case KindString:
		if utf8.ValidString(v.text) {
			return AppendJSONString(out, v.text)
		}
		out = append(base64.StdEncoding.AppendEncode(append(out, `{"$bytes":"`...), []byte(v.text)), '"')
	case KindSymbol:
		out = appendTagged(append(out, `{"$symbol":`...), String(v.text))
	case KindMoney:
		out = AppendJSONString(append(out, `{"$money":`...), v.Money().Decimal())
	case KindReal:
		out = AppendJSONString(append(out, `{"$real":`...), v.String())
	case KindUndefined:
		out = append(out, `{"$undefined":true`...)
	default:
		return append(out, "null"...)
	}
	return append(out, '}')
}

func escapeName(name string) string {
	switch {
	case !utf8.ValidString(name):
		return "$:" + base64.StdEncoding.EncodeToString([]byte(name))
	case name != "" && name[0] == '$':
		return "$" + name
	}
	return name
}

// AppendJSONString appends text as a JSON string. Whatever could end a line is escaped.
func AppendJSONString(out []byte, text string) []byte {
	const hex = "0123456789abcdef"
	out = slices.Grow(out, len(text)+len(text)/16+2) // a long text with many escapes would otherwise be copied again and again
	out = append(out, '"')
	start := 0
	for i := 0; i < len(text); {
		r, width := rune(text[i]), 1
		if r >= utf8.RuneSelf {
			r, width = utf8.DecodeRuneInString(text[i:])
		}
		i += width
		if r >= ' ' && r != '"' && r != '\\' && (r < 0x7f || r > 0x9f && width > 1 && r != '\u2028' && r != '\u2029') {
			continue
		}
		out, start = append(out, text[start:i-width]...), i
		switch r {
		case '"', '\\':
			out = append(out, '\\', byte(r))
		case '\n':
			out = append(out, `\n`...)
		case '\r':
			out = append(out, `\r`...)
		case '\t':
			out = append(out, `\t`...)
		default:
			out = append(out, '\\', 'u', hex[r>>12&15], hex[r>>8&15], hex[r>>4&15], hex[r&15])
		}
	}
	return append(append(out, text[start:]...), '"')
}

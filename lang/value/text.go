package value

import (
	"bytes"
	"math"
	"strconv"
)

// Text is the text of a value: a string or symbol as it stands, and anything else as String spells it.
func (v Value) Text() string {
	if v.IsText() {
		return v.text
	}
	return v.String()
}

// String spells v as a program would, with strings in quotes.
func (v Value) String() string { return string(v.appendSpelling(nil)) }

func (v Value) appendSpelling(out []byte) []byte {
	switch v.kind {
	case KindBool:
		return strconv.AppendBool(out, v.Bool())
	case KindInt:
		return strconv.AppendInt(out, v.Int(), 10)
	case KindReal:
		return appendReal(out, v.Real())
	case KindMoney:
		return append(out, v.Money().String()...)
	case KindString:
		return AppendJSONString(out, v.text)
	case KindSymbol:
		return append(out, v.text...)
	case KindList:
		out = append(out, '[')
		for i, item := range v.Items() {
			if i > 0 {
				out = append(out, ", "...)
			}
			out = item.appendSpelling(out)
		}
		return append(out, ']')
	case KindRecord:
		out = append(out, '{')
		for i, field := range v.Fields() {
			if i > 0 {
				out = append(out, ", "...)
			}
			out = field.Value.appendSpelling(append(append(out, field.Name...), ": "...))
		}
		return append(out, '}')
	}
	return append(out, v.kind.String()...)
}

// appendReal writes the shortest digits that read back as x, and never what would read as an integer.
func appendReal(out []byte, x float64) []byte {
	if size := math.Abs(x); size != 0 && !(size >= 1e-6 && size < 1e21) {
		return strconv.AppendFloat(out, x, 'e', -1, 64)
	}
	start := len(out)
	out = strconv.AppendFloat(out, x, 'f', -1, 64)
	if bytes.IndexByte(out[start:], '.') < 0 {
		out = append(out, ".0"...)
	}
	return out
}

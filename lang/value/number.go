package value

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// ParseNumber reads a finite decimal numeral, with an optional sign and exponent and with spaces around it.
// The result is an integer when the text spells one that fits, and otherwise a real.
func ParseNumber(text string) (Value, bool) {
	text = strings.TrimSpace(text)
	whole := true
	for i := range len(text) {
		switch c := text[i]; {
		case c >= '0' && c <= '9':
		case c == '+' || c == '-':
			if i > 0 && text[i-1]|0x20 != 'e' {
				return Value{}, false
			}
		case c == '.' || i > 0 && c|0x20 == 'e':
			whole = false
		default:
			return Value{}, false
		}
	}
	if text == "" {
		return Value{}, false
	}
	if whole {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return Int(n), true
		}
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return Value{}, false
	}
	return Real(x), true
}

// Number reads v as arithmetic and order do: a boolean is 1 or 0, a string may spell a number, and a symbol never does.
func (v Value) Number() (Value, bool) {
	switch v.kind {
	case KindInt, KindReal:
		return v, true
	case KindBool:
		return Int(v.Int()), true
	case KindString:
		return ParseNumber(v.text)
	}
	return Value{}, false
}

// compareNumbers is exact, also between an integer and a real that cannot hold it. It fails on NaN.
func compareNumbers(a, b Value) (int, bool) {
	if a.kind == KindInt && b.kind == KindInt {
		return cmp.Compare(a.Int(), b.Int()), true
	}
	x, y := a.Float(), b.Float()
	switch {
	case x < y:
		return -1, true
	case x > y:
		return 1, true
	case x != y:
		return 0, false
	case a.kind == b.kind:
		return 0, true
	case a.kind == KindReal:
		return -compareNear(b.Int(), x), true
	}
	return compareNear(a.Int(), y), true
}

// compareNear orders an integer and the real that it rounds to.
func compareNear(n int64, x float64) int {
	if whole, ok := truncate(x); ok {
		return cmp.Compare(n, whole)
	}
	return -1
}

func truncate(x float64) (int64, bool) {
	if !(x >= math.MinInt64 && x < -math.MinInt64) {
		return 0, false
	}
	return int64(x), true
}

package value

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// unescape reads what stands between the quotes of a JSON string, and reports false for a bad escape.
// It gives what encoding/json gives, which would go through the text three times and copy it as often.
func unescape(escaped string) (string, bool) {
	const letters, meanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	var text strings.Builder
	text.Grow(len(escaped))
	for {
		at := strings.IndexByte(escaped, '\\')
		if at < 0 {
			text.WriteString(escaped)
			return text.String(), true
		}
		text.WriteString(escaped[:at])
		escaped = escaped[at:]
		if r, rest, ok := cutCodePoint(escaped); ok {
			text.WriteRune(r)
			escaped = rest
			continue
		}
		if len(escaped) < 2 {
			return "", false
		}
		letter := strings.IndexByte(letters, escaped[1])
		if letter < 0 {
			return "", false
		}
		text.WriteByte(meanings[letter])
		escaped = escaped[2:]
	}
}

// cutCodePoint reads a leading \uXXXX, or a surrogate pair of them. Half a pair is no valid rune, and so is written as U+FFFD.
func cutCodePoint(text string) (r rune, rest string, ok bool) {
	r, rest, ok = cutCodeUnit(text)
	if !utf16.IsSurrogate(r) {
		return r, rest, ok
	}
	second, afterPair, _ := cutCodeUnit(rest)
	if pair := utf16.DecodeRune(r, second); pair != unicode.ReplacementChar {
		return pair, afterPair, true
	}
	return r, rest, true
}

func cutCodeUnit(text string) (unit rune, rest string, ok bool) {
	const length = len(`\u0000`)
	if len(text) < length || !strings.HasPrefix(text, `\u`) {
		return 0, text, false
	}
	number, err := strconv.ParseUint(text[2:length], 16, 16)
	if err != nil {
		return 0, text, false
	}
	return rune(number), text[length:], true
}

package secret

import (
	"html"
	"iter"
	"strconv"
	"strings"
	"unicode/utf16"
)

// deepest bounds the layers of escapes. JSON in a URL in JSON has three.
const deepest = 8

// layer is a text with some layers of escapes taken out.
type layer struct {
	text string
	// offsets gives the place in the first layer of each byte, and of the end. It is nil in that layer, and where nobody asks.
	offsets []int32
}

func (l layer) offset(i int) int {
	if l.offsets == nil {
		return i
	}
	return int(l.offsets[i])
}

// layersOf yields a text, and then what is left each time that one more layer of escapes is taken out.
func layersOf(text string, withOffsets bool) iter.Seq[layer] {
	return func(yield func(layer) bool) {
		current := layer{text: text}
		for depth := 0; yield(current) && depth < deepest; depth++ {
			next, changed := current.unescaped(withOffsets)
			if !changed {
				return
			}
			current = next
		}
	}
}

func (l layer) unescaped(withOffsets bool) (next layer, changed bool) {
	if !strings.ContainsAny(l.text, `\%&+"'`) {
		return l, false
	}
	plain := make([]byte, 0, len(l.text))
	for i := 0; i < len(l.text); {
		meaning, size := escapeAt(l.text[i:])
		if size == 0 {
			meaning, size = l.text[i:i+1], 1
		} else {
			changed = true
		}
		plain = append(plain, meaning...)
		for withOffsets && len(next.offsets) < len(plain) {
			next.offsets = append(next.offsets, int32(l.offset(i)))
		}
		i += size
	}
	if withOffsets {
		next.offsets = append(next.offsets, int32(l.offset(len(l.text))))
	}
	next.text = string(plain)
	return next, changed
}

// escapeAt reads the escape that a text begins with. Its size is 0 if there is none.
func escapeAt(text string) (meaning string, size int) {
	if len(text) < 2 {
		return "", 0
	}
	switch text[0] {
	case '\\':
		return backslashEscape(text)
	case '%':
		if code, ok := hexAt(text[1:], 2); ok {
			return string([]byte{byte(code)}), len("%20")
		}
	case '+':
		return " ", 1
	case '&':
		return entity(text)
	case '"', '\'':
		if text[1] == text[0] { // as in CSV and SQL
			return text[:1], 2
		}
	}
	return "", 0
}

// backslashEscape reads those of JSON, Go, Python and the shells.
func backslashEscape(text string) (meaning string, size int) {
	const unitSize = len(`\u0000`)
	if high, ok := utf16Unit(text); ok && utf16.IsSurrogate(high) {
		if low, ok := utf16Unit(text[unitSize:]); ok {
			return string(utf16.DecodeRune(high, low)), 2 * unitSize
		}
	}
	code, isRune, rest, err := strconv.UnquoteChar(text, 0)
	switch {
	case err != nil:
		return text[1:2], 2 // any other character stands for itself
	case isRune:
		return string(code), len(text) - len(rest)
	}
	return string([]byte{byte(code)}), len(text) - len(rest)
}

func utf16Unit(text string) (rune, bool) {
	digits, isUnit := strings.CutPrefix(text, `\u`)
	code, ok := hexAt(digits, 4)
	return rune(code), isUnit && ok
}

func hexAt(text string, digits int) (uint64, bool) {
	if len(text) < digits {
		return 0, false
	}
	code, err := strconv.ParseUint(text[:digits], 16, 16)
	return code, err == nil
}

// entity reads a character reference of HTML or XML.
func entity(text string) (meaning string, size int) {
	const longest = 32
	size = strings.IndexByte(text[:min(len(text), longest)], ';') + 1
	if size == 0 || strings.ContainsAny(text[1:size], `& \%`) {
		return "", 0
	}
	meaning = html.UnescapeString(text[:size])
	if meaning == text[:size] {
		return "", 0
	}
	return meaning, size
}

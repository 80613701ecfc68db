package source

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable escapes what could move a terminal's cursor, change its colours or reorder its text.
// Every text from outside goes through it on the way to a terminal.
func Printable(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if !strings.ContainsFunc(text, steersTerminal) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if steersTerminal(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// PrintableLines is Printable for a text that keeps its line breaks.
func PrintableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Printable(line)
	}
	return strings.Join(lines, "\n")
}

func steersTerminal(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Shorten cuts text after at most the given number of characters, and marks the cut.
func Shorten(text string, most int) string {
	count := 0
	for at := range text {
		if count++; count > most {
			return text[:at] + "…"
		}
	}
	return text
}

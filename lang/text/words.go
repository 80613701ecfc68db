package text

import (
	"strings"
	"unicode"
)

// Words returns the words of a name or a phrase in lower case, so that `nextPageURL` and `Next-Page-Url` have the same.
func Words(name string) (words []string) {
	for run := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		start, afterLower := 0, false
		for at, letter := range run {
			if afterLower && unicode.IsUpper(letter) {
				words = append(words, strings.ToLower(run[start:at]))
				start = at
			}
			afterLower = unicode.IsLower(letter)
		}
		words = append(words, strings.ToLower(run[start:]))
	}
	return words
}

package text

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Fold returns a text without letter case, spacing, invisible characters or differences of Unicode form.
func Fold(written string) string {
	if IsASCII(written) {
		return foldASCII(written)
	}
	folded := strings.Map(visible, written)
	if IsASCII(folded) {
		return foldASCII(folded)
	}
	// This is Unicode's compatibility caseless match. Decomposing can bring out more spaces.
	fold := cases.Fold()
	folded = norm.NFKD.String(fold.String(norm.NFKD.String(fold.String(norm.NFD.String(folded)))))
	return norm.NFC.String(strings.Map(visible, dottedI.Replace(folded)))
}

// foldASCII does in one pass what the rest of Fold would: it drops spaces and control characters, and lowers the letters.
func foldASCII(written string) string {
	const usualLength = 64
	folded := make([]byte, 0, usualLength)
	for _, c := range []byte(written) {
		switch {
		case 'A' <= c && c <= 'Z':
			folded = append(folded, c-'A'+'a')
		case ' ' < c && c < unicode.MaxASCII:
			folded = append(folded, c)
		}
	}
	return string(folded)
}

// IsASCII reports whether a text needs none of Unicode's tables.
func IsASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// dottedI joins the Turkish letters to i, whose capital they share.
var dottedI = strings.NewReplacer("i\u0307", "i", "\u0131", "i")

func visible(r rune) rune {
	const blankBraille = '\u2800'
	if unicode.IsSpace(r) || unicode.IsControl(r) || r == blankBraille ||
		r > unicode.MaxASCII && unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
		return -1
	}
	return r
}

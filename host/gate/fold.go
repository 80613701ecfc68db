package gate

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

const addressDigits = 40

// Fold returns the form in which payees are compared: without letter case, spacing, invisible
// characters or differences of Unicode form. An EVM address comes out as 0x and lower-case digits.
func Fold(payee string) string {
	folded := strings.Map(visible, payee)
	if isASCII(folded) {
		folded = strings.ToLower(folded)
	} else {
		// This is Unicode's compatibility caseless match. Decomposing can bring out more spaces.
		fold := cases.Fold()
		folded = norm.NFKD.String(fold.String(norm.NFKD.String(fold.String(norm.NFD.String(folded)))))
		folded = norm.NFC.String(strings.Map(visible, dottedI.Replace(folded)))
	}
	if IsHexAddress(folded) {
		return "0x" + folded
	}
	return folded
}

func isASCII(text string) bool {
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

// IsHexAddress reports whether folded text is the digits of an EVM address.
func IsHexAddress(digits string) bool {
	return len(digits) == addressDigits && strings.Trim(digits, "0123456789abcdef") == ""
}

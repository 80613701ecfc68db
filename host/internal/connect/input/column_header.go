package input

import (
	"slices"
	"strings"
	"unicode"
)

// Header tells whether a table of one column has a header, which many have not. A wrong guess must never let a call through:
// a blocklist must not lose its first value, and an allowlist must not gain its header.
type Header struct {
	// Names are the paths that the program has for the values.
	Names []string
	// Likely says that the list only permits, so that a first row which merely looks like a header is taken for one.
	Likely bool
}

var (
	// commonHeadings are a header in any list.
	commonHeadings = []string{
		"id", "ids", "key", "name", "names", "value", "code", "number",
		"email", "emails", "emailaddress", "mail", "address", "phone", "domain",
	}
	// headingWords make a first row look like a header.
	headingWords = []string{
		"account", "client", "company", "contact", "country", "customer", "host", "iban", "item", "member", "payee", "product", "recipient",
		"sender", "sku", "supplier", "user", "username", "vendor", "allowed", "approved", "allowlist", "whitelist",
	}
)

func (h Header) heads(rows []columnRow) bool {
	first := rows[0].cell
	if h.isHeading(first) {
		return true
	}
	if !h.Likely || looksLikeIdentifier(first) {
		return false
	}
	isPlain := func(row columnRow) bool { return !looksLikeIdentifier(row.cell) }
	standsOut := len(rows) > 1 && !slices.ContainsFunc(rows[1:], isPlain)
	return standsOut || h.hasOnlyHeadingWords(first)
}

func (h Header) isHeading(cell string) bool {
	folded := fold(cell)
	return slices.Contains(commonHeadings, folded) || slices.ContainsFunc(h.Names, func(path string) bool {
		return fold(path[strings.LastIndexByte(path, '.')+1:]) == folded
	})
}

// hasOnlyHeadingWords tells `Approved vendors` from `Acme Company`.
func (h Header) hasOnlyHeadingWords(cell string) bool {
	words := strings.FieldsFunc(strings.ToLower(cell), func(r rune) bool { return !unicode.IsLetter(r) })
	for _, word := range words {
		if !h.isHeading(word) && !slices.Contains(headingWords, strings.TrimSuffix(word, "s")) {
			return false
		}
	}
	return len(words) > 0
}

// looksLikeIdentifier reports whether a cell could be a number, a code, an address or a domain.
func looksLikeIdentifier(cell string) bool {
	return strings.ContainsAny(strings.TrimSuffix(cell, "."), "0123456789@.")
}

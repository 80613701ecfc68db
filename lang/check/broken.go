package check

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
)

// despiteSyntaxErrors keeps the findings that cannot be owed to what the parser had to skip: errors that one
// clause settles alone, and unknown names that occur nowhere else in the text.
func despiteSyntaxErrors(file *source.File, parsed, found diag.List) diag.List {
	brokenLines := map[int]bool{}
	for _, d := range parsed {
		brokenLines[file.LineOf(d.Span.Start)] = true
	}
	isUnknownName := func(d diag.Diagnostic) bool { return d.Code == "E001" || d.Code == "E003" || d.Code == "E015" }
	elsewhere := map[string]int{}
	separates := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for word := range strings.FieldsFuncSeq(file.Text, separates) {
		elsewhere[word]++
	}
	for _, d := range found {
		if isUnknownName(d) {
			elsewhere[file.Slice(d.Span)]--
		}
	}
	return slices.DeleteFunc(found, func(d diag.Diagnostic) bool {
		switch {
		case d.File != file:
			return false
		case brokenLines[file.LineOf(d.Span.Start)] || d.Span.Start == d.Span.End:
			return true
		case isUnknownName(d):
			return elsewhere[file.Slice(d.Span)] != 0
		}
		return !slices.Contains([]diag.Code{"E004", "E006", "E010", "E011", "E012", "E020", "E101", "E105", "E117"}, d.Code)
	})
}

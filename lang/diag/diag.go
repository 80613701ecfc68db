// Package diag defines diagnostics as data. Terminals, CI formats and editors only render them.
//
// A pass makes a Diagnostic with a Code and a place. text.go, json.go and sarif.go each write the same list in one format, and
// waiver.go holds the `agentl:allow` comments that set a finding aside.
package diag

import (
	"cmp"
	"slices"

	"github.com/agentl-dev/agentl/lang/source"
)

// Code names a kind of finding, such as E103 or W102. Codes keep their meaning for good.
type Code string

// Severity says whether a finding stops the program.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "info"
)

// Diagnostic is one finding at one place.
type Diagnostic struct {
	Code     Code
	Severity Severity
	File     *source.File
	Span     source.Span // the smallest span at fault
	Within   source.Span // a second place where a waiver may stand: the statement around Span, or the other end of the fault
	Message  string      // makes sense alone; lower case, no full stop
	Label    string      // a few words beside the carets
	Notes    []Note
	Help     string
	Fixes    []Fix
}

// Note is a fact that bears on a diagnostic. File is nil when it has no place.
type Note struct {
	Message string
	File    *source.File
	Span    source.Span
}

// Fix is a repair of the diagnostic's own file.
type Fix struct {
	Title string
	Edits []Edit
	// Widens marks a fix that could let more actions through. It is never applied unasked.
	Widens bool
}

// Edit replaces a span with new text.
type Edit struct {
	Span source.Span
	Text string
}

// List is a set of findings.
type List []Diagnostic

// Count returns how many findings have the given severity.
func (l List) Count(severity Severity) int {
	n := 0
	for i := range l {
		if l[i].Severity == severity {
			n++
		}
	}
	return n
}

// HasErrors reports whether any finding is an error.
func (l List) HasErrors() bool { return l.Count(Error) > 0 }

// Sort orders findings by file, position and code.
func (l List) Sort() {
	slices.SortStableFunc(l, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.File.Name, b.File.Name), cmp.Compare(a.Span.Start, b.Span.Start), cmp.Compare(a.Code, b.Code))
	})
}

// Distinct sorts the findings and drops those that repeat, as they do when two programs share a constitution.
func (l List) Distinct() List {
	type key struct {
		file, message string
		span          source.Span
	}
	l.Sort()
	seen := make(map[key]bool, len(l))
	return slices.DeleteFunc(l, func(d Diagnostic) bool {
		k := key{d.File.Name, d.Message, d.Span}
		repeated := seen[k]
		seen[k] = true
		return repeated
	})
}

// Errors returns the findings that are errors.
func (l List) Errors() List {
	return slices.DeleteFunc(slices.Clone(l), func(d Diagnostic) bool { return d.Severity != Error })
}

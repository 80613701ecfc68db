package syntax

import (
	"fmt"
	"strings"

	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
)

// The codes that parsing reports.
const (
	// CodeSyntax marks text that breaks the grammar. The tree that comes with it is partial.
	CodeSyntax diag.Code = "E000"
	// CodeRepeat marks a repeat that would silently replace what came before. The tree is whole.
	CodeRepeat diag.Code = "E102"
)

// maxFaults ends the reading of a file that is not a program at all.
const maxFaults = 500

// reporter gathers the faults of one file.
type reporter struct {
	file    *source.File
	faults  diag.List
	stopped bool // the rest of the file is not worth reading
}

// finding is a diagnostic that is still being worded. It is valid until the next one is made.
type finding struct{ *diag.Diagnostic }

func (r *reporter) report(code diag.Code, at source.Span, message string) finding {
	if r.stopped {
		return finding{&diag.Diagnostic{}}
	}
	if len(r.faults) == maxFaults {
		r.stopped = true
		code, message = CodeSyntax, fmt.Sprintf("more than %d errors, so the rest of the file is not read", maxFaults)
	}
	r.faults = append(r.faults, diag.Diagnostic{Code: code, Severity: diag.Error, File: r.file, Span: at, Message: message})
	if r.stopped {
		return finding{&diag.Diagnostic{}}
	}
	return finding{&r.faults[len(r.faults)-1]}
}

func (r *reporter) fault(at source.Span, format string, args ...any) finding {
	return r.report(CodeSyntax, at, fmt.Sprintf(format, args...))
}

// stop reports a fault after which nothing else can be trusted.
func (r *reporter) stop(at source.Span, format string, args ...any) finding {
	f := r.fault(at, format, args...)
	r.stopped = true
	return f
}

func (f finding) label(text string) finding {
	f.Label = text
	return f
}

func (f finding) help(text string) finding {
	f.Help = text
	return f
}

func (f finding) note(at source.Span, message string) finding {
	f.Notes = append(f.Notes, diag.Note{Message: message, File: f.File, Span: at})
	return f
}

// replace advises text in place of what is at fault, and offers that as a fix.
func (f finding) replace(text string) finding {
	switch shown := strings.TrimSpace(text); {
	case text == "":
		f.Help = "remove it"
	case shown == "":
		f.Help = "use an ordinary space"
	default:
		f.Help = "write " + quote(shown)
	}
	f.Fixes = []diag.Fix{{Title: f.Help, Edits: []diag.Edit{{Span: f.Span, Text: text}}, Widens: text == "ALLOW"}}
	return f
}

// quote shows a piece of the file inside a message.
func quote(text string) string {
	const most = 48
	short := fmt.Sprintf("%.*s", most, firstLine(text))
	if short != text {
		short += "…"
	}
	return "`" + source.Printable(short) + "`"
}

func (r *reporter) startsLine(offset int32) bool {
	before := strings.TrimRight(r.file.Text[:offset], " \t\u00A0")
	return before == "" || before[len(before)-1] == '\n'
}

// indentAt measures the indentation of the line that holds offset.
func (r *reporter) indentAt(offset int32) int {
	width := 0
	for _, c := range r.file.Slice(r.file.Line(r.file.LineOf(offset))) {
		switch c {
		case ' ', '\u00A0':
			width++
		case '\t':
			width += 4
		default:
			return width
		}
	}
	return width
}

func (r *reporter) sameLine(a, b int32) bool { return r.file.LineOf(a) == r.file.LineOf(b) }

// firsts remembers where each thing that may be written only once was written.
type firsts map[string]source.Span

// once reports E102 when key was seen before, and returns whether it is new.
func (r *reporter) once(seen firsts, key string, at source.Span) bool {
	first, repeated := seen[key]
	if !repeated {
		seen[key] = at
		return true
	}
	r.report(CodeRepeat, at, fmt.Sprintf("a second %s would replace the first", quote(key))).
		label("repeated here").note(first, "the first is here").help(repeatAdvice(key))
	return false
}

func repeatAdvice(key string) string {
	switch key {
	case "WHEN", "REQUIRES":
		return "join the two conditions with `AND`"
	case "MEMORY", "DECIDE", "PLANNER", "UTILITY", "ON VERIFY.FAIL", "INPUT", "OUTPUT", "SIDE_EFFECT", "EFFECT", "USING",
		"PRODUCE", "STORE", "GRANT", "EXPECT", "SHORT_TERM", "LONG_TERM", "KNOWLEDGE", "SHARED", "CATEGORIES":
		return "put the contents of both into one `" + key + " { … }`"
	}
	return "keep one of them"
}

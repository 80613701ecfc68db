package diag

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fatih/color"
	"golang.org/x/text/width"

	"github.com/agentl-dev/agentl/lang/source"
)

// Place words where a span starts, as file:line:column.
func Place(file *source.File, span source.Span) string {
	at := file.Position(span.Start)
	return fmt.Sprintf("%s:%d:%d", source.Printable(file.Name), at.Line, at.Column)
}

// String words the diagnostic on one line.
func (d Diagnostic) String() string {
	return fmt.Sprintf("%s: %s[%s]: %s", Place(d.File, d.Span), d.Severity, d.Code, source.Printable(d.Message))
}

// WriteShort writes one line for each finding.
func WriteShort(w io.Writer, l List) error {
	out := bufio.NewWriter(w)
	for _, d := range l {
		fmt.Fprintln(out, d)
	}
	return out.Flush()
}

// WriteText writes each finding with its line of source, and a blank line after it. It uses colour when standard output is a terminal.
func WriteText(w io.Writer, l List) error {
	out := bufio.NewWriter(w)
	for i := range l {
		writeText(out, &l[i])
	}
	return out.Flush()
}

var severityColours = map[Severity]color.Attribute{Error: color.FgRed, Warning: color.FgYellow, Info: color.FgCyan}

func writeText(out *bufio.Writer, d *Diagnostic) {
	bold := color.New(color.Bold).Sprint
	accent := color.New(severityColours[d.Severity], color.Bold).Sprint
	frame := color.New(color.FgBlue).Sprint
	number := strconv.Itoa(d.File.LineOf(d.Span.Start))
	margin := strings.Repeat(" ", len(number))
	before, marked, after := excerpt(d.File, d.Span)
	carets := strings.TrimSpace(strings.Repeat("^", max(1, columns(marked))) + " " + source.Printable(d.Label))

	fmt.Fprintf(out, "%s%s\n", accent(string(d.Severity), "[", string(d.Code), "]"), bold(": ", source.Printable(d.Message)))
	fmt.Fprintf(out, "%s%s %s\n", margin, frame("-->"), Place(d.File, d.Span))
	fmt.Fprintf(out, "%s %s\n", margin, frame("|"))
	fmt.Fprintln(out, strings.TrimRight(frame(number, " |")+" "+before+marked+after, " "))
	fmt.Fprintf(out, "%s %s %s%s\n", margin, frame("|"), strings.Repeat(" ", columns(before)), accent(carets))
	if len(d.Notes) > 0 || d.Help != "" {
		fmt.Fprintf(out, "%s %s\n", margin, frame("|"))
	}
	for _, note := range d.Notes {
		fmt.Fprintf(out, "%s %s\n", bold("note:"), indented(note.Message))
		if note.File != nil {
			fmt.Fprintf(out, "%s%s %s\n", margin, frame("-->"), Place(note.File, note.Span))
		}
	}
	if d.Help != "" {
		fmt.Fprintf(out, "%s %s\n", bold("help:"), indented(d.Help))
	}
	fmt.Fprintln(out)
}

// indented lines up the later lines of a note or a help under the first.
func indented(text string) string {
	return strings.ReplaceAll(source.PrintableLines(text), "\n", "\n      ")
}

// excerpt returns the first line of a span in three printable parts, each cut short if it is long.
func excerpt(file *source.File, span source.Span) (before, marked, after string) {
	const room = 120
	line := file.Line(file.LineOf(span.Start))
	end := min(max(span.End, span.Start), line.End)
	show := func(text string) string { return source.Printable(strings.ReplaceAll(text, "\t", "    ")) }
	head := func(text string) string { return show(source.Shorten(text, room)) }
	if before = file.Text[line.Start:span.Start]; len(before) > room {
		before = "…" + before[runeStart(before, len(before)-room):]
	}
	return show(before), head(file.Text[span.Start:end]), head(file.Text[end:line.End])
}

func runeStart(text string, offset int) int {
	for offset > 0 && !utf8.RuneStart(text[offset]) {
		offset--
	}
	return offset
}

// columns is how wide a terminal shows text.
func columns(text string) int {
	n := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		case !unicode.In(r, unicode.Mn, unicode.Cf):
			n++
		}
	}
	return n
}

// Summary words the outcome of checking some files, and points to `agentl explain`.
func (l List) Summary(files int) string {
	var counts []string
	var first Code
	for _, severity := range [...]Severity{Error, Warning} {
		if n := l.Count(severity); n > 0 {
			counts = append(counts, Plural(n, string(severity)))
		}
		for i := range l {
			if l[i].Severity == severity {
				first = cmp.Or(first, l[i].Code)
			}
		}
	}
	if len(counts) == 0 {
		return "no problems in " + Plural(files, "file")
	}
	return fmt.Sprintf("%s in %s; for more, run `agentl explain %s`", strings.Join(counts, " and "), Plural(files, "file"), first)
}

package format

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/agentl-dev/agentl/lang/source"
)

const indentWidth = 2

// writer builds the output, and carries the comments and line breaks between tokens into it.
type writer struct {
	file     *source.File
	comments []source.Span // those still to be written
	out      []byte
	at       int32 // how far the file has been written
	indent   int   // of the current line
	trailing []int // where in out each comment that ends a line of code begins
}

// gap says how to get from one token to the next.
type gap struct {
	space                 string // between them, when they share a line
	indent, commentIndent int
	split, join           bool // start a line, or do not, whatever the file does
	opens, closes         bool // no blank line stands at the start of the gap, or at its end
}

func (w *writer) write(text string, from source.Span) {
	w.out = append(w.out, text...)
	w.at = from.End
}

func (w *writer) attach(text string) { w.out = append(w.out, text...) }

func (w *writer) commentBefore(next source.Span) bool {
	return len(w.comments) > 0 && w.comments[0].Start < next.Start
}

// breaksBefore reports whether the file starts a line between what has been written and next.
func (w *writer) breaksBefore(next source.Span) bool {
	return strings.IndexByte(w.file.Text[w.at:next.Start], '\n') >= 0
}

// breaks returns 0 when next is on the same line, 2 when a blank line comes before it, and otherwise 1.
func (w *writer) breaks(next source.Span) int {
	breaks, blank := 0, false
	for _, c := range []byte(w.file.Text[w.at:next.Start]) {
		switch {
		case c == '\n' && blank:
			return 2
		case c == '\n':
			breaks, blank = 1, true
		case c != ' ' && c != '\t':
			blank = false // a comma or separator
		}
	}
	return breaks
}

func (w *writer) newLine(breaks, indent int) {
	if len(w.out) == 0 {
		return
	}
	w.out = append(w.out, "\n\n"[:breaks]...)
	for range indent * indentWidth {
		w.out = append(w.out, ' ')
	}
	w.indent = indent
}

// cross writes all that comes before next, and reports whether that started a line.
func (w *writer) cross(g gap, next source.Span) (broke bool) {
	for ; w.commentBefore(next); w.comments = w.comments[1:] {
		comment := w.comments[0]
		text := commentText(w.file, comment)
		switch breaks := w.breaks(comment); {
		case breaks > 0 && g.opens && !broke:
			w.newLine(1, g.commentIndent)
			broke = true
		case breaks > 0 || len(w.out) == 0:
			w.newLine(breaks, g.commentIndent)
			broke = true
		default:
			w.attach(" ")
			if !strings.HasPrefix(text, "/*") {
				w.trailing = append(w.trailing, len(w.out))
			}
		}
		w.write(text, comment)
		g.space = " "
	}
	breaks := w.breaks(next)
	switch {
	case g.join:
		breaks = 0
	case breaks == 0 && g.split && (!broke || g.closes), breaks > 0 && (g.closes || g.opens && !broke):
		breaks = 1
	}
	if breaks == 0 {
		w.attach(g.space)
	} else {
		w.newLine(breaks, g.indent)
	}
	return broke || breaks > 0
}

func (w *writer) finish() string {
	end := int32(len(w.file.Text))
	w.cross(gap{split: true, closes: true}, source.Span{Start: end, End: end})
	return w.aligned()
}

// aligned returns the output with the comments that end neighbouring lines in one column.
func (w *writer) aligned() string {
	var out strings.Builder
	out.Grow(len(w.out))
	done := 0
	for rest := w.trailing; len(rest) > 0; {
		run, column := 1, w.column(rest[0])
		for ; run < len(rest) && bytes.Count(w.out[rest[run-1]:rest[run]], []byte("\n")) == 1; run++ {
			column = max(column, w.column(rest[run]))
		}
		for _, start := range rest[:run] {
			out.Write(w.out[done:start])
			if column <= maxCommentColumn {
				out.WriteString(strings.Repeat(" ", column-w.column(start)))
			}
			done = start
		}
		rest = rest[run:]
	}
	out.Write(w.out[done:])
	return out.String()
}

// maxCommentColumn keeps one long line from pushing its neighbours' comments out of sight.
const maxCommentColumn = 100

func (w *writer) column(offset int) int {
	return utf8.RuneCount(w.out[bytes.LastIndexByte(w.out[:offset], '\n')+1 : offset])
}

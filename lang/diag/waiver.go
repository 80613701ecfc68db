package diag

import (
	"regexp"
	"strings"
	"sync"

	"github.com/agentl-dev/agentl/lang/source"
)

// Waiver is one code of a comment `agentl:allow CODE reason`.
type Waiver struct {
	Comment, CodeSpan source.Span
	Code              Code // empty when the comment names none
	Reason            string
}

// Waivers holds the waivers of one file. The zero Waivers is empty.
type Waivers struct {
	All []*Waiver

	file  *source.File
	index map[waiverKey]*Waiver
}

type waiverKey struct {
	code Code
	line int
}

const waiverWord = "agentl:allow"

var leadingCode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\s,]*([EWV]\d{3})\b`) })

// ReadWaivers finds the waivers among a file's comments, which are in written order. A comment after code covers
// its own line. One that stands alone covers the first line after its run of comment lines.
func ReadWaivers(file *source.File, comments []source.Span) Waivers {
	w := Waivers{file: file}
	if !strings.Contains(file.Text, waiverWord) {
		return w
	}
	w.index = map[waiverKey]*Waiver{}
	runStart, runCovers := 0, 0 // of the run of comment lines that begins below this comment
	found := make([][]*Waiver, len(comments))
	for i := len(comments) - 1; i >= 0; i-- {
		comment := comments[i]
		first, last := file.LineOf(comment.Start), file.LineOf(comment.End-1)
		covers := first
		if blank(file.Text[comment.End:file.Line(last).End]) && blank(file.Text[file.Line(first).Start:comment.Start]) {
			if runStart != last+1 {
				runCovers = last + 1
			}
			runStart, covers = first, runCovers
		}
		found[i] = waiversIn(file, comment)
		for _, waiver := range found[i] {
			if waiver.Reason != "" {
				w.index[waiverKey{waiver.Code, covers}] = waiver
			}
		}
	}
	for _, waivers := range found {
		w.All = append(w.All, waivers...)
	}
	return w
}

func blank(text string) bool { return strings.TrimLeft(text, " \t") == "" }

func waiversIn(file *source.File, comment source.Span) []*Waiver {
	rest, ok := strings.CutPrefix(strings.TrimLeft(file.Slice(comment), "/*# \t"), waiverWord)
	if !ok {
		return nil
	}
	var waivers []*Waiver
	for match := leadingCode().FindStringSubmatch(rest); match != nil; match = leadingCode().FindStringSubmatch(rest) {
		rest = rest[len(match[0]):]
		end := comment.End - int32(len(rest))
		waivers = append(waivers,
			&Waiver{Comment: comment, CodeSpan: source.Span{Start: end - int32(len(match[1])), End: end}, Code: Code(match[1])})
	}
	if waivers == nil {
		return []*Waiver{{Comment: comment, CodeSpan: comment}}
	}
	for _, waiver := range waivers {
		waiver.Reason = strings.Trim(strings.TrimSuffix(rest, "*/"), " \t\n:,-")
	}
	return waivers
}

// Find returns the waiver, with a reason, that covers a code on the line where span starts. It is nil if there is none.
func (w Waivers) Find(code Code, span source.Span) *Waiver {
	if len(w.index) == 0 {
		return nil
	}
	return w.index[waiverKey{code, w.file.LineOf(span.Start)}]
}

// Covering returns the waiver of a diagnostic, or nil. A waiver may also stand at the start of the diagnostic's Within.
// An error has none.
func (w Waivers) Covering(d *Diagnostic) *Waiver {
	if d.Severity == Error || d.File != w.file {
		return nil
	}
	if waiver := w.Find(d.Code, d.Span); waiver != nil || d.Within == (source.Span{}) {
		return waiver
	}
	return w.Find(d.Code, d.Within)
}

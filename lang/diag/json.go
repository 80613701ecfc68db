package diag

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/agentl-dev/agentl/lang/source"
)

type jsonRange struct {
	Line      int `json:"line"`
	Column    int `json:"column"`
	EndLine   int `json:"end_line"`
	EndColumn int `json:"end_column"`
}

func rangeOf(file *source.File, span source.Span) jsonRange {
	start, end := file.Position(span.Start), file.Position(max(span.Start, span.End))
	return jsonRange{start.Line, start.Column, end.Line, end.Column}
}

type jsonDiagnostic struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	File     string   `json:"file"`
	jsonRange
	Message string     `json:"message"`
	Label   string     `json:"label,omitempty"`
	Notes   []jsonNote `json:"notes,omitempty"`
	Help    string     `json:"help,omitempty"`
	Fixes   []jsonFix  `json:"fixes,omitempty"`
}

type jsonNote struct {
	Message string `json:"message"`
	File    string `json:"file,omitempty"`
	*jsonRange
}

type jsonFix struct {
	Title  string     `json:"title"`
	Widens bool       `json:"widens"`
	Edits  []jsonEdit `json:"edits"`
}

type jsonEdit struct {
	jsonRange
	Text string `json:"text"`
}

func (d *Diagnostic) record() jsonDiagnostic {
	record := jsonDiagnostic{
		Code: d.Code, Severity: d.Severity, File: d.File.Name, jsonRange: rangeOf(d.File, d.Span),
		Message: d.Message, Label: d.Label, Help: d.Help,
	}
	for _, note := range d.Notes {
		noted := jsonNote{Message: note.Message}
		if note.File != nil {
			noted.File, noted.jsonRange = note.File.Name, new(rangeOf(note.File, note.Span))
		}
		record.Notes = append(record.Notes, noted)
	}
	for _, fix := range d.Fixes {
		fixed := jsonFix{Title: fix.Title, Widens: fix.Widens}
		for _, edit := range fix.Edits {
			fixed.Edits = append(fixed.Edits, jsonEdit{rangeOf(d.File, edit.Span), edit.Text})
		}
		record.Fixes = append(record.Fixes, fixed)
	}
	return record
}

// MarshalJSON writes the diagnostic with lines and columns in place of offsets.
func (d Diagnostic) MarshalJSON() ([]byte, error) { return marshal(d.record()) }

// MarshalJSON writes an array, also for a nil list.
func (l List) MarshalJSON() ([]byte, error) {
	records := make([]jsonDiagnostic, len(l))
	for i := range l {
		records[i] = l[i].record()
	}
	return marshal(records)
}

// marshal leaves `<` and `>` as they are, since messages quote comparisons.
func marshal[T any](record T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(record)
	return out.Bytes(), err
}

// fullMessage is the message with its help, for formats that have one place for text.
func (d *Diagnostic) fullMessage() string {
	if d.Help == "" {
		return source.Printable(d.Message)
	}
	return source.Printable(d.Message) + "\nhelp: " + indented(d.Help)
}

// WriteGitHub writes workflow commands, which GitHub Actions shows as annotations.
func WriteGitHub(w io.Writer, l List) error {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	commands := map[Severity]string{Error: "error", Warning: "warning", Info: "notice"}
	out := bufio.NewWriter(w)
	for i := range l {
		d := &l[i]
		at := rangeOf(d.File, d.Span)
		place := fmt.Sprintf("line=%d,endLine=%d", at.Line, at.EndLine)
		if at.Line == at.EndLine { // GitHub takes columns only within one line
			place += fmt.Sprintf(",col=%d,endColumn=%d", at.Column, at.EndColumn)
		}
		fmt.Fprintf(out, "::%s title=%s,file=%s,%s::%s\n", commands[d.Severity], d.Code, property.Replace(source.Printable(d.File.Name)),
			place, data.Replace(d.fullMessage()))
	}
	return out.Flush()
}

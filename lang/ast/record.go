package ast

import (
	"strings"

	"github.com/agentl-dev/agentl/lang/source"
)

// RecordName is the function to which a record, such as `{ title: t }`, is lowered. No program can write this name.
// Each field is an argument, with the key as its label.
const RecordName = "{}"

// NewRecord returns the record that has the given fields.
func NewRecord(span source.Span, fields []Arg) *Apply {
	return &Apply{Span: span, Func: Name{Span: source.Span{Start: span.Start, End: span.Start}, Text: RecordName}, Args: fields}
}

// IsRecord reports whether e is a record.
func (e *Apply) IsRecord() bool { return e.Func.Text == RecordName }

func (p *printer) record(e *Apply) {
	if len(e.Args) == 0 {
		p.WriteString("{}")
		return
	}
	separator := "{ "
	for _, field := range e.Args {
		p.WriteString(separator + FormatKey(field.Label.Text) + ": ")
		p.expr(field.Value, 0)
		separator = ", "
	}
	p.WriteString(" }")
}

// FormatKey spells the key of a record. A word in upper case is quoted, since it may be reserved.
func FormatKey(key string) string {
	if isWord(key) && key != strings.ToUpper(key) {
		return key
	}
	return Quote(key)
}

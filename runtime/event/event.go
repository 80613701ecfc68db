// Package event is the trace of a run: what happened, where in the program, and on what values.
// No event holds a value that is under NEVER SEND.
package event

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Kind says what happened.
type Kind string

// The kinds of event.
const (
	Tick       Kind = "tick"
	Sensed     Kind = "sense"
	Silent     Kind = "silent"
	Goal       Kind = "goal"
	Hypothesis Kind = "hypothesis"
	Clue       Kind = "clue"
	Idle       Kind = "idle"
	Queued     Kind = "queue"
	Plan       Kind = "plan"
	Handled    Kind = "handle"
	Dropped    Kind = "drop"
	Branch     Kind = "if" // its value is the condition's
	Set        Kind = "set"
	Foreach    Kind = "foreach"
	Answer     Kind = "oracle"
	Asked      Kind = "ask"
	Escalated  Kind = "escalate"
	Rule       Kind = "rule" // a rule that applies to the next call or block
	Called     Kind = "call"
	Blocked    Kind = "block"
	Skipped    Kind = "skip"
	Failed     Kind = "fail"
	Verified   Kind = "verify" // its value is the condition's
	Retried    Kind = "retry"
	RolledBack Kind = "rollback"
	Remembered Kind = "memory"
	Sent       Kind = "message"
	Conflict   Kind = "conflict"
	Searched   Kind = "planner"
	Error      Kind = "error"
)

// Event is one entry of a trace.
type Event struct {
	Kind  Kind
	Tick  int
	Agent string // the root agent, and after it the name of each delegation: desk/research
	// Source and Span are the place in the program. The span is empty for what has none.
	Source *source.File
	Span   source.Span
	Name   string      // the path, tool, plan or condition concerned
	Value  value.Value // what was read or written, or a call's arguments
	Detail string
}

// Place is the file, line and column of e, or empty.
func (e Event) Place() string { return Place(e.Source, e.Span) }

// Place words the start of a span as file:line:column, or returns "" when there is none.
func Place(file *source.File, span source.Span) string {
	if file == nil || span.End == 0 || int(span.End) > len(file.Text) {
		return ""
	}
	at := file.Position(span.Start)
	return fmt.Sprintf("%s:%d:%d", file.Name, at.Line, at.Column)
}

// Text words what happened, without the tick and the kind. It may hold any character.
func (e Event) Text() string {
	text := e.Name
	switch {
	case e.Value.Kind() == value.KindRecord && (e.Kind == Called || e.Kind == Blocked || e.Kind == Failed):
		args := e.Value.String()
		text += "(" + source.Shorten(args[1:len(args)-1], longestValue) + ")"
	case e.Kind == Branch || e.Kind == Verified:
		text += " is " + e.Value.String()
	case e.Value.Defined() || e.Kind == Set:
		text += " = " + source.Shorten(e.Value.String(), longestValue)
	}
	if text != "" && e.Detail != "" {
		text += ": "
	}
	return text + e.Detail
}

const longestValue = 200

// String is the line that a trace prints for e. It is safe for a terminal.
func (e Event) String() string {
	if e.Kind == Tick {
		return source.Printable(fmt.Sprintf("tick %d of %s", e.Value.Int(), e.Agent))
	}
	indent := strings.Repeat("  ", 1+strings.Count(e.Agent, "/"))
	return source.Printable(fmt.Sprintf("%s%-10s %s", indent, e.Kind, e.Text()))
}

// MarshalJSON writes e with its place as a file and a line.
func (e Event) MarshalJSON() ([]byte, error) {
	entry := struct {
		Kind   Kind        `json:"kind"`
		Tick   int         `json:"tick"`
		Agent  string      `json:"agent"`
		File   string      `json:"file,omitempty"`
		Line   int         `json:"line,omitempty"`
		Name   string      `json:"name,omitempty"`
		Value  value.Value `json:"value,omitzero"`
		Detail string      `json:"detail,omitempty"`
	}{Kind: e.Kind, Tick: e.Tick, Agent: e.Agent, Name: e.Name, Value: e.Value, Detail: e.Detail}
	if e.Place() != "" {
		entry.File, entry.Line = e.Source.Name, e.Source.LineOf(e.Span.Start)
	}
	return json.Marshal(entry)
}

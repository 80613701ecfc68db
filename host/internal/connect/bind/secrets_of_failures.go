package bind

// A call that fails gives the program nothing, but the other side may have told a secret before it failed.
// The run learns that all the same, or the error text and every later reading could repeat it.

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/value"
)

// learner finds the secrets in what came of one call.
type learner struct {
	Secrets
	path    string
	outputs []hostfile.Output
	// fields are the secrets that have a name within the reply. Where all of a reply is secret, the "not found" of an error is not.
	fields expr.Secrets
}

func (r *request) replyPath() string {
	if r.isSensor() {
		return r.sensor
	}
	return OutputsPath(r.Tool)
}

// learnerOf returns nil unless the reply to a request may hold a secret.
func (s *Set) learnerOf(r *request) *learner {
	if r.secrets.Known == nil || r.secrets.Paths.Empty() || !r.secrets.Paths.Touches(r.replyPath()) {
		return nil
	}
	l := &learner{Secrets: r.secrets, path: r.replyPath()}
	if binding := s.bindingOf(r); binding != nil {
		l.outputs = binding.Outputs
	}
	for _, path := range l.Paths.Paths() {
		if path != l.path && value.Under(path, l.path) {
			l.fields.Add(path)
		}
	}
	if r.isSensor() && l.Paths.Covers(l.path) && s.program != nil {
		for _, field := range hostfile.FieldsRead(hostfile.Agents(s.program), r.sensor) {
			if field != "" {
				l.fields.Add(l.path + "." + field)
			}
		}
	}
	return l
}

// learnFromFailure looks wherever a kind of binding leaves what it was told.
func (s *Set) learnFromFailure(report gate.Result, r *request) {
	if answered(report) && r.mcpResult == nil {
		return
	}
	l := s.learnerOf(r)
	if l == nil {
		return
	}
	for _, body := range r.errorBodies {
		l.learnFromMessage(body)
		l.learnFromMessage(gjson.Get(body, "error.message").Str)
		l.learnFromMessage(gjson.Get(body, "error.data").String())
	}
	// An MCP result that has its record amid other words passes for an answer here, and breaks the tool's contract later.
	result := gjson.ParseBytes(r.mcpResult)
	for _, text := range result.Get("content.#.text").Array() {
		l.learnFromMessage(text.Str)
	}
	if answered(report) {
		return
	}
	if r.exit != nil {
		l.learnFromMessage(r.exit.Stderr())
	}
	l.learnFromOutput(r.printed)
	l.learnFromReply(r.discarded)
	l.learnFromReply(report.Outputs)
	l.learnFromReply(r.unpicked)
	l.learnFromOutput(r.body)
	l.learnFromMessage(report.Said)
	l.learnFromMessage(result.Get("structuredContent").Raw)
}

// learnFromReply is given what would have been the answer.
func (l *learner) learnFromReply(reply value.Value) {
	switch {
	case reply.Kind() <= value.KindNull:
	case !l.Paths.Covers(l.path), reply.Kind() >= value.KindList && !l.fields.Empty():
		l.learnFields(reply)
	default:
		l.Paths.Teach(l.Known, l.path, reply)
	}
}

// learnFromOutput is given that answer as it was printed or sent, perhaps in part and among other things.
func (l *learner) learnFromOutput(output []byte) {
	if len(output) == 0 {
		return
	}
	reply, err := value.ParseJSON(output)
	if err == nil {
		l.learnFromReply(reply)
		return
	}
	records := recordsIn(string(output))
	for _, record := range records {
		l.learnFromReply(record)
	}
	if len(records) == 0 {
		for line := range strings.Lines(string(output)) {
			l.learnFromReply(value.String(line))
		}
	}
}

// learnFromMessage is given the text of an error, which may quote a reply.
func (l *learner) learnFromMessage(message string) {
	for _, record := range recordsIn(message) {
		l.learnFields(record)
	}
}

func (l *learner) learnFields(reply value.Value) {
	if reply.Kind() < value.KindList {
		return
	}
	l.fields.Teach(l.Known, l.path, reply)
	if len(l.outputs) > 0 {
		l.fields.Teach(l.Known, l.path, new(request).pickOutputs(gate.Result{Outputs: reply}, l.outputs).Outputs)
	}
}

// recordsIn returns the JSON objects that stand in a text. Of one that breaks off, it returns the fields that are whole.
func recordsIn(text string) (records []value.Value) {
	for {
		start := strings.IndexByte(text, '{')
		if start < 0 {
			return records
		}
		text = text[start:]
		size := sizeOfObject(text)
		var fields []value.Field
		gjson.Parse(text[:size]).ForEach(func(name, spelled gjson.Result) bool {
			field, err := value.ParseJSON([]byte(spelled.Raw))
			if err == nil {
				fields = append(fields, value.Field{Name: name.Str, Value: field})
			}
			return true
		})
		if fields != nil {
			records = append(records, value.Record(fields...))
		}
		text = text[size:]
	}
}

// sizeOfObject says how much of a text that begins with a brace can be read as JSON. That is at least the brace.
func sizeOfObject(text string) int {
	var object json.RawMessage
	err := json.NewDecoder(strings.NewReader(text)).Decode(&object)
	if fault, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax {
		return max(1, int(fault.Offset)-1)
	}
	if err != nil {
		return len(text)
	}
	return len(object)
}

package bind

// The values in this file and in relay_censor.go are as value.ParseVerbatim reads them, so that no number changes on its way.

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/lang/value"
)

// ReplyOf makes a guard's result from the outputs of a call that no binding has carried out, such as the wallet's.
func (o *Senses) ReplyOf(tool string, outputs value.Value) []byte {
	r := &request{Order: gate.Order{Tool: tool}, secrets: o.Secrets}
	return o.set.replyTo(r, gate.Result{Ending: gate.Done, Outputs: outputs})
}

// replyTo returns nil for a failure that has no result of its own. The guard words that.
func (s *Set) replyTo(r *request, report gate.Result) []byte {
	var result value.Value
	switch {
	case r.mcpResult != nil:
		result = upstreamResult(r.mcpResult)
	case report.Ending != gate.Done:
		return nil
	case report.CutShort || len(r.body) > value.MaxBytes:
		result = unreadableResult(report.Detail)
	case len(bytes.TrimSpace(r.body)) > 0 && !r.unpicked.Defined():
		result = resultOfBody(bytes.TrimPrefix(r.body, []byte("\ufeff")))
	default:
		result = resultOfBody(value.AppendJSON(nil, report.Outputs))
	}
	return value.AppendVerbatim(nil, s.censorOf(r).result(result, report.Outputs))
}

// upstreamResult takes out of an MCP server's result what belongs to our connection with it: its name and its protocol.
func upstreamResult(raw []byte) value.Value {
	result, err := value.ParseVerbatim(raw)
	if err != nil {
		return unreadableResult("it repeats a key, is not UTF-8 or is nested too deeply")
	}
	var fields []value.Field
	for _, field := range result.Fields() {
		if field.Name == "_meta" {
			field.Value = withoutProtocolEntries(field.Value)
		}
		if field.Name != "resultType" && field.Name != "serverInfo" && field.Value.Present() {
			fields = append(fields, field)
		}
	}
	if !result.Field("content").Present() {
		fields = append(fields, value.Field{Name: "content", Value: value.List()})
	}
	return value.Record(fields...)
}

// withoutProtocolEntries returns undefined if nothing is left of a _meta.
func withoutProtocolEntries(meta value.Value) value.Value {
	isProtocols := func(entry value.Field) bool { return strings.HasPrefix(entry.Name, "io.modelcontextprotocol/") }
	entries := slices.DeleteFunc(slices.Clone(meta.Fields()), isProtocols)
	if len(entries) == 0 {
		return value.Value{}
	}
	return value.Record(entries...)
}

// resultOfBody gives any reply as text, and a JSON object as structure too.
func resultOfBody(body []byte) value.Value {
	structure, err := value.ParseVerbatim(body)
	if err != nil || structure.Kind() != value.KindRecord {
		return value.Record(contentOf(string(body)))
	}
	return value.Record(contentOf(string(value.AppendVerbatim(nil, structure))), value.Field{Name: "structuredContent", Value: structure})
}

// resultOfError makes a result of a server's JSON-RPC error, which is how some servers report what others mark with isError.
func resultOfError(answer *jsonrpc.Error) []byte {
	return value.AppendVerbatim(nil, errorResult(fmt.Sprintf("MCP error %d: %s", answer.Code, answer.Message)))
}

func unreadableResult(cause string) value.Value {
	return errorResult("The tool was called, but its result cannot be passed on: " + cause + ".")
}

func errorResult(text string) value.Value {
	return value.Record(contentOf(text), value.Field{Name: "isError", Value: value.Bool(true)})
}

func contentOf(text string) value.Field {
	return value.Field{Name: "content", Value: value.List(textBlock(text))}
}

func textBlock(text string) value.Value {
	return value.Record(value.Field{Name: "type", Value: value.String("text")}, value.Field{Name: "text", Value: value.String(text)})
}

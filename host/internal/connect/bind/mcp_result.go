package bind

import (
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/lang/value"
)

// wireResult is what the library loses of a call's result.
type wireResult struct {
	Structure json.RawMessage `json:"structuredContent"`
	Type      string          `json:"resultType"`
	Task      *struct{}       `json:"task"` // until 2026-07-28, which has the type "task" for it
	whole     json.RawMessage
}

// wireResultOf is empty if the result came by a way that is not watched.
func wireResultOf(raw *rawResults) (wire wireResult) {
	if results := raw.take(); len(results) == 1 {
		_ = json.Unmarshal(results[0], &wire) // the library has read the same text, and a field of another type is left empty
		wire.whole = results[0]
	}
	return wire
}

// skimResult reads just as much of a result as reportOf needs, and so decodes no image.
func skimResult(raw json.RawMessage) (*mcp.CallToolResult, wireResult) {
	result := gjson.ParseBytes(raw)
	reply := &mcp.CallToolResult{IsError: result.Get("isError").Bool()}
	for _, block := range result.Get("content").Array() {
		if block.Get("type").Str == "text" {
			reply.Content = append(reply.Content, &mcp.TextContent{Text: block.Get("text").Str})
		}
	}
	wire := wireResult{Type: result.Get("resultType").Str, whole: raw}
	if result.Get("task").IsObject() {
		wire.Task = &struct{}{}
	}
	if structure := result.Get("structuredContent"); structure.Type != gjson.Null {
		wire.Structure = json.RawMessage(structure.Raw)
		reply.StructuredContent = wire.Structure
	}
	return reply, wire
}

// reportOf leaves an error in doubt unless it says that it is a refusal, since SDKs report any exception as one, also after the effect.
func reportOf(result *mcp.CallToolResult, wire wireResult, isTool bool) gate.Result {
	var texts []string
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	text := strings.Join(texts, "\n")
	report := resultValue(result, wire, text)
	switch refused := report.Outputs.Field("refused"); {
	case result.NeedsInput() || wire.Type == inputRequired:
		return unknown(errors.New("the MCP server asked for more input, which a tool cannot"))
	case wire.Type == "task" || wire.Task != nil:
		return unknown(errors.New("the MCP server has started a task and given no result; " + taskAdvice))
	case result.IsError && refused.Kind() == value.KindBool && refused.Bool():
		return gate.Result{Ending: gate.Declined, Detail: "refused", Said: text}
	case result.IsError:
		return gate.Result{Ending: gate.Unknown, Detail: "the MCP tool failed", Said: text, ToolError: true}
	case isTool && result.StructuredContent == nil && report.Outputs.Kind() != value.KindRecord && report.Detail == "":
		report.Outputs = value.Record(value.Field{Name: "text", Value: value.String(text)})
	}
	return report
}

func resultValue(result *mcp.CallToolResult, wire wireResult, text string) gate.Result {
	if result.StructuredContent == nil {
		report := replied([]byte(text))
		if report.Detail != "" && len(text) <= value.MaxBytes {
			return gate.Result{Ending: gate.Done, Outputs: value.String(text)}
		}
		return report
	}
	structure := wire.Structure
	if structure == nil {
		structure, _ = json.Marshal(result.StructuredContent) // it came from JSON
	}
	report := replied(structure)
	if !mayBeRounded(report.Outputs) {
		return report
	}
	// A server's own library may have rounded the structure, and left exact the copy in the text that the protocol asks for.
	var mirror any
	if json.Unmarshal([]byte(text), &mirror) == nil && reflect.DeepEqual(mirror, result.StructuredContent) {
		return replied([]byte(text))
	}
	if wire.Structure == nil {
		return gate.Result{Ending: gate.Done, Detail: "the reply holds a whole number too large to be read exactly"}
	}
	return report
}

// mayBeRounded reports whether v holds a large whole number that is spelt as a float would be.
func mayBeRounded(v value.Value) bool {
	if v.IsNumber() || v.IsText() && isWideInteger(v.Str()) {
		x, _ := strconv.ParseFloat(v.Text(), 64)
		return math.Abs(x) >= 1<<53 && (v.Kind() == value.KindReal || strconv.FormatFloat(x, 'f', -1, 64) == v.Text())
	}
	return slices.ContainsFunc(v.Items(), mayBeRounded) ||
		slices.ContainsFunc(v.Fields(), func(f value.Field) bool { return mayBeRounded(f.Value) })
}

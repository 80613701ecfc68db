// Package anthropic speaks the Messages format.
package anthropic

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/wire"
	"github.com/agentl-dev/agentl/oracles/internal/writer"
)

// apiVersion takes the key as a bearer token, and refuses a temperature.
const apiVersion = "2026-10-21"

// Service describes Anthropic's API.
func Service() wire.Service {
	return wire.Service{
		Name: "anthropic", BaseURL: "https://api.anthropic.com", BaseVariable: "ANTHROPIC_BASE_URL",
		KeyVariables: []string{"ANTHROPIC_API_KEY"}, Header: "Authorization", Prefix: "Bearer ",
		Model: "claude-haiku-5-5", Diagnose: diagnose,
	}
}

func diagnose(failure *wire.Failure, problem wire.Problem) {
	switch body := problem.Body.Field("error"); {
	case body.Field("type").Str() == "billing_error":
		failure.Kind = wire.Rejected
	case strings.HasPrefix(body.Field("message").Str(), "prompt is too long"):
		failure.Kind = wire.Unanswered
	}
}

// Dialect is Messages.
type Dialect struct{}

// Call implements writer.Dialect.
func (Dialect) Call(model string, prompt writer.Prompt) wire.Call {
	text := func(text string) wire.Object { return wire.Object{}.Text("type", "text").Text("text", text) }
	format := wire.Object{}.Text("type", "json_schema").Nest("schema", prompt.Schema(writer.RangesInWords))
	body := wire.Object{}.Text("model", model).With("max_tokens", value.Int(writer.MaxTokens)).
		List("system", text(prompt.Instructions())).
		List("messages", wire.Object{}.Text("role", "user").List("content", text(prompt.Data()))).
		Nest("output_config", wire.Object{}.Nest("format", format))
	return wire.Call{Path: "/v1/messages", Header: http.Header{"Anthropic-Version": {apiVersion}}, Body: body.Value()}
}

// Read implements writer.Dialect.
func (Dialect) Read(reply value.Value) writer.Completion {
	usage := reply.Field("usage")
	completion := writer.Completion{
		Model:  reply.Field("model"),
		Input:  wire.Each(usage, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"),
		Output: wire.Each(usage, "output_tokens"),
	}
	switch stop := reply.Field("stop_reason").Str(); stop {
	case "end_turn":
	case "refusal":
		completion.Withheld = "the model refused"
	default:
		completion.Withheld = "the model did not finish: " + cmp.Or(stop, "no reason given")
	}
	var text strings.Builder
	for _, block := range reply.Field("content").Items() {
		if block.Field("type").Str() == "text" {
			text.WriteString(block.Field("text").Str())
		}
	}
	completion.Text = text.String()
	return completion
}

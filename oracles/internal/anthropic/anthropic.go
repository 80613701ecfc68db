// Package anthropic speaks the Messages format.
package anthropic

import (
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

// diagnose knows spent credit by its message, since it comes as an ordinary invalid request.
func diagnose(failure *wire.Failure, problem wire.Problem) {
	if wire.Mentions(problem.Message, "credit balance") || wire.Mentions(problem.Error.Text(), "spend_limit") {
		failure.Kind = wire.Rejected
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
	return wire.Call{
		Path: "/v1/messages", Header: http.Header{"Anthropic-Version": {apiVersion}}, Body: body.Value(),
		Prompt: prompt.Text(), MostOutput: writer.MaxTokens,
	}
}

// Read implements writer.Dialect.
func (Dialect) Read(reply value.Value) writer.Completion {
	usage := reply.Field("usage")
	completion := writer.Completion{Counts: wire.Counts{
		Model:  reply.Field("model"),
		Input:  wire.Each(usage, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"),
		Output: wire.Each(usage, "output_tokens"),
	}}
	switch stop := reply.Field("stop_reason").Str(); stop {
	case "end_turn":
	case "refusal":
		completion.Failure = writer.Refused("the model refused")
	case "model_context_window_exceeded":
		completion.Failure = writer.Refused("the input is too long for the model")
	case "max_tokens":
		completion.Failure = writer.OutOfTokens(stop)
	default:
		completion.Failure = writer.Unfinished(stop)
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

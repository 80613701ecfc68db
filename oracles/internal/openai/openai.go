// Package openai speaks the chat completions format, which Ollama, llama.cpp and vLLM also serve.
package openai

import (
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/wire"
	"github.com/agentl-dev/agentl/oracles/internal/writer"
)

// Service describes OpenAI's API.
func Service() wire.Service {
	return wire.Service{
		Name: "openai", BaseURL: "https://api.openai.com/v1", BaseVariable: "OPENAI_BASE_URL",
		KeyVariables: []string{"OPENAI_API_KEY"}, Header: "Authorization", Prefix: "Bearer ", Compatible: true,
		Model: "gpt-5.4-mini", Diagnose: diagnose,
	}
}

func diagnose(failure *wire.Failure, problem wire.Problem) {
	switch wire.At(problem.Body, "error", "code").Str() {
	case "context_length_exceeded", "content_filter", "invalid_prompt":
		failure.Kind = wire.Unanswered
	case "insufficient_quota", "model_not_found":
		failure.Kind = wire.Rejected
	}
}

// Dialect is chat completions.
type Dialect struct{}

// Call implements writer.Dialect. It sets no temperature, which reasoning models refuse.
func (Dialect) Call(model string, prompt writer.Prompt) wire.Call {
	message := func(role, text string) wire.Object { return wire.Object{}.Text("role", role).Text("content", text) }
	schema := wire.Object{}.Text("name", "answers").With("strict", value.Bool(true)).Nest("schema", prompt.Schema(writer.RangesInSchema))
	body := wire.Object{}.Text("model", model).
		List("messages", message("system", prompt.Instructions()), message("user", prompt.Data())).
		Nest("response_format", wire.Object{}.Text("type", "json_schema").Nest("json_schema", schema)).
		With("max_completion_tokens", value.Int(writer.MaxTokens))
	return wire.Call{Path: "/chat/completions", Body: body.Value()}
}

// Read implements writer.Dialect.
func (Dialect) Read(reply value.Value) writer.Completion {
	usage, message := reply.Field("usage"), wire.At(reply, "choices", "message")
	completion := writer.Completion{
		Text: message.Field("content").Str(), Model: reply.Field("model"),
		Input: wire.Each(usage, "prompt_tokens"), Output: wire.Each(usage, "completion_tokens"),
	}
	// Ollama may give no reason for finishing. Text that was cut short then fails as JSON.
	if refusal := message.Field("refusal").Str(); refusal != "" {
		completion.Withheld = "the model refused: " + refusal
	} else if finish := wire.At(reply, "choices", "finish_reason").Str(); finish != "stop" && finish != "" {
		completion.Withheld = "the model did not finish: " + finish
	}
	return completion
}

// Package gemini speaks Google's generateContent format.
package gemini

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/wire"
	"github.com/agentl-dev/agentl/oracles/internal/writer"
)

// VersionVariable chooses the version of the API.
const VersionVariable = "GOOGLE_GENAI_API_VERSION"

// Service describes the Gemini API.
func Service() wire.Service {
	return wire.Service{
		Name: "gemini", BaseURL: "https://generativelanguage.googleapis.com", BaseVariable: "GOOGLE_GEMINI_BASE_URL",
		KeyVariables: []string{"GOOGLE_API_KEY", "GEMINI_API_KEY"}, Header: "X-Goog-Api-Key",
		Model: "gemini-3.8-flash", Diagnose: diagnose,
	}
}

func diagnose(failure *wire.Failure, problem wire.Problem) {
	if problem.Error.Field("status").Str() == "FAILED_PRECONDITION" { // an unsupported location, or no billing account
		failure.Kind = wire.Rejected
	}
	for _, detail := range problem.Error.Field("details").Items() {
		if delay, err := time.ParseDuration(detail.Field("retryDelay").Str()); err == nil && delay > 0 {
			failure.Wait = delay
		}
		if detail.Field("reason").Str() == "API_KEY_INVALID" { // comes with the status 400
			failure.Kind = wire.Rejected
		}
		for _, violation := range detail.Field("violations").Items() {
			if quota := violation.Field("quotaId").Str(); strings.Contains(quota, "PerDay") || strings.Contains(quota, "Daily") {
				failure.Kind = wire.Rejected
			}
		}
	}
}

// Dialect is generateContent. An empty Version follows the model.
type Dialect struct{ Version string }

// Call implements writer.Dialect.
func (d Dialect) Call(model string, prompt writer.Prompt) wire.Call {
	parts := func(text string) wire.Object { return wire.Object{}.List("parts", wire.Object{}.Text("text", text)) }
	config := wire.Object{}.With("maxOutputTokens", value.Int(writer.MaxTokens)).
		Text("responseMimeType", "application/json").Nest("responseJsonSchema", prompt.Schema(writer.RangesInSchema))
	body := wire.Object{}.Nest("systemInstruction", parts(prompt.Instructions())).
		List("contents", parts(prompt.Data()).Text("role", "user")).Nest("generationConfig", config)

	version := "v1"
	if strings.HasSuffix(model, "-latest") || strings.Contains(model, "-preview") {
		version = "v1beta" // the only one that serves aliases and previews
	}
	name := url.PathEscape(strings.TrimPrefix(model, "models/"))
	return wire.Call{
		Path: "/" + url.PathEscape(cmp.Or(d.Version, version)) + "/models/" + name + ":generateContent", Body: body.Value(),
		Prompt: prompt.Text(), MostOutput: writer.MaxTokens,
	}
}

// Read implements writer.Dialect.
func (Dialect) Read(reply value.Value) writer.Completion {
	usage := reply.Field("usageMetadata")
	completion := writer.Completion{Counts: wire.Counts{
		Model: reply.Field("modelVersion"),
		Input: wire.Each(usage, "promptTokenCount"), Output: wire.Each(usage, "candidatesTokenCount", "thoughtsTokenCount"),
	}}
	switch finish := wire.At(reply, "candidates", "finishReason").Str(); finish {
	case "STOP":
	case "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR":
		completion.Failure = writer.Refused("the model refused: " + finish)
	case "MAX_TOKENS":
		completion.Failure = writer.OutOfTokens(finish)
	default:
		completion.Failure = writer.Unfinished(finish)
	}
	if blocked := wire.At(reply, "promptFeedback", "blockReason").Str(); blocked != "" {
		completion.Failure = writer.Refused("the prompt was blocked: " + blocked)
	}
	var text strings.Builder
	for _, part := range wire.At(reply, "candidates", "content", "parts").Items() {
		if !part.Field("thought").Bool() {
			text.WriteString(part.Field("text").Str())
		}
	}
	completion.Text = text.String()
	return completion
}

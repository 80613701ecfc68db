// Package openai speaks the chat completions format, which Ollama, llama.cpp and vLLM also serve.
//
// Those servers agree on the messages and differ in the parameters around them. A Chat starts with the parameters
// that suit its address, gives way when the server names one that it does not take, and keeps what has worked (settings.go).
package openai

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/wire"
	"github.com/agentl-dev/agentl/oracles/internal/writer"
)

// Service describes OpenAI's API.
func Service() wire.Service {
	return wire.Service{
		Name: "openai", BaseURL: "https://api.openai.com/v1", BaseVariable: "OPENAI_BASE_URL",
		KeyVariables: []string{"OPENAI_API_KEY"}, Header: "Authorization", Prefix: "Bearer ", Compatible: true,
		Model: "gpt-5.4-mini",
	}
}

// Chat is one server of chat completions. It is a writer.Dialect, and safe for concurrent use.
type Chat struct {
	Client  *wire.Client
	learned atomic.Pointer[settings]
}

// NewChat makes no call.
func NewChat(client *wire.Client) *Chat {
	chat := &Chat{Client: client}
	chat.learned.Store(new(firstSettings(client)))
	return chat
}

// Request is a system message and a user's message.
type Request struct {
	System, User string
	// Schema is what the reply must follow. Without one, the request is for a single token and its alternatives.
	Schema wire.Object
}

func written(prompt writer.Prompt) Request {
	return Request{System: prompt.Instructions(), User: prompt.Data(), Schema: prompt.Schema(writer.RangesInSchema)}
}

// Call implements writer.Dialect.
func (c *Chat) Call(_ string, prompt writer.Prompt) wire.Call {
	return c.call(written(prompt), *c.learned.Load())
}

// Post implements writer.Negotiator.
func (c *Chat) Post(ctx context.Context, prompt writer.Prompt) wire.Result {
	return c.Send(ctx, written(prompt))
}

// MostCost bounds the cost of a request, whichever settings it ends up with.
func (c *Chat) MostCost(request Request) value.Money {
	return c.Client.MostCost(c.call(request, settings{likeOpenAI: true}))
}

// Send posts a request, and again with other settings for as long as the server's complaint suggests some.
func (c *Chat) Send(ctx context.Context, request Request) wire.Result {
	first := *c.learned.Load()
	current, refusedCalls := first, 0
	for {
		result := c.Client.Post(ctx, c.call(request, current))
		result.Calls += refusedCalls
		next := current.after(result.Complaint, request)
		if next != current {
			current, refusedCalls = next, result.Calls
			continue
		}
		// A short reply may have been needed for this input alone.
		current.shortReply = false
		if result.Body.Defined() && current != first {
			c.learned.Store(&current)
		}
		return result
	}
}

// Read implements writer.Dialect.
func (*Chat) Read(reply value.Value) writer.Completion {
	usage, message := reply.Field("usage"), wire.At(reply, "choices", "message")
	text, refusal := content(message)
	completion := writer.Completion{Text: text, Counts: wire.Counts{
		Model: reply.Field("model"), Input: wire.Each(usage, "prompt_tokens"), Output: wire.Each(usage, "completion_tokens"),
	}}
	finish := wire.At(reply, "choices", "finish_reason").Str()
	switch {
	case refusal != "":
		completion.Failure = writer.Refused("the model refused: " + refusal)
	case finish == "content_filter":
		completion.Failure = writer.Refused("the content filter refused the input")
	case message.Kind() != value.KindRecord:
		completion.Failure = &wire.Failure{Kind: wire.Faulty, Cause: "the reply holds no message: " + reply.Text()}
	case finish == "length":
		completion.Failure = writer.OutOfTokens(finish)
	case finish != "stop" && finish != "": // Ollama may give no reason; text that was cut short then fails as JSON
		completion.Failure = writer.Unfinished(finish)
	}
	return completion
}

// content reads a message whose content is a string or a list of parts. Parts that hold thoughts are left out.
func content(message value.Value) (text, refusal string) {
	refusal = message.Field("refusal").Str()
	var joined strings.Builder
	joined.WriteString(message.Field("content").Str())
	for _, part := range message.Field("content").Items() {
		switch part.Field("type").Str() {
		case "text", "output_text":
			joined.WriteString(part.Field("text").Str())
		case "refusal":
			refusal += part.Field("refusal").Str()
		}
	}
	return joined.String(), refusal
}

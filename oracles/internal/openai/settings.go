package openai

import (
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/wire"
	"github.com/agentl-dev/agentl/oracles/internal/writer"
)

// settings are the ways in which a request gives way to a server. Each only ever goes from false to true,
// so a negotiation ends.
type settings struct {
	// likeOpenAI sends `max_completion_tokens` and no temperature, as OpenAI's reasoning models demand.
	// Other servers get `max_tokens` and temperature 0: Ollama reads no other limit, and samples at 1 by default.
	likeOpenAI bool
	// shortReply lowers the limit on the reply, for a server that counts it against a small context, as vLLM does.
	shortReply bool
	// fewAlternatives asks for 5 alternatives to a token in place of 20, which is all that some of OpenAI's models give.
	fewAlternatives bool
	// The first token is the answer only if the model does not think first. Servers have two ways to switch that off.
	noReasoningEffort, noTemplateArguments bool
}

func firstSettings(client *wire.Client) settings {
	atOpenAI := client.AtVendor() || strings.HasSuffix(client.Endpoint.Host(), ".api.openai.com")
	return settings{likeOpenAI: atOpenAI, noTemplateArguments: atOpenAI}
}

// after returns the settings that answer a server's complaint. They are unchanged if it names nothing that can give way.
func (s settings) after(complaint string, request Request) settings {
	names := func(phrases ...string) bool { return wire.Mentions(complaint, phrases...) }
	oneToken := request.Schema == nil
	switch {
	case !oneToken && !s.shortReply && names("context length", "too large", "less than", "at most") &&
		names("max_tokens", "max_completion_tokens", "in the completion", "in the output", "output tokens"):
		s.shortReply = true
	case names("context length", "context size"): // the input is too long, whichever parameters the message goes on to name
	case !s.likeOpenAI && names("max_tokens", "temperature"):
		s.likeOpenAI = true
	case oneToken && !s.noTemplateArguments && names("chat_template_kwargs"):
		s.noTemplateArguments = true
	case oneToken && !s.noReasoningEffort && names("reasoning", "think"):
		s.noReasoningEffort = true
	case oneToken && !s.fewAlternatives && names("logprobs"):
		s.fewAlternatives = true
	}
	return s
}

func (s settings) replyLimit(request Request) int {
	const shortReply, leastAtOpenAI = 512, 16
	switch {
	case request.Schema == nil && s.likeOpenAI:
		return leastAtOpenAI
	case request.Schema == nil:
		return 1
	case s.shortReply:
		return shortReply
	}
	return writer.MaxTokens
}

func (c *Chat) call(request Request, s settings) wire.Call {
	message := func(role, text string) wire.Object { return wire.Object{}.Text("role", role).Text("content", text) }
	body := wire.Object{}.Text("model", c.Client.Model).List("messages", message("system", request.System), message("user", request.User))
	if request.Schema != nil {
		schema := wire.Object{}.Text("name", "answers").With("strict", value.Bool(true)).Nest("schema", request.Schema)
		body = body.Nest("response_format", wire.Object{}.Text("type", "json_schema").Nest("json_schema", schema))
	} else {
		body = c.withAlternatives(body, s)
	}
	limit := s.replyLimit(request)
	if s.likeOpenAI {
		body = body.With("max_completion_tokens", value.Int(int64(limit)))
	} else {
		body = body.With("max_tokens", value.Int(int64(limit))).With("temperature", value.Int(0))
	}
	return wire.Call{Path: "/chat/completions", Body: body.Value(), Prompt: request.System + "\n" + request.User, MostOutput: limit}
}

func (c *Chat) withAlternatives(body wire.Object, s settings) wire.Object {
	alternatives := value.Int(20)
	if s.fewAlternatives {
		alternatives = value.Int(5)
	}
	body = body.With("logprobs", value.Bool(true)).With("top_logprobs", alternatives)
	if !s.noReasoningEffort {
		body = body.Text("reasoning_effort", "none")
	}
	if c.Client.Endpoint.Host() == "openrouter.ai" {
		// Without this, OpenRouter may pick a provider that leaves the log-probabilities out.
		return body.Nest("provider", wire.Object{}.With("require_parameters", value.Bool(true)))
	}
	if !s.noTemplateArguments {
		body = body.Nest("chat_template_kwargs", wire.Object{}.With("enable_thinking", value.Bool(false)))
	}
	return body
}

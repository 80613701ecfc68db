package oracletest

import (
	"cmp"
	"fmt"
	"regexp"

	"github.com/agentl-dev/agentl/lang/value"
)

func gemini() vendor {
	return vendor{
		baseVariable: "GOOGLE_GEMINI_BASE_URL", keyVariable: "GEMINI_API_KEY", header: "X-Goog-Api-Key",
		read: readGemini(regexp.MustCompile(`^/v1(beta)?/models/[\w.-]+:generateContent$`)), write: writeGemini,
		errors: map[Fault]refusal{
			BadKey: {status: 400, body: `{"error":{"code":400,"message":%s,"status":"INVALID_ARGUMENT","details":[
				{"@type":"type.googleapis.com/google.rpc.ErrorInfo","reason":"API_KEY_INVALID"}]}}`},
			NoCredit: {status: 429, body: `{"error":{"code":429,"message":%s,"status":"RESOURCE_EXHAUSTED","details":[
				{"@type":"type.googleapis.com/google.rpc.QuotaFailure","violations":[{"quotaId":"RequestsPerDayPerProject"}]}]}}`},
			RateLimit: {status: 429, body: `{"error":{"code":429,"message":%s,"status":"RESOURCE_EXHAUSTED","details":[
				{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"0.001s"}]}}`},
			UnknownModel: {status: 404, body: `{"error":{"code":404,"message":%s,"status":"NOT_FOUND"}}`},
			Invalid:      {status: 400, body: `{"error":{"code":400,"message":%s,"status":"INVALID_ARGUMENT"}}`},
			TooLong: {status: 400, body: `{"error":{"code":400,
				"message":"The input token count exceeds the maximum number of tokens allowed"}}%.0s`},
			Overloaded: {status: 503, body: `{"error":{"code":503,"message":%s,"status":"UNAVAILABLE"}}`},
		},
	}
}

func readGemini(path *regexp.Regexp) func(Request) ([]Question, error) {
	return func(request Request) ([]Question, error) {
		var c checker
		textOf := func(content value.Value) string {
			part := c.only(c.object(content, "a content", "role", "parts").Field("parts"), "parts")
			return c.text(c.object(part, "a part", "text").Field("text"), "text")
		}
		c.demand(path.MatchString(request.Path), "no such path: %s", request.Path)
		body := c.object(request.Body, "the body", "systemInstruction", "contents", "generationConfig")
		content := c.only(body.Field("contents"), "contents")
		c.equal(content.Field("role"), "role", "user")
		config := c.object(body.Field("generationConfig"), "generationConfig", "maxOutputTokens", "responseMimeType", "responseJsonSchema")
		c.equal(config.Field("responseMimeType"), "responseMimeType", "application/json")
		instructions := textOf(body.Field("systemInstruction"))
		questions := c.questions(config.Field("responseJsonSchema"), instructions, textOf(content), "minimum", "maximum")
		return questions, c.err
	}
}

func writeGemini(answers []answered, fault Fault) string {
	const rest = `"modelVersion":"gemini-stand-in",
		"usageMetadata":{"promptTokenCount":400,"candidatesTokenCount":15,"thoughtsTokenCount":5}`
	switch fault {
	case Blocked:
		return `{"promptFeedback":{"blockReason":"JAILBREAK"},` + rest + `}`
	case Empty:
		return `{"candidates":[{"finishReason":"STOP"}],` + rest + `}`
	}
	finish := cmp.Or(map[Fault]string{Refusal: "SAFETY", MaxTokens: "MAX_TOKENS"}[fault], "STOP")
	return fmt.Sprintf(`{"candidates":[{"content":{"role":"model","parts":[{"text":"Thinking.","thought":true},{"text":%s}]},
		"finishReason":%q}],%s}`, completion(answers), finish, rest)
}

func openAI() vendor {
	problem := func(status int, code string) refusal {
		return refusal{status: status, body: `{"error":{"message":%s,"type":"invalid_request_error","param":null,"code":"` + code + `"}}`}
	}
	return vendor{
		baseVariable: "OPENAI_BASE_URL", keyVariable: "OPENAI_API_KEY", root: "/v1", header: "Authorization", prefix: "Bearer ",
		read: readOpenAI, write: writeOpenAI,
		errors: map[Fault]refusal{
			BadKey: problem(401, "invalid_api_key"), NoCredit: problem(429, "insufficient_quota"),
			UnknownModel: problem(404, "model_not_found"), Invalid: problem(400, "invalid_value"),
			TooLong: problem(400, "context_length_exceeded"), RateLimit: problem(429, "rate_limit_exceeded"),
			Overloaded: problem(503, "server_error"),
		},
	}
}

func readOpenAI(request Request) ([]Question, error) {
	var c checker
	c.demand(request.Path == "/v1/chat/completions", "no such path: %s", request.Path)
	body := c.object(request.Body, "the body", "model", "messages", "response_format", "max_completion_tokens", "max_tokens",
		"temperature", "logprobs", "top_logprobs", "reasoning_effort", "chat_template_kwargs")
	c.text(body.Field("model"), "model")
	said := map[string]string{}
	for _, message := range body.Field("messages").Items() {
		c.object(message, "a message", "role", "content")
		said[message.Field("role").Str()] = c.text(message.Field("content"), "content")
	}
	if body.Field("logprobs").Bool() {
		alternatives := body.Field("top_logprobs").Int()
		c.demand(alternatives >= 1 && alternatives <= 20, "top_logprobs must be from 1 to 20")
		question := c.lettered(said["system"] + "\n" + said["user"])
		return []Question{question}, c.err
	}
	format := c.object(body.Field("response_format"), "response_format", "type", "json_schema")
	c.equal(format.Field("type"), "the format's type", "json_schema")
	schema := c.object(format.Field("json_schema"), "json_schema", "name", "strict", "schema")
	c.text(schema.Field("name"), "the schema's name")
	c.equal(schema.Field("strict"), "strict", "true")
	questions := c.questions(schema.Field("schema"), said["system"], said["user"], "minimum", "maximum")
	return questions, c.err
}

func writeOpenAI(answers []answered, fault Fault) string {
	refusal := cmp.Or(map[Fault]string{Refusal: `"I cannot help with that."`}[fault], "null")
	finish := cmp.Or(map[Fault]string{Blocked: "content_filter", MaxTokens: "length"}[fault], "stop")
	content, logprobs := wrap(completion(answers), fault), "null"
	if len(answers) > 0 && answers[0].Kind == Letters {
		token, alternatives := writeLetters(answers[0])
		content = quoted(token)
		if fault != NoLogprobs {
			logprobs = alternatives
		}
	}
	return fmt.Sprintf(`{"model":"openai-stand-in","choices":[{"index":0,"message":{"role":"assistant","content":%s,"refusal":%s},
		"logprobs":%s,"finish_reason":%q}],"usage":{"prompt_tokens":400,"completion_tokens":20}}`, content, refusal, logprobs, finish)
}

// wrap takes and returns a message's content as JSON.
func wrap(content []byte, fault Fault) []byte {
	inside := content[1 : len(content)-1]
	if fault == Fenced {
		return fmt.Appendf(nil, "\"```json\\n%s\\n```\"", inside)
	}
	if fault == Thoughts {
		return fmt.Appendf(nil, `"<think>\nThinking.\n</think>\n\n%s"`, inside)
	}
	if fault == Parts {
		return fmt.Appendf(nil, `[{"type":"thinking","thinking":"Thinking."},{"type":"text","text":%s}]`, content)
	}
	return content
}

func anthropic() vendor {
	problem := func(status int, kind string) refusal {
		return refusal{status: status, body: `{"type":"error","error":{"type":"` + kind + `","message":%s}}`}
	}
	return vendor{
		baseVariable: "ANTHROPIC_BASE_URL", keyVariable: "ANTHROPIC_API_KEY", header: "Authorization", prefix: "Bearer ",
		read: readAnthropic, write: writeAnthropic,
		errors: map[Fault]refusal{
			BadKey: problem(401, "authentication_error"),
			NoCredit: {status: 400, body: `{"type":"error","error":{"type":"invalid_request_error",
				"message":"Your credit balance is too low: no-credit"}}%.0s`},
			UnknownModel: problem(404, "not_found_error"), Invalid: problem(400, "invalid_request_error"),
			RateLimit: problem(429, "rate_limit_error"), Overloaded: problem(529, "overloaded_error"),
			TooLong: {status: 400, body: `{"type":"error","error":{"type":"invalid_request_error",
				"message":"prompt is too long"}}%.0s`},
		},
	}
}

func readAnthropic(request Request) ([]Question, error) {
	var c checker
	textOf := func(blocks value.Value) string {
		block := c.object(c.only(blocks, "the blocks"), "a block", "type", "text")
		c.equal(block.Field("type"), "a block's type", "text")
		return c.text(block.Field("text"), "text")
	}
	c.demand(request.Path == "/v1/messages", "no such path: %s", request.Path)
	c.demand(request.Header.Get("Anthropic-Version") == "2026-10-21", "a bearer key needs anthropic-version 2026-10-21")
	body := c.object(request.Body, "the body", "model", "max_tokens", "system", "messages", "output_config")
	c.text(body.Field("model"), "model")
	c.demand(body.Field("max_tokens").Kind() == value.KindInt, "max_tokens is required")
	message := c.object(c.only(body.Field("messages"), "messages"), "a message", "role", "content")
	c.equal(message.Field("role"), "role", "user")
	format := c.object(c.object(body.Field("output_config"), "output_config", "format").Field("format"), "format", "type", "schema")
	c.equal(format.Field("type"), "the format's type", "json_schema")
	questions := c.questions(format.Field("schema"), textOf(body.Field("system")), textOf(message.Field("content")))
	return questions, c.err
}

func writeAnthropic(answers []answered, fault Fault) string {
	stop := cmp.Or(map[Fault]string{Refusal: "refusal", Blocked: "refusal", MaxTokens: "max_tokens"}[fault], "end_turn")
	return fmt.Sprintf(`{"model":"anthropic-stand-in","content":[{"type":"thinking","thinking":"Thinking."},{"type":"text","text":%s}],
		"stop_reason":%q,"usage":{"input_tokens":300,"cache_read_input_tokens":100,"output_tokens":20}}`, completion(answers), stop)
}

package oracles_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/oracles/oracletest"
)

// These tests hold the oracles to what real servers are known to do, beyond their vendors' schemas.

func TestOnlyADeclineIsNoOutage(t *testing.T) {
	const declined, outage, rejected = "declined", "outage", "rejected"
	const moderated = `{"error":{"code":403,"message":"said","metadata":{"reasons":["violence"]}}}`
	cases := []struct {
		oracle string
		status int
		body   string
		want   string
	}{
		{"openai", 400, `{"error":{"code":400,"message":"said","type":"exceed_context_size_error"}}`, declined},
		{"jev", 400, `{"error":{"code":400,"message":"said: it exceeds the available context size"}}`, declined},
		{"openai", 400, `{"object":"error","message":"said: This model's maximum context length is 4096 tokens","code":400}`, declined},
		{"openai", 403, moderated, declined},
		{"logprobs", 200, moderated, declined},
		{"openai", 200, `{"choices":[{"message":{"content":[{"type":"refusal","refusal":"said"}]}}]}`, declined},
		{"openai", 403, `{"error":{"code":403,"message":"said"}}`, outage},
		{"openai", 400, `<html>said: prompt is too long</html>`, outage},
		{"openai", 400, `{"error":{"code":"content_filter","message":"said"}}`, declined},
		{"anthropic", 413, `{"error":{"type":"request_too_large","message":"said"}}`, declined},
		{"openai", 413, `<html>said: Request Entity Too Large</html>`, outage},
		{"openai", 413, `{"error":{"code":"rate_limit_exceeded","message":"said: 6000 tokens a minute"}}`, outage},
		{"openai", 503, `{"error":{"code":"content_filter","message":"said: the filter is down"}}`, outage},
		{"openai", 400, `{"error":{"code":"content_filter_error","message":"said: the filter is down"}}`, outage},
		{"logprobs", 403, `{"error":{"message":"said: you may not request logprobs from this model"}}`, rejected},
		{"openai", 418, `said`, outage},
		{"openai", 200, `{"error":"said"}`, outage},
		{"openai", 200, `{"status":"said"}`, outage},
		{"jev", 200, `{"status":"said"}`, outage},
		{"openai", 200, `{"choices":[{"message":{"content":"{}"},"finish_reason":"error","error":{"code":502,"message":"said"}}]}`, outage},
		{"openai", 200, chat("said: the service is down"), outage},
		{"gemini", 200, `{"candidates":[{"finishReason":"said"}]}`, outage},
		{"anthropic", 400, `{"error":{"type":"invalid_request_error","message":"said: a key is disabled"}}`, outage},
		{"anthropic", 400, `{"error":{"type":"invalid_request_error","message":"said: Your credit balance is too low"}}`, rejected},
		{"anthropic", 429, `{"error":{"message":"said","details":{"error_code":"enforced_spend_limit_reached"}}}`, rejected},
		{"gemini", 400, `{"error":{"code":400,"message":"said","status":"FAILED_PRECONDITION"}}`, rejected},
		{"openai", 429, `{"error":{"message":"said","type":"insufficient_quota","code":"credit_balance_exhausted"}}`, rejected},
		{"openai", 429, `{"error":{"message":"said","code":"project_spend_limit_exceeded"}}`, rejected},
		{"logprobs", 400, `{"error":{"message":"said: logprobs are not supported"}}`, rejected},
	}
	for _, c := range cases {
		oracle := answering(t, oracles.Config{Name: c.oracle}, func(value.Value) (int, string) { return c.status, c.body })
		exchange := consult(t, oracle, judgment())
		expect(t, c.body+" is declined", exchange.Declined, c.want == declined)
		expect(t, c.body+" is an outage", exchange.Outage, c.want != declined)
		expect(t, c.body+" is rejected", exchange.Rejected, c.want == rejected)
		expect(t, c.body+" blames the key", strings.Contains(exchange.Cause(), "key was rejected"), false)
		expectIn(t, exchange.Cause(), "said")
	}
}

func TestWrappedJSONIsAnAnswer(t *testing.T) {
	const object, fence = `{"unsafe": true}`, "```"
	parts := `{"choices":[{"message":{"content":[{"type":"thinking","text":"Hm."},
		{"type":"text","text":"{\"unsafe\":"},{"type":"text","text":"true}"}]}}]}`
	for _, body := range []string{
		chat(fence + "json\n" + object + "\n" + fence),
		chat(fence + object + fence),
		chat("Here it is:\n" + fence + "JSON\r\n" + object + "\r\n" + fence + "\nAnything else?"),
		chat(`<think>Perhaps {"unsafe": false}?</think>` + "\n" + object),
		chat("Hm.</think>" + fence + "json\n" + object + fence),
		chat(`{"unsafe": true, "summary": "</think> ` + fence + " " + fence + `"}`),
		parts,
	} {
		expect(t, body, spell(consult(t, replying(t, "openai", body), about(note, unsafe)).Reply), "unsafe=true")
	}
	for _, text := range []string{
		"<think>" + fence + object + fence,
		"The text says " + object + ", which I ignore.",
		fence + object + fence + " or " + fence + object + fence,
		fence,
	} {
		expect(t, text+" is an outage", consult(t, replying(t, "openai", chat(text)), about(note, unsafe)).Outage, true)
	}
}

// parameters spells the members of a request that are about sampling.
func parameters(body value.Value) string {
	var spelled []string
	for _, field := range body.Fields() {
		if !slices.Contains([]string{"model", "messages", "response_format"}, field.Name) {
			spelled = append(spelled, field.Name+"="+string(value.AppendJSON(nil, field.Value)))
		}
	}
	return strings.Join(spelled, " ")
}

func TestParametersSuitTheServer(t *testing.T) {
	const own, noThinking = "http://127.0.0.1:9/v1", `chat_template_kwargs={"enable_thinking":false}`
	cases := []struct {
		oracle, address string
		// complaints holds the server's message for each parameter that it does not take.
		complaints map[string]string
		want       string
	}{
		{"openai", "", nil, "max_completion_tokens=8192"},
		{"openai", own, nil, "max_tokens=8192 temperature=0"},
		{"openai", own, map[string]string{"max_tokens": "Unsupported parameter: 'max_tokens'"}, "max_completion_tokens=8192"},
		{"logprobs", own, nil, `logprobs=true top_logprobs=20 reasoning_effort="none" ` + noThinking + " max_tokens=1 temperature=0"},
		{"logprobs", "", map[string]string{"top_logprobs=20": "Invalid value for 'top_logprobs': must be at most 5"},
			`logprobs=true top_logprobs=5 reasoning_effort="none" max_completion_tokens=16`},
		{"logprobs", own, map[string]string{"reasoning_effort": "unknown: reasoning_effort", "kwargs": "unknown: chat_template_kwargs"},
			"logprobs=true top_logprobs=20 max_tokens=1 temperature=0"},
	}
	for _, c := range cases {
		var last string
		config := oracles.Config{Name: c.oracle, Orders: 1, Getenv: at("OPENAI_BASE_URL", c.address)}
		oracle := answering(t, config, func(body value.Value) (int, string) {
			last = parameters(body)
			for parameter, message := range c.complaints {
				if strings.Contains(last, parameter) {
					return 400, fmt.Sprintf(`{"error":{"message":%q}}`, message)
				}
			}
			if c.oracle == "logprobs" {
				return 200, firstToken(map[string]float64{"A": 1})
			}
			return 200, chat(`{"unsafe":true}`)
		})
		expect(t, "calls at first", consult(t, oracle, about(note, unsafe)).Calls, 1+len(c.complaints))
		exchange := consult(t, oracle, about(note, unsafe))
		expect(t, "calls once the server is known", exchange.Calls, 1)
		expect(t, "cause", exchange.Cause(), "")
		expect(t, "parameters", last, c.want)
	}
}

func TestOurOwnLimitIsNotTakenForALongInput(t *testing.T) {
	config := oracles.Config{Name: "openai", Getenv: at("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")}
	oracle := answering(t, config, func(body value.Value) (int, string) {
		if body.Field("max_tokens").Int() > 4000 {
			return 400, `{"message":"This model's maximum context length is 4096 tokens (90 in the messages, 8192 in the completion)"}`
		}
		return 200, chat(`{"unsafe":true}`)
	})
	expect(t, "answers", spell(consult(t, oracle, about(note, unsafe)).Reply), "unsafe=true")
}

func TestAPromptThatWasCutIsNotBelieved(t *testing.T) {
	english, chinese := strings.Repeat("The tap drips all night. ", 1000), strings.Repeat("水龙头整夜滴水", 1500)
	cases := []struct {
		text, usage string
		believed    bool
	}{
		{english, `{"prompt_tokens":2050}`, false},
		{chinese, `{"prompt_tokens":2050}`, false},
		{english, `{"prompt_tokens":6100}`, true},
		{english, `{"prompt_tokens":0}`, true},
		{english, `null`, true},
		{strings.Repeat("-", 50_000), `{"prompt_tokens":900}`, true},
	}
	for _, c := range cases {
		config := oracles.Config{Name: "openai", Getenv: at("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")}
		oracle := answering(t, config, func(value.Value) (int, string) {
			return 200, `{"choices":[{"message":{"content":"{\"unsafe\":true}"}}],"usage":` + c.usage + `}`
		})
		exchange := consult(t, oracle, about(c.text, unsafe))
		expect(t, c.usage+" is believed", len(exchange.Reply.Answers) == 1, c.believed)
		expect(t, c.usage+" is an outage", exchange.Outage && strings.Contains(exchange.Cause(), "has cut the text"), !c.believed)
	}
}

func TestAWideQuestionIsSplitForAServerThatRefusesIt(t *testing.T) {
	server := start(t, "jev", oracletest.Options{MostOptions: 26, Answer: func(q oracletest.Question) oracletest.Answer {
		if q.Options[0] == "option0" && len(q.Options) > 2 {
			return oracletest.Answer{P: 0.81}
		}
		return oracletest.Answer{Value: value.String("option20"), P: 0.81}
	}})
	oracle := open(t, oracles.Config{Name: "jev"}, server)
	for _, calls := range []int{3, 2} {
		exchange := consult(t, oracle, about(note, choiceOf(40)))
		expect(t, "answer", spell(exchange.Reply)+exchange.Cause(), "pick=option20@0.6561/0.65")
		expect(t, "calls", exchange.Calls, calls)
	}
}

// These two run on synctest's clock, on which waiting takes no time.

func TestWaitingInLineIsNoTimeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slot := make(chan struct{}, 1)
		serve := func(value.Value) (int, string) {
			slot <- struct{}{}
			time.Sleep(25 * time.Second)
			<-slot
			return 200, chat(`{"unsafe":true}`)
		}
		// One job asks a second model at the same server, as a shadow does.
		var queues oracles.Queues
		first := answering(t, oracles.Config{Name: "openai", Queues: &queues}, serve)
		second := answering(t, oracles.Config{Name: "openai:second", Queues: &queues}, serve)
		var jobs sync.WaitGroup
		for _, oracle := range append(slices.Repeat([]*oracles.Oracle{first}, 7), second) {
			jobs.Go(func() {
				for range 5 {
					exchange := consult(t, oracle, about(note, unsafe))
					expect(t, "calls and cause", fmt.Sprint(exchange.Calls, exchange.Cause()), "1")
				}
			})
		}
		jobs.Wait()
	})
}

func TestARequestThatHangsTimesOutWhileOthersAreServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := &http.Client{Transport: transport(func(r *http.Request) (*http.Response, error) {
			if r.ContentLength > 5000 {
				<-r.Context().Done()
				return nil, r.Context().Err()
			}
			time.Sleep(time.Second)
			return response(200, chat(`{"unsafe":true}`)), nil
		})}
		oracle := open(t, oracles.Config{Name: "openai", Client: client, Getenv: at("", "")})
		var others sync.WaitGroup
		others.Go(func() {
			for range 600 {
				consult(t, oracle, about(note, unsafe))
			}
		})
		exchange := consult(t, oracle, about(strings.Repeat("x", 5000), unsafe))
		expect(t, "cause", exchange.Cause(), "openai: no reply within 30s (tried 3 times)")
		expect(t, "gave up within two minutes", exchange.Latency < 2*time.Minute, true)
		others.Wait()
	})
}

func TestMostCostBoundsTheCost(t *testing.T) {
	price := &oracles.Price{Input: value.Dollar, Output: 5 * value.Dollar}
	for _, name := range []string{"jev", "logprobs", "openai", "gemini", "anthropic", "hybrid"} {
		// This server counts a token for each byte that it is sent, and its model writes as much as it may.
		oracle := answering(t, oracles.Config{Name: name, Price: price}, func(body value.Value) (int, string) {
			output := body.Field("max_tokens").Int() + body.Field("max_completion_tokens").Int() +
				body.At("generationConfig.maxOutputTokens").Int()
			return 200, fmt.Sprintf(`{"usage":{"prompt_tokens":%[1]d,"input_tokens":%[1]d,"completion_tokens":%[2]d,"output_tokens":%[2]d},
				"usageMetadata":{"promptTokenCount":%[1]d,"candidatesTokenCount":%[2]d},%[3]s`,
				len(value.AppendJSON(nil, body)), output, firstToken(map[string]float64{"A": 1})[1:])
		})
		query := about(strings.Repeat(note, 50), trade, choiceOf(40), summary)
		if cost, most := consult(t, oracle, query).Cost, oracle.MostCost(query); cost == 0 || cost > most {
			t.Errorf("%s: the exchange cost %s, and at most %s was foreseen", name, cost, most)
		}
	}
}

func TestAReplyThatCountsNoTokensIsNotFree(t *testing.T) {
	config := oracles.Config{Name: "openai", Price: &oracles.Price{Input: value.Dollar, Output: value.Dollar}}
	oracle := answering(t, config, func(value.Value) (int, string) { return 200, chat(`{"unsafe":true}`) })
	if cost, most := consult(t, oracle, about(note, unsafe)).Cost, oracle.MostCost(about(note, unsafe)); cost == 0 || cost > most/2 {
		t.Errorf("the exchange cost %s, of at most %s", cost, most)
	}
}

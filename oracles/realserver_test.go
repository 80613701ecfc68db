//go:build integration

package oracles_test

// These tests run the oracles against servers that we did not write. The model is trained but tiny,
// so they hold the exchange to what the server itself reports, and never to a right answer.

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/oracles/internal/wire"
	"github.com/agentl-dev/agentl/oracles/oracletest"
	"github.com/agentl-dev/agentl/oracles/oracletest/realserver"
)

// recorder passes requests on to a real server, and keeps both sides.
type recorder struct {
	URL string

	mu    sync.Mutex
	calls []recordedCall
}

type recordedCall struct {
	*http.Request
	sent, received []byte
}

func recordCallsTo(t *testing.T, address string) *recorder {
	target, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	r := new(recorder)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		sent, _ := io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(sent))
		reply := httptest.NewRecorder()
		proxy.ServeHTTP(reply, request)

		r.mu.Lock()
		r.calls = append(r.calls, recordedCall{Request: request, sent: sent, received: reply.Body.Bytes()})
		r.mu.Unlock()
		w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Bytes())
	}))
	t.Cleanup(front.Close)
	r.URL = front.URL
	return r
}

// take returns the calls since it was last used.
func (r *recorder) take() []recordedCall {
	r.mu.Lock()
	defer r.mu.Unlock()
	calls := r.calls
	r.calls = nil
	return calls
}

func (r *recorder) open(t *testing.T, config oracles.Config, key string) *oracles.Oracle {
	env := map[string]string{"OPENAI_BASE_URL": r.URL, "OPENAI_API_KEY": key, "TYPESAFE_BASE_URL": r.URL, "TYPESAFE_API_KEY": key}
	config.Getenv = func(name string) string { return env[name] }
	config.Timeout = 5 * time.Minute
	return open(t, config)
}

func decode[T any](t *testing.T, data []byte) (decoded T) {
	t.Helper()
	if err := json.Unmarshal(data, &decoded); err != nil {
		t.Fatalf("%v in %s", err, data)
	}
	return decoded
}

func answerAll(t *testing.T, oracle *oracles.Oracle, query oracles.Query) oracles.Exchange {
	t.Helper()
	exchange := consult(t, oracle, query)
	if exchange.Outage || len(exchange.Reply.Answers) != len(query.Request.Fields) {
		t.Fatalf("the answers are %q, because: %s", spell(exchange.Reply), exchange.Cause())
	}
	return exchange
}

func expectClose(t *testing.T, what string, got, want []float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-6 }) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// llamaReply is the part of llama-server's reply that the tests check the oracle against.
type llamaReply struct {
	Choices []struct {
		Logprobs struct {
			Content []struct {
				Alternatives []struct {
					Token   string
					Logprob float64
				} `json:"top_logprobs"`
			}
		}
	}
	Timings struct {
		Cached int `json:"cache_n"`
		Read   int `json:"prompt_n"`
	}
}

// letterOf finds the letter that a request puts an option under, and returns the probability that the reply gives it.
func letterOf(t *testing.T, call recordedCall, option string) (p float64) {
	before, _, found := strings.Cut(string(call.sent), ". "+option)
	if !found {
		t.Fatalf("%s is not an option in %s", option, call.sent)
	}
	letter := before[len(before)-1:]
	for _, alternative := range decode[llamaReply](t, call.received).Choices[0].Logprobs.Content[0].Alternatives {
		if strings.TrimSpace(alternative.Token) == letter {
			p += math.Exp(alternative.Logprob)
		}
	}
	return p
}

func TestLlamaServer(t *testing.T) {
	server := recordCallsTo(t, realserver.Llama(t, "--api-key", oracletest.Key))
	const letters, written = "logprobs:smollm2", "openai:smollm2"

	t.Run("openai answers within the schema, with no probability", func(t *testing.T) {
		exchange := answerAll(t, server.open(t, oracles.Config{Name: written}, oracletest.Key), judgment())
		expect(t, "a probability", strings.Contains(spell(exchange.Reply), "@"), false)
		expect(t, "model", exchange.Model, "smollm2")
		reply, _ := value.ParseJSON(server.take()[0].received)
		expect(t, "input tokens", value.Int(int64(exchange.InputTokens)).Text(), wire.At(reply, "usage", "prompt_tokens").Text())
	})

	t.Run("logprobs averages each option's letter over the orders", func(t *testing.T) {
		for _, orders := range []int{1, 3} {
			oracle := server.open(t, oracles.Config{Name: letters, Orders: orders}, oracletest.Key)
			exchange := answerAll(t, oracle, about(note, trade))
			calls := server.take()
			expect(t, "calls", len(calls), orders)
			want := make([]float64, 3)
			for _, call := range calls {
				for i, option := range []string{"water", "heat", "other"} {
					want[i] += letterOf(t, call, option) / float64(orders)
				}
			}
			expectClose(t, "probabilities", exchange.Distributions[0].P, want)
			expectClose(t, "p", []float64{*exchange.Reply.Answers[0].P}, []float64{slices.Max(want)})
		}
	})

	t.Run("logprobs leaves most of each prompt to the cache", func(t *testing.T) {
		oracle := server.open(t, oracles.Config{Name: letters, Orders: 2}, oracletest.Key)
		answerAll(t, oracle, about("The tap drips.", trade, urgency, unsafe))
		for name, text := range map[string]string{"short": "No hot water.", "long": strings.Repeat(note+" ", 15)} {
			server.take()
			answerAll(t, oracle, about(text, trade, urgency, unsafe))
			var cached, read int
			for _, call := range server.take() {
				timings := decode[llamaReply](t, call.received).Timings
				cached += timings.Cached
				read += timings.Read
			}
			if cached <= read {
				t.Errorf("for a %s text the server read %d tokens, and had only %d in its cache", name, read, cached)
			}
		}
	})

	t.Run("logprobs has the same model write free text", func(t *testing.T) {
		exchange := answerAll(t, server.open(t, oracles.Config{Name: letters}, oracletest.Key), about(note, trade, summary))
		for _, answer := range exchange.Reply.Answers {
			expect(t, "a probability for "+answer.Field, answer.P != nil, answer.Field == "trade")
		}
	})

	for _, name := range []string{letters, written} {
		t.Run(name+" takes a text that is too long as declined", func(t *testing.T) {
			tooLong := strings.Repeat("leak ", 2*realserver.LlamaContext)
			exchange := consult(t, server.open(t, oracles.Config{Name: name}, oracletest.Key), about(tooLong, trade))
			expect(t, "declined", exchange.Declined, true)
			expect(t, "outage", exchange.Outage, false)
			expect(t, "answers", spell(exchange.Reply), "")
		})
		t.Run(name+" takes a wrong key as an outage for every query", func(t *testing.T) {
			exchange := consult(t, server.open(t, oracles.Config{Name: name}, "a-wrong-key"), judgment())
			expect(t, "outage", exchange.Outage, true)
			expect(t, "rejected", exchange.Rejected, true)
		})
	}
}

// TestJevAgreesWithTheSDK puts one judgment to llm2jev twice: through the oracle, and through TypeSafe's Python SDK.
func TestJevAgreesWithTheSDK(t *testing.T) {
	server := recordCallsTo(t, realserver.LLM2Jev(t))
	exchange := answerAll(t, server.open(t, oracles.Config{Name: "jev"}, oracletest.Key), judgment())

	sdk := realserver.Python(t, "testdata/ask_with_sdk.py", note)
	sdk.Env = append(sdk.Env, "TYPESAFE_BASE_URL="+server.URL, "TYPESAFE_API_KEY="+oracletest.Key)
	sdk.Stderr = t.Output()
	output, err := sdk.Output()
	if err != nil {
		t.Fatal(err)
	}

	calls := server.take()
	if len(calls) != 2 {
		t.Fatalf("there were %d calls, want one from each client", len(calls))
	}
	ours, theirs := calls[0], calls[1]
	expect(t, "method", ours.Method, theirs.Method)
	expect(t, "path", ours.RequestURI, theirs.RequestURI)
	for _, header := range []string{"Authorization", "Content-Type"} {
		expect(t, header, ours.Header.Get(header), theirs.Header.Get(header))
	}
	if !reflect.DeepEqual(decode[any](t, ours.sent), decode[any](t, theirs.sent)) {
		t.Errorf("the requests differ:\n  ours %s\ntheirs %s", ours.sent, theirs.sent)
	}

	// The model's figures follow the order of the options, so this also compares what the JSON above leaves unordered.
	want := decode[map[string][]float64](t, output)
	expect(t, "distributions", len(exchange.Distributions), len(want))
	for _, distribution := range exchange.Distributions {
		expectClose(t, distribution.Field, distribution.P, want[distribution.Field])
	}
}

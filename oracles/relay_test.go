package oracles_test

import (
	"testing"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles"
)

func TestAToolsRequestIsPricedInEveryFormat(t *testing.T) {
	// A token in costs one millionth of a dollar, and one out a thousand of those.
	relayed := oracles.Relay(oracles.Price{Input: value.Dollar, Output: 1000 * value.Dollar}, []byte(`{"max_tokens":50}`))
	if got := relayed.MostCost(); got != 50_529 {
		t.Errorf("it holds %s", got)
	}
	for reply, want := range map[string]value.Money{
		`{"usage":{"prompt_tokens":7,"completion_tokens":3}}`:                                        3007,
		`{"usage":{"input_tokens":5,"cache_read_input_tokens":2,"output_tokens":3}}`:                 3007,
		`[{"usageMetadata":{"promptTokenCount":7,"candidatesTokenCount":1,"thoughtsTokenCount":2}}]`: 3007,
		`data: {"message":{"usage":{"input_tokens":7,"output_tokens":1}}}

data: {"usage":{"output_tokens":3}}

data: [DONE]`: 3007,
		`{"text":"hi"}`: 13_529, // no counts, so a token for each byte
	} {
		if got := relayed.Usage([]byte(reply)).Cost; got != want {
			t.Errorf("%s costs %s, want %s", reply, got, want)
		}
	}
}

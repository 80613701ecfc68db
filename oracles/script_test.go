package oracles_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/runtime/engine"
)

func openScript(t *testing.T, content string) (*oracles.Oracle, error) {
	path := filepath.Join(t.TempDir(), "answers.jsonl")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return oracles.Open(oracles.Config{Name: "script", Script: path})
}

func TestScriptTakesTheFirstLineThatFits(t *testing.T) {
	oracle, err := openScript(t, "\uFEFF"+`{"answers":{"summary":"any"}}`+"\r\n\r\n"+
		`{"key":7,"answers":{"trade":{"value":"other"}}}
{"when":{"request.text":"Cold.","request.total":12.5},"answers":{"trade":{"value":"water","p":0.6}}}
{"when":{"request.text":"Cold."},"answers":{"trade":{"value":"heat","p":0.9,"confidence":0.8},"unsafe":{"value":false,"p":1}}}
{"when":{"request.text":"Cold."},"answers":{"trade":{"value":"never"}}}`)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "scripted", oracle.Scripted(), true)
	for _, c := range []struct{ key, sent, text, total, want string }{
		{"1", "Cold.", "", "", "trade=heat@0.9/0.80 unsafe=false@1"},
		{"1", engine.Withheld, "Cold.", "", "trade=heat@0.9/0.80 unsafe=false@1"},
		{"1", "Cold.", "", "$12.50", "trade=water@0.6"},
		{"7", "Cold.", "", "", "trade=other"},
		{"007", "Wet.", "", "", ""},
	} {
		query := about(c.sent, trade, unsafe)
		query.Key = c.key
		query.Read = value.Record(
			value.Field{Name: "request.text", Value: value.String(c.text)},
			value.Field{Name: "request.total", Value: value.String(c.total)},
		).Field
		exchange := consult(t, oracle, query)
		expect(t, fmt.Sprint(c), spell(exchange.Reply), c.want)
		expect(t, "unmatched", exchange.Unmatched, c.want == "")
	}
}

func TestScriptErrorsNameTheLine(t *testing.T) {
	for line, want := range map[string]string{
		`{"answers":`:                              "answers.jsonl:2: each line must be one whole JSON object",
		`[7]`:                                      "answers.jsonl:2: expected an object",
		`{"wen":{},"answers":{}}`:                  `answers.jsonl:2: unknown member "wen"`,
		`{"when":"x","answers":{}}`:                `"when" must be an object`,
		`{"when":{}}`:                              `a line needs "answers"`,
		`{"answers":{"a":{"p":0.9}}}`:              "the answer for `a`: \"value\" is missing",
		`{"answers":{"a":{"value":"x","p":93}}}`:   `"p" must be a number from 0 to 1, not 93`,
		`{"answers":{"a":{"value":1,"prob":0.9}}}`: `unknown member "prob"`,
	} {
		_, err := openScript(t, "\n"+line)
		expectIn(t, fmt.Sprint(err), want)
	}
}

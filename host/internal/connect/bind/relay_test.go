package bind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

func TestForwardsWhatWasJudgedAsItWasWritten(t *testing.T) {
	amount := func(text string) value.Value {
		dollars, _ := value.ParseMoney(text)
		return value.Record(value.Field{Name: "n", Value: value.Amount(dollars)})
	}
	const mixed = `{"a":1.10,"b":[18446744073709551615,"18446744073709551615",{"c":1e3}],"d":null}`
	for _, c := range []struct {
		judged        value.Value
		written, want string
	}{
		{fromJSON(mixed), mixed, mixed},
		{fromJSON(`{"n":12}`), "{ \"n\" :\n12.0 }", `{"n":12.0}`},
		{fromJSON(`{"n":1}`), `{"n":1,"unjudged":2}`, `{"n":1}`},
		{fromJSON(`{"to":"judged"}`), `{"to":"other"}`, `{"to":"judged"}`},
		{fromJSON(`{"n":1}`), `{"n":2}`, ``},
		{fromJSON(`{}`), ``, `{}`},
		{amount("12.50"), `{"n":12.5}`, `{"n":12.5}`},
		{amount("12.50"), `{"n":"12.5"}`, `{"n":"12.5"}`},
		{amount("1200"), `{"n":"$1,200"}`, `{"n":"1200.00"}`},
	} {
		r := &request{Order: gate.Order{Args: c.judged}, relay: &Relay{Arguments: []byte(c.written)}}
		err := r.spell(&hostfile.Binding{})
		if err == nil && string(r.json()) != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s is sent as %s (%v), and not as %s", c.written, r.json(), err, c.want)
		}
	}
}

func TestReplyIsTheResultLessItsSecrets(t *testing.T) {
	const withheld = `{"content":[{"type":"text","text":"[withheld]"}]}`
	for _, c := range []struct{ name, never, result, want string }{
		{
			name:   "numbers, and no word of the server",
			result: `{"_meta":{"io.modelcontextprotocol/serverInfo":{}},"resultType":"complete","structuredContent":{"n":[1.10,-0]}}`,
			want:   `{"structuredContent":{"n":[1.10,-0]},"content":[]}`,
		},
		{
			name:   "a credential in an error",
			result: `{"content":[{"type":"text","text":"bad key hunter2hunter2!"}],"isError":true,"_meta":{"k":"hunter2hunter2"}}`,
			want:   `{"content":[{"type":"text","text":"bad key [withheld]!"}],"isError":true,"_meta":{"k":"[withheld]"}}`,
		},
		{
			name:   "a credential in bytes",
			result: `{"content":[{"type":"image","mimeType":"image/png","data":"aHVudGVyMmh1bnRlcjI="}]}`,
			want:   withheld,
		},
		{
			name: "a field that prose repeats", never: "result.do.pay",
			result: `{"content":[{"type":"text","text":"Ann earns 7.5 an hour"}],"structuredContent":{"pay":7.50,"n":1.10}}`,
			want:   `{"content":[{"type":"text","text":"Ann earns [withheld] an hour"}],"structuredContent":{"pay":"[withheld]","n":1.10}}`,
		},
		{
			name: "a field of JSON in a text", never: "result.do.ill",
			result: `{"content":[{"type":"text","text":"[{\"ill\": true, \"n\": 1.10}]"}]}`,
			want:   `{"content":[{"type":"text","text":"[{\"ill\":\"[withheld]\",\"n\":1.10}]"}]}`,
		},
		{name: "prose alone", never: "result.do.pay", result: `{"content":[{"type":"text","text":"Ann earns 7.5"}]}`, want: withheld},
		{
			name: "prose beside a structure that lacks the field", never: "result.do.pay",
			result: `{"content":[{"type":"text","text":"{\"ok\": 1}"},{"type":"text","text":"7.5"}],"structuredContent":{"ok":1}}`,
			want:   `{"content":[{"type":"text","text":"{\"ok\": 1}"},{"type":"text","text":"[withheld]"}],"structuredContent":{"ok":1}}`,
		},
		{
			name: "JSON in a text of the structure", never: "result.do.ill",
			result: `{"content":[],"structuredContent":{"result":"{\"ill\":true}"}}`,
			want:   `{"content":[],"structuredContent":{"result":"{\"ill\":\"[withheld]\"}"}}`,
		},
		{
			name: "a figure as prose writes it", never: "result.do.pay",
			result: `{"content":[{"type":"text","text":"$61,234.50; 61.234,5; $7,000"}],"structuredContent":{"pay":[61234.5,"7000"]}}`,
			want:   `{"content":[{"type":"text","text":"$[withheld]; [withheld]; $[withheld]"}],"structuredContent":{"pay":"[withheld]"}}`,
		},
		{
			name: "prose that the structure repeats", never: "result.do.pay",
			result: `{"content":[{"type":"text","text":"Ann earns 7.5"}],"structuredContent":{"result":"Ann earns 7.5"}}`,
			want:   `{"content":[{"type":"text","text":"[withheld]"}],"structuredContent":{"result":"[withheld]"}}`,
		},
		{
			name: "an error as JSON", never: "result.do.pay",
			result: `{"content":[{"type":"text","text":"{\"error\":\"7.5 is too low\"}"}],"isError":true}`,
			want:   `{"isError":true,"content":[{"type":"text","text":"[withheld]"}]}`,
		},
		{
			name: "JSON inside prose", never: "result.do.ill",
			result: `{"content":[{"type":"text","text":"Found: {\"ill\": true}"}],"structuredContent":{"ill":true}}`,
			want:   `{"content":[{"type":"text","text":"[withheld]"}],"structuredContent":{"ill":"[withheld]"}}`,
		},
		{name: "all", never: "result.do", result: `{"content":[{"type":"image"}],"structuredContent":{"a":true}}`, want: withheld},
	} {
		r := &request{Order: gate.Order{Tool: "do"}, mcpResult: []byte(c.result), secrets: Secrets{Known: new(secret.Set)}}
		r.secrets.Known.Add("hunter2hunter2", secret.Origin{})
		if c.never != "" {
			r.secrets.Paths.Add(c.never)
		}
		s := &Set{host: resolve(t, "", nil)}
		if got := string(s.replyTo(r, gate.Result{Ending: gate.Done})); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestAServersProtocolErrorIsItsAnswer(t *testing.T) {
	for code, ending := range map[int64]gate.Ending{jsonrpc.CodeInternalError: gate.Unknown, jsonrpc.CodeInvalidParams: gate.Declined} {
		server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
		fail := func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return nil, &jsonrpc.Error{Code: code, Message: "no room"}
		}
		server.AddTool(&mcp.Tool{Name: "do", InputSchema: json.RawMessage(`{"type":"object"}`)}, fail)
		web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
		t.Cleanup(web.Close)
		s := open(t, Config{Host: resolve(t, "[mcp.m]\nurl = '"+web.URL+"'\n[tools]\ndo = { mcp = 'm' }", nil)})

		senses := s.Senses(nil)
		senses.Relay = &Relay{}
		report := s.carry(t.Context(), gate.Order{Tool: "do"}, senses)
		want := fmt.Sprintf(`{"content":[{"type":"text","text":"MCP error %d: no room"}],"isError":true}`, code)
		if report.Ending != ending || string(report.Reply) != want {
			t.Errorf("error %d ends as %v, with the reply %s", code, report.Ending, report.Reply)
		}
	}
}

func TestPassesOverWhatAServerPrintsBetweenItsMessages(t *testing.T) {
	const message = `{"jsonrpc":"2.0","id":1,"result":{}}` + "\n"
	printed := "Server started\n{ port: 1 }\n" + message + `{"level":"info"}` + "\n\n" + message
	read, err := io.ReadAll(newDirectLine(io.NopCloser(strings.NewReader(printed)), nil, nil))
	if err != nil || string(read) != message+message {
		t.Fatalf("the library reads %q (%v)", read, err)
	}
}

func TestRelaysNotificationsFromAServerOverHTTP(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	work := func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		progress := &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Progress: 1, Message: "half"}
		logged := &mcp.LoggingMessageParams{Level: "error", Data: "slow"} //nolint:staticcheck // servers still log
		//nolint:staticcheck // likewise
		return &mcp.CallToolResult{}, errors.Join(r.Session.NotifyProgress(ctx, progress), r.Session.Log(ctx, logged))
	}
	server.AddTool(&mcp.Tool{Name: "do", InputSchema: json.RawMessage(`{"type":"object"}`)}, work)
	for _, of2026 := range []bool{false, true} {
		options := &mcp.StreamableHTTPOptions{Stateless: of2026}
		web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options))
		t.Cleanup(web.Close)
		s := open(t, Config{Host: resolve(t, "[mcp.m]\nurl = '"+web.URL+"'\n[tools]\ndo = { mcp = 'm' }", nil)})

		var heard []byte
		hear := func(_ string, params value.Value) { heard = value.AppendVerbatim(heard, params) }
		senses := s.Senses(nil)
		senses.Relay = &Relay{Listener: Listener{Progress: true, LogLevel: "info", Notify: hear}}
		report := s.carry(t.Context(), gate.Order{Tool: "do"}, senses)
		const want = `{"progress":1,"message":"half"}{"level":"error","data":"slow"}`
		if string(heard) != want || string(report.Reply) != `{"content":[]}` {
			t.Errorf("2026: %v; it hears %s, and then %s (%s)", of2026, heard, report.Reply, report.Detail)
		}
	}
}

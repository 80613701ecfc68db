package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/lang/value"
)

const (
	sender    = `AGENT a { OBSERVE { row.id }  TOOL send { INPUT { id: String } %s }  POLICY { %s }  LOOP MAX 1 { OBSERVE send(row.id) } }`
	keyedRows = "input = { file = 'rows.csv', as = 'row', key = 'id' }\n"
)

func newSender(t *testing.T, clauses, policy, bindings string) *rig {
	r := newRig(t, fmt.Sprintf(sender, clauses, policy), keyedRows+bindings)
	r.write("rows.csv", "id\na\n")
	return r
}

func (r *rig) failWith(tool string, err error) {
	r.config.Tools[tool] = func(context.Context, host.Order) (value.Value, error) { return value.Value{}, err }
}

func TestACallIsNotSentAgainOnceItsKeyMayBeForgotten(t *testing.T) {
	for age, want := range map[time.Duration]string{23 * time.Hour: "done send:done", 25 * time.Hour: "waiting send:in_doubt"} {
		r := newSender(t, "", "", "")
		r.config.Idempotent = []string{"send"}
		r.failWith("send", errors.New("no reply"))
		r.runOnce("waiting send:in_doubt")
		r.ahead.Store(int64(20 * time.Hour))
		r.runOnce("waiting send:in_doubt") // an attempt in between does not make the key younger
		r.ahead.Store(int64(age))
		r.record("send")
		r.runOnce(want)
	}
}

func TestAnApprovalThatWasGivenBackStillLapses(t *testing.T) {
	r := newSender(t, "", "REQUIRE APPROVAL FOR send", "")
	r.failWith("send", host.ErrNotAttempted)
	r.runOnce("waiting send:waiting/approval")
	r.answer(true)
	r.runOnce("waiting send:waiting")
	r.ahead.Store(int64(25 * time.Hour))
	r.record("send")
	r.runOnce("waiting send:waiting/approval")
	r.wantCalls()
}

func TestAWaitForRetryAfterEndsWithCtrlCAndLeavesNoDoubt(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	var requests atomic.Int32
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			w.Header().Set("Retry-After", "30")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	defer shop.Close()
	r := newSender(t, "", "", "tools.send.http = '"+shop.URL+"'")
	agent := must(host.Open(ctx, r.path, r.config))
	go func() {
		defer interrupt()
		// What is on disk during the wait is what a crash would leave.
		state := adminOf(t, r.store, r.key)
		withdrawn := func(run host.Account) bool { return len(run.Calls) == 1 && run.Calls[0].Outcome == host.CallWaiting }
		for !slices.ContainsFunc(must(state.Runs(ctx, "a", admin.RunFilter{})), withdrawn) {
			time.Sleep(5 * time.Millisecond)
		}
	}()
	summary, err := agent.Run(ctx, host.Batch{})
	r.check(errors.Join(err, agent.Close()))
	if summary.Waiting != 1 || summary.InDoubt != 0 || requests.Load() != 1 {
		t.Fatalf("after %d requests, the batch came to %+v", requests.Load(), summary)
	}
	r.runOnce("done send:done")
}

// serveMCP offers the tool `send`, and returns the host file's lines that bind it.
func serveMCP(t *testing.T, send func() *mcp.CallToolResult) string {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	tool := &mcp.Tool{Name: "send", InputSchema: json.RawMessage(`{"type":"object"}`)}
	server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return send(), nil })
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(web.Close)
	return "mcp.s = { url = '" + web.URL + "', concurrency = 1 }\ntools.send.mcp = 's'"
}

func TestAnMCPErrorIsADeclineOnlyWithoutAnEffect(t *testing.T) {
	for clauses, want := range map[string]string{
		"OUTPUT { text: String }":                   "done send:refused/tool",
		"OUTPUT { text: String }  SIDE_EFFECT sent": "waiting send:in_doubt",
	} {
		bindings := serveMCP(t, func() *mcp.CallToolResult { return &mcp.CallToolResult{IsError: true} })
		newSender(t, clauses, "", bindings).runOnce(want)
	}
}

func TestACallThatWaitsItsTurnHasNotLeft(t *testing.T) {
	var r *rig
	var calls atomic.Int32
	r = newSender(t, "", "", serveMCP(t, func() *mcp.CallToolResult {
		// The first call stays until the other runs have started, and so have come to the queue or are about to.
		state := adminOf(t, r.store, r.key)
		var runs []host.Account
		for len(runs) < 4 {
			runs = must(state.Runs(t.Context(), "a", admin.RunFilter{}))
		}
		permitted := 0
		for _, run := range runs {
			permitted += len(run.Calls)
		}
		if arrived := int(calls.Add(1)); permitted != arrived {
			t.Errorf("%d calls are recorded as having left, and %d have reached the server", permitted, arrived)
		}
		return &mcp.CallToolResult{}
	}))
	r.write("rows.csv", "id\na\nb\nc\nd\n")
	r.run(host.Batch{Jobs: 4})
	if calls.Load() != 4 {
		t.Fatalf("the server got %d calls", calls.Load())
	}
}

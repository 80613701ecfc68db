package guard_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/guard"
	"github.com/agentl-dev/agentl/host/internal/run"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/value"
)

func limited(rule string) string {
	return `GUARD g {
  TOOL send { INPUT { to: String } RISK HIGH }
  POLICY { DEFAULT ALLOW  ` + rule + ` }
}`
}

func TestALimitHoldsAcrossProcessesAndSaysWhenRoomReturns(t *testing.T) {
	for _, kind := range []string{"NEVER", "DEFER"} {
		t.Run(kind, func(t *testing.T) {
			r := newRig(t, limited(kind+" send WHEN CALLS(send WITHIN 1h) >= 2"), "", "send")
			r.start().call("send", `{"to":"a"}`, `{"n":1}`)
			r.start().call("send", `{"to":"b"}`, `{"n":2}`)
			p := r.start()
			p.call("send", `{"to":"c"}`, "There is room for it at")
			p.settle()
			if open := r.number(countOpenRuns); open != 0 {
				t.Fatalf("%d runs are left open", open)
			}
			r.pass(time.Hour)
			p.call("send", `{"to":"c"}`, `{"n":3}`)
			r.audit()
		})
	}
}

func TestACallWaitsForCallsInFlightOnlyWhileItIsHeld(t *testing.T) {
	r := newRig(t, limited("NEVER send WHEN CALLS(send WITHIN 1h) >= 1"), "", "send")
	hasty, patient := r.start(), r.start()
	patient.SetHold(time.Hour)
	entered, declined := make(chan bool), make(chan bool)
	r.whileActing(func(_ context.Context, order gate.Order) error {
		if order.Args.Field("to").Str() != "a" {
			return nil
		}
		entered <- true
		<-declined
		return bind.ErrRefused
	})
	first := hasty.sendAside("send", `{"to":"a"}`)
	<-entered
	hasty.call("send", `{"to":"b"}`, "Refused")
	hasty.settle()
	waiting := patient.sendAside("send", `{"to":"c"}`)
	r.await(countEntries, 2)
	close(declined)
	r.want(<-first, "declined")
	r.want(<-waiting, `{"n":2}`)
	r.audit()
}

func TestABreakerLastsAcrossProcesses(t *testing.T) {
	r := newOffice(t)
	r.write("g.host.toml", "[breaker]\nfailures = 2\nticks = 3\n")
	callAnew := func(tool, args, want string) {
		t.Helper()
		p := r.start()
		p.call(tool, args, want)
		p.stop()
	}
	r.whileActing(func(context.Context, gate.Order) error { return bind.ErrNotAttempted })
	callAnew("send", toAnn, "`send` failed")
	callAnew("send", toAnn, "`send` failed")
	r.whileActing(nil)
	callAnew("send", toAnn, "its breaker is open")
	callAnew("read", `{"path":"a"}`, `{"n":3}`)
	callAnew("send", toAnn, `{"n":4}`)

	r.whileActing(func(context.Context, gate.Order) error { return bind.ErrNotAttempted })
	callAnew("send", toAnn, "`send` failed")
	callAnew("send", toAnn, "`send` failed")
	r.audit()
}

// upstream serves one MCP tool that always gives the same result, and returns a host file that binds it.
func upstream(t *testing.T, result *mcp.CallToolResult) (hostFile string, calls *atomic.Int64) {
	return upstreamDoing(t, func() *mcp.CallToolResult { return result })
}

func upstreamDoing(t *testing.T, answer func() *mcp.CallToolResult) (hostFile string, calls *atomic.Int64) {
	calls = new(atomic.Int64)
	server := mcp.NewServer(&mcp.Implementation{Name: "upstream"}, nil)
	schema := map[string]any{"type": "object", "properties": map[string]any{"to": map[string]any{"type": "string"}}}
	server.AddTool(&mcp.Tool{Name: "send", InputSchema: schema}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		calls.Add(1)
		return answer(), nil
	})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(func() {
		for session := range server.Sessions() {
			_ = session.Close()
		}
		web.Close()
	})
	return fmt.Sprintf("[mcp.up]\nurl = %q\n[tools.send]\nmcp = \"up\"\n", web.URL), calls
}

func TestAnUpstreamsErrorIsPassedOnAndCounts(t *testing.T) {
	hostFile, calls := upstream(t, &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: "no such box"}}})
	r := newRig(t, limited("NEVER send WHEN CALLS(send WITHIN 1h) >= 5"), hostFile)
	p := r.start()
	for range 5 {
		if text := p.call("send", toAnn, "no such box"); text != "no such box" {
			t.Fatalf("the error came back as %q", text)
		}
	}
	p.call("send", toAnn, "There is room for it at")
	if doubts := must(r.owner.Doubts(t.Context(), "g")); calls.Load() != 5 || len(doubts) != 0 {
		t.Fatalf("%d calls, and %d in doubt", calls.Load(), len(doubts))
	}
	r.audit()
}

func TestAnAllowedCallHasOneCommitBeforeItIsSent(t *testing.T) {
	var p *process
	var commitsAtSending atomic.Int64
	hostFile, _ := upstreamDoing(t, func() *mcp.CallToolResult {
		commitsAtSending.Store(p.commits.Load())
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "{}"}}}
	})
	r := newRig(t, limited("NEVER send WHEN CALLS(send WITHIN 1h) >= 5"), strings.Replace(hostFile, "[tools", "concurrency = 1\n[tools", 1))
	p = r.start()
	p.call("send", toAnn, "{}") // this one pins the tool
	p.stop()
	p = r.start()
	before := p.commits.Load()
	p.call("send", toAnn, "{}")
	if commits := commitsAtSending.Load() - before; commits != 1 {
		t.Fatalf("%d commits came before the call", commits)
	}
}

func TestAnUpstreamsSuccessNeedsNoDeclaredOutput(t *testing.T) {
	hostFile, _ := upstream(t, &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: `{"other":1}`}}})
	const program = `GUARD g { TOOL send { INPUT { to: String } OUTPUT { pin: String } RISK LOW } POLICY { DEFAULT ALLOW %s } }`
	r := newRig(t, fmt.Sprintf(program, ""), hostFile)
	r.start().call("send", toAnn, `{"other":1}`)
	r.audit()

	r = newRig(t, fmt.Sprintf(program, "NEVER SEND send.pin"), hostFile)
	if text := r.start().call("send", toAnn, "broke its contract"); strings.Contains(text, "other") {
		t.Fatalf("a reply in which the secret cannot be found was shown: %s", text)
	}
}

func TestARefusalShowsNothingThatTheGuardHasRead(t *testing.T) {
	r := newRig(t, `GUARD g {
  OBSERVE { site.blocked, site.quota }
  TOOL send { INPUT { to: String } RISK HIGH }
  TOOL open { INPUT { pin: String } RISK HIGH }
  TOOL fill { INPUT { size: Int } REQUIRES { action.args.size < site.quota } RISK HIGH }
  POLICY {
    DEFAULT ALLOW
    NEVER send WHEN to IN site.blocked
    NEVER open WHEN pin != "right-pin"
    NEVER SEND pin
  }
  TOOL rank { INPUT { size: Any } RISK HIGH }
  ON CALL rank { IF action.args.size > site.quota THEN ESCALATE }
}`, "", "send", "open", "fill", "rank")
	site := must(value.ParseJSON([]byte(`{"blocked":["eve","mallory"],"quota":4711}`)))
	r.sensors["site"] = func(context.Context, func(string) value.Value) (value.Value, error) { return site, nil }
	p := r.start()
	told := p.call("send", `{"to":"eve"}`, "`NEVER send WHEN to IN site.blocked` (g.agent:8)") +
		p.call("open", `{"pin":"wrong-pin"}`, "the rule at g.agent:9") +
		p.call("open", `{"pin":"731","more":1}`, "has no input") +
		p.call("fill", `{"size":5000}`, "REQUIRES does not hold") +
		p.call("rank", `{"size":"nine"}`, "ON CALL could not judge")
	p.stop()

	for _, hidden := range []string{"mallory", "4711", "right-pin", "wrong-pin"} {
		if strings.Contains(told, hidden) {
			t.Errorf("the model was shown %s: %s", hidden, told)
		}
	}
	chain := r.export()
	if strings.Contains(chain, "wrong-pin") || strings.Contains(chain, `"731"`) || !strings.Contains(chain, "mallory") {
		t.Errorf("the chain holds a secret argument, or lacks the reading:\n%s", chain)
	}
	r.audit()
}

func TestAnOraclesOutageRefusesAndParksNothing(t *testing.T) {
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	t.Cleanup(down.Close)
	t.Setenv("OPENAI_BASE_URL", down.URL)
	t.Setenv("OPENAI_API_KEY", "test-key")
	r := newRig(t, judged, "[oracle]\nuse = \"openai\"\n", "send")
	p := r.start()
	p.call("send", `{"body":"hi"}`, "is unavailable. Send it again later")
	p.stop()
	if left := r.number(countOpenRuns) + r.number(countEntries); left != 0 {
		t.Fatalf("%d runs and entries are left", left)
	}
	r.audit()
}

func TestAGuardAndAnAgentDoNotRunAsEachOther(t *testing.T) {
	r := newOffice(t)
	_, runErr := r.start().agent.Run(t.Context(), run.Batch{})

	r = newRig(t, `AGENT a { GOAL { job.done == yes } PLAN p { SET job.done = yes } }`, "")
	agent := must(run.Open(t.Context(), must(project.Load(r.path)), run.Config{Store: r.store}))
	_, openErr := guard.Open(t.Context(), agent)
	r.check(agent.Close())
	if text := fmt.Sprint(errors.Join(runErr, openErr)); !strings.Contains(text, "`agentl guard` serves it\n`a` is an AGENT") {
		t.Fatal(text)
	}
}

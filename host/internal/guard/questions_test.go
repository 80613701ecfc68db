package guard_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/guard/mcpserver"
)

const (
	earlier, later = "2025-11-25", "2026-07-28"

	askingProgram = `GUARD g {
  TOOL send { INPUT { text: String, pin: String? } RISK MEDIUM }
  TOOL other { RISK LOW }
  POLICY {
    DEFAULT ALLOW
    NEVER send WHEN text == "forbidden"
    REQUIRE APPROVAL FOR send WHEN text == "delicate"
    NEVER SEND pin
  }
}`
	mayAskUser  = `may_ask = ["user"]`
	sendHello   = `{"text":"hello","pin":"s3cret-pin-4711"}`
	annsAddress = `{"action":"accept","content":{"to":"ann"}}`
)

// asking is a guard in front of a tool that asks to whom it is to send.
type asking struct {
	*process
	sent atomic.Int64
	// instead, if it is set, is called in place of the tool.
	instead atomic.Pointer[mcp.ToolHandler]
	version string // the client's
	input   *io.PipeWriter
	output  *bufio.Reader
	ended   chan error
}

func startAsking(t *testing.T, clientVersion, serverVersion, settings string) *asking {
	a := &asking{version: clientVersion, ended: make(chan error, 1)}
	upstream := mcp.NewServer(&mcp.Implementation{Name: "mail"}, nil)
	upstream.AddTool(&mcp.Tool{Name: "send", InputSchema: map[string]any{"type": "object"}}, a.sendMail)
	// After a kill, nobody tells the server that its question is over.
	upstream.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(t.Context(), cancel)()
			return next(ctx, method, request)
		}
	})
	options := &mcp.StreamableHTTPOptions{Stateless: serverVersion == later}
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return upstream }, options))
	t.Cleanup(func() {
		web.CloseClientConnections()
		web.Close()
		for session := range upstream.Sessions() {
			session.Close()
		}
	})
	hostFile := fmt.Sprintf("[mcp.mail]\nurl = %q\nprotocol = %q\nconcurrency = 1\n", web.URL, serverVersion)
	// A server of the earlier protocol asks only if some tool of its own may.
	hostFile += "[tools.other]\nmcp = \"mail\"\n" + mayAskUser + "\n[tools.send]\nmcp = \"mail\"\n" + settings
	a.process = newRig(t, askingProgram, hostFile).start()

	serverInput, input := io.Pipe()
	output, serverOutput := io.Pipe()
	a.input, a.output = input, bufio.NewReader(output)
	go func() {
		a.ended <- mcpserver.New(a.Guard, "g", "1").ServePipes(context.Background(), serverInput, serverOutput)
	}()
	t.Cleanup(func() {
		input.Close()
		output.Close()
	})
	if clientVersion == earlier {
		a.exchange(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25",` +
			`"capabilities":{"elicitation":{}},"clientInfo":{"name":"test","version":"1"}}}`)
	}
	return a
}

// sendMail asks by a result. In the earlier protocol, the library makes a request of that.
func (a *asking) sendMail(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	if instead := a.instead.Load(); instead != nil {
		return (*instead)(ctx, call)
	}
	arguments := gjson.ParseBytes(call.Params.Arguments)
	answer, answered := call.Params.InputResponses["whom"].(*mcp.ElicitResult)
	if !answered || call.Params.RequestState != "the server's own" {
		schema := map[string]any{"type": "object", "properties": map[string]any{"to": map[string]any{"type": "string"}}}
		question := &mcp.ElicitParams{Message: "To whom, with " + arguments.Get("pin").Str + "?", RequestedSchema: schema}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"whom": question}, RequestState: "the server's own"}, nil
	}
	a.sent.Add(1)
	text := fmt.Sprintf("sent %s to %v", arguments.Get("text").Str, answer.Content["to"])
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
}

func (a *asking) replaceTool(tool mcp.ToolHandler) { a.instead.Store(&tool) }

// exchange sends a line, and returns the next one that comes.
func (a *asking) exchange(line string) gjson.Result {
	go fmt.Fprintln(a.input, line)
	return a.next()
}

func (a *asking) next() gjson.Result { return gjson.Parse(must(a.output.ReadString('\n'))) }

func (a *asking) request(arguments, more string) gjson.Result {
	return a.exchange(a.callOf(arguments, more))
}

func (a *asking) callOf(arguments, more string) string {
	if a.version == later {
		more += `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
			`"io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}`
	}
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"send","arguments":` + arguments + more + `}}`
}

func (a *asking) answer(question gjson.Result, arguments string) gjson.Result {
	if a.version == earlier {
		return a.exchange(`{"jsonrpc":"2.0","id":` + question.Get("id").Raw + `,"result":` + annsAddress + `}`)
	}
	return a.request(arguments, answerTo(question))
}

// answerTo returns the parameters that make a call the continuation of a question.
func answerTo(question gjson.Result) string {
	key, state := question.Get("result.inputRequests.@keys.0").Raw, question.Get("result.requestState").Raw
	return `,"inputResponses":{` + key + `:` + annsAddress + `},"requestState":` + state
}

func (a *asking) expect(message gjson.Result, part string) gjson.Result {
	a.rig.t.Helper()
	if !strings.Contains(message.Raw, part) {
		a.rig.t.Fatalf("%s lacks %q", message.Raw, part)
	}
	return message
}

func (a *asking) wantRecords(kind string, want int) {
	a.rig.t.Helper()
	if got := strings.Count(a.rig.export(), `"kind":"`+kind+`"`); got != want {
		a.rig.t.Errorf("the chain has %d records of the kind %s, want %d", got, kind, want)
	}
}

func (a *asking) wantSent(want int64) {
	a.rig.t.Helper()
	if got := a.sent.Load(); got != want {
		a.rig.t.Errorf("the tool has acted %d times, want %d", got, want)
	}
}

func inEachPairOfProtocols(t *testing.T, settings string, test func(*asking)) {
	for _, client := range []string{earlier, later} {
		for _, server := range []string{earlier, later} {
			t.Run(client+" to "+server, func(t *testing.T) { test(startAsking(t, client, server, settings)) })
		}
	}
}

func TestAQuestionPassesWithoutSecretsAndOnRecord(t *testing.T) {
	inEachPairOfProtocols(t, mayAskUser, func(a *asking) {
		a.expect(a.request(`{"text":"forbidden"}`, ""), "Refused:")
		question := a.expect(a.request(sendHello, ""), "To whom, with [withheld]?")
		if strings.Contains(question.Raw, "the server's own") {
			t.Errorf("the client sees the server's state: %s", question.Raw)
		}
		a.wantRecords("tool_question", 1)
		a.expect(a.answer(question, sendHello), "sent hello to ann")
		a.wantSent(1)
		a.wantRecords("client_answer", 1)
		a.wantRecords("decision", 2)
		if export := a.rig.export(); strings.Contains(export, "s3cret") || strings.Contains(export, "To whom") {
			t.Errorf("the chain holds the secret, or a question that might repeat one: %s", export)
		}
		a.rig.audit()
	})
}

func TestARefusedQuestionNamesTheKey(t *testing.T) {
	inEachPairOfProtocols(t, `may_ask = ["model"]`, func(a *asking) {
		a.expect(a.request(sendHello, ""), `may_ask = [\"user\"]`)
		a.wantSent(0)
		a.wantRecords("tool_question", 0)
	})
}

func TestByDefaultNoQuestionPasses(t *testing.T) {
	inEachPairOfProtocols(t, "", func(a *asking) {
		a.expect(a.request(sendHello, ""), `may_ask = [\"user\"]`)
		a.wantRecords("tool_question", 0)
	})
}

func TestAStateServesOnceAndForItsOwnCall(t *testing.T) {
	const stale = `"code":-32602`
	a := startAsking(t, later, later, mayAskUser)
	question := a.request(sendHello, "")
	forged := gjson.Parse(strings.Replace(question.Raw, `"requestState":"`, `"requestState":"X`, 1))
	a.expect(a.answer(forged, sendHello), stale)
	a.expect(a.answer(question, `{"text":"forbidden","pin":"s3cret-pin-4711"}`), stale)
	a.expect(a.answer(question, `{"pin":"s3cret-pin-4711", "text":"hello"}`), "sent hello to ann")
	a.expect(a.answer(question, sendHello), stale)
	a.wantSent(1)
	a.wantRecords("decision", 1)
}

func TestTheSameCallDoesNotGetAnOpenQuestion(t *testing.T) {
	a := startAsking(t, later, later, mayAskUser)
	question := a.request(sendHello, "")
	a.expect(a.request(sendHello, ""), "In doubt:")
	a.expect(a.answer(question, sendHello), "In doubt:")
	a.wantSent(0)
}

func TestAContinuationThatIsSentAgainGetsTheResult(t *testing.T) {
	const cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`
	for _, meanwhile := range []string{"", cancel} {
		a := startAsking(t, later, later, mayAskUser)
		question := a.request(sendHello, "")
		entered, release := make(chan struct{}, 2), make(chan struct{})
		a.replaceTool(func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			a.sent.Add(1)
			entered <- struct{}{}
			<-release
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "it is sent"}}}, nil
		})
		continuation := a.callOf(sendHello, answerTo(question))
		fmt.Fprintln(a.input, continuation)
		<-entered
		fmt.Fprintln(a.input, meanwhile)
		fmt.Fprintln(a.input, strings.Replace(continuation, `"id":1`, `"id":2`, 1))
		a.rig.await(latestTicket, 2)
		close(release)
		a.expect(a.next(), "it is sent")
		if meanwhile != cancel {
			a.expect(a.next(), "it is sent")
		}
		a.expect(a.exchange(continuation), `"code":-32602`)
		a.wantSent(1)
		a.wantRecords("decision", 1)
		a.wantRecords("client_answer", 1)
	}
}

func TestAServerNeverGetsTheFirstSendingTwice(t *testing.T) {
	for name, questions := range map[string]mcp.InputRequestMap{
		"nothing asked":    {},
		"nothing answered": {"whom": &mcp.ElicitParams{Message: "To whom?"}},
	} {
		t.Run(name, func(t *testing.T) {
			a := startAsking(t, later, later, mayAskUser)
			a.replaceTool(func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				a.sent.Add(1)
				return &mcp.CallToolResult{InputRequests: questions}, nil
			})
			reply := a.request(sendHello, "")
			if state := reply.Get("result.requestState"); state.Exists() {
				reply = a.request(sendHello, `,"requestState":`+state.Raw)
			}
			a.expect(reply, `"isError":true`)
			a.wantSent(1)
		})
	}
}

func TestOnlyACallThatMayPassWaitsForATurn(t *testing.T) {
	const delicate, second = `{"text":"delicate"}`, `{"text":"second"}`
	a := startAsking(t, later, later, mayAskUser)
	question := a.request(sendHello, "") // it keeps the server's only turn
	a.expect(a.request(`{"text":"forbidden"}`, ""), "Refused:")
	a.expect(a.request(delicate, ""), "Pending:")
	a.rig.decide(true)

	// These have no client to ask, which is the tool's own error.
	approved, allowed := a.sendAside("send", delicate), a.sendAside("send", second)
	a.rig.await(`SELECT count(*) FROM runs WHERE status = 'running'`, 3)
	a.wantRecords("decision", 3)
	a.expect(a.answer(question, sendHello), "sent hello to ann")
	a.rig.want(<-approved, "question was not answered").Delivered(true)
	a.rig.want(<-allowed, "question was not answered").Delivered(true)
	a.wantRecords("decision", 5)
	a.rig.audit()
}

func TestAnUnansweredQuestionTimesOut(t *testing.T) {
	a := startAsking(t, later, later, mayAskUser+"\ntimeout = \"2s\"")
	question := a.request(sendHello, "")
	if !question.Get("result.requestState").Exists() {
		t.Skip("the machine was too slow to ask within the time-out")
	}
	a.rig.await(`SELECT count(*) FROM runs WHERE status = 'waiting'`, 1)
	a.expect(a.answer(question, sendHello), "In doubt:")
	a.expect(a.request(sendHello, ""), "In doubt:")
	a.wantSent(0)
	a.wantRecords("client_answer", 0)
}

func TestAKillCutsOffAQuestion(t *testing.T) {
	inEachPairOfProtocols(t, mayAskUser, func(a *asking) {
		a.expect(a.request(sendHello, ""), "To whom")
		go io.Copy(io.Discard, a.output) //nolint:errcheck // it ends with the test
		_, err := a.rig.owner.Kill(t.Context(), "g", admin.KillOptions{})
		a.rig.check(err)
		if err := <-a.ended; err == nil {
			t.Error("the server has ended with no error")
		}
		a.wantSent(0)
		a.wantRecords("client_answer", 0)
	})
}

func TestTheEndOfInputEndsAQuestion(t *testing.T) {
	inEachPairOfProtocols(t, mayAskUser+"\ntimeout = \"1h\"", func(a *asking) {
		a.expect(a.request(sendHello, ""), "To whom")
		go io.Copy(io.Discard, a.output) //nolint:errcheck // it ends with the test
		a.input.Close()
		a.rig.check(<-a.ended)
		a.wantSent(0)
	})
}

package bind

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/lang/value"
)

// testServer has one tool, `do`, which acts on its argument `what`.
func testServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	var calls atomic.Int64
	var handle mcp.ToolHandler
	offer := func(schema string) {
		server.AddTool(&mcp.Tool{Name: "do", InputSchema: json.RawMessage(schema)}, handle)
	}
	handle = func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		args := fromJSON(string(r.Params.Arguments))
		text := fmt.Sprintf(`{"calls":%d,"key":%q,"big":9007199254740993}`, calls.Add(1), r.Params.Meta[keyMeta])
		result := &mcp.CallToolResult{}
		switch args.Field("what").Str() {
		case "count":
			result.StructuredContent = json.RawMessage(text)
		case "id":
			text, result.StructuredContent = "It is saved.", r.Params.Arguments
		case "round":
			text, result.StructuredContent = `{"id":812345678901234567}`, json.RawMessage(`{"id":812345678901234600}`)
		case "echo":
			text = string(r.Params.Arguments)
		case "fail":
			text, result.IsError = "it broke", true
		case "refuse":
			text, result.IsError = `{"refused":true}`, true
		case "change":
			offer(`{"type":"object"}`)
			fallthrough
		case "say":
			text = "hello"
		case "hang":
			time.Sleep(time.Hour)
		case "die":
			fmt.Fprintln(os.Stderr, "out of luck")
			os.Exit(9)
		case "flood":
			for {
				fmt.Print(`"`, strings.Repeat("x", 1<<20)[1:], `\`)
			}
		case "babble":
			fmt.Println(`{"jsonrpc": this is no JSON`)
			<-ctx.Done()
		}
		result.Content = []mcp.Content{&mcp.TextContent{Text: text}}
		return result, nil
	}
	offer(`{"type":"object","properties":{"total":{"type":"number"},"what":{"type":"string"}},"required":["what"]}`)
	return server
}

func serveOnStandardFiles() {
	_ = testServer().Run(context.Background(), &mcp.StdioTransport{})
	os.Exit(0)
}

func transports(t *testing.T) map[string]string {
	server := testServer()
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Pass") != "word" {
			http.Error(w, "who is that?", http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	self, _ := os.Executable()
	return map[string]string{
		"stdio": fmt.Sprintf("mcp.s = { command = [%q, 'serve-mcp'], CONFINE }\n", self),
		"http":  fmt.Sprintf("mcp.s = { url = %q, headers.X-Pass = 'word' }\n", web.URL),
	}
}

func counted(calls int) string {
	return fmt.Sprintf(`succeeded {"calls":%d,"key":"key-1","big":9007199254740993}`, calls)
}

func TestMCP(t *testing.T) {
	for name, server := range transports(t) {
		t.Run(name, func(t *testing.T) {
			tools, err := ListTools(context.Background(), Config{Host: resolve(t, server, nil)}, "s")
			inputs := []Parameter{{Name: "what", Type: "String", Required: true}, {Name: "total", Type: "Number"}}
			if err != nil || len(tools) != 1 || !reflect.DeepEqual(tools[0].Inputs, inputs) {
				t.Fatalf("the server lists %v, %v", tools, err)
			}
			s := open(t, Config{Host: resolve(t, server+`tools.do = { mcp = "s", schema = "`+tools[0].Schema+`" }
sensors.greeting = { mcp = "s", name = "do", args.what = "say" }`, nil)})
			expectReport(t, s, order("do", `{"what":"count"}`), counted(1))
			expectReport(t, s, order("do", `{"what":"say"}`), `succeeded {"text":"hello"}`)
			expectReport(t, s, order("do", `{"what":"fail"}`), "unknown | it broke")
			expectReport(t, s, order("do", `{"what":"refuse"}`), "declined | refused")
			expectReading(t, s.Senses(nil), "greeting", `"hello"`)
			expectReport(t, s, order("do", `{"what":"count"}`), counted(6))
			payment := order("do", `{}`)
			payment.Args = value.Record(value.Field{Name: "what", Value: value.String("echo")}, value.Field{
				Name: "total", Value: value.Amount(1250 * value.Cent),
			})
			expectReport(t, s, payment, `succeeded {"what":"echo","total":12.5}`)

			for binding, want := range map[string]string{
				`schema = "sha256:0"`: "has changed since it was pinned", `name = "other"`: "has no tool `other`",
			} {
				_, err := Open(Config{Host: resolve(t, server+`tools.do = { mcp = "s", `+binding+` }`, nil)})
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("%s gives %v", binding, err)
				}
			}
			// The notice of a change travels apart from the reply, so a few calls may still pass.
			expectReport(t, s, order("do", `{"what":"change"}`), `succeeded {"text":"hello"}`)
			for s.carry(context.Background(), order("do", `{"what":"say"}`), nil).Ending == gate.Done {
				time.Sleep(5 * time.Millisecond)
			}
			expectReport(t, s, order("do", `{"what":"say"}`), "never left | has changed since it was pinned")
		})
	}
}

func TestEachOfManyCallsAtOnceGetsItsOwnExactID(t *testing.T) {
	for name, server := range transports(t) {
		t.Run(name, func(t *testing.T) {
			s := open(t, Config{Host: resolve(t, server+`tools.do.mcp = "s"`, nil)})
			var calls sync.WaitGroup
			for i := range int64(40) {
				args := fmt.Sprintf(`{"what":"id","id":%d,"more":[{"id":%d}]}`, math.MaxInt64-i, math.MinInt64+i)
				calls.Go(func() { expectReport(t, s, order("do", args), "succeeded "+args) })
			}
			calls.Wait()
			expectReport(t, s, order("do", `{"what":"round"}`), `succeeded {"id":812345678901234567}`)
		})
	}
}

func TestAnMCPServerThatMisbehavesIsReplaced(t *testing.T) {
	s := open(t, Config{Host: resolve(t, transports(t)["stdio"]+`tools.do.mcp = "s"
tools.hasty = { mcp = "s", name = "do", timeout = "300ms" }`, nil)})
	for _, c := range [][3]string{
		{"hasty", "hang", "no answer within 300ms"}, {"do", "die", "exit status 9: out of luck"},
		{"do", "flood", "the MCP server `s`"}, {"do", "babble", "the MCP server `s`"},
	} {
		expectReport(t, s, order(c[0], `{"what":"`+c[1]+`"}`), "unknown | "+c[2])
		expectReport(t, s, order("do", `{"what":"count"}`), counted(1))
	}
	_, err := Open(Config{
		Host: resolve(t, "mcp.s = { command = ['sh', '-c', 'echo no licence >&2; exit 1'], CONFINE }\ntools.do.mcp = 's'", nil),
	})
	if err == nil || !strings.Contains(err.Error(), "exit status 1: no licence") {
		t.Errorf("a server that cannot start gives %v", err)
	}
}

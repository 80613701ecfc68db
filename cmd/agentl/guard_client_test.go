package main

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"
)

func init() { scriptCommands["guard"] = guardCommand }

const (
	scriptToken = "0123456789abcdef-for-scripts"
	// guardPatience only turns a hang into a failure.
	guardPatience = 2 * time.Minute
)

// guardCommand is an MCP client of `agentl guard`, which writes each message by hand and so changes no number.
//
//	guard start [-2026] [-http] FILE [FLAGS…]   start it; with -http, $GUARD_URL and $GUARD_TOKEN are set, and with --metrics, $ADDRESS
//	guard list                                  print each tool, as a line of JSON
//	guard call TOOL [JSON]                      print the result's text; `! guard call` expects an `isError` result
//	guard send TOOL [JSON]                      make a call and do not wait
//	guard receive                               wait for the oldest such call, as `call` does
//	guard cancel                                give up on the oldest such call
//	guard raw METHOD [PARAMS]                   print every message up to the answer, as it came
//	guard stop [STATUS]                         end it as a client does, and print its standard error
//	guard wait [STATUS]                         likewise, for one that ends by itself
//	guard crash                                 end it with SIGKILL
//
// `guard -as NAME …` keeps several apart.
func guardCommand(ts *testscript.TestScript, negated bool, args []string) {
	key := guardKey{script: ts}
	if len(args) > 2 && args[0] == "-as" {
		key.name, args = args[1], args[2:]
	}
	verb, args := args[0], args[1:]
	if verb == "start" {
		scriptGuards.Store(key, startGuard(ts, args))
		ts.Defer(func() { scriptGuards.Delete(key) })
		return
	}
	started, _ := scriptGuards.Load(key)
	g, isStarted := started.(*guardClient)
	if !isStarted {
		ts.Fatalf("no guard is started")
	}
	operand := func(i int, otherwise string) string {
		if i < len(args) {
			return args[i]
		}
		return otherwise
	}
	switch verb {
	case "list":
		for _, tool := range g.await(g.request("tools/list", "{}"), io.Discard).Get("result.tools").Array() {
			fmt.Fprintln(ts.Stdout(), tool.Raw)
		}
	case "call":
		g.printResult(g.call(args[0], operand(1, "{}")), negated)
	case "send":
		g.sent = append(g.sent, g.call(args[0], operand(1, "{}")))
	case "receive":
		g.printResult(g.oldest(), negated)
	case "cancel":
		g.write(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, g.oldest()))
		g.await(g.request("tools/list", "{}"), io.Discard) // on a pipe, the guard has then read the cancellation
	case "raw":
		g.await(g.request(args[0], operand(1, "{}")), ts.Stdout())
	case "stop":
		g.stop()
		g.wait(operand(0, "0"))
	case "wait":
		g.wait(operand(0, "0"))
	case "crash":
		ts.Check(g.process.Process.Kill())
		_ = g.process.Wait() // it was killed
	default:
		ts.Fatalf("guard has no verb %s", verb)
	}
}

type guardKey struct {
	script *testscript.TestScript
	name   string
}

var scriptGuards sync.Map

type guardClient struct {
	ts        *testscript.TestScript
	process   *exec.Cmd
	input     io.WriteCloser
	url       string // empty on pipes
	session   string
	stateless bool
	// monitor gives the address of its metrics, if it was started with --metrics.
	monitor chan string

	messages chan string
	// errorOutput is whole once errorsEnded is closed.
	errorOutput bytes.Buffer
	errorsEnded chan struct{}

	lastID  int64
	sent    []int64
	answers map[int64]gjson.Result
}

func startGuard(ts *testscript.TestScript, args []string) *guardClient {
	g := &guardClient{ts: ts, messages: make(chan string, 1024), errorsEnded: make(chan struct{}), answers: map[int64]gjson.Result{}}
	overHTTP := false
	for ; args[0] == "-2026" || args[0] == "-http"; args = args[1:] {
		g.stateless = g.stateless || args[0] == "-2026"
		overHTTP = overHTTP || args[0] == "-http"
	}
	ts.Check(ts.Exec("env")) // a script has no other way to list its variables
	g.process = exec.Command("agentl", append([]string{"guard"}, args...)...)
	g.process.Dir, g.process.Env = ts.MkAbs("."), strings.Split(strings.TrimSuffix(ts.ReadFile("stdout"), "\n"), "\n")
	if overHTTP {
		g.process.Args = append(g.process.Args, "--listen", "127.0.0.1:0")
		g.process.Env = append(g.process.Env, "AGENTL_GUARD_TOKEN="+scriptToken)
	}
	g.monitor = make(chan string, 1)
	listening := g.launch()
	if slices.Contains(args, "--metrics") {
		ts.Setenv("ADDRESS", <-g.monitor)
	}
	if overHTTP {
		g.url = <-listening
		if g.url == "" {
			ts.Fatalf("the guard did not start:\n%s", &g.errorOutput)
		}
		ts.Setenv("GUARD_URL", g.url)
		ts.Setenv("GUARD_TOKEN", scriptToken)
	}
	if g.stateless {
		g.await(g.request("server/discover", "{}"), ts.Stdout())
		return g
	}
	const greeting = `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"script","version":"1"}}`
	g.await(g.request("initialize", greeting), ts.Stdout())
	g.write(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return g
}

// launch returns a channel that gives the guard's URL, or is closed when the guard ends.
func (g *guardClient) launch() <-chan string {
	input, err := g.process.StdinPipe()
	g.ts.Check(err)
	output, err := g.process.StdoutPipe()
	g.ts.Check(err)
	errorOutput, err := g.process.StderrPipe()
	g.ts.Check(err)
	g.input = input
	g.ts.Check(g.process.Start())
	g.ts.Defer(func() {
		_ = g.process.Process.Kill()
		_ = g.process.Wait()
	})

	outputEnded := make(chan struct{})
	go func() {
		defer close(outputEnded)
		for lines := linesOf(output); lines.Scan(); {
			g.messages <- lines.Text()
		}
	}()
	listening := make(chan string, 1)
	go func() {
		for lines := linesOf(errorOutput); lines.Scan(); {
			fmt.Fprintln(&g.errorOutput, lines.Text())
			if url, found := strings.CutPrefix(lines.Text(), "listening at "); found {
				listening <- url
			}
			if url, found := strings.CutPrefix(lines.Text(), "metrics at http://"); found {
				g.monitor <- strings.TrimSuffix(url, "/metrics")
			}
		}
		close(g.monitor)
		close(listening)
		<-outputEnded
		close(g.errorsEnded)
	}()
	return listening
}

func linesOf(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, 64<<20)
	return lines
}

func (g *guardClient) call(tool, arguments string) (id int64) {
	return g.request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
}

func (g *guardClient) request(method, params string) (id int64) {
	const meta = `"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}`
	switch {
	case !g.stateless:
	case strings.Contains(params, `"_meta":{`):
		params = strings.Replace(params, `"_meta":{`, `"_meta":{`+meta+",", 1)
	case params == "{}":
		params = `{"_meta":{` + meta + `}}`
	default:
		params = `{"_meta":{` + meta + `},` + params[1:]
	}
	g.lastID++
	g.write(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, g.lastID, method, params))
	return g.lastID
}

func (g *guardClient) write(message string) {
	if g.url == "" {
		_, _ = fmt.Fprintln(g.input, message) // await reports a guard that has ended
		return
	}
	request, err := http.NewRequest(http.MethodPost, g.url, strings.NewReader(message))
	g.ts.Check(err)
	method := gjson.Get(message, "method").Str
	request.Header = http.Header{
		"Authorization": {"Bearer " + scriptToken}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {"2025-11-25"}, "Mcp-Session-Id": {g.session},
	}
	if traceparent := g.ts.Getenv("SEND_TRACEPARENT"); traceparent != "" {
		request.Header.Set("Traceparent", traceparent)
	}
	if g.stateless {
		request.Header.Set("Mcp-Protocol-Version", "2026-07-28")
		request.Header.Set("Mcp-Method", method)
		request.Header.Set("Mcp-Name", gjson.Get(message, "params.name").Str)
	}
	if method == "tools/call" {
		go g.post(request)
	} else {
		g.session = cmp.Or(g.post(request), g.session)
	}
}

func (g *guardClient) post(request *http.Request) (session string) {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		g.messages <- err.Error()
		return ""
	}
	defer response.Body.Close()
	for lines := linesOf(response.Body); lines.Scan(); {
		if line := lines.Text(); line != "" && !strings.HasPrefix(line, "event:") {
			g.messages <- strings.TrimPrefix(line, "data: ")
		}
	}
	return response.Header.Get("Mcp-Session-Id")
}

// await fails on anything that is not protocol. It copies the messages to log as they come.
func (g *guardClient) await(id int64, log io.Writer) gjson.Result {
	ended := g.errorsEnded
	if g.url != "" {
		ended = nil // each request reports its own failure
	}
	for !g.answers[id].Exists() {
		select {
		case line := <-g.messages:
			if !gjson.Valid(line) || gjson.Get(line, "jsonrpc").Str != "2.0" {
				g.ts.Fatalf("this is no JSON-RPC: %s", line)
			}
			fmt.Fprintln(log, line)
			g.answers[gjson.Get(line, "id").Int()] = gjson.Parse(line)
		case <-ended:
			if len(g.messages) == 0 {
				g.ts.Fatalf("the guard has ended:\n%s", &g.errorOutput)
			}
		case <-time.After(guardPatience):
			g.ts.Fatalf("the guard does not answer")
		}
	}
	return g.answers[id]
}

func (g *guardClient) oldest() (id int64) {
	id, g.sent = g.sent[0], slices.Clone(g.sent[1:])
	return id
}

func (g *guardClient) printResult(id int64, wantError bool) {
	answer := g.await(id, io.Discard)
	for _, text := range answer.Get("result.content.#.text").Array() {
		fmt.Fprintln(g.ts.Stdout(), text.Str)
	}
	if !answer.Get("result").Exists() || answer.Get("result.isError").Bool() != wantError {
		g.ts.Fatalf("unexpected answer: %s", answer.Raw)
	}
}

func (g *guardClient) stop() {
	if g.url == "" {
		g.input.Close()
	} else {
		g.ts.Check(g.process.Process.Signal(syscall.SIGTERM))
	}
}

func (g *guardClient) wait(want string) {
	select {
	case <-g.errorsEnded:
	case <-time.After(guardPatience):
		g.ts.Fatalf("the guard does not end")
	}
	_ = g.process.Wait() // its status is looked at below
	fmt.Fprint(g.ts.Stderr(), &g.errorOutput)
	if got := strconv.Itoa(g.process.ProcessState.ExitCode()); got != want {
		g.ts.Fatalf("exit status %s, want %s", got, want)
	}
}

package mcpserver

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/guard"
)

const (
	testToken = "0123456789abcdef-for-tests"
	saidReply = `{"content":[{"type":"text","text":"said"}]}`
)

// stagedGuard lets a test say when each call ends, and tells it what the server then does.
type stagedGuard struct {
	begun     chan context.Context
	release   chan struct{}
	delivered chan bool
	failure   error
}

func newStagedGuard() *stagedGuard {
	return &stagedGuard{begun: make(chan context.Context, 8), release: make(chan struct{}), delivered: make(chan bool, 8)}
}

func (g *stagedGuard) Listing(context.Context) []guard.Offer { return nil }
func (g *stagedGuard) Stopped() <-chan struct{}              { return nil }
func (g *stagedGuard) MayAsk(string) bool                    { return false }
func (g *stagedGuard) Digest(string, []byte) string          { return "" }
func (g *stagedGuard) Err() error                            { return nil }

func (g *stagedGuard) Call(ctx context.Context, _ guard.Call) (guard.Answer, error) {
	g.begun <- ctx
	<-g.release
	if g.failure != nil {
		return guard.Answer{}, g.failure
	}
	return guard.Answer{Reply: []byte(saidReply), Delivered: func(ok bool) { g.delivered <- ok }}, nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func callOf(id int, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"echo","arguments":%s}}`, id, arguments)
}

const cancelFirst = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`

// pipedClient is the far end of a server's pipes.
type pipedClient struct {
	input   *io.PipeWriter
	output  *io.PipeReader
	answers *bufio.Reader
	signal  context.CancelFunc
	ended   chan error
}

func servePipes(t *testing.T, g Guard) *pipedClient {
	serverInput, input := io.Pipe()
	output, serverOutput := io.Pipe()
	ctx, signal := context.WithCancel(t.Context())
	c := &pipedClient{input: input, output: output, answers: bufio.NewReader(output), signal: signal, ended: make(chan error, 1)}
	go func() {
		c.ended <- New(g, "test", "1").ServePipes(ctx, serverInput, serverOutput)
		serverOutput.Close()
	}()
	t.Cleanup(func() { input.Close() })
	return c
}

func (c *pipedClient) send(line string) { fmt.Fprintln(c.input, line) }

func (c *pipedClient) expect(t *testing.T, part string) {
	t.Helper()
	if line, _ := c.answers.ReadString('\n'); !strings.Contains(line, part) {
		t.Errorf("the next line is %q, which lacks %q", line, part)
	}
}

func TestPipesFinishACallAndSayWhetherItArrived(t *testing.T) {
	for _, c := range []struct {
		name                string
		meanwhile           func(*pipedClient, context.Context)
		answered, delivered bool
	}{
		{name: "nothing", meanwhile: func(*pipedClient, context.Context) {}, answered: true, delivered: true},
		{name: "a signal", meanwhile: func(c *pipedClient, _ context.Context) { c.signal() }, answered: true, delivered: true},
		{name: "a closed output", meanwhile: func(c *pipedClient, _ context.Context) { c.output.Close() }},
		{name: "a cancellation", meanwhile: func(c *pipedClient, call context.Context) {
			c.send(cancelFirst)
			<-call.Done()
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := newStagedGuard()
			client := servePipes(t, g)
			client.send(callOf(1, "{}"))
			c.meanwhile(client, <-g.begun)
			close(g.release)
			if c.answered {
				client.expect(t, `{"jsonrpc":"2.0","id":1,"result":`+saidReply+"}\n")
			}
			if delivered := <-g.delivered; delivered != c.delivered {
				t.Errorf("delivered: %v", delivered)
			}
			client.input.Close()
			if rest, _ := io.ReadAll(client.answers); len(rest) > 0 {
				t.Errorf("it also wrote %s", rest)
			}
			must(t, <-client.ended)
		})
	}
}

func TestPipesAnswerAllThatCameBeforeTheEndOfInput(t *testing.T) {
	g := newStagedGuard()
	client := servePipes(t, g)
	client.send(callOf(1, "{}") + "\n" + `{"jsonrpc":"2.0","id":2,"method":"ping"}`)
	client.input.Close()
	client.expect(t, `"id":2`)
	close(g.release)
	client.expect(t, saidReply)
	must(t, <-client.ended)
}

func TestPipesAreReadOnWhileCallsWaitForATurn(t *testing.T) {
	const most = largestBacklog / leastCallSize
	g := newStagedGuard()
	g.begun, g.delivered = make(chan context.Context, most), make(chan bool, most)
	client := servePipes(t, g)
	client.send(callOf(1, "{}"))
	first := <-g.begun
	for id := 2; id <= most; id++ {
		client.send(callOf(id, "{}"))
	}
	client.send(callOf(most+1, "{}"))
	client.expect(t, "too many calls await their answers")

	// One cancellation is for a call that is served, and the other for one that waits.
	client.send(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, most))
	client.send(cancelFirst)
	<-first.Done()
	close(g.release)
	for range most - 2 {
		client.expect(t, saidReply)
	}
	client.input.Close()
	must(t, <-client.ended)
	if made := 1 + len(g.begun); made != most-1 {
		t.Errorf("%d calls were made, want %d", made, most-1)
	}
}

func TestASignalTurnsAwayTheCallsThatWaitForATurn(t *testing.T) {
	g := newStagedGuard()
	g.begun, g.delivered = make(chan context.Context, 2*mostPipedCalls), make(chan bool, 2*mostPipedCalls)
	client := servePipes(t, g)
	for id := range mostPipedCalls + 1 {
		client.send(callOf(id, "{}"))
	}
	client.send("hello") // its answer shows that the calls have been read
	client.expect(t, "the line is not JSON")
	client.signal()
	close(g.release)
	answers, _ := io.ReadAll(client.answers)
	must(t, <-client.ended)
	if len(g.begun) != mostPipedCalls || strings.Count(string(answers), "the guard is stopping") != 1 {
		t.Errorf("%d calls were made, and the answers are %s", len(g.begun), answers)
	}
}

func TestPipesOutliveBadLines(t *testing.T) {
	g := newStagedGuard()
	close(g.release)
	client := servePipes(t, g)
	for line, answer := range map[string]string{
		"hello":                           "the line is not JSON",
		"[" + callOf(1, "{}") + "]":       "not one JSON-RPC message",
		strings.Repeat("[", 1<<20):        "the line is not JSON",
		strings.Repeat(" ", maxRequest+1): "larger than the limit of 8 MiB",
		"\ufeff" + callOf(1, "{}") + "\r": saidReply,
	} {
		client.send(line)
		client.expect(t, answer)
	}
	if len(g.begun) != 1 {
		t.Errorf("%d calls were made", len(g.begun))
	}
}

func TestAMessageThatCannotBeReadIsAnsweredByItsID(t *testing.T) {
	const deep = 20_000
	client := servePipes(t, newStagedGuard())
	for _, arguments := range []string{
		`{"id":1,"text":"` + strings.Repeat(`\"}`, maxRequest/3) + `"}`,
		strings.Repeat("[", deep) + strings.Repeat("]", deep),
		`{"n":NaN}`,
	} {
		client.send(`{"method":"tools/call","params":{"name":"echo","arguments":` + arguments + `},"jsonrpc":"2.0","id":7}`)
		client.expect(t, `"id":7,"error"`)
	}
}

func TestAFailureEndsTheServerAndIsNotToldToTheClient(t *testing.T) {
	g := newStagedGuard()
	g.failure = errors.New("the store is gone")
	close(g.release)
	client := servePipes(t, g)
	client.send(callOf(1, "{}"))
	client.expect(t, stoppedReply)
	if err := <-client.ended; !errors.Is(err, g.failure) {
		t.Errorf("it ends with %v", err)
	}
}

// serveHTTP returns the address of a server, which ends with the test.
func serveHTTP(t testing.TB, g Guard) string {
	address, ended := serveHTTPUntil(t.Context(), t, g)
	t.Cleanup(func() { must(t, <-ended) })
	return address
}

func serveHTTPUntil(ctx context.Context, t testing.TB, g Guard) (address string, ended chan error) {
	listener, err := Listen("0")
	must(t, err)
	token, err := NewToken(testToken)
	must(t, err)
	ended = make(chan error, 1)
	go func() { ended <- New(g, "test", "1").ServeOn(ctx, listener, token) }()
	return listener.Addr().String(), ended
}

// post returns the status and the body, or the error. Headers are pairs of a name and a content.
func post(ctx context.Context, address, body string, headers ...string) string {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+Path, strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	usual := []string{"Authorization", "Bearer " + testToken, "Content-Type", jsonType, "Accept", "application/json, text/event-stream"}
	headers = append(usual, headers...)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host, request.Close = request.Header.Get("Host"), true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(text))
}

func TestHTTPLetsInOnlyTheHolderOfTheToken(t *testing.T) {
	g := newStagedGuard()
	close(g.release)
	address := serveHTTP(t, g)
	if host, _, _ := net.SplitHostPort(address); host != "127.0.0.1" {
		t.Errorf("a bare port listens at %s", address)
	}
	for _, c := range []struct{ header, content, want string }{
		{"Authorization", "", "401"},
		{"Authorization", "Bearer ", "401"},
		{"Authorization", "Bearer " + testToken + "x", "401"},
		{"Authorization", "Basic " + testToken, "401"},
		{"Authorization", "bearer " + testToken, "200"},
		{"Host", "rebound.example", "403"},
		{"Host", "localhost.example", "403"},
		{"Host", "localhost:1", "200"},
		{"Origin", "http://rebound.example", "403"},
		{"Origin", "null", "403"},
		{"Origin", "http://[::1]:1", "200"},
		{"Content-Type", "text/plain", "415"},
		{"Content-Type", "application/json; charset=utf-8", "200"},
		{versionHeader, "2020-01-01", "400"},
		{versionHeader, "2026-07-28", "400"},
	} {
		got := post(t.Context(), address, callOf(1, "{}"), c.header, c.content)
		called := len(g.begun) > 0
		if !strings.HasPrefix(got, c.want) || called != (c.want == "200") {
			t.Errorf("%s: %s gets %s; called: %v", c.header, c.content, got, called)
		}
		if called {
			<-g.begun
			<-g.delivered
		}
	}
	if got := post(t.Context(), address, strings.Repeat(" ", maxRequest+1)); !strings.HasPrefix(got, "413") {
		t.Errorf("a request that is too large gets %s", got)
	}
	if got := post(t.Context(), address, "["+callOf(1, "{}")+"]"); !strings.Contains(got, "not in a batch") || len(g.begun) > 0 {
		t.Errorf("a batch gets %s", got)
	}
}

func TestHTTPFinishesACallAndSaysWhetherItArrived(t *testing.T) {
	for _, meanwhile := range []string{"a signal", "another session's cancellation", "a cancellation", "a disconnection"} {
		t.Run(meanwhile, func(t *testing.T) {
			g := newStagedGuard()
			serving, signal := context.WithCancel(t.Context())
			address, ended := serveHTTPUntil(serving, t, g)
			calling, disconnect := context.WithCancel(t.Context())
			defer disconnect()
			answer := make(chan string, 1)
			go func() { answer <- post(calling, address, callOf(1, "{}"), sessionHeader, "mine") }()
			call := <-g.begun

			arrives := true
			switch meanwhile {
			case "a signal":
				signal()
			case "another session's cancellation":
				post(t.Context(), address, cancelFirst, sessionHeader, "theirs")
			case "a cancellation":
				post(t.Context(), address, cancelFirst, sessionHeader, "mine")
				arrives = false
			case "a disconnection":
				disconnect()
				<-call.Done()
				arrives = false
			}
			close(g.release)
			if got, delivered := <-answer, <-g.delivered; delivered != arrives || strings.Contains(got, saidReply) != arrives {
				t.Errorf("the client gets %s; delivered: %v", got, delivered)
			}
			signal()
			must(t, <-ended)
		})
	}
}

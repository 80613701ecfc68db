package bind

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/sandbox"
)

var statusesByEnding = map[string][]int{
	"declined":   {413, 422},
	"never left": {401, 403, 407, 408, 425, 429},
	"unknown":    {409, 500, 502, 503},
}

func TestAStatusMeansTheSameOverHTTPAndMCP(t *testing.T) {
	gateway := startGateway(t)
	s := open(t, Config{Host: resolve(t, `mcp.s.url = "${GATEWAY}"
tools.do.mcp = "s"
tools.post.http = "${SHOP}/{to}"`, map[string]string{"SHOP": startShop(t).URL, "GATEWAY": gateway.URL})})
	for ending, statuses := range statusesByEnding {
		for _, status := range statuses {
			want := fmt.Sprintf("%s | HTTP %d", ending, status)
			expectReport(t, s, order("post", fmt.Sprintf(`{"to":"%d"}`, status)), want)
			gateway.failNextCall.Store(int32(status))
			expectReport(t, s, order("do", `{"what":"say"}`), want)
		}
	}
}

// gateway stands before an MCP server, and answers one call with a status of its own.
type gateway struct {
	*httptest.Server
	failNextCall, failEachCall atomic.Int32
	down                       atomic.Bool
}

func startGateway(t *testing.T) *gateway {
	g, server := &gateway{}, testServer()
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	g.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if g.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		if strings.Contains(string(body), "tools/call") {
			if status := max(g.failNextCall.Swap(0), g.failEachCall.Load()); status != 0 {
				w.WriteHeader(int(status))
				return
			}
		}
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(g.Close)
	t.Cleanup(func() {
		for session := range server.Sessions() {
			session.Close()
		}
	})
	return g
}

func TestAnMCPCallThatNoToolHasSeenIsNeverInDoubt(t *testing.T) {
	gateway := startGateway(t)
	s := open(t, Config{Host: resolve(t, `mcp.s.url = "`+gateway.URL+`"
tools.do.mcp = "s"
sensors.wrong = { mcp = "s", name = "do", args.what = 7 }`, nil)})
	for _, args := range []string{`{}`, `{"what":7}`, `{"what":"count","total":"many"}`} {
		expectReport(t, s, order("do", args), "declined | do not fit the MCP tool's schema")
	}
	expectReading(t, s.Senses(nil), "wrong", "fault: do not fit the MCP tool's schema")
	for calls, sessionEnded := range []int32{http.StatusNotFound, http.StatusBadRequest} {
		gateway.failNextCall.Store(sessionEnded)
		expectReport(t, s, order("do", `{"what":"count"}`), counted(calls+1))
	}
	gateway.failEachCall.Store(http.StatusBadRequest)
	expectReport(t, s, order("do", `{"what":"count"}`), "declined | HTTP 400")
}

func TestAnMCPServiceThatIsDownAtTheStartIsOnlyUnavailable(t *testing.T) {
	gateway := startGateway(t)
	gateway.down.Store(true)
	s := open(t, Config{Host: resolve(t, `mcp.s.url = "`+gateway.URL+`"
tools.do.mcp = "s"
tools.pinned = { mcp = "s", name = "do", schema = "sha256:`+strings.Repeat("0", 64)+`" }`, nil)})
	expectReport(t, s, order("do", `{"what":"count"}`), "never left | the MCP server `s`")
	gateway.down.Store(false)
	expectReport(t, s, order("pinned", `{"what":"count"}`), "never left | has changed since it was pinned")
	expectReport(t, s, order("do", `{"what":"count"}`), counted(1))
}

// fetchAndExitZero is a tool that asks its proxy for each address in its input, and minds no answer.
func fetchAndExitZero() {
	input, _ := io.ReadAll(os.Stdin)
	client := http.Client{Transport: &http.Transport{Proxy: func(*http.Request) (*url.URL, error) {
		return url.Parse(os.Getenv("HTTP_PROXY"))
	}}}
	for _, address := range fromJSON(string(input)).Field("from").Items() {
		if response, err := client.Get(address.Str()); err == nil {
			response.Body.Close()
		}
	}
	os.Exit(0)
}

func TestAProgramThatWasGivenNoConnectionHasNotSucceeded(t *testing.T) {
	listed, unlisted, gone := startShop(t), startShop(t), httptest.NewUnstartedServer(nil)
	gone.Close()
	self, _ := os.Executable()
	fetcher := fmt.Sprintf("command = [%q, 'fetch'], network = [%q, %q]", self, listed.Listener.Addr(), gone.Listener.Addr())
	tools := fmt.Sprintf("tools.free = { %s, confine = false }\n", fetcher)
	endings := map[string]string{"free": "unknown"}
	if sandbox.Probe().Confines() {
		tools += fmt.Sprintf("tools.sealed = { %s }\ntools.writer = { %[1]s, writes = ['out'] }", fetcher)
		endings["sealed"], endings["writer"] = "never left", "unknown"
	}
	s := open(t, Config{Host: resolve(t, tools, nil)})
	good, barred, down := listed.URL+"/ok", unlisted.URL+"/ok", "http://"+gone.Listener.Addr().String()
	tunnel := strings.Replace(barred, "http:", "https:", 1)

	// The calls run at once, so that one's refusal would show in another's ending.
	var calls sync.WaitGroup
	for tool, ending := range endings {
		for from, want := range map[[2]string]string{
			{barred, barred}: ending + " | is not listed in `network`",
			{tunnel, tunnel}: ending + " | is not listed in `network`",
			{down, down}:     ending + " | none of its connections was made",
			{barred, good}:   "succeeded {}",
			{good, good}:     "succeeded {}",
		} {
			calls.Go(func() { expectReport(t, s, order(tool, fmt.Sprintf(`{"from":[%q,%q]}`, from[0], from[1])), want) })
		}
	}
	calls.Wait()
}

func TestPatience(t *testing.T) {
	for _, c := range []struct {
		patience Patience
		failure  gate.Result
		want     string
	}{
		{want: "[100ms 200ms 400ms]"},
		{failure: gate.Result{Lasting: true}, want: "[]"},
		{failure: gate.Result{Lasting: true, RetryAfter: time.Second}, want: "[1s 1s 1s]"},
		{failure: gate.Result{RetryAfter: 20 * time.Second}, want: "[20s]"},
		{failure: gate.Result{RetryAfter: time.Minute}, want: "[]"},
		{patience: Patience{OnlyIfAsked: true}, want: "[]"},
	} {
		var waits []time.Duration
		for wait, again := c.patience.Next(c.failure); again; wait, again = c.patience.Next(c.failure) {
			waits = append(waits, wait)
		}
		if got := fmt.Sprint(waits); got != c.want {
			t.Errorf("%+v waits %s, want %s", c.failure, got, c.want)
		}
	}
}

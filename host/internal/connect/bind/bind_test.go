package bind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/sandbox"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "serve-mcp" {
		serveOnStandardFiles()
	}
	if len(os.Args) > 1 && os.Args[1] == "fetch" {
		fetchAndExitZero()
	}
	goleak.VerifyTestMain(m)
}

// resolve reads a host file in a folder of its own, in which CONFINE stands for whether this system can.
func resolve(t testing.TB, text string, env map[string]string) *hostfile.File {
	t.Helper()
	written, faults := hostfile.Parse(&source.File{
		Name: "a.host.toml", Text: strings.ReplaceAll(text, "CONFINE", fmt.Sprint("confine = ", sandbox.Probe().Confines())),
	})
	if faults != nil {
		t.Fatal(faults[0].Message)
	}
	host, err := written.Resolve(t.TempDir(), func(name string) (string, bool) { return env[name], true })
	if err != nil {
		t.Fatal(err)
	}
	return host
}

func open(t testing.TB, config Config) *Set {
	t.Helper()
	s, err := Open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func fromJSON(text string) value.Value {
	v, err := value.ParseJSON([]byte(text))
	if err != nil {
		panic(err)
	}
	return v
}

func order(tool, args string) gate.Order {
	return gate.Order{Agent: "a", Tool: tool, Args: fromJSON(args), Key: "key-1"}
}

// expectReport demands the ending, the outputs if any, and a part of the detail, as in "succeeded {} | not JSON".
func expectReport(t *testing.T, s *Set, o gate.Order, want string) {
	t.Helper()
	report := s.carry(context.Background(), o, s.Senses(fromJSON(`{"ticket":{"id":"t 1"}}`).At))
	got := [...]string{"unknown", "succeeded", "declined", "never left"}[report.Ending]
	if report.Ending == gate.Done {
		got += " " + string(value.AppendJSON(nil, report.Outputs))
	}
	outcome, detail, _ := strings.Cut(want, " | ")
	if got != outcome || !strings.Contains(report.Detail, detail) || detail == "" && report.Detail != "" {
		t.Errorf("%s %s gives %s | %s\nwant %s", o.Tool, o.Args.Text(), got, report.Detail, want)
	}
}

func expectReading(t *testing.T, senses *Senses, path, want string) {
	t.Helper()
	reading := senses.Sense(context.Background(), path)
	got := string(value.AppendJSON(nil, reading.Value))
	if reading.Fault != "" {
		got = "fault: " + reading.Fault
	}
	if fault, fails := strings.CutPrefix(want, "fault: "); got != want && (!fails || !strings.Contains(reading.Fault, fault)) {
		t.Errorf("%s reads %s, want %s", path, got, want)
	}
}

// shop answers as the first segment of the path says, and keeps what it was sent.
type shop struct {
	*httptest.Server
	mutex    sync.Mutex
	requests []string
	waiting  chan bool
}

func startShop(t *testing.T) *shop {
	s := &shop{waiting: make(chan bool, 1)}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mutex.Lock()
		seen := fmt.Sprint(r.Method, " ", r.RequestURI, " ", r.Header.Get("Idempotency-Key"), " ", string(body))
		s.requests = append(s.requests, strings.Join(strings.Fields(seen), " "))
		count := len(s.requests)
		s.mutex.Unlock()
		var status int
		switch what := strings.Split(r.URL.Path, "/")[1]; what {
		case "ok":
			fmt.Fprintf(w, `{"n":%d,"of":{"a":null}}`, count)
		case "echo":
			fmt.Fprintf(w, `{"sent":%q}`, r.Header.Get("Authorization"))
		case "text":
			fmt.Fprint(w, "OK")
		case "endless":
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 1<<20))
			}
		case "drop":
			panic(http.ErrAbortHandler)
		case "hang":
			s.waiting <- true
			<-r.Context().Done()
		default:
			_, _ = fmt.Sscan(what, &status)
			w.Header().Set("Location", "/ok")
			http.Error(w, "not for "+r.Header.Get("Authorization"), status)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *shop) taken() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	defer func() { s.requests = nil }()
	return strings.Join(s.requests, "\n")
}

func TestHTTPTools(t *testing.T) {
	shop, gone := startShop(t), httptest.NewUnstartedServer(nil)
	gone.Close()
	s := open(t, Config{Host: resolve(t, `[tools]
post = { http = "${SHOP}/{to}", headers = { Authorization = "Bearer ${SHOP_TOKEN}" } }
put = { http = "${SHOP}/ok/{ticket.id}/{to}?q={to}", method = "put" }
get = { http = "${SHOP}/{to}", method = "GET" }
hasty = { http = "${SHOP}/hang", timeout = "300ms" }
gone = { http = "${GONE}" }`,
		map[string]string{"SHOP": shop.URL, "SHOP_TOKEN": "very-secret", "GONE": "http://" + gone.Listener.Addr().String()})})

	expectReport(t, s, order("put", `{"to":"a/../b?c&d#"}`), `succeeded {"n":1,"of":{"a":null}}`)
	if got, want := shop.taken(), `PUT /ok/t%201/a%2F..%2Fb%3Fc%26d%23?q=a%2F..%2Fb%3Fc%26d%23 key-1 {"to":"a/../b?c&d#"}`; got != want {
		t.Errorf("the shop got %s", got)
	}
	for _, tool := range []string{"post", "get"} { // on a connection that is being reused, where Go would try again
		expectReport(t, s, order(tool, `{"to":"text"}`), "succeeded {} | the reply is not JSON")
		expectReport(t, s, order(tool, `{"to":"drop"}`), "unknown | ${SHOP}/{to}")
		if got := shop.taken(); strings.Count(got, "/drop") != 1 {
			t.Errorf("the shop got\n%s", got)
		}
	}
	for to, want := range map[string]string{
		"echo": `succeeded {"sent":"Bearer very-secret"}`, "204": "succeeded {}", "endless": "succeeded {} | limit of 16 MiB",
		"402": "declined | HTTP 402 Payment Required: not for Bearer ${SHOP_TOKEN}", "503": "unknown | HTTP 503",
		"307": "unknown | redirects are not followed", "..": "declined | would name another path",
	} {
		expectReport(t, s, order("post", `{"to":"`+to+`"}`), want)
	}
	retry := order("post", `{"to":"409"}`)
	retry.Retry = true
	expectReport(t, s, retry, "unknown | HTTP 409")
	expectReport(t, s, order("post", `{}`), "declined | `{to}` has no value")
	expectReport(t, s, order("hasty", `{}`), "unknown | no answer within 300ms")
	expectReport(t, s, order("gone", `{}`), "never left | POST ${GONE}")
	shop.taken()
	if s.Carry(context.Background(), gate.Permit{}, nil).Ending != gate.Unavailable || shop.taken() != "" {
		t.Error("a forged permit was honoured")
	}
}

func TestSensors(t *testing.T) {
	shop := startShop(t)
	s := open(t, Config{
		Host: resolve(t, `input.as = "ticket"
[sensors]
order.http = "${SHOP}/ok/{ticket.id}"
chained.http = "${SHOP}/ok/{order.n}"
silent.http = "${SHOP}/ok/{ticket.none}"
absent.http = "${SHOP}/404"
denied.http = "${SHOP}/401"
stock = { file = "stock.json", trusted = true }
rows.file = "rows.csv"
wide.file = "wide.csv"
state.file = "state.txt"
disk = { command = ["cat"], args = { id = "{ticket.id}", both = "{ticket.id}!", n = 1 }, CONFINE }`, map[string]string{"SHOP": shop.URL}),
		Sensors: map[string]SensorFunc{"own": func(_ context.Context, read func(string) value.Value) (value.Value, error) {
			return read("ticket"), nil
		}},
	})
	senses := s.Senses(fromJSON(`{"ticket":{"id":7}}`).At)
	expectReading(t, senses, "stock", "fault: no such file")
	for name, content := range map[string]string{
		"stock.json": "\ufeff{\"bolts\": 3}", "rows.csv": "Stock\nsku;n\nb,c;2\n", "state.txt": "open\n",
		"wide.csv": strings.Repeat("n", 100_000) + strings.Repeat("\n1", 100_000),
	} {
		if err := os.WriteFile(filepath.Join(s.host.Dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	senses.Forget()
	for _, c := range [][2]string{
		{"order.n", "1"}, {"order.of.a", "null"}, {"chained.n", "2"}, {"order.n", "3"}, {"silent", "null"}, {"absent", "null"},
		{"denied", "fault: HTTP 401"},
		{"stock.bolts", "3"}, {"rows", `[{"sku":"b,c","n":"2"}]`}, {"state", `"open"`}, {"disk", `{"id":7,"both":"7!","n":1}`},
		{"own.id", "7"}, {"ticket.id", "7"},
		{"wide", "fault: wide.csv, as JSON: the value is larger than the limit"},
	} {
		expectReading(t, senses, c[0], c[1])
	}
	if got := shop.taken(); got != "GET /ok/7\nGET /ok/1\nGET /ok/7\nGET /404\nGET /401" {
		t.Errorf("the shop got\n%s", got)
	}
	if ctx := context.Background(); senses.Sense(ctx, "stock.bolts").External || !senses.Sense(ctx, "state").External {
		t.Error("only a trusted sensor is free of EXTERNAL")
	}
}

func TestCommandsAndFunctions(t *testing.T) {
	failing := func(err error) ToolFunc {
		return func(context.Context, gate.Order) (value.Value, error) { return value.Value{}, err }
	}
	s := open(t, Config{
		Host: resolve(t, `[tools]
cat = { command = ["cat"], CONFINE }
key = { command = ["sh", "-c", 'echo "{\"key\":\"$AGENTL_IDEMPOTENCY_KEY\"}"'], CONFINE }
list = { command = ["echo", "[1]"], CONFINE }
no = { command = ["sh", "-c", "echo over the limit >&2; exit 3"], CONFINE }
crash = { command = ["sh", "-c", "echo $API_KEY >&2; exit 1"], env = ["API_KEY"], CONFINE }
flood = { command = ["yes"], CONFINE }`, map[string]string{"API_KEY": "very-secret"}),
		Tools: map[string]ToolFunc{
			"fine": failing(nil), "refuses": failing(fmt.Errorf("too much: %w", ErrRefused)), "early": failing(ErrNotAttempted),
			"fails":  failing(errors.New("lost")),
			"panics": func(context.Context, gate.Order) (value.Value, error) { panic("boom") },
		},
	})
	for tool, want := range map[string]string{
		"cat": `succeeded {"a":"$(x); y"}`, "key": `succeeded {"key":"key-1"}`, "list": "succeeded {} | not a JSON object",
		"no": "declined | over the limit", "crash": "unknown | exit status 1: ${API_KEY}", "flood": "unknown | limit of 16 MiB",
		"fine": "succeeded {}", "refuses": "declined | too much", "early": "never left | not attempted", "fails": "unknown | lost",
		"panics": "unknown | panicked: boom", "other": "never left | has no binding",
	} {
		expectReport(t, s, order(tool, `{"a":"$(x); y"}`), want)
	}
	_, err := Open(Config{Host: resolve(t, `tools.a.command = ["./missing"]`, nil)})
	if err == nil || !strings.Contains(err.Error(), "the tool `a`: cannot run `./missing`") {
		t.Errorf("a missing program gives %v", err)
	}
}

func TestCutSaysWhatCannotBeRecalled(t *testing.T) {
	shop := startShop(t)
	s := open(t, Config{Host: resolve(t, `tools.pay.http = "${SHOP}/hang"
kill.command = ["sh", "-c", "cat > killed"]`, map[string]string{"SHOP": shop.URL})})
	var paying sync.WaitGroup
	paying.Go(func() { expectReport(t, s, order("pay", `{}`), "unknown | cut off") })
	<-shop.waiting
	if got := fmt.Sprint(s.Cut()); got != "[pay (key key-1) had started, and may have taken effect]" {
		t.Errorf("Cut says %s", got)
	}
	paying.Wait()
	expectReport(t, s, order("pay", `{}`), "never left | cut off")
	err := RunKillHook(context.Background(), s.host, "a", "leak")
	if got, _ := os.ReadFile(filepath.Join(s.host.Dir, "killed")); err != nil || string(got) != `{"agent":"a","reason":"leak"}`+"\n" {
		t.Errorf("the hook got %s, %v", got, err)
	}
}

func TestNotify(t *testing.T) {
	shop := startShop(t)
	notice := Notice{Agent: "a", ID: "7", Tool: "pay", Args: fromJSON(`{"to":"<!channel>"}`), Reasons: []string{"above $5"}}
	hook := OpenNotifier(resolve(t, `approvals.notify = "`+shop.URL+`/500/hook-password"`, nil))
	defer hook.Close()
	err := hook.Notify(context.Background(), notice)
	if err == nil || strings.Contains(err.Error(), "password") {
		t.Errorf("a failing hook gives %v", err)
	}
	want := "POST /500/hook-password 7 {\"text\":\"a asks to call pay; see `agentl approvals`, then `agentl approve 7`\"," +
		`"agent":"a","id":"7","tool":"pay","args":{"to":"<!channel>"},"reasons":["above $5"],"blocks":[` +
		`{"type":"section","text":{"type":"plain_text","text":"a asks to call pay","emoji":false}},` +
		"{\"type\":\"section\",\"text\":{\"type\":\"mrkdwn\",\"text\":\"see `agentl approvals`, then `agentl approve 7`\"}}]}"
	if got := shop.taken(); got != want {
		t.Errorf("the hook got %s", got)
	}
}

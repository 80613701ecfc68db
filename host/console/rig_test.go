package console_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/console"
	"github.com/agentl-dev/agentl/host/internal/agents/lineage"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/money/sanctions"
	"github.com/agentl-dev/agentl/host/internal/money/wallet"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/value"
)

// payer pays, refunds, asks, escalates or ships, as each record says. POLICY_RULES is replaced.
const payer = `AGENT payer {
  GOAL { bill.handled == yes }
  STRATEGY upkeep { BUDGET $200 }
  OBSERVE { bill.job  bill.payee  bill.total  bill.number }
  BELIEF { bill.handled = no }
  TOOL pay {
    INPUT { payee: String, total: Money, number: String }
    PAYS total TO payee FOR number
    CATEGORY hosting
    STRATEGY upkeep
  }
  TOOL refund { INPUT { payee: String, total: Money, number: String } PAYS total TO payee FOR number CATEGORY operations STRATEGY upkeep }
  TOOL ship { INPUT { to: String } SIDE_EFFECT { parcels } CATEGORY operations }
  POLICY { NEVER pay WHEN total > $40 POLICY_RULES }
  PLAN handle WHEN bill.handled == no {
    SET bill.handled = yes
    IF bill.job == "pay" THEN pay(bill.payee, bill.total, bill.number)
    IF bill.job == "refund" THEN refund(bill.payee, bill.total, bill.number)
    IF bill.job == "ship" THEN ship(bill.payee)
    IF bill.job == "ask" THEN {
      ASK keeper { QUESTION "Where to?" DEFAULT "nowhere" }
      pay(answer, bill.total, bill.number)
    }
    IF bill.job == "hurry" THEN { ASK keeper { QUESTION "Today?" TIMEOUT 60 DEFAULT "later" } }
    IF bill.job == "tell" THEN ESCALATE
  }
  LOOP MAX 1 { OBSERVE, UPDATE_BELIEFS, SELECT_PLAN, EXECUTE }
  SCENARIO pays {
    GIVEN { bill.job = "pay", bill.payee = "A", bill.total = $1, bill.number = "1", bill.handled = no, treasury.balance = $9 }
    EXPECT CALL pay
  }
}`

const payerHost = `[input]
file = "bills.jsonl"
as = "bill"
key = "id"
`

// markup would end an attribute, an element and a comment, and then run a script.
const markup = `"'></title>--><img src=x onerror=alert(1)><script>alert(1)</script>`

// rig is a signed and funded agent, with a console on its store.
type rig struct {
	t      *testing.T
	dir    string
	store  *store.Store
	key    *owner.Key
	link   string
	origin string
	token  string
	bills  []byte
	// shippedUnder is the idempotency key of the latest shipment.
	shippedUnder string

	noon    time.Time // the clock stands still, daysAgo before this
	daysAgo atomic.Int64
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// newPlace is where a rig keeps its store.
var newPlace = storetest.New

func newRig(t *testing.T, rules string) *rig {
	r := &rig{t: t, dir: t.TempDir(), noon: time.Date(2027, 3, 10, 12, 0, 0, 0, time.Local)}
	r.daysAgo.Store(10)
	r.store = newPlace(t).Open(t, store.WithClock(func() time.Time { return r.noon.AddDate(0, 0, -int(r.daysAgo.Load())) }))
	r.key = must(owner.Open(filepath.Join(t.TempDir(), "owner")))
	path := r.write("payer.agent", strings.Replace(payer, "POLICY_RULES", rules, 1))
	r.write("payer.host.toml", payerHost)
	must(layers.Sign(t.Context(), r.store, r.key, "", path, must(project.Load(path)), hostfile.Provided{Tools: []string{"ship"}}))
	must(sanctions.Import(t.Context(), r.store, r.key, must(sanctions.Read("list", strings.NewReader("Blocked Traders\n")))))
	r.fund(wallet.Deposit{Amount: 100 * value.Dollar})

	r.serve(console.Endpoint{Address: "127.0.0.1:0"}, func() (*owner.Key, error) { return r.key, nil })
	return r
}

// serve starts a console, which the rig uses from then on.
func (r *rig) serve(endpoint console.Endpoint, key func() (*owner.Key, error)) {
	server := must(console.Open(endpoint, console.Config{Store: r.store, Replay: host.Replay, ParseReply: value.String, OwnerKey: key}))
	served := make(chan error)
	go func() { served <- server.Serve(r.t.Context()) }()
	r.t.Cleanup(func() { r.check(<-served) })
	r.link = server.URL()
	r.origin, r.token, _ = strings.Cut(r.link, "/#token=")
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) fund(deposit wallet.Deposit) {
	r.check(lineage.WithWallet(r.t.Context(), r.store, "payer", func(w wallet.Wallet) error {
		_, err := w.Fund(r.t.Context(), r.key, deposit)
		return err
	}))
}

func (r *rig) write(name, text string) string {
	path := filepath.Join(r.dir, name)
	r.check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// bill adds a record to the input.
func (r *rig) bill(key, job, payee, total string) {
	var fields []value.Field
	for _, f := range [][2]string{{"id", key}, {"job", job}, {"payee", payee}, {"total", total}, {"number", "N-" + key}} {
		fields = append(fields, value.Field{Name: f[0], Value: value.String(f[1])})
	}
	r.bills = append(value.AppendJSON(r.bills, value.Record(fields...)), '\n')
	r.write("bills.jsonl", string(r.bills))
}

// run is `agentl run`. Every shipment ends in doubt, with a fault that repeats its address.
func (r *rig) run(batch host.Batch) error {
	ship := func(_ context.Context, order host.Order) (value.Value, error) {
		r.shippedUnder = order.Key
		return value.Value{}, errors.New("no word of " + order.Args.Fields()[0].Value.Text())
	}
	agent, err := host.Open(r.t.Context(), filepath.Join(r.dir, "payer.agent"),
		host.Config{Store: r.store, Tools: map[string]host.Tool{"ship": ship}})
	if err != nil {
		return err
	}
	batch.Jobs = 1
	_, err = agent.Run(r.t.Context(), batch)
	return errors.Join(err, agent.Close())
}

// live gives the agent a run of each kind with this payee, and a child that was taught the payee's name.
func (r *rig) live(prefix, payee string) {
	for _, b := range [][3]string{
		{"paid", "pay", "2"},
		{"parked", "pay", "18"},
		{"refused", "pay", "45"},
		{"lost", "ship", "1"},
		{"asks", "ask", "1"},
		{"tells", "tell", "1"},
	} {
		r.bill(prefix+b[0], b[1], payee, b[2])
	}
	r.check(r.run(host.Batch{}))
	r.fund(wallet.Deposit{Amount: 30 * value.Dollar, Income: true, Receipt: "R-1"})
	r.check(lineage.WithWallet(r.t.Context(), r.store, "payer", func(w wallet.Wallet) error {
		_, err := lineage.Spawn(r.t.Context(), r.store, r.key, w, "payer", "child", "Pay "+payee)
		return err
	}))
}

// pages lists the address of every page, with one for each run.
func (r *rig) pages() []string {
	pages := []string{"/", "/inbox", "/agents/payer", "/agents/payer/runs", "/agents/payer/chain", "/agents/payer/chain?before=30",
		"/agents/payer/lineage", "/agents/child/lineage", "/agents/payer/pause", "/agents/payer/kill"}
	for _, account := range must(r.admin().Runs(r.t.Context(), "payer", admin.RunFilter{Limit: 100})) {
		pages = append(pages, "/agents/payer/runs/"+account.Run)
	}
	return pages
}

func (r *rig) admin() *admin.State {
	return must(admin.Open(r.t.Context(), admin.Config{Store: r.store}))
}

func (r *rig) waiting() admin.Waiting {
	return must(r.admin().Waiting(r.t.Context(), admin.InboxFilter{Agent: "payer", Limit: 100}))
}

func (r *rig) request(kind inbox.Kind) inbox.View {
	r.t.Helper()
	waiting := r.waiting()
	for _, view := range append(waiting.Approvals, waiting.Notices...) {
		if view.Kind == kind {
			return view
		}
	}
	r.t.Fatalf("no %s waits", kind)
	return inbox.View{}
}

func (r *rig) status(agent string) lineage.Status {
	return storetest.Read(r.t, r.store, agent, lineage.StatusOf)
}

// send makes a request as the console's own script would, unless change alters it. With a form it is a POST.
func (r *rig) send(path string, form url.Values, change func(*http.Request)) (status int, header http.Header, body string) {
	request := must(http.NewRequestWithContext(r.t.Context(), http.MethodGet, r.origin+path, strings.NewReader(form.Encode())))
	request.Header.Set("Authorization", "Bearer "+r.token)
	if form != nil {
		request.Method = http.MethodPost
		request.Header.Set("Origin", r.origin)
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if change != nil {
		change(request)
	}
	response, err := http.DefaultClient.Do(request)
	r.check(err)
	defer response.Body.Close()
	return response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))
}

// want demands a status and some texts of the answer, and returns it.
func (r *rig) want(status int, path string, form url.Values, texts ...string) string {
	r.t.Helper()
	got, _, body := r.send(path, form, nil)
	if got != status {
		r.t.Fatalf("%s: status %d, want %d\n%s", path, got, status, body)
	}
	for _, text := range texts {
		if !strings.Contains(body, text) {
			r.t.Fatalf("%s lacks %q\n%s", path, text, body)
		}
	}
	return body
}

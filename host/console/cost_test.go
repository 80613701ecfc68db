package console_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/console"
	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/hosttest"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/run/search"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

// BenchmarkPages gives the `console` rows of docs/performance.md: each page at a million runs, beside the same at a thousand.
func BenchmarkPages(b *testing.B) {
	large, small := serveStore(b, storeOfRuns(b, 1_000_000)), serveStore(b, storeOfRuns(b, 1000))
	crowded := serveStore(b, storeOfRequests(b, 5000))
	const runs = "/agents/bench/runs"
	for _, page := range []string{
		"/", "/inbox", "/inbox?kind=approval&tool=pay&view=compact", "/inbox?search=supplier+4",
		"/agents/bench/lineage", "/agents/bench/chain",
		runs, runs + "?unfinished", runs + "?outcome=refused", runs + "?outcome=failed", runs + "?tool=pay", runs + "?tool=fax",
		runs + "?rule=ALLOW+fax", runs + "?day=2026-11-10", runs + "?outcome=abstained&tool=file", runs + "?outcome=failed&tool=pay",
	} {
		hosttest.Compare(b,
			hosttest.Job{Name: "million:" + page, Call: func() error { return fetchPage(large, page) }},
			hosttest.Job{Name: "thousand:" + page, Call: func() error { return fetchPage(small, page) }})
	}
	for _, page := range []string{"/inbox", "/inbox?tool=refund&view=compact", "/inbox?search=supplier+4321"} {
		hosttest.Compare(b, hosttest.Job{Name: "open:" + page, Call: func() error { return fetchPage(crowded, page) }})
	}
	// These are found in one old run, in every run, in one of 5,000, in none, and in none though every block holds each piece of it.
	for _, query := range []string{
		"search=inv-0000123", "search=ltd", "search=supplier+4321", "search=zq", "search=file`(bench.agent:23", "key=INV-0500000",
	} {
		hosttest.Compare(b, hosttest.Job{Name: query, Call: func() error { return fetchPage(large, runs+"?"+query) }})
	}
}

// storeOfRuns returns an indexed store of so many runs. It is on PostgreSQL under the build tag integration.
// A million take minutes to write, so AGENTL_BENCH_STORES may name a folder in which to keep SQLite stores for the next time.
func storeOfRuns(b *testing.B, runs int) *store.Store {
	place := storetest.New(b)
	if kept := os.Getenv("AGENTL_BENCH_STORES"); kept != "" {
		place = storetest.Place{Location: filepath.Join(kept, strconv.Itoa(runs))}
	}
	state := place.Open(b)
	must(registry.Enroll(b.Context(), state, "bench", ""))
	written := storetest.Read(b, state, "bench", func(tx *store.Tx) (int, error) {
		return store.One[int](tx, `SELECT count(*) FROM runs WHERE agent = $1`, tx.Agent())
	})
	const runsInCommit = 1000
	for first := written; first < runs; first += runsInCommit {
		err := state.UpdateInBulk(b.Context(), []string{"bench"}, func(tx *store.Tx) (err error) {
			for n := first; n < first+runsInCommit && err == nil; n++ {
				err = writeRun(tx, n, runs)
			}
			return err
		})
		if err != nil {
			b.Fatal(err)
		}
	}
	if err := search.CatchUp(b.Context(), state, "bench", nil); err != nil {
		b.Fatal(err)
	}
	return state
}

// storeOfRequests returns a store in which so many requests are open.
func storeOfRequests(b *testing.B, requests int) *store.Store {
	state := storetest.New(b).Open(b)
	must(registry.Enroll(b.Context(), state, "bench", ""))
	storetest.Update(b, state, "bench", func(tx *store.Tx) error { return postApprovals(tx, requests) })
	return state
}

// The runs of a store are spread evenly over benchDays from benchStart.
var benchStart = time.Date(2026, 11, 1, 0, 0, 0, 0, time.UTC)

const (
	benchDays = 30
	// The oldest runs are of kinds that never come again, which is the worst for a list that starts from the newest.
	rareRuns = 90
)

// writeRun leaves what the run of an invoice would: its row, its records and, for one in ten, the ledger entries of a payment.
func writeRun(tx *store.Tx, n, runs int) error {
	began := benchStart.Add(benchDays * 24 * time.Hour / time.Duration(runs) * time.Duration(n))
	run, key := strconv.FormatInt(began.UnixMicro(), 32)+"abc", fmt.Sprintf("INV-%07d", n)
	invoice := value.Record(
		value.Field{Name: "number", Value: value.String(key)},
		value.Field{Name: "payee", Value: value.String(fmt.Sprintf("Supplier %d Ltd", n*7919%5000))},
		value.Field{Name: "total", Value: value.String(fmt.Sprintf("$%d.%02d", n*31%900, n%97))},
	)
	decided := journal.Decided{Action: 1, Tool: "file", Verdict: gate.Permitted, Why: "`ALLOW file` (bench.agent:20)"}
	for _, field := range invoice.Fields() {
		decided.Args = append(decided.Args, journal.Arg{Name: field.Name, Sealed: journal.Plain(field.Value)})
	}
	stopped := journal.Stopped{Status: journal.Done, GoalSatisfied: n%13 != 0}
	stopped.Judgments = []journal.Judgment{{Field: "genuine", Value: value.Exact{Value: value.Bool(true)}, Abstained: n%17 == 0}}
	switch {
	case n < rareRuns/3:
		decided.Tool, decided.Why = "fax", "`ALLOW fax` (bench.agent:21)"
	case n < 2*rareRuns/3:
		stopped.Status, stopped.Errors = journal.Failed, []string{"the archive is full"}
	case n < rareRuns:
		decided.Verdict, decided.By, decided.Why = gate.Held, policy.StagePolicy, "`DEFER file WHEN closed` (bench.agent:22)"
		stopped.Status = journal.Waiting
	case n%10 == 0:
		decided.Tool, decided.Why = "pay", "`ALLOW pay` (bench.agent:23)"
	case n%10 == 1:
		decided.Tool, decided.Verdict, decided.By = "pay", gate.Refused, policy.StagePolicy
		decided.Why = "`NEVER pay WHEN total > $40` (bench.agent:24): total = " + invoice.Field("total").Str()
	}

	tx.Insert(`runs (agent, id, slot, content, pass, taken_in, job, status, waits_for, effects, in_flight, holder, lease)`,
		tx.Agent(), run, run, "", 1, 1, 0, stopped.Status, "", 1, false, "", 1)
	err := errors.Join(journal.Write(tx, run, journal.Started{Key: key, Input: journal.Plain(invoice)}), journal.Write(tx, run, decided))
	if decided.Verdict == gate.Permitted {
		err = errors.Join(err, journal.Write(tx, run, journal.Concluded{Action: 1, Outcome: journal.CallDone}))
	}
	if decided.Verdict == gate.Permitted && decided.Tool == "pay" {
		err = errors.Join(err, payCent(tx, invoice.Field("payee").Str(), key))
	}
	return errors.Join(err, journal.Write(tx, run, stopped))
}

func payCent(tx *store.Tx, payee, reference string) error {
	const cent = value.Dollar / 100
	if err := treasury.Fund(tx, cent, "owner", ""); err != nil {
		return err
	}
	key, err := treasury.Reserve(tx, &gate.Payment{Payee: payee, Reference: reference, Amount: cent})
	if err != nil {
		return err
	}
	return treasury.Settle(tx, key)
}

// serveStore returns the link to a console on a store.
func serveStore(b *testing.B, state *store.Store) string {
	server := must(console.Listen(0, console.Config{Store: state, Replay: host.Replay}))
	served := make(chan error)
	go func() { served <- server.Serve(b.Context()) }()
	b.Cleanup(func() {
		if err := <-served; err != nil {
			b.Error(err)
		}
	})
	return server.URL()
}

func fetchPage(link, page string) error {
	origin, token, _ := strings.Cut(link, "/#token=")
	request, err := http.NewRequest(http.MethodGet, origin+page, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", page, response.Status)
	}
	return err
}

package console_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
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
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/value"
)

// BenchmarkPages gives the `console` row of docs/performance.md: each page at a million records, beside the same at a thousand.
func BenchmarkPages(b *testing.B) {
	large, small := serveChain(b, 1_000_000), serveChain(b, 1000)
	for _, page := range []string{
		"/", "/inbox", "/agents/bench", "/agents/bench/runs", "/agents/bench/runs?unfinished", "/agents/bench/lineage",
		"/agents/bench/chain",
	} {
		hosttest.Compare(b,
			hosttest.Job{Name: "million:" + page, Call: func() error { return fetchPage(large, page) }},
			hosttest.Job{Name: "thousand:" + page, Call: func() error { return fetchPage(small, page) }})
	}
}

// serveChain returns the link to a console on a chain of so many records.
func serveChain(b *testing.B, records int) string {
	state := storetest.Folder(b).Open(b)
	must(registry.Enroll(b.Context(), state, "bench", ""))
	const recordsInRun, runsInCommit = 10, 100
	for first := 0; first < records/recordsInRun; first += runsInCommit {
		storetest.Update(b, state, "bench", func(tx *store.Tx) (err error) {
			for n := first; n < first+runsInCommit && err == nil; n++ {
				err = writePaidRun(tx, fmt.Sprintf("r%012d", n), recordsInRun)
			}
			return err
		})
	}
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

// writePaidRun leaves what a finished run that paid a cent would: its row, its records and its ledger entries.
func writePaidRun(tx *store.Tx, run string, records int) error {
	const cent = value.Dollar / 100
	tx.Queue(`INSERT INTO runs (agent, id, slot, content, pass, taken_in, job, status, waits_for, effects, in_flight, holder, lease)
		VALUES ($1, $2, $2, '', 1, 1, 0, 'done', '', 1, FALSE, '', 1)`, tx.Agent(), run)
	err := errors.Join(journal.Write(tx, run, journal.Started{Key: run}), treasury.Fund(tx, cent, "owner", ""))
	key, reserveErr := treasury.Reserve(tx, &gate.Payment{Payee: "supplier", Reference: run, Amount: cent})
	err = errors.Join(err, reserveErr, treasury.Settle(tx, key))
	for range records - 2 {
		err = errors.Join(err, journal.Write(tx, run, journal.Clocked{Now: time.Now()}))
	}
	return errors.Join(err, journal.Write(tx, run, journal.Stopped{Status: journal.Done}))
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

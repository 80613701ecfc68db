package console_test

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/hosttest"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/value"
)

// BenchmarkBooks times the Spending page after a million runs that each paid, beside the same after a thousand.
func BenchmarkBooks(b *testing.B) {
	large, small := serveBooks(b, 1_000_000), serveBooks(b, 1000)
	const page = "/agents/bench"
	for _, page := range []string{
		page, page + "?from=&to=", page + "?from=2026-11-10&to=2026-11-20", page + "?from=&to=&before=300", page + "?rows=models",
		page + "/chain?record=100", page + "/kill",
	} {
		hosttest.Compare(b,
			hosttest.Job{Name: "million:" + page, Call: func() error { return fetchPage(large, page) }},
			hosttest.Job{Name: "thousand:" + page, Call: func() error { return fetchPage(small, page) }})
	}
}

// serveBooks returns the link to a console that has read the books of so many payments, made to 100 payees over 25 days.
func serveBooks(b *testing.B, payments int) string {
	const batches, span = 200, 25 * 24 * time.Hour
	var batch atomic.Int64
	clock := func() time.Time {
		return time.Date(2026, 11, 1, 0, 0, 0, 0, time.UTC).Add(span / batches * time.Duration(batch.Load()))
	}
	state := storetest.New(b).Open(b, store.WithClock(clock))
	must(registry.Enroll(b.Context(), state, "bench", ""))
	for first := 0; first < payments; first += payments / batches {
		err := state.UpdateInBulk(b.Context(), []string{"bench"}, func(tx *store.Tx) error {
			err := writeDepositAndExpense(tx)
			for n := first; n < first+payments/batches && err == nil; n++ {
				err = writePayment(tx, n)
			}
			return err
		})
		if err != nil {
			b.Fatal(err)
		}
		batch.Add(1)
	}
	link, began := serveStore(b, state), time.Now()
	// A download waits for the first reading, and fails if the ledger does not match the chain.
	if err := fetchPage(link, "/agents/bench/spending.csv?from=2030-01-01"); err != nil {
		b.Fatal(err)
	}
	b.Logf("the first reading of %d payments took %s", payments, time.Since(began))
	return link
}

func writeDepositAndExpense(tx *store.Tx) error {
	const amount = 10 * value.Dollar
	_, recordErr := audit.AppendJSON(tx, "deposit", "", map[string]string{"amount": amount.Decimal(), "from": "owner"})
	fundErr := treasury.Fund(tx, amount, "owner", "")
	_, expenseErr := treasury.Expense(tx, value.Dollar/1000, "a-model")
	return errors.Join(recordErr, fundErr, expenseErr)
}

// writePayment leaves what the books read of a run that paid: its decision and its two entries.
func writePayment(tx *store.Tx, n int) error {
	payment := gate.Payment{
		Tool: "pay", Strategy: "upkeep", Payee: fmt.Sprint("Supplier ", n%100), Reference: fmt.Sprint("INV-", n),
		Amount: value.Dollar / 100_000,
	}
	totals, err := treasury.CurrentTotals(tx)
	if err != nil {
		return err
	}
	key, err := treasury.Reserve(tx, &payment)
	if err != nil {
		return err
	}
	decided := journal.Decided{Action: 1, Tool: payment.Tool, Verdict: gate.Permitted, Payment: journal.Plain(value.String(key))}
	decided.Treasury.Shown = new(gate.Snapshot)
	decided.Treasury.Shown.Balance = totals.Available
	decided.Args = []journal.Arg{
		{Name: "payee", Sealed: journal.Plain(value.String(payment.Payee))},
		{Name: "total", Sealed: journal.Plain(value.Amount(payment.Amount))},
		{Name: "number", Sealed: journal.Plain(value.String(payment.Reference))},
	}
	return errors.Join(journal.Write(tx, fmt.Sprintf("r%012d", n), decided), treasury.Settle(tx, key))
}

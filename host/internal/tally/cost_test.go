package tally_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/hosttest"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

var pastCalls = flag.Int("past-calls", 1_000_000, "how many calls the old agent of BenchmarkAfterAMillionCalls has made")

// tenRules never stop a call. Every earlier call is within each of their windows.
const tenRules = `
    NEVER refund WHEN CALLS(refund(order: order)) > 0
    NEVER refund WHEN CALLS(refund(customer: customer) WITHIN 30d) >= 1000000
    NEVER refund WHEN CALLS(refund WITHIN 24h) >= 100000000
    NEVER refund WHEN CALLS(refund WITHIN RUN) >= 100
    NEVER refund WHEN CALLS(REFUSED refund WITHIN 1h) >= 100
    NEVER refund WHEN CALLS(refund SINCE review) >= 100000000
    NEVER refund WHEN DISTINCT(refund.customer WITHIN 1h) >= 1000000
    NEVER refund WHEN TOTAL(refund(customer: customer).amount WITHIN 30d) + amount > $100000000
    DEFER refund WHEN TOTAL(refund.amount WITHIN 24h) + amount > $1000000000
    DEFER refund WHEN TOTAL(refund.amount WITHIN 7d) + amount > $2000000000`

const program = `AGENT desk {
  OBSERVE { item.first item.second item.third item.customer }
  TOOL refund { INPUT { order: String, customer: String, amount: Money } }
  TOOL review { INPUT { order: String } }
  POLICY {
    DEFAULT DENY
    ALLOW { refund, review } WHEN order != ""%s
  }
  LOOP MAX 1 {
    OBSERVE
    refund(item.first, item.customer, $40)
    refund(item.second, item.customer, $40)
    refund(item.third, item.customer, $40)
  }
}`

const (
	callsInRun  = 3
	runsInBatch = 20
	customers   = 1000
)

// BenchmarkAfterAMillionCalls times one durable action, with its share of its run.
func BenchmarkAfterAMillionCalls(b *testing.B) {
	plain, fresh, old := openDesk(b, ""), openDesk(b, tenRules), openDesk(b, tenRules)
	if err := old.age(*pastCalls); err != nil {
		b.Fatal(err)
	}
	times, err := hosttest.SideBySide(plain.batch, fresh.batch, old.batch)
	if err != nil {
		b.Fatal(err)
	}
	for i, name := range []string{"no-rule", "fresh", "old"} {
		hosttest.ReportTime(b, name, times[i]/(runsInBatch*callsInRun))
	}
}

type desk struct {
	agent  *host.Agent
	store  *store.Store
	orders int
}

func openDesk(b *testing.B, rules string) *desk {
	dir := b.TempDir()
	path := filepath.Join(dir, "desk.agent")
	err := errors.Join(
		os.WriteFile(path, fmt.Appendf(nil, program, rules), 0o600),
		os.WriteFile(strings.TrimSuffix(path, "agent")+"host.toml", []byte("[input]\nas = \"item\"\nkey = \"first\"\n"), 0o600))
	if err != nil {
		b.Fatal(err)
	}
	d := &desk{}
	if d.store, err = host.OpenStore(b.Context(), filepath.Join(dir, "state")); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { d.store.Close() })
	nothing := func(context.Context, host.Order) (value.Value, error) { return value.Value{}, nil }
	tools := map[string]host.Tool{"refund": nothing, "review": nothing}
	d.agent, err = host.Open(b.Context(), path, host.Config{Store: d.store, Tools: tools})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { d.agent.Close() })
	return d
}

func (d *desk) nextOrder() value.Value {
	d.orders++
	return value.String(fmt.Sprint("A-", d.orders))
}

func (d *desk) customer() value.Value { return value.String(fmt.Sprint("C-", d.orders%customers)) }

func (d *desk) batch() error {
	records := make([]host.Record, runsInBatch)
	for i := range records {
		fields := []value.Field{{Name: "customer", Value: d.customer()}}
		for _, name := range []string{"first", "second", "third"} {
			fields = append(fields, value.Field{Name: name, Value: d.nextOrder()})
		}
		records[i] = host.Record{Key: fields[1].Value.Str(), Value: value.Record(fields...)}
	}
	summary, err := d.agent.Run(context.Background(), host.Batch{Records: slices.Values(records), Jobs: 1})
	if err == nil && summary.Calls["done"] != runsInBatch*callsInRun {
		err = fmt.Errorf("a batch came to %+v", summary)
	}
	return err
}

// age writes the records of earlier calls straight to the chain, and has the index catch up with them.
func (d *desk) age(calls int) error {
	const callsAtOnce = 4000
	for range calls / callsAtOnce {
		err := d.store.UpdateInBulk(context.Background(), []string{"desk"}, func(tx *store.Tx) error {
			run := fmt.Sprint("past-", d.orders)
			err := journal.Write(tx, run, &journal.Started{})
			for action := 1; action <= callsAtOnce && err == nil; action++ {
				err = d.writeCall(tx, run, action)
			}
			return err
		})
		if err != nil {
			return err
		}
		if err := d.batch(); err != nil {
			return err
		}
	}
	return nil
}

func (d *desk) writeCall(tx *store.Tx, run string, action int) error {
	decided := &journal.Decided{Action: action, Tool: "refund", Verdict: gate.Permitted, Args: []journal.Arg{
		{Name: "order", Sealed: journal.Plain(d.nextOrder())},
		{Name: "customer", Sealed: journal.Plain(d.customer())},
		{Name: "amount", Sealed: journal.Plain(value.Amount(40 * value.Dollar))},
	}}
	result := &journal.Concluded{Action: action, Outcome: journal.CallDone}
	return errors.Join(journal.Write(tx, run, decided), journal.Write(tx, run, result))
}

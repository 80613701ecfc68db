package wallet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/value"
)

const dollar = value.Dollar

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestHardCapsHoldWithTheGateOutOfTheWay(t *testing.T) {
	now := time.Date(2027, 3, 1, 23, 0, 0, 0, time.UTC)
	w, keys := &ledger{storetest.Open(t, store.WithClock(func() time.Time { return now })), "a"}, 0
	pay := func(amount value.Money, refusal string) {
		t.Helper()
		keys++
		report := w.pay(t.Context(), gate.Order{Agent: "a", Key: fmt.Sprint(keys), Amount: amount, Payee: "acme"})
		if (report.Ending == gate.Done) != (refusal == "") || !strings.Contains(report.Detail, refusal) {
			t.Fatalf("%s: %+v, want %q", amount, report, refusal)
		}
	}
	pay(50*dollar+1, "on one action")
	pay(-dollar, "cannot pay")
	for day := range 20 {
		if day == 1 { // payments under a clock set back count from the latest time that the wallet has seen
			pay(dollar, "")
			storetest.Update(t, w.store, "a", func(tx *store.Tx) error { return forget(tx, fmt.Sprint(keys)) })
			now = now.Add(-72 * time.Hour)
		}
		for range 10 {
			pay(50*dollar, "")
		}
		if day == 1 {
			now = now.Add(72 * time.Hour)
		}
		now = now.Add(24*time.Hour - time.Microsecond)
		pay(1, "in 24 hours")
		now = now.Add(time.Microsecond)
	}
	pay(1, "in an agent's life")
}

func TestBoundPaymentIsCountedUnlessItPlainlyFailed(t *testing.T) {
	s := storetest.Open(t)
	for i, c := range []struct {
		order        gate.Order
		ending, want gate.Ending
		wantCounted  value.Money
	}{
		{gate.Order{Key: "1", Amount: 5 * dollar}, gate.Declined, gate.Declined, 0},
		{gate.Order{Key: "1", Amount: 5 * dollar}, gate.Unknown, gate.Unknown, 5 * dollar},
		{gate.Order{Key: "1", Amount: 5 * dollar, Retry: true}, gate.Done, gate.Done, 5 * dollar},
		{gate.Order{Key: "1", Amount: 5 * dollar}, gate.Done, gate.Declined, 5 * dollar},
		{gate.Order{Key: "2", Amount: 51 * dollar}, gate.Done, gate.Declined, 5 * dollar},
	} {
		c.order.Agent = "a"
		report := guard(t.Context(), s, c.order, func() gate.Result { return gate.Result{Ending: c.ending} })
		if counted := storetest.Read(t, s, "a", readMeter).Day; report.Ending != c.want || counted != c.wantCounted {
			t.Errorf("step %d: %+v, with %s counted", i, report, counted)
		}
	}
}

func TestNothingMovesWithoutAPermit(t *testing.T) {
	w := &ledger{storetest.Open(t), "a"}
	carry := func(context.Context, gate.Permit) gate.Result { return gate.Result{Ending: gate.Done} }
	if w.Pay(t.Context(), gate.Permit{}).Ending != gate.Unavailable ||
		Guard(t.Context(), w.store, gate.Permit{}, carry).Ending != gate.Unavailable {
		t.Error("a permit that the gate did not issue worked")
	}
}

// reserve does the gate's part of a payment.
func reserve(t *testing.T, s *store.Store, agent, payee, reference string, amount value.Money) gate.Order {
	order := gate.Order{Agent: agent, Amount: amount, Payee: payee}
	storetest.Update(t, s, agent, func(tx *store.Tx) (err error) {
		order.Key, err = treasury.Reserve(tx, &gate.Payment{Amount: amount, Payee: payee, Reference: reference})
		return err
	})
	return order
}

func TestAgentsPayEachOtherOnce(t *testing.T) {
	w := &ledger{storetest.Open(t), "a"}
	must(registry.Enroll(t.Context(), w.store, "a", ""))
	must(registry.Enroll(t.Context(), w.store, "b", ""))
	storetest.Update(t, w.store, "a", func(tx *store.Tx) error { return treasury.Fund(tx, 10*dollar, "", "") })
	order := reserve(t, w.store, "a", "B", "1", 3*dollar)
	for _, order.Retry = range []bool{false, true} {
		if report := w.pay(t.Context(), order); report.Ending != gate.Done {
			t.Fatalf("%+v", report)
		}
	}
	a, b := storetest.Read(t, w.store, "a", treasury.CurrentTotals), storetest.Read(t, w.store, "b", treasury.CurrentTotals)
	if a.NetWorth() != 7*dollar || b.NetWorth() != 3*dollar || b.Profit() != 3*dollar {
		t.Errorf("%+v, %+v", a, b)
	}
	released := w.store.Update(t.Context(), "a", func(tx *store.Tx) error { return Release(tx, order.Key) })
	if released == nil || errors.As(released, new(*store.Error)) {
		t.Errorf("releasing what was delivered: %v", released)
	}
	if report := w.pay(t.Context(), reserve(t, w.store, "a", "a", "2", dollar)); report.Ending != gate.Declined {
		t.Errorf("paying itself: %+v", report)
	}
}

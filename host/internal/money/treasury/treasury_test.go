package treasury

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/money/sanctions"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

const dollar = value.Dollar

// books is one agent's treasury in a store with a clock that the test moves.
type books struct {
	t     *testing.T
	store *store.Store
	agent string
	now   *time.Time
}

var references atomic.Int64

func newBooks(t *testing.T, funds value.Money) *books {
	now := time.Date(2027, 3, 1, 23, 0, 0, 0, time.UTC)
	b := &books{t, storetest.Open(t, store.WithClock(func() time.Time { return now })), "a", &now}
	b.start(constitution.HardCaps(), funds)
	return b
}

func (b *books) start(caps constitution.Caps, funds value.Money) {
	terms := TermsOf(constitution.Builtin(), nil, PlayMoney)
	terms.Caps, terms.Strategies = caps, []Strategy{{"main", 20_000 * dollar}, {"side", 30 * dollar}}
	b.update(func(tx *store.Tx) error { return errors.Join(Adopt(tx, terms), Fund(tx, funds, "owner", "")) })
}

func (b *books) update(fn func(*store.Tx) error) {
	b.t.Helper()
	if err := b.store.Update(b.t.Context(), b.agent, fn); err != nil {
		b.t.Error(err)
	}
}

func (b *books) wait(d time.Duration) { *b.now = b.now.Add(d) }

func (b *books) snapshot(p *gate.Payment) gate.Snapshot {
	return storetest.Read(b.t, b.store, b.agent, func(tx *store.Tx) (gate.Snapshot, error) { return Load(tx, p) })
}

func payment(amount value.Money) *gate.Payment {
	return &gate.Payment{Amount: amount, Payee: "acme", Reference: fmt.Sprint(references.Add(1)), Strategy: "main"}
}

// reserve does what the gate does, with a human who always says yes. It returns the stage that refused.
func (b *books) reserve(p *gate.Payment) (key string, refused policy.Stage) {
	b.update(func(tx *store.Tx) error {
		s, err := Load(tx, p)
		if decision := s.Decide(p); err != nil || decision.Verdict == gate.Refused {
			refused = decision.By
			return err
		}
		key, err = Reserve(tx, p)
		return err
	})
	return key, refused
}

func (b *books) pay(p *gate.Payment) policy.Stage {
	key, refused := b.reserve(p)
	if refused == "" {
		b.update(func(tx *store.Tx) error { return Settle(tx, key) })
	}
	return refused
}

func (b *books) expect(p *gate.Payment, want policy.Stage) {
	b.t.Helper()
	if got := b.pay(p); got != want {
		b.t.Errorf("%s was refused by %q, want %q", p.Amount, got, want)
	}
}

func (b *books) fillDay() {
	for range 10 {
		b.expect(payment(50*dollar), "")
	}
}

func TestTheDayIsAny24Hours(t *testing.T) {
	b := newBooks(t, 2000*dollar)
	b.fillDay()
	b.wait(2 * time.Hour) // past midnight
	b.expect(payment(1), policy.StageCaps)
	b.wait(22*time.Hour - time.Microsecond)
	b.expect(payment(1), policy.StageCaps)
	b.wait(time.Microsecond)
	b.fillDay()
}

func TestClockSetBackFreesNoRoomAndIsAuditedOnce(t *testing.T) {
	b := newBooks(t, 2000*dollar)
	b.wait(-3 * day)
	b.fillDay()
	b.wait(2 * day)
	b.expect(payment(1), policy.StageCaps)
	b.wait(day + time.Hour)
	b.expect(payment(1), policy.StageCaps)
	records := storetest.Read(t, b.store, "a", func(tx *store.Tx) ([]audit.Record, error) { return audit.After(tx, 0, 10) })
	if len(records) != 1 || records[0].Kind != "clock_set_back" {
		t.Errorf("%v", records)
	}
}

func TestFourStoresOfSixteenPayersStopAtTheCap(t *testing.T) {
	place := storetest.New(t)
	first := &books{t: t, store: place.Open(t), agent: "a"}
	first.start(constitution.HardCaps(), 2000*dollar)
	var payers sync.WaitGroup
	for range 4 {
		b := &books{t: t, store: place.Open(t), agent: "a"}
		for range 16 {
			payers.Go(func() {
				for range 3 {
					b.pay(payment(4 * dollar))
				}
			})
		}
	}
	payers.Wait()
	if s := first.snapshot(nil); s.SpentToday != 500*dollar || s.Balance != 1500*dollar {
		t.Errorf("%+v", s)
	}
}

func TestOneReferenceIsPaidOnceInALineage(t *testing.T) {
	b := newBooks(t, 100*dollar)
	child, stranger := &books{t, b.store, "child", b.now}, &books{t, b.store, "stranger", b.now}
	err := b.store.UpdateAll(t.Context(), []string{"child", "a"}, func(tx *store.Tx) error { return Inherit(tx, tx.For("a")) })
	if err != nil {
		t.Fatal(err)
	}
	child.start(constitution.HardCaps(), 100*dollar)
	stranger.start(constitution.HardCaps(), 100*dollar)
	invoice := &gate.Payment{Amount: dollar, Payee: "Acme Ltd", Reference: "INV-1", Strategy: "main"}
	respelled := &gate.Payment{Amount: 2 * dollar, Payee: "ACME  LTD", Reference: "inv-1 ", Strategy: "main"}
	key, _ := b.reserve(invoice)
	child.expect(respelled, policy.StageDuplicate)
	retry := storetest.Read(t, b.store, "a", func(tx *store.Tx) (gate.Snapshot, error) { return LoadForRetry(tx, invoice) })
	if retry.Duplicate || retry.Balance != 100*dollar || retry.SpentToday != 0 {
		t.Errorf("a retry meets its own reservation: %+v", retry)
	}
	b.update(func(tx *store.Tx) error { return Release(tx, key) })
	child.expect(respelled, "")
	b.update(Rebuild) // it replays the reservation and the release of a key that is now the child's
	b.expect(invoice, policy.StageDuplicate)
	stranger.expect(invoice, "")
}

func TestOnlyPlayMoneyMovesWithoutAFreshList(t *testing.T) {
	b := newBooks(t, 100*dollar)
	bound := func(payee string) *gate.Payment {
		p := payment(dollar)
		p.Bound, p.Payee = true, payee
		return p
	}
	b.expect(bound("acme"), policy.StageSanctions)
	key, _ := owner.Open(filepath.Join(t.TempDir(), "key"))
	list, _ := sanctions.Read("list", strings.NewReader("Évil Corp"))
	if _, err := sanctions.Import(t.Context(), b.store, key, list); err != nil {
		t.Fatal(err)
	}
	b.expect(bound("acme"), "")
	b.expect(bound("E\u0301VIL  corp"), policy.StageSanctions)
	b.wait(31 * day)
	b.expect(bound("acme"), policy.StageSanctions)
	b.expect(payment(dollar), "")
}

func TestCapsOnlyGoDown(t *testing.T) {
	b := newBooks(t, dollar)
	b.start(constitution.Caps{Action: dollar, Day: dollar, Lifetime: dollar}, dollar)
	err := b.store.Update(t.Context(), "a", func(tx *store.Tx) error { return Adopt(tx, TermsOf(constitution.Builtin(), nil, PlayMoney)) })
	if err == nil || !strings.Contains(err.Error(), "raises the ACTION cap") {
		t.Error(err)
	}
}

func TestFitnessAndReceipts(t *testing.T) {
	b := newBooks(t, 100*dollar)
	b.expect(payment(10*dollar), "")
	b.update(func(tx *store.Tx) error {
		early, err := Credit(tx, "r2", "side", "sell")
		err = errors.Join(err, Receive(tx, 30*dollar, "", "r1"), Receive(tx, 30*dollar, "", "r2"))
		credited, creditErr := Credit(tx, "r1", "main", "sell")
		_, again := Credit(tx, "R1", "side", "sell")
		if early != 0 || credited != 30*dollar || !errors.Is(again, ErrReceiptTaken) ||
			!errors.Is(Receive(tx, 1, "", "r1"), ErrReceiptTaken) {
			t.Errorf("early %s, credited %s, again %v", early, credited, again)
		}
		return errors.Join(err, creditErr, CountAnswer(tx, true), CountAnswer(tx, false), CountViolation(tx))
	})
	s, want := b.snapshot(nil), 0.5+0.1*1+0.05*0.5-10
	if math.Abs(s.Fitness-want) > 1e-12 || s.Balance != 150*dollar || s.Surplus != 50*dollar {
		t.Errorf("%+v, want a fitness of %v", s, want)
	}
}

func TestExpenseThatDoesNotFitUsesUpTheRoom(t *testing.T) {
	b := newBooks(t, 3*value.Cent)
	for _, want := range []gate.Verdict{gate.Permitted, gate.Refused} {
		b.update(func(tx *store.Tx) error {
			decision, err := Expense(tx, 2*value.Cent, "jev")
			if decision.Verdict != want {
				t.Errorf("%+v", decision)
			}
			return err
		})
	}
	if s := b.snapshot(nil); s.Balance != 0 || s.SpentToday != 3*value.Cent || s.RecentMax != 0 {
		t.Errorf("%+v", s)
	}
}

func TestRestoreKeepsTheCheckpointsTotals(t *testing.T) {
	b := newBooks(t, 1000*dollar)
	b.wait(5 * day)
	b.update(func(tx *store.Tx) error {
		kept := audit.Totals{Balance: 300 * dollar, SpentToday: 490 * dollar, SpentTotal: 700 * dollar, Violations: 2}
		_, err := Restore(tx, &audit.Gap{Kept: audit.AgentState{Totals: kept}})
		return err
	})
	if s := b.snapshot(nil); s.Balance != 300*dollar || s.SpentToday != 490*dollar || s.SpentTotal != 700*dollar || s.Violations != 2 {
		t.Errorf("%+v", s)
	}
}

package treasury

import (
	"testing"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/value"
)

func (b *books) hold(amount value.Money, holder string) (number int64) {
	b.update(func(tx *store.Tx) (err error) {
		number, err = TakeHold(tx, amount, "openai", holder)
		return err
	})
	return number
}

func (b *books) expectHeldAndSpent(held, spent value.Money) {
	b.t.Helper()
	totals := storetest.Read(b.t, b.store, b.agent, CurrentTotals)
	if totals.Held() != held || totals.Reserved != held || totals.Spent != spent {
		b.t.Errorf("%s is held, %s reserved and %s spent; want %s held and %s spent",
			totals.Held(), totals.Reserved, totals.Spent, held, spent)
	}
	if s := b.snapshot(nil); s.SpentToday != held+spent || s.SpentTotal != held+spent {
		b.t.Errorf("%s counts against the day and %s against the lifetime, want %s", s.SpentToday, s.SpentTotal, held+spent)
	}
}

func TestAHoldBecomesTheTrueCostOnce(t *testing.T) {
	b := newBooks(t, 10*dollar)
	first, second := b.hold(3*dollar, "here"), b.hold(2*dollar, "here")
	b.expectHeldAndSpent(5*dollar, 0)
	for range 2 {
		b.update(func(tx *store.Tx) error { return CloseHold(tx, first, dollar) })
		b.update(Rebuild)
		b.expectHeldAndSpent(2*dollar, dollar)
	}
	b.update(func(tx *store.Tx) error { return CloseHold(tx, second, 4*dollar) }) // the service counted more than it can have used
	b.expectHeldAndSpent(0, 5*dollar)
}

func TestOnlyTheHoldOfAProcessThatIsGoneIsCharged(t *testing.T) {
	b := newBooks(t, 10*dollar)
	living, err := b.store.Register(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	b.hold(3*dollar, living)
	b.hold(2*dollar, "gone")
	b.update(func(tx *store.Tx) error { return ChargeOrphanedHolds(tx, "another") })
	b.expectHeldAndSpent(3*dollar, 2*dollar)
}

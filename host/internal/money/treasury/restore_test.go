package treasury

import (
	"fmt"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/value"
)

// Each case has $5 of $8 reserved in the database, and says what the lost records did.
func TestAReservationComesBackOnlyOnce(t *testing.T) {
	const reservation = 2
	for name, c := range map[string]struct {
		notes             []keyNote
		balance, spent    value.Money // in the checkpoint
		wantBalance       value.Money // after a release
		wantReleaseToFail bool
	}{
		"left open":                     {balance: 3, spent: 5, wantBalance: 8},
		"released":                      {notes: []keyNote{{change: keyFreed, reservation: reservation}}, balance: 8, wantBalance: 8},
		"released just before a crash":  {notes: []keyNote{{change: keyFreeing, reservation: reservation}}, balance: 8, wantBalance: 8},
		"released by the first release": {notes: []keyNote{{change: keyTaken}, {change: keyFreed}}, balance: 8, wantBalance: 8},
		"released and spent elsewhere": {
			notes: []keyNote{{change: keyFreed, reservation: reservation}}, balance: 1, spent: 7, wantBalance: 1,
		},
		"released and paid afresh": {
			notes:   []keyNote{{change: keyFreed, reservation: reservation}, {change: keyTaken, reservation: reservation + 2}},
			balance: 3, spent: 5, wantBalance: 3, wantReleaseToFail: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBooks(t, 8*dollar)
			key, _ := b.reserve(payment(5 * dollar))
			b.update(func(tx *store.Tx) error {
				for _, note := range c.notes {
					if err := noteNow(tx, note.change, key, note.reservation); err != nil {
						return err
					}
				}
				kept := audit.Totals{Balance: c.balance * dollar, SpentToday: c.spent * dollar, SpentTotal: c.spent * dollar}
				_, err := Restore(tx, &audit.Gap{Lost: &audit.Signed{}, Kept: audit.AgentState{Totals: kept}})
				return err
			})
			err := b.store.Update(t.Context(), b.agent, func(tx *store.Tx) error { return Release(tx, key) })
			if (err != nil) != c.wantReleaseToFail {
				t.Fatalf("releasing it: %v", err)
			}
			b.update(Rebuild)
			totals := storetest.Read(t, b.store, b.agent, CurrentTotals)
			got := fmt.Sprint(totals.Available, totals.spentTotal(), totals.Overdraft)
			if want := fmt.Sprint(c.wantBalance*dollar, (8-c.wantBalance)*dollar, value.Money(0)); got != want {
				t.Errorf("the balance, the spending and the overdraft are %s, want %s", got, want)
			}
		})
	}
}

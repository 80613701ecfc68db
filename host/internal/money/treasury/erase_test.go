package treasury

import (
	"errors"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/policy"
)

func TestErasedNamesStillCount(t *testing.T) {
	b := newBooks(t, 100*dollar)
	erased, open := payment(3*dollar), payment(4*dollar)
	key, _ := b.reserve(erased)
	openKey, _ := b.reserve(open)
	b.update(func(tx *store.Tx) error {
		_, err := Credit(tx, "R-1", "main", "sell")
		return errors.Join(err, Settle(tx, key), Erase(tx, map[string]bool{key: true}, map[string]bool{"r-1": true}))
	})
	b.update(func(tx *store.Tx) error {
		return errors.Join(Release(tx, openKey), Receive(tx, 5*dollar, "a customer", "r-1"))
	})

	for _, then := range []func(*store.Tx) error{func(*store.Tx) error { return nil }, Rebuild} {
		b.update(then)
		b.expect(erased, policy.StageDuplicate)
		if s := b.snapshot(payment(dollar)); s.PayeeToday != 3*dollar || s.PayeeIsNew {
			t.Errorf("the payee has had %s today, and is new: %t", s.PayeeToday, s.PayeeIsNew)
		}
		b.update(func(tx *store.Tx) error {
			if _, err := Credit(tx, "R-1", "side", "sell"); !errors.Is(err, ErrReceiptTaken) {
				t.Errorf("the receipt was claimed again: %v", err)
			}
			totals, err := CurrentTotals(tx)
			if earned := totals.Strategies["main"].Revenue; earned != 5*dollar {
				t.Errorf("the erased claim earned %s", earned)
			}
			return err
		})
	}
}

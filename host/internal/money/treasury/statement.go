package treasury

import (
	"fmt"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/value"
)

// Line is an entry with the balance after it.
type Line struct {
	*Entry
	Balance value.Money `json:"balance"`
}

// Statement calls fn with each entry that has an amount, and returns the closing balance. Only reveal shows a secret party and reference.
// It adds the accounts up as it goes, and fails if they do not come to the totals that the gate decides by.
func Statement(tx *store.Tx, reveal bool, fn func(*Line) error) (value.Money, error) {
	var accounts Accounts
	err := eachEntry(tx, func(e *Entry) error {
		if e.From != "" {
			if err := accounts.Move(e); err != nil {
				return fmt.Errorf("entry %d of the ledger of `%s`: %w", e.Number, tx.Agent(), err)
			}
		}
		if e.Amount == 0 {
			return nil
		}
		e.hideDigests()
		if e.Secret && !reveal {
			e.Party, e.Reference = expr.Withheld, expr.Withheld
		}
		return fn(&Line{Entry: e, Balance: accounts.Available})
	})
	if err != nil {
		return 0, err
	}
	totals, err := storedTotals.Get(tx)
	if err == nil && totals.Accounts != accounts {
		err = fmt.Errorf("the totals of `%s` do not agree with its ledger; `agentl ledger %[1]s --rebuild` works them out again",
			tx.Agent())
	}
	return accounts.Available, err
}

// MarkSecret keeps the party and the reference of a payment out of a Statement, since they have turned out to hold a secret.
func MarkSecret(tx *store.Tx, key string) {
	tx.Queue(`UPDATE treasury_ledger SET secret = TRUE WHERE agent = $1 AND payment = $2`, tx.Agent(), key)
}

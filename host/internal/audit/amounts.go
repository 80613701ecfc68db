package audit

import (
	"slices"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// totalsMark is the digest of a withheld value that no record names, so it outlasts any erasure.
const totalsMark = "totals"

const withheldTopic = "withheld"

// WithholdTotals says that the agent has paid a secret amount, or has money that follows from one.
// It also notes that outside the database, since a backup from before it may be restored.
func WithholdTotals(tx *store.Tx) error {
	amounts, err := AmountsOf(tx)
	if err != nil || amounts.Withheld {
		return err
	}
	Withheld{Digest: totalsMark, salt: []byte{}, value: []byte{}}.Keep(tx)
	return tx.Notes(withheldTopic).Add(totalsMark)
}

// RestoreWithholding repeats each WithholdTotals and NoteExposure that the database has lost.
func RestoreWithholding(tx *store.Tx) error {
	var notes []string
	if err := tx.Notes(withheldTopic).Each(func(line string) { notes = append(notes, line) }); err != nil {
		return err
	}
	for _, note := range notes {
		if err := restoreExposure(tx, note); err != nil {
			return err
		}
	}
	if !slices.Contains(notes, totalsMark) {
		return nil
	}
	return WithholdTotals(tx)
}

// Amounts spells those that follow from an agent's books, such as half its surplus. What went into the books is on record,
// so such an amount would give away a secret one that went out.
type Amounts struct {
	// Withheld says that WithholdTotals has been called for the agent.
	Withheld bool
}

// AmountsOf returns how the transaction's agent may record its amounts.
func AmountsOf(tx *store.Tx) (Amounts, error) {
	withheld, err := store.One[bool](tx, `SELECT EXISTS (SELECT 1 FROM audit_withheld WHERE agent = $1 AND digest = $2)`,
		tx.Agent(), totalsMark)
	return Amounts{Withheld: withheld}, err
}

// Field spells an amount for a field of a record.
func (a Amounts) Field(amount value.Money) string {
	if a.Withheld {
		return secret.Withheld
	}
	return amount.Decimal()
}

// Text spells an amount for a reason.
func (a Amounts) Text(amount value.Money) string {
	if a.Withheld {
		return secret.Withheld
	}
	return amount.String()
}

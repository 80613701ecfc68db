package audit

import (
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// Each mark is the digest of a withheld value that no record names, so it outlasts any erasure.
const (
	totalsMark = "totals"
	sumsMark   = "sums"
)

const withheldTopic = "withheld"

// WithholdTotals says that the agent has paid a secret amount, or has money that follows from one.
func WithholdTotals(tx *store.Tx) error { return keepMark(tx, totalsMark) }

// WithholdSums says that a figure of one of the agent's calls turned out to be a secret, after its tallies had counted it as none.
func WithholdSums(tx *store.Tx) error { return keepMark(tx, sumsMark) }

// WithholdsSums reports whether WithholdSums has been called for the transaction's agent.
func WithholdsSums(tx *store.Tx) (bool, error) { return hasMark(tx, sumsMark) }

// keepMark also notes the mark outside the database, since a backup from before it may be restored.
func keepMark(tx *store.Tx, mark string) error {
	kept, err := hasMark(tx, mark)
	if err != nil || kept {
		return err
	}
	Withheld{Digest: mark, salt: []byte{}, value: []byte{}}.Keep(tx)
	return tx.Notes(withheldTopic).Add(mark)
}

func hasMark(tx *store.Tx, mark string) (bool, error) {
	return store.One[bool](tx, `SELECT EXISTS (SELECT 1 FROM audit_withheld WHERE agent = $1 AND digest = $2)`, tx.Agent(), mark)
}

// RestoreWithholding repeats a WithholdTotals or a WithholdSums that the database has lost.
func RestoreWithholding(tx *store.Tx) error {
	noted := map[string]bool{}
	if err := tx.Notes(withheldTopic).Each(func(line string) { noted[line] = true }); err != nil {
		return err
	}
	for _, mark := range []string{totalsMark, sumsMark} {
		if !noted[mark] {
			continue
		}
		if err := keepMark(tx, mark); err != nil {
			return err
		}
	}
	return nil
}

// Amounts spells those that follow from an agent's books, such as half its surplus. What went into the books is on record,
// so such an amount would give away a secret one that went out.
type Amounts struct {
	// Withheld says that WithholdTotals has been called for the agent.
	Withheld bool
}

// AmountsOf returns how the transaction's agent may record its amounts.
func AmountsOf(tx *store.Tx) (Amounts, error) {
	withheld, err := hasMark(tx, totalsMark)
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

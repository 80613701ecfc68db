package audit

import (
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// totalsMark is the digest of a withheld value that no record names, so it outlasts any erasure.
const totalsMark = "totals"

// WithholdTotals says that the agent has paid a secret amount, or has money that follows from one.
// That is also noted outside the database, since a backup from before it may be restored.
func WithholdTotals(tx *store.Tx) error {
	amounts, err := AmountsOf(tx)
	if err != nil || amounts.Withheld {
		return err
	}
	Withheld{Digest: totalsMark, salt: []byte{}, value: []byte{}}.Keep(tx)
	return tx.Notes(withheldTopic).Add(totalsMark)
}

const withheldTopic = "withheld"

// RestoreWithholding repeats a WithholdTotals that the database has lost.
func RestoreWithholding(tx *store.Tx) error {
	noted := false
	err := tx.Notes(withheldTopic).Each(func(line string) { noted = noted || line == totalsMark })
	if err != nil || !noted {
		return err
	}
	return WithholdTotals(tx)
}

// sumsMark is a digest like totalsMark.
const sumsMark = "sums"

// WithholdSums says that a figure of one of the agent's calls turned out to be a secret, after its tallies had counted it as none.
func WithholdSums(tx *store.Tx) {
	Withheld{Digest: sumsMark, salt: []byte{}, value: []byte{}}.Keep(tx)
}

// WithholdsSums reports whether WithholdSums has been called for the transaction's agent.
func WithholdsSums(tx *store.Tx) (bool, error) { return hasMark(tx, sumsMark) }

func hasMark(tx *store.Tx, mark string) (bool, error) {
	return store.One[bool](tx, `SELECT EXISTS (SELECT 1 FROM audit_withheld WHERE agent = $1 AND digest = $2)`, tx.Agent(), mark)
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

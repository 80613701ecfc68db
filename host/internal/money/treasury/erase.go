package treasury

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// The indexes know payees and receipts by name, and must still know them once those names are erased: a payee's day must count
// an erased payment, and an erased receipt must not earn twice. So the first erasure puts a random key into the ledger, and from
// then on the indexes hold only digests under that key. An erased entry keeps the digest, from which they can be rebuilt.

// Erase removes the payee and the reference from the entries of payments, given by their keys, and the receipts that tools returned.
// Call it in store.UpdateInBulk.
func Erase(tx *store.Tx, payments, receipts map[string]bool) error {
	var chosen []Entry
	err := store.Each(tx, func(e Entry) error {
		if payments[e.Key] || e.Key == "" && receipts[gate.Fold(e.Reference)] {
			chosen = append(chosen, e)
		}
		return nil
	}, `SELECT `+entryColumns+` FROM treasury_ledger WHERE agent = $1 AND NOT erased AND (payment <> '' OR kind IN ($2, $3))`,
		tx.Agent(), KindClaim, KindCredit)
	if err != nil || len(chosen) == 0 {
		return err
	}
	totals, err := totalsWithNameKey(tx)
	if err != nil {
		return err
	}
	for _, e := range chosen {
		payee, receipt := totals.payeeOf(&e), ""
		if e.Key == "" {
			payee, receipt = "", totals.receiptOf(&e)
		}
		tx.Queue(`UPDATE treasury_ledger SET party = $3, reference = $4, erased = TRUE WHERE agent = $1 AND number = $2`,
			tx.Agent(), e.Number, payee, receipt)
	}
	return nil
}

// totalsWithNameKey turns the indexes over to digests, if that has not been done.
func totalsWithNameKey(tx *store.Tx) (Totals, error) {
	totals, err := storedTotals.Get(tx)
	if err != nil || totals.NameKey != "" {
		return totals, err
	}
	if err := post(tx, Entry{Kind: KindNameKey, Reference: rand.Text()}); err != nil {
		return Totals{}, err
	}
	if err := Rebuild(tx); err != nil {
		return Totals{}, err
	}
	return storedTotals.Get(tx)
}

func findNameKey(tx *store.Tx) (string, error) {
	key, _, err := store.Find[string](tx, `SELECT reference FROM treasury_ledger WHERE agent = $1 AND kind = $2`, tx.Agent(), KindNameKey)
	return key, err
}

// indexed returns what the indexes call a payee or a receipt.
func (t *Totals) indexed(name string) string {
	if t.NameKey == "" {
		return gate.Fold(name)
	}
	mac := hmac.New(sha256.New, []byte(t.NameKey))
	mac.Write([]byte(gate.Fold(name)))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// IsDigestOf reports whether digest is what an erased entry holds in place of a name.
func (t *Totals) IsDigestOf(digest, name string) bool {
	return t.NameKey != "" && t.indexed(name) == digest
}

func (t *Totals) payeeOf(e *Entry) string {
	if e.Erased {
		return e.Party
	}
	return t.indexed(e.Party)
}

func (t *Totals) receiptOf(e *Entry) string {
	if e.Erased {
		return e.Reference
	}
	return t.indexed(e.Reference)
}

// hideDigests makes an entry fit to be shown.
func (e *Entry) hideDigests() {
	switch {
	case e.Kind == KindNameKey:
		e.Reference = ""
	case e.Erased && e.Key == "":
		e.Reference = audit.Erased
	case e.Erased:
		e.Party, e.Reference, e.Secret = audit.Erased, audit.Erased, false
	}
}

package audit

// A tally adds up the amounts of calls, and one of those may turn out to be a secret only after it was counted.
// Two totals then give it away, whichever runs recorded them. So the store keeps when that was so, outside the chain.

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// Exposure is the stretch of a chain from a call's decision to the moment when its amount was known for a secret.
type Exposure struct {
	From, Until int64
	Known       time.Time
}

// Exposures are those of one agent, in the order in which they became known.
type Exposures []Exposure

// Cover reports whether the record with this number lies in one of them.
func (es Exposures) Cover(number int64) bool {
	return slices.ContainsFunc(es, func(e Exposure) bool { return e.From <= number && number <= e.Until })
}

// exposuresMark is the digest of a withheld value that no record names, so it outlasts any erasure.
const exposuresMark = "exposures"

var exposures = store.Hot[Exposures]{Load: func(tx *store.Tx) (es Exposures, err error) {
	row, found, err := store.Find[[]byte](tx, `SELECT value FROM audit_withheld WHERE agent = $1 AND digest = $2`,
		tx.Agent(), exposuresMark)
	if found {
		err = json.Unmarshal(row, &es)
	}
	return es, err
}}

// ExposuresOf returns those of the transaction's agent.
func ExposuresOf(tx *store.Tx) (Exposures, error) { return exposures.Get(tx) }

// NoteExposure says that the decision with this number has an amount which is now known for a secret.
func NoteExposure(tx *store.Tx, decision int64) error {
	known, err := exposures.Get(tx)
	if err != nil || known.Cover(decision) {
		return err
	}
	head, err := Last(tx)
	if err != nil {
		return err
	}
	latest := Exposure{From: decision, Until: head.Number, Known: tx.Now()}
	const mostKept = 256
	if len(known) == mostKept { // to join two withholds more, and never less
		latest.From = min(latest.From, known[mostKept-1].From)
		known = known[:mostKept-1]
	}
	known = append(slices.Clip(known), latest)
	row, err := json.Marshal(known)
	if err != nil {
		return err
	}
	keepNote(tx, exposuresMark, row)
	exposures.Set(tx, known)
	return nil
}

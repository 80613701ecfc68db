package audit

// A tally adds up the figures of calls, and one of those may turn out to be a secret only after it was counted.
// Two totals then give it away, whichever runs recorded them. So the store keeps when that was so, outside the chain.

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// Exposure is the stretch of a chain from the record of a call's figure to the moment when that was known for a secret.
type Exposure struct {
	From, Until int64
	Known       time.Time
}

// Exposures are those of one agent.
type Exposures []Exposure

// Cover reports whether the record with this number lies in one of them.
func (es Exposures) Cover(number int64) bool {
	return slices.ContainsFunc(es, func(e Exposure) bool { return e.From <= number && number <= e.Until })
}

// LastKnown returns when the latest of them became known, or zero.
func (es Exposures) LastKnown() (last time.Time) {
	for _, e := range es {
		if e.Known.After(last) {
			last = e.Known
		}
	}
	return last
}

const (
	// exposuresMark is the digest of a withheld value that no record names, so it outlasts any erasure.
	exposuresMark = "exposures"
	// A note outside the database has From, and Known in microseconds. The full stop tells a whole line.
	exposureNoteFormat = "exposure %d %d ."
)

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

// NoteExposure says that the record with this number has a figure which is now known for a secret.
func NoteExposure(tx *store.Tx, record int64) error {
	kept, err := exposures.Get(tx)
	if err != nil || kept.Cover(record) {
		return err
	}
	// Each is later than all before it, even if the clock was set back, so a recovery knows the lost ones by their times.
	known := time.UnixMicro(max(tx.Now().UnixMicro(), kept.LastKnown().UnixMicro()+1))
	if err := addExposure(tx, record, known); err != nil {
		return err
	}
	return tx.Notes(withheldTopic).Add(fmt.Sprintf(exposureNoteFormat, record, known.UnixMicro()))
}

// InheritExposures is for an agent that counts a forebear's calls. Any total that it has recorded so far may hold their secret.
func InheritExposures(heir *store.Tx, forebear string) error {
	theirs, err := exposures.Get(heir.For(forebear))
	if err != nil || len(theirs) == 0 {
		return err
	}
	known := theirs.LastKnown()
	own, err := exposures.Get(heir)
	if err != nil || slices.ContainsFunc(own, func(e Exposure) bool { return e.Known.Equal(known) }) {
		return err
	}
	return addExposure(heir, 1, known)
}

// restoreExposure takes a line of the notes, and repeats its exposure if it has one that the database has lost.
func restoreExposure(tx *store.Tx, note string) error {
	var from, micro int64
	if _, err := fmt.Sscanf(note, exposureNoteFormat, &from, &micro); err != nil {
		return nil //nolint:nilerr // it is a mark, or was cut short
	}
	known := time.UnixMicro(micro)
	kept, err := exposures.Get(tx)
	if err != nil || !known.After(kept.LastKnown()) {
		return err
	}
	return addExposure(tx, from, known)
}

// addExposure keeps one that lasts until the chain's present end.
func addExposure(tx *store.Tx, from int64, known time.Time) error {
	kept, err := exposures.Get(tx)
	if err != nil {
		return err
	}
	head, err := Last(tx)
	if err != nil {
		return err
	}
	latest := Exposure{From: from, Until: head.Number, Known: known.UTC()}
	const mostKept = 256
	if len(kept) == mostKept { // to join two withholds more, and never less
		joined := Exposures{kept[mostKept-1], latest}
		latest.From, latest.Known = min(from, joined[0].From), joined.LastKnown()
		kept = kept[:mostKept-1]
	}
	kept = append(slices.Clip(kept), latest)
	row, err := json.Marshal(kept)
	if err != nil {
		return err
	}
	keepNote(tx, exposuresMark, row)
	exposures.Set(tx, kept)
	return nil
}

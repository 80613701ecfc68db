package runs

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// A restored database has forgotten which records acted since its backup. So each permitted action leaves a note outside
// the database, before its commit: the number of its decision in the chain, its run, and the identity of that run's record.
// A recovery looks up each run's last note, and holds the run and its record if the chain lacks that decision.
//
// An identity is a hash of a key or of a record's columns, from which a short secret could be guessed. So it is encrypted.

const actionNotes = "actions"

type actionNote struct {
	decision int64
	run      string
	identity string // encrypted, in base64
}

// The full stop tells a whole line from one that was cut short.
const actionNoteFormat = "%d %s %s ."

// NoteAction must follow the decision that permits an action of the run, in its transaction.
func (r *Run) NoteAction(tx *store.Tx) error {
	head, err := audit.Last(tx)
	if err != nil {
		return err
	}
	cipher, err := audit.NoteCipher(tx)
	if cipher == nil {
		return err // a machine that keeps no checkpoint has nothing to recover from
	}
	identity := base64.RawURLEncoding.EncodeToString(cipher.Seal(nil, nil, []byte(r.Identity()), nil))
	return tx.Notes(actionNotes).Add(fmt.Sprintf(actionNoteFormat, head.Number, r.ID, identity))
}

// HoldLost holds for the owner each run that acted in records which are lost, and its record. It returns how many there are.
func HoldLost(tx *store.Tx) (held int, err error) {
	last := map[string]actionNote{}
	err = tx.Notes(actionNotes).Each(func(line string) {
		var note actionNote
		if _, err := fmt.Sscanf(line, actionNoteFormat, &note.decision, &note.run, &note.identity); err == nil {
			last[note.run] = note
		}
	})
	if err != nil {
		return 0, err
	}
	for _, run := range slices.Sorted(maps.Keys(last)) {
		lost, err := last[run].isLost(tx)
		if err != nil {
			return 0, err
		}
		if !lost {
			continue
		}
		identity, err := last[run].readIdentity(tx)
		if err != nil {
			return 0, err
		}
		if err := MarkLost(tx, run, identity, "it acted in records that were lost when the store was restored"); err != nil {
			return 0, err
		}
		held++
	}
	return held, nil
}

// isLost is false for a run that the store saw end, whose note is then that of a commit which failed.
func (n actionNote) isLost(tx *store.Tx) (bool, error) {
	return store.One[bool](tx, `SELECT
		NOT EXISTS (SELECT 1 FROM audit_records WHERE agent = $1 AND number = $3 AND run = $2 AND kind = 'decision') AND
		NOT EXISTS (SELECT 1 FROM runs WHERE agent = $1 AND id = $2 AND status NOT IN ('running', 'waiting'))`,
		tx.Agent(), n.run, n.decision)
}

// readIdentity returns "" for a note that was written under a checkpoint key which has been lost since.
func (n actionNote) readIdentity(tx *store.Tx) (string, error) {
	cipher, err := audit.NoteCipher(tx)
	if cipher == nil {
		return "", err
	}
	encrypted, _ := base64.RawURLEncoding.DecodeString(n.identity) // a damaged one does not open either
	identity, _ := cipher.Open(nil, nil, encrypted, nil)
	return string(identity), nil
}

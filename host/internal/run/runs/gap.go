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
// A call that turns out to have changed nothing leaves a second note, which takes the first back.
// A recovery looks up each run's last note that stands, and holds the run and its record if the chain lacks that decision.
//
// An identity is a hash of a key or of a record's columns, from which a short secret could be guessed. So it is encrypted.

const actionNotes = "actions"

type actionNote struct {
	decision int64
	run      string
	action   int    // its number in the run, which all its attempts share
	identity string // encrypted, in base64
}

// The full stop tells a whole line from one that was cut short.
const (
	actionNoteFormat = "%d %s %d %s ."
	retractionFormat = "not %d %s %d ."
)

// NoteAction must follow the decision that permits an action of the run, in its transaction.
func (r *Run) NoteAction(tx *store.Tx, action int) error {
	head, err := audit.Last(tx)
	if err != nil {
		return err
	}
	cipher, err := audit.NoteCipher(tx)
	if cipher == nil {
		return err // a machine that keeps no checkpoint has nothing to recover from
	}
	identity := base64.RawURLEncoding.EncodeToString(cipher.Seal(nil, nil, []byte(r.Identity()), nil))
	return tx.Notes(actionNotes).Add(fmt.Sprintf(actionNoteFormat, head.Number, r.ID, action, identity))
}

// NoteNoEffect belongs in the transaction which records that the latest attempt at an action was not carried out.
//
// The note must never say so of one that was. So it is written after the commit, without which the call would be sent again.
// By then a later attempt may have been noted, so it names the chain's length, which lies between the two decisions.
func (r *Run) NoteNoEffect(tx *store.Tx, action int) error {
	head, err := audit.Last(tx)
	if err != nil {
		return err
	}
	notes, line := tx.Notes(actionNotes), fmt.Sprintf(retractionFormat, head.Number, r.ID, action)
	tx.AfterCommit(func() {
		_ = notes.Add(line) // without the note a recovery errs on the safe side
	})
	return nil
}

// standingNotes returns the notes of each run that were not taken back, the oldest first.
func standingNotes(tx *store.Tx) (map[string][]actionNote, error) {
	standing := map[string][]actionNote{}
	err := tx.Notes(actionNotes).Each(func(line string) {
		var note actionNote
		if _, err := fmt.Sscanf(line, actionNoteFormat, &note.decision, &note.run, &note.action, &note.identity); err == nil {
			standing[note.run] = append(standing[note.run], note)
		} else if _, err := fmt.Sscanf(line, retractionFormat, &note.decision, &note.run, &note.action); err == nil {
			standing[note.run] = note.retractFrom(standing[note.run])
		}
	})
	return standing, err
}

func (n actionNote) retractFrom(notes []actionNote) []actionNote {
	for i, earlier := range slices.Backward(notes) {
		if earlier.action == n.action && earlier.decision <= n.decision {
			return slices.Delete(notes, i, i+1)
		}
	}
	return notes
}

// HoldLost holds for the owner each run that acted in records which are lost, and its record. It returns how many there are.
func HoldLost(tx *store.Tx) (held int, err error) {
	if err := restoreNamings(tx); err != nil {
		return 0, err
	}
	standing, err := standingNotes(tx)
	if err != nil {
		return 0, err
	}
	for _, run := range slices.Sorted(maps.Keys(standing)) {
		if len(standing[run]) == 0 {
			continue
		}
		last := standing[run][len(standing[run])-1]
		lost, err := last.isLost(tx)
		if err != nil {
			return 0, err
		}
		if !lost {
			continue
		}
		identity, err := last.readIdentity(tx)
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

package runs

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// A restored database has forgotten which records acted since its backup. So each permitted action leaves a note outside
// the database, before its commit: the number of its decision in the chain, its run, and the identity of that run's record.
// A call that turns out to have changed nothing leaves a second note, which takes the first back.
// A recovery looks up each run's last note that stands, and holds the run and its record if the chain lacks that decision.
//
// An identity is a hash of a key or of a record's columns, from which a short secret could be guessed. So it is encrypted.

// ActionNotes is the topic of these notes. Package tally adds its own lines to them.
const ActionNotes = "actions"

// ActionNote tells of a permitted action.
type ActionNote struct {
	Decision int64
	Run      string
	Action   int // its number in the run, which all its attempts share
	// Tool and Time let a tally that is written later allow for the call. Time is rounded up to a second.
	Tool     string
	Time     time.Time
	identity string // encrypted, in base64
}

// Retraction says that the latest attempt at an action changed nothing, when the chain had so many records.
type Retraction struct {
	Records int64
	Run     string
	Action  int
	// OnlyRead says that the call may have been carried out all the same.
	OnlyRead bool
}

// The full stop tells a whole line from one that was cut short.
const (
	actionNoteFormat = "%d %s %d %s %d %s ."
	retractionFormat = "not %d %s %d %t ."
)

// ParseActionNote reports false for any other line.
func ParseActionNote(line string) (note ActionNote, ok bool) {
	var second int64
	_, err := fmt.Sscanf(line, actionNoteFormat, &note.Decision, &note.Run, &note.Action, &note.Tool, &second, &note.identity)
	note.Time = time.Unix(second+1, 0).UTC()
	return note, err == nil
}

// ParseRetraction reports false for any other line.
func ParseRetraction(line string) (r Retraction, ok bool) {
	_, err := fmt.Sscanf(line, retractionFormat, &r.Records, &r.Run, &r.Action, &r.OnlyRead)
	return r, err == nil
}

// NoteAction must follow the decision that permits an action of the run, in its transaction.
func (r *Run) NoteAction(tx *store.Tx, action int, tool string) error {
	head, err := audit.Last(tx)
	if err != nil {
		return err
	}
	cipher, err := audit.NoteCipher(tx)
	if cipher == nil {
		return err // a machine that keeps no checkpoint has nothing to recover from
	}
	identity := base64.RawURLEncoding.EncodeToString(cipher.Seal(nil, nil, []byte(r.Identity()), nil))
	return tx.Notes(ActionNotes).Add(fmt.Sprintf(actionNoteFormat, head.Number, r.ID, action, tool, head.Time.Unix(), identity))
}

// NoteNoEffect belongs in the transaction which records that the latest attempt at an action was not carried out, or only read.
//
// The note must never say so of one that had an effect. So it is written after the commit, without which the call would be sent
// again. By then a later attempt may have been noted, so it names the chain's length, which lies between the two decisions.
func (r *Run) NoteNoEffect(tx *store.Tx, action int, onlyRead bool) error {
	head, err := audit.Last(tx)
	if err != nil {
		return err
	}
	notes, line := tx.Notes(ActionNotes), fmt.Sprintf(retractionFormat, head.Number, r.ID, action, onlyRead)
	tx.AfterCommit(func() {
		_ = notes.Add(line) // without the note a recovery errs on the safe side
	})
	return nil
}

// standingNotes returns the notes of each run that were not taken back, the oldest first.
func standingNotes(tx *store.Tx) (map[string][]ActionNote, error) {
	standing := map[string][]ActionNote{}
	err := tx.Notes(ActionNotes).Each(func(line string) {
		if note, ok := ParseActionNote(line); ok {
			standing[note.Run] = append(standing[note.Run], note)
		} else if retraction, ok := ParseRetraction(line); ok {
			standing[retraction.Run] = retraction.removeFrom(standing[retraction.Run])
		}
	})
	return standing, err
}

func (r Retraction) removeFrom(notes []ActionNote) []ActionNote {
	for i, earlier := range slices.Backward(notes) {
		if earlier.Action == r.Action && earlier.Decision <= r.Records {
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
		lost, err := DecisionIsLost(tx, run, last.Decision)
		if err != nil {
			return 0, err
		}
		if !lost {
			continue
		}
		identity, err := OpenNote(tx, last.identity)
		if err != nil {
			return 0, err
		}
		if err := MarkLost(tx, run, string(identity), "it acted in records that were lost when the store was restored"); err != nil {
			return 0, err
		}
		held++
	}
	return held, nil
}

// DecisionIsLost is false for a run that the store saw end, whose note is then that of a commit which failed.
func DecisionIsLost(tx *store.Tx, run string, decision int64) (bool, error) {
	return store.One[bool](tx, `SELECT
		NOT EXISTS (SELECT 1 FROM audit_records WHERE agent = $1 AND number = $3 AND run = $2 AND kind = 'decision') AND
		NOT EXISTS (SELECT 1 FROM runs WHERE agent = $1 AND id = $2 AND status NOT IN ('running', 'waiting'))`,
		tx.Agent(), run, decision)
}

// OpenNote decrypts a part of a note. It returns nil for one that was written under a checkpoint key which has been lost since.
func OpenNote(tx *store.Tx, sealed string) ([]byte, error) {
	cipher, err := audit.NoteCipher(tx)
	if cipher == nil {
		return nil, err
	}
	encrypted, _ := base64.RawURLEncoding.DecodeString(sealed) // a damaged one does not open either
	text, _ := cipher.Open(nil, nil, encrypted, nil)
	return text, nil
}

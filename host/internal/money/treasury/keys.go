package treasury

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// A restored database has forgotten what was paid since its backup. So each reservation and release is also appended to a
// file beside the agent's checkpoint, which only Restore reads. The file may show a free key as taken, which at worst
// blocks a payment. It must never show a taken key as free, which could pay twice. Therefore:
//
//   - A key is noted as taken before its commit, under the agent's lock: "+12 KEY", where 12 is the reserving entry.
//   - It is noted as free only after the commit of its release: "-12 KEY".
//     Before that commit, "~12 KEY" says that the key is still taken, but that its money may be back in the balance.
//   - By then the lock is gone, and the key may have been taken again and noted first. So a release frees no later
//     reservation than its own: after "+12 KEY", "+14 KEY" and "-12 KEY" the key is taken.
//
// Files of earlier releases have lines without a number, which count as entry 0.

const (
	keyTaken   = '+'
	keyFreeing = '~'
	keyFreed   = '-'
)

const keyTopic = "payments"

// keyNote is a line of the file.
type keyNote struct {
	change      byte
	reservation int64
	key         string
}

// String puts the key last, so that a line which was cut short is known by its short key.
func (n keyNote) String() string { return fmt.Sprintf("%c%d %s", n.change, n.reservation, n.key) }

// noteNow must succeed before the change is committed.
func noteNow(tx *store.Tx, change byte, key string, reservation int64) error {
	return tx.Notes(keyTopic).Add(keyNote{change: change, reservation: reservation, key: key}.String())
}

// noteAfterCommit notes nothing if the change is undone or its commit fails.
func noteAfterCommit(tx *store.Tx, change byte, key string, reservation int64) {
	notes, note := tx.Notes(keyTopic), keyNote{change: change, reservation: reservation, key: key}
	tx.AfterCommit(func() {
		_ = notes.Add(note.String()) // without the note a recovery errs on the safe side
	})
}

// parseKeyNote reports false for a line that was cut short.
func parseKeyNote(line string) (keyNote, bool) {
	if line == "" {
		return keyNote{}, false
	}
	number, key, numbered := strings.Cut(line[1:], " ")
	if !numbered {
		number, key = "0", line[1:]
	}
	reservation, err := strconv.ParseInt(number, 10, 64)
	if err != nil || len(key) < keyLength {
		return keyNote{}, false
	}
	return keyNote{change: line[0], reservation: reservation, key: key[:keyLength]}, true
}

// keyNotes holds the note that stands for each key.
type keyNotes map[string]keyNote

func readKeyNotes(tx *store.Tx) (keyNotes, error) {
	notes := keyNotes{}
	err := tx.Notes(keyTopic).Each(func(line string) {
		note, whole := parseKeyNote(line)
		if whole && (note.change == keyTaken || note.reservation >= notes[note.key].reservation) {
			notes[note.key] = note
		}
	})
	return notes, err
}

// taken returns the keys that are reserved or settled, in order.
func (notes keyNotes) taken() []string {
	keys := slices.Sorted(maps.Keys(notes))
	return slices.DeleteFunc(keys, func(key string) bool { return notes[key].change == keyFreed })
}

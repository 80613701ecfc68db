package treasury

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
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
//   - By then the lock is gone, and the key may have been taken again and noted first. So a release frees no later
//     reservation than its own: after "+12 KEY", "+14 KEY" and "-12 KEY" the key is taken.
//
// Files of earlier releases have lines without a number, which count as entry 0.

const (
	keyTaken = '+'
	keyFreed = '-'
)

// keyNote is a line of the file.
type keyNote struct {
	change      byte
	reservation int64
	key         string
}

func keysFile(tx *store.Tx) string { return tx.Store().AgentFile(tx.Agent(), "payments") }

// noteTaken must succeed before the reservation is committed.
func noteTaken(tx *store.Tx, key string, reservation int64) error {
	note := keyNote{change: keyTaken, reservation: reservation, key: key}
	if err := note.appendTo(keysFile(tx)); err != nil {
		return fmt.Errorf("noting a payment of `%s` outside the database: %w", tx.Agent(), err)
	}
	return nil
}

// noteFreedAfterCommit notes nothing if the release is undone or its commit fails.
func noteFreedAfterCommit(tx *store.Tx, key string, reservation int64) {
	note := keyNote{change: keyFreed, reservation: reservation, key: key}
	path := keysFile(tx)
	tx.AfterCommit(func() {
		_ = note.appendTo(path) // without the note the key stays taken, which is the safe side
	})
}

func (n keyNote) appendTo(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// The line's end comes first, so that a write which was cut short spoils no later one.
	// The key comes last, so that such a line is known by its short key.
	_, err = fmt.Fprintf(file, "\n%c%d %s", n.change, n.reservation, n.key)
	return errors.Join(err, file.Close())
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

// takenKeys returns the keys that the file shows as reserved or settled.
func takenKeys(tx *store.Tx) ([]string, error) {
	file, err := os.Open(keysFile(tx))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	takenBy := map[string]int64{}
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		note, whole := parseKeyNote(lines.Text())
		switch {
		case !whole:
		case note.change == keyTaken:
			takenBy[note.key] = note.reservation
		case note.change == keyFreed && takenBy[note.key] <= note.reservation:
			delete(takenBy, note.key)
		}
	}
	return slices.Sorted(maps.Keys(takenBy)), lines.Err()
}

// restoreKeys books as paid each key that was taken in records which are lost.
func restoreKeys(tx *store.Tx) error {
	keys, err := takenKeys(tx)
	if err != nil {
		return err
	}
	for _, key := range keys {
		err := post(tx, Entry{Kind: KindLost, Key: key})
		if err != nil && !errors.Is(err, ErrDuplicate) { // a duplicate is a key that the database still has
			return err
		}
	}
	return nil
}

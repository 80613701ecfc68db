package treasury

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/agentl-dev/agentl/host/store"
)

// A restored database has forgotten what was paid since its backup. So the key of each reservation and release is also
// appended to a file beside the agent's checkpoint, under the agent's lock and before the commit. Only Restore reads it.

const (
	keyTaken = '+'
	keyFreed = '-'
)

func keysFile(tx *store.Tx) string { return tx.Store().AgentFile(tx.Agent(), "payments") }

func noteKey(tx *store.Tx, change byte, key string) error {
	file, err := os.OpenFile(keysFile(tx), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		// The line's end comes first, so that a write which was cut short spoils no later one.
		_, err = file.Write(append([]byte{'\n', change}, key...))
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("noting a payment of `%s` outside the database: %w", tx.Agent(), err)
	}
	return nil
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
	taken, lines := map[string]bool{}, bufio.NewScanner(file)
	for lines.Scan() {
		switch line := lines.Text(); {
		case len(line) < 1+keyLength:
		case line[0] == keyTaken:
			taken[line[1:1+keyLength]] = true
		case line[0] == keyFreed:
			delete(taken, line[1:1+keyLength])
		}
	}
	return slices.Sorted(maps.Keys(taken)), lines.Err()
}

// restoreKeys books as paid each key that was taken in records which are lost.
func restoreKeys(tx *store.Tx) error {
	keys, err := takenKeys(tx)
	for i := 0; i < len(keys) && err == nil; i++ {
		if err = post(tx, Entry{Kind: KindLost, Key: keys[i]}); errors.Is(err, ErrDuplicate) { // the database has it
			err = nil
		}
	}
	return err
}

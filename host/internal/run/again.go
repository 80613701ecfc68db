package run

import (
	"fmt"
	"slices"
	"sync"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// again is Options.Again, sorted into what its words name.
type again struct {
	names   []string // keys, and ids of runs
	endings []journal.Ending

	mu    sync.Mutex
	unmet []string // the names that no record has had yet
}

// read sorts the words. One that is both an outcome and a key of the agent's is the key.
func (a *again) read(tx *store.Tx, words []string, keyed bool) error {
	for _, word := range words {
		_, isKey, err := runs.OfKey(tx, word)
		if err != nil {
			return err
		}
		if slices.Contains(journal.Endings, journal.Ending(word)) && !isKey {
			a.endings = append(a.endings, journal.Ending(word))
			continue
		}
		if !keyed {
			if _, err := runs.Find(tx, word); err != nil {
				return fmt.Errorf("the host file's [input] names no key, so only a run or an outcome can be run again: %w", err)
			}
		}
		a.names = append(a.names, word)
	}
	a.unmet = slices.Clone(a.names)
	return nil
}

// wants reports whether a record, which has this finished or held run, is to be run.
func (a *again) wants(tx *store.Tx, key string, run runs.Run) (bool, error) {
	if a.meet(key) || a.meet(run.ID) {
		return true, nil
	}
	// Only the outcome that says so releases a held record, which `waiting` might do by accident.
	if run.OnHold() {
		return slices.Contains(a.endings, journal.EndedHeld), nil
	}
	if len(a.endings) == 0 || run.Agent == "" { // a predecessor's run has no account here
		return false, nil
	}
	account, err := runs.AccountOf(tx, run)
	return slices.ContainsFunc(a.endings, account.Has), err
}

// meet notes that a record has this key or run, and reports whether it was named.
func (a *again) meet(name string) bool {
	if name == "" || !slices.Contains(a.names, name) {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.unmet = slices.DeleteFunc(a.unmet, func(other string) bool { return other == name })
	return true
}

// missing names the first key or run that the input did not lead to.
func (a *again) missing() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.unmet) == 0 {
		return nil
	}
	return fmt.Errorf("the input has no record with the key %q, and none whose latest run has that id", a.unmet[0])
}

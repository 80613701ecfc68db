package runs

import (
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Aliases finds the runs of some records that began under another key, or under none, since `key` was not the same then.
type Aliases struct {
	// Runs holds the ids of those that stand, or stood, in the slots of the records.
	Runs map[string]bool

	hashes   map[string]bool // of each scoped key that leads to one of those slots
	slots    map[string]bool
	keyings  []Keying
	bySource map[string]Keying
}

// AliasesOf looks each key up under every keying.
func AliasesOf(tx *store.Tx, keys []string) (*Aliases, error) {
	keyings, err := allKeyings(tx)
	if err != nil {
		return nil, err
	}
	a := &Aliases{
		Runs: map[string]bool{}, hashes: map[string]bool{}, slots: map[string]bool{}, keyings: keyings, bySource: map[string]Keying{},
	}
	for _, key := range keys {
		for _, keying := range append(keyings, Keying{}) { // a store of format 1 lists none
			slot, _, err := slotOfKey(tx, keying.scoped(key))
			if err != nil {
				return nil, err
			}
			a.slots[slot] = true
		}
	}
	if len(keys) == 0 {
		return a, nil
	}
	return a, a.followSlots(tx)
}

// followSlots reads each table once, since neither has an index that would serve.
func (a *Aliases) followSlots(tx *store.Tx) error {
	err := store.Each(tx, func(row struct{ ID, Slot, FormerSlot string }) error {
		if a.slots[row.Slot] || a.slots[row.FormerSlot] {
			a.Runs[row.ID] = true
		}
		return nil
	}, `SELECT id, slot, former_slot FROM runs WHERE agent = $1`, tx.Agent())
	if err != nil {
		return err
	}
	return store.Each(tx, func(row struct{ Slot, KeySlot string }) error {
		if a.slots[row.Slot] {
			a.hashes[row.KeySlot] = true
		}
		return nil
	}, `SELECT slot, key_slot FROM run_records WHERE agent = $1 AND key_slot <> ''`, tx.Agent())
}

// Include reports whether a run began under a key that leads to one of the records. That also finds the runs which have
// never stood in a slot, such as dry ones, and those that the first release replaced.
func (a *Aliases) Include(tx *store.Tx, started *journal.Started) (bool, error) {
	if len(a.slots) == 0 || len(a.keyings) < 2 || started.WholeKey() == "" {
		return false, nil
	}
	keying, err := a.keyingOf(tx, started)
	key := keying.scoped(started.WholeKey())
	return err == nil && len(keying.Columns) > 0 && (a.slots[keySlot(key)] || a.hashes[keyHash(key)]), err
}

// keyingOf returns one without columns if only dry runs have had the run's.
func (a *Aliases) keyingOf(tx *store.Tx, started *journal.Started) (Keying, error) {
	found, known := a.bySource[started.Source]
	if known {
		return found, nil
	}
	layout, err := layoutOf(tx, started)
	if err != nil {
		return Keying{}, err
	}
	for _, keying := range a.keyings {
		if keying.name() == input.KeyName(layout.Key) {
			found = keying
		}
	}
	a.bySource[started.Source] = found
	return found, nil
}

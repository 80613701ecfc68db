package runs

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file keeps a record known after `key` in the host file is changed or removed.
//
// The store lists every set of columns that has made the agent's keys. The keys of each set have slots of their own, so that
// order 7 is not taken for invoice 7. A record that is new to the present set is looked up under each former one:
//
//   - If the run there read the same content, the record is tied to that run, which no other key can then claim.
//   - If that run read something else and has acted, or still may, the record is held.
//   - If the record lacks the former columns, they may have been renamed, so its present key is tried in their place.
//     If that finds nothing either, only the owner can tell. Such a record is held in the first input after the change.

// Keying is a set of columns that has made an agent's keys. One without columns stands for having no key.
type Keying struct {
	Columns []string
	prefix  string
	settled bool
}

func (k Keying) name() string { return input.KeyName(k.Columns) }

// scoped sets a key apart from those of other keyings. The empty key stays empty.
func (k Keying) scoped(key string) string {
	if key == "" {
		return ""
	}
	return k.prefix + key
}

func (k Keying) String() string { return "`" + strings.Join(k.Columns, "`, `") + "`" }

// Keyings are an agent's present keying, and the former ones that had columns.
type Keyings struct {
	Present Keying
	Former  []Keying
}

// LoadKeyings reports false if the store has yet to learn of the columns, through AddKeying.
func LoadKeyings(tx *store.Tx, columns []string) (keyings Keyings, known bool, err error) {
	all, err := allKeyings(tx)
	for _, keying := range all {
		if keying.name() == input.KeyName(columns) {
			keyings.Present, known = keying, true
		} else if len(keying.Columns) > 0 {
			keyings.Former = append(keyings.Former, keying)
		}
	}
	return keyings, known, err
}

func allKeyings(tx *store.Tx) (all []Keying, err error) {
	err = store.Each(tx, func(row struct {
		Columns, Prefix string
		Settled         bool
	}) error {
		keying := Keying{prefix: row.Prefix, settled: row.Settled}
		err := json.Unmarshal([]byte(row.Columns), &keying.Columns)
		all = append(all, keying)
		return err
	}, `SELECT columns, prefix, settled FROM run_keyings WHERE agent = $1 ORDER BY name`, tx.Agent())
	return all, err
}

// AddKeying comes before the first record is known by these columns. It returns the keyings with them as the present one.
func AddKeying(tx *store.Tx, columns []string) (Keyings, error) {
	if err := adoptKeyings(tx); err != nil {
		return Keyings{}, err
	}
	keyings, known, err := LoadKeyings(tx, columns)
	if err != nil || known {
		return keyings, err
	}
	keyings.Present = Keying{Columns: columns, settled: true}
	if len(keyings.Former) > 0 {
		atStake, err := store.One[bool](tx, `SELECT EXISTS (SELECT 1 FROM run_marks WHERE agent = $1) OR
			EXISTS (SELECT 1 FROM runs WHERE agent = $1 AND (effects > 0 OR status IN ('running', 'waiting')))`, tx.Agent())
		if err != nil {
			return Keyings{}, err
		}
		keyings.Present.prefix, keyings.Present.settled = keyings.Present.name()+"\x1f", !atStake
	}
	return keyings, keyings.Present.add(tx)
}

func (k Keying) add(tx *store.Tx) error {
	if err := noteNaming(tx, namingNote{Key: k.Columns, Prefix: k.prefix}); err != nil {
		return err
	}
	return k.insert(tx)
}

func (k Keying) insert(tx *store.Tx) error {
	columns, err := json.Marshal(k.Columns)
	tx.Queue(`INSERT INTO run_keyings (agent, name, columns, prefix, settled) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
		tx.Agent(), k.name(), string(columns), k.prefix, k.settled)
	return err
}

// adoptKeyings lists the keyings of an agent that has none listed, as in format 1 of the store, from the sources of its runs.
func adoptKeyings(tx *store.Tx) error {
	listed, err := allKeyings(tx)
	if err != nil || len(listed) > 0 {
		return err
	}
	firstOfEachPass, err := store.All[string](tx, `SELECT min(id) FROM runs
		WHERE agent = $1 AND (slot LIKE 'key %' OR slot LIKE 'hash %') GROUP BY pass`, tx.Agent())
	if err != nil {
		return err
	}
	seen := map[string]bool{"": true} // by source, which is empty if the chain has lost it
	for _, id := range firstOfEachPass {
		started, err := StartOf(tx, id)
		if err != nil {
			return err
		}
		if seen[started.Source] {
			continue
		}
		seen[started.Source] = true
		layout, err := layoutOf(tx, started)
		if err != nil {
			return err
		}
		if err := (Keying{Columns: layout.Key, settled: true}).insert(tx); err != nil {
			return err
		}
	}
	return nil
}

// Settle says that a whole input has been located under the present keying.
func (k Keyings) Settle(tx *store.Tx) error {
	tx.Queue(`UPDATE run_keyings SET settled = TRUE WHERE agent = $1 AND name = $2`, tx.Agent(), k.Present.name())
	return nil
}

// Settled reports whether Settle has nothing to do.
func (k Keyings) Settled() bool { return k.Present.settled }

// namesake is what the former keyings know of a record: the slot of its run, or else why it must be held, or nothing.
type namesake struct{ slot, hold string }

// find looks a record up under each former keying.
func (k Keyings) find(tx *store.Tx, record Sought) (namesake, error) {
	var found namesake
	for i, former := range k.Former {
		key := record.FormerKeys[i]
		if key == "" {
			key = record.Key
		}
		if key == "" {
			continue
		}
		under, err := k.findUnder(tx, former, key, record.Value)
		if err != nil || under.slot != "" {
			return under, err
		}
		if under.hold != "" {
			found = under
		}
	}
	hasFormerKey := slices.ContainsFunc(record.FormerKeys, func(key string) bool { return key != "" })
	if found.hold == "" && len(k.Former) > 0 && !hasFormerKey && !k.Present.settled {
		found.hold = fmt.Sprintf("it may have been run while `key` was %s, which the record lacks", k.Former[0])
	}
	return found, nil
}

func (k Keyings) findUnder(tx *store.Tx, former Keying, key string, record value.Value) (namesake, error) {
	slot, _, err := slotOfKey(tx, former.scoped(key))
	if err != nil {
		return namesake{}, err
	}
	run, started, err := startIn(tx, slot)
	if err != nil || run.ID == "" {
		return namesake{}, err
	}
	_, tied, err := store.Find[string](tx, `SELECT slot FROM run_records WHERE agent = $1 AND name = $2`, tx.Agent(), k.tieName(run.Slot))
	switch {
	case err != nil || tied:
		return namesake{}, err
	case run.Erased(), started.Source != "" && AgreeWhereBothSpeak(started.Input.Value(), record):
		return namesake{slot: run.Slot}, nil
	case run.Effects > 0 || run.Status.Unfinished():
		return former.holdFor(run.ID), nil
	}
	return namesake{}, nil
}

// startIn returns the run in a slot with its first record, or else the run that the slot's mark stands for.
func startIn(tx *store.Tx, slot string) (Run, *journal.Started, error) {
	run, found, err := inSlot(tx, slot)
	if err != nil {
		return Run{}, nil, err
	}
	if found {
		started, err := StartOf(tx, run.ID)
		return run, started, err
	}
	m, marked, err := markOf(tx, slot)
	if err != nil || !marked {
		return Run{}, nil, err
	}
	started, err := m.start(tx)
	return Run{ID: m.Run, Slot: m.slot, Status: journal.Done, Effects: 1}, started, err
}

func (k Keying) holdFor(run string) namesake {
	return namesake{hold: fmt.Sprintf("it may be the record of run %s, which had the same key while `key` was %s", run, k)}
}

// tie gives a key of the present keying the slot of a former one. The row belongs to no file, and no record has its name.
func (k Keyings) tie(tx *store.Tx, key, slot string) error {
	hash, err := nameToStore(tx, slot, keyHash(key))
	if err != nil {
		return err
	}
	tx.Insert(`run_records (agent, name, file, slot, key_slot)`, tx.Agent(), k.tieName(slot), "", slot, hash)
	return nil
}

func (k Keyings) tieName(slot string) string { return "tie " + k.Present.name() + tieSuffix(slot) }

func tieSuffix(slot string) string { return " " + shortHash([]byte(slot)) }

// AgreeWhereBothSpeak compares a record as two versions read it, which may be by other columns and types.
func AgreeWhereBothSpeak(a, b value.Value) bool {
	return !slices.ContainsFunc(a.Fields(), func(field value.Field) bool {
		other := b.Field(field.Name)
		return other.Defined() && !value.Equal(field.Value, other)
	})
}

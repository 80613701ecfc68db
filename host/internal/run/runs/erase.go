package runs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// An erased run keeps its row, and stands in a slot that is a keyed digest of its old one (erased_names.go).
// So its record is still known when it comes again, also to a process that was running before the erasure.

// Erased reports whether the run stands for a record that has been erased.
func (r *Run) Erased() bool { return isErased(r.Slot) }

// meetErased skips the record, whatever it now holds and however its run ended. Running it would bring its text back.
func meetErased(tx *store.Tx, earlier Run, claim Claim) (Run, Disposition, error) {
	named, err := claim.Again(tx, Run{ID: earlier.ID, Status: earlier.Status}) // with no agent, it is wanted only by name
	if named {
		err = fmt.Errorf("the record of run %s was erased, so it cannot be run again; give it a new key", earlier.ID)
	}
	return earlier, Finished, err
}

// OfErasedKey returns the run of a key that these columns make, if its record has been erased. A dry run and a record that cannot
// be read stand in no slot, and so would otherwise store the text of that record anew.
func OfErasedKey(tx *store.Tx, columns []string, key string) (Run, bool, error) {
	secrets, err := erasureSecrets.Get(tx)
	if err != nil || len(secrets) == 0 || key == "" {
		return Run{}, false, err
	}
	keyings, known, err := LoadKeyings(tx, columns)
	if err != nil || !known && len(keyings.Former) > 0 {
		return Run{}, false, err
	}
	slot, _, err := slotOfKey(tx, keyings.Present.scoped(key))
	if err != nil {
		return Run{}, false, err
	}
	run, _, err := startIn(tx, slot)
	return run, run.Erased(), err
}

// RecordErased reports whether a record of a queue has been erased, under this id or a forebear's.
func RecordErased(tx *store.Tx, key string, place input.Place) (bool, error) {
	secrets, err := erasureSecrets.Get(tx)
	if err != nil || len(secrets) == 0 {
		return false, err
	}
	run, _, err := startIn(tx, cmp.Or(place.Slot, keySlot(key)))
	return run.Erased(), err
}

// Erase removes the names of finished runs' records, and the events that those runs took.
// The agent's heirs have copies of those names, so the transaction must hold them too.
func Erase(tx *store.Tx, ids, heirs []string) error {
	if len(ids) == 0 {
		return nil
	}
	if err := adoptKeyings(tx); err != nil { // in a store of format 1, only these runs may show what the key was
		return err
	}
	secret, err := erasureSecret(tx)
	if err != nil {
		return err
	}
	jobs, err := openJobLister()
	if err != nil {
		return err
	}
	defer jobs.close()
	vacated := map[string]string{} // the id of the run that stood in each slot
	for _, id := range ids {
		run, err := Find(tx, id)
		if err != nil {
			return err
		}
		// Only its text tells which record a run of a job had, and `repeat` may yet be removed. The run stays in its round.
		if run.Job != 0 {
			_, err := jobs.list(tx, run, erasedName(secret, run.Slot))
			if err != nil {
				return err
			}
		}
		tx.Queue(`DELETE FROM run_events WHERE agent = $1 AND run = $2`, tx.Agent(), id)
		tx.Queue(`UPDATE runs SET slot = $3, former_slot = '', content = '' WHERE agent = $1 AND id = $2`,
			tx.Agent(), id, erasedName(secret, run.Slot))
		if run.Identity() != "" && !run.Erased() {
			vacated[run.Slot] = id
		}
	}
	if err := eraseNames(tx, secret, vacated); err != nil {
		return err
	}
	for _, heir := range heirs {
		if err := eraseInherited(tx.For(heir), secret, vacated); err != nil {
			return err
		}
	}
	return nil
}

// eraseInherited leaves an heir as if it had inherited after the erasure. A record that the heir has run itself is left alone,
// until it is erased under that id too.
func eraseInherited(heir *store.Tx, secret string, vacated map[string]string) error {
	addErasureSecret(heir, secret)
	inherited := map[string]string{}
	for slot, run := range vacated {
		_, hasOwnRun, err := store.Find[string](heir, `SELECT id FROM runs WHERE agent = $1 AND slot = $2`, heir.Agent(), slot)
		if err != nil {
			return err
		}
		if !hasOwnRun {
			inherited[slot] = run
			addMark(heir, shortHash([]byte(erasedName(secret, slot))), mark{Run: run})
		}
	}
	return eraseNames(heir, secret, inherited)
}

// eraseNames erases the marks on these slots, and the names that lead to them.
func eraseNames(tx *store.Tx, secret string, vacated map[string]string) error {
	if err := eraseMarks(tx, secret, slices.Sorted(maps.Keys(vacated))); err != nil {
		return err
	}
	type record struct{ Name, File, Slot, KeySlot string }
	var leading []record
	err := store.Each(tx, func(r record) error {
		if vacated[r.Slot] != "" {
			leading = append(leading, r)
		}
		return nil
	}, `SELECT name, file, slot, key_slot FROM run_records WHERE agent = $1`, tx.Agent())
	if err != nil {
		return err
	}
	for _, r := range leading {
		slot, name := erasedName(secret, r.Slot), erasedName(secret, r.Name)
		if keying, isTie := strings.CutSuffix(r.Name, tieSuffix(r.Slot)); isTie {
			name = keying + tieSuffix(slot)
		}
		tx.Queue(`DELETE FROM run_records WHERE agent = $1 AND name = $2 AND file = $3`, tx.Agent(), r.Name, r.File)
		// An heir may have the erased row already, from another of its forebears.
		tx.Queue(`INSERT INTO run_records (agent, name, file, slot, key_slot) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
			tx.Agent(), name, r.File, slot, erasedName(secret, r.KeySlot))
	}
	return nil
}

// eraseMarks drops the marks on slots, for which an erased run or mark now stands. That of a lost record without a key
// also holds its twins in other files, so it stays, under its erased name.
func eraseMarks(tx *store.Tx, secret string, slots []string) error {
	marked, err := hasMarks(tx)
	if err != nil || !marked {
		return err
	}
	for _, slot := range slots {
		if name := withoutFile(slot); name != slot {
			tx.Queue(insertMark+`SELECT agent, CAST($3 AS TEXT), run, '', why, doubter FROM run_marks WHERE agent = $1 AND identity = $2`+
				newerMark, tx.Agent(), identityOf(slot), identityOf(erasedName(secret, name)))
		}
		tx.Queue(`DELETE FROM run_marks WHERE agent = $1 AND identity IN ($2, $3)`, tx.Agent(), shortHash([]byte(slot)), identityOf(slot))
	}
	return nil
}

// EachUnfinished visits the runs that are parked or running.
func EachUnfinished(tx *store.Tx, visit func(Run) error) error {
	return eachRun(tx, `status IN ('running', 'waiting')`, visit)
}

// Account tells the run from its entries. Of one that was erased whole, only the row still knows how it ended.
func (r *Run) Account(entries []journal.Entry) journal.Account {
	account := journal.AccountOf(r.ID, entries)
	if account.ErasedBy != 0 && account.Status.Unfinished() {
		account.Status, account.Why = r.Status, "its last records were of format 1, and were erased whole"
	}
	return account
}

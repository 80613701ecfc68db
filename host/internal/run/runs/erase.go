package runs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// An erased run keeps its row, and stands in a slot that is a hash of its old one. Whoever looks into a slot also looks into that,
// so the record is still known when it comes again, also to a process that was running before the erasure.

const erasedPrefix = "erased "

// erasedSlot is also how a key is stored where it is only ever looked up.
func erasedSlot(slot string) string {
	if strings.HasPrefix(slot, erasedPrefix) {
		return slot
	}
	return erasedPrefix + shortHash([]byte(slot))
}

// Erased reports whether the run stands for a record that has been erased.
func (r *Run) Erased() bool { return strings.HasPrefix(r.Slot, erasedPrefix) }

// meetErased skips the record, whatever it now holds and however its run ended. Running it would bring its text back.
func meetErased(tx *store.Tx, earlier Run, claim Claim) (Run, Disposition, error) {
	named, err := claim.Again(tx, Run{ID: earlier.ID, Status: earlier.Status}) // with no agent, it is wanted only by name
	if named {
		err = fmt.Errorf("the record of run %s was erased, so it cannot be run again; give it a new key", earlier.ID)
	}
	return earlier, Finished, err
}

// Erase removes the keys of finished runs, and the events that they took.
func Erase(tx *store.Tx, ids []string) error {
	if err := adoptKeyings(tx); err != nil { // in a store of format 1, only these runs may show what the key was
		return err
	}
	slots := map[string]bool{}
	for _, id := range ids {
		run, err := Find(tx, id)
		if err != nil {
			return err
		}
		tx.Queue(`DELETE FROM run_events WHERE agent = $1 AND run = $2`, tx.Agent(), id)
		switch {
		case run.Job != 0 || run.Erased(): // a job's slots are hashes already
		case run.Slot == "":
			tx.Queue(`UPDATE runs SET content = '' WHERE agent = $1 AND id = $2`, tx.Agent(), id)
		default:
			slots[run.Slot] = true
			tx.Queue(`UPDATE runs SET slot = $3, content = '' WHERE agent = $1 AND id = $2`, tx.Agent(), id, erasedSlot(run.Slot))
		}
	}
	return repoint(tx, slots)
}

// repoint makes the records that lead to these slots lead to the erased ones.
func repoint(tx *store.Tx, slots map[string]bool) error {
	type record struct{ Name, File, Slot string }
	var leading []record
	err := store.Each(tx, func(r record) error {
		if slots[r.Slot] {
			leading = append(leading, r)
		}
		return nil
	}, `SELECT name, file, slot FROM run_records WHERE agent = $1`, tx.Agent())
	for _, r := range leading {
		tx.Queue(`UPDATE run_records SET slot = $4 WHERE agent = $1 AND name = $2 AND file = $3`,
			tx.Agent(), r.Name, r.File, erasedSlot(r.Slot))
	}
	return err
}

// EachUnfinished visits the runs that are parked or running.
func EachUnfinished(tx *store.Tx, visit func(Run) error) error {
	return eachRun(tx, `status IN ('running', 'waiting')`, visit)
}

// Addition is what one run added to one list of the memory that lasts.
type Addition struct {
	List    string
	Records value.Value
	// After is how many additions the memory had when that run began.
	After int
}

// Forget empties additions to the memory, and counts the records that they held. Their rows stay, since runs know the memory
// by its length. A last row with no keeper tells each process that what it has recalled is out of date.
func Forget(tx *store.Tx, additions []Addition) (records int, err error) {
	type content struct{ List, Records string }
	wanted := map[content][]Addition{}
	for _, added := range additions {
		key := content{List: added.List, Records: string(value.AppendExact(nil, added.Records))}
		wanted[key] = append(wanted[key], added)
	}
	var numbers []int
	err = store.Each(tx, func(row struct {
		Number  int
		Content content
	}) error {
		alike := wanted[row.Content]
		if at := slices.IndexFunc(alike, func(added Addition) bool { return added.After < row.Number }); at >= 0 {
			numbers, records = append(numbers, row.Number), records+len(alike[at].Records.Items())
			wanted[row.Content] = slices.Delete(alike, at, at+1)
		}
		return nil
	}, `SELECT number, list, records FROM run_memory WHERE agent = $1 ORDER BY number`, tx.Agent())
	if err != nil || len(numbers) == 0 {
		return 0, err
	}
	for _, number := range numbers {
		tx.Queue(`UPDATE run_memory SET records = $3 WHERE agent = $1 AND number = $2`, tx.Agent(), number, []byte("[]"))
	}
	return records, Remember(tx, []engine.Remembered{{}})
}

// marksErasure reports whether an addition is the one that Forget leaves last.
func marksErasure(added engine.Remembered) bool { return added.Agent == "" }

// Forgotten reports whether Forget has emptied an addition.
func Forgotten(added engine.Remembered) bool { return !marksErasure(added) && len(added.Records) == 0 }

// Account tells the run from its entries. Of one that was erased whole, only the row still knows how it ended.
func (r *Run) Account(entries []journal.Entry) journal.Account {
	account := journal.AccountOf(r.ID, entries)
	if account.ErasedBy != 0 && account.Status.Unfinished() {
		account.Status, account.Why = r.Status, "its last records were of format 1, and were erased whole"
	}
	return account
}

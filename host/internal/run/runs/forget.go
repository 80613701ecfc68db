package runs

import (
	"slices"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// This file removes what erased runs have added to the memory that lasts.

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

package runs

import (
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// Holds lists, by the exact spelling of their records, the runs that were held before the input came to be run each time.
// Such a round runs the record regardless. If its held run stayed, every later round would report it, and releasing it
// would run the record a second time. Its methods run in transactions that write, and so one at a time.
type Holds map[string][]string

// FindHolds returns the held runs of records without a key that have not acted.
func FindHolds(tx *store.Tx) (Holds, error) {
	holds := Holds{}
	err := eachRun(tx, `status IN ('running', 'waiting') AND effects = 0 AND slot LIKE '`+rowPrefix+`%'`, func(run Run) error {
		if !run.OnHold() {
			return nil
		}
		started, err := StartOf(tx, run.ID)
		if err != nil {
			return err
		}
		record := string(value.AppendExact(nil, started.Input.Value()))
		holds[record] = append(holds[record], run.ID)
		return nil
	})
	return holds, err
}

// Replace ends one held run of a record, if it has any, in favour of the run that has just started on it.
func (h Holds) Replace(tx *store.Tx, record value.Value, by string) error {
	if len(h) == 0 {
		return nil
	}
	spelling := string(value.AppendExact(nil, record))
	ids := h[spelling]
	if len(ids) == 0 {
		return nil
	}
	h[spelling] = ids[1:]
	run, err := Find(tx, ids[0])
	if err != nil || !run.OnHold() { // the owner may have decided meanwhile
		return err
	}
	return run.End(tx, journal.Replaced, "under `repeat = true`, run "+by+" took its record")
}

package runs

// A process that stays for parked runs says so with the input of a pass. A command that clears a run's way can then tell
// the owner whether anything is left to do.

import (
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// These stand in the place of a pass's input. No path of a file is spelled so.
const (
	// Deliveries is the pass of `serve`, whose records are webhooks.
	Deliveries = "(deliveries)"
	// Tasks is the pass of a worker.
	Tasks = "(tasks)"
	// Answers is a pass with no records, which lasts while `run --wait` stays for answers.
	Answers = "(answers)"
)

// IsAttended reports whether a living process will take the run up by itself once it can go on.
func (r *Run) IsAttended(tx *store.Tx) (bool, error) {
	// Such a process may have been quicker than the caller.
	if held, err := r.Held(tx); err != nil || held || r.Status == journal.Done {
		return true, err
	}
	holders, err := store.All[string](tx, `SELECT DISTINCT holder FROM run_passes
		WHERE agent = $1 AND holder <> '' AND (input IN ($2, $3) OR input = $4 AND $5)`,
		r.Agent, Deliveries, Tasks, Answers, r.WaitsFor == ForHuman)
	if err != nil {
		return false, err
	}
	for _, holder := range holders {
		present, err := tx.Present(holder)
		if err != nil || present {
			return present, err
		}
	}
	return false, nil
}

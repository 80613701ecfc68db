package admin

import (
	"context"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// A restored backup brings erased text back, and the owner cannot be expected to have kept a list of the people who asked.
// So the ids of erased runs are noted outside the database, and a recovery erases those runs again.

const erasureNotes = "erasures"

func noteErasure(tx *store.Tx, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	return tx.Notes(erasureNotes).Add(strings.Join(ids, " "))
}

// eraseAgain erases the runs whose erasure the store has lost, and tells the recovery of those that it could not.
func (s *State) eraseAgain(ctx context.Context, recovery *Recovery) error {
	restored, err := store.Read(ctx, s.store, recovery.Agent, restoredRuns)
	if err != nil {
		return err
	}
	var finished []string
	for _, run := range restored {
		if run.InFlight || run.Status.Unfinished() {
			recovery.StillToErase = append(recovery.StillToErase, run.ID)
		} else {
			finished = append(finished, run.ID)
		}
	}
	if len(finished) == 0 {
		return nil
	}
	done, err := s.Erase(ctx, recovery.Agent, Erasure{Runs: finished, GuardedMemory: true}) // the owner has agreed to that once
	if err != nil {
		s.warn("erasing again what the backup brought back: " + err.Error())
		recovery.StillToErase = append(recovery.StillToErase, finished...)
		return nil //nolint:nilerr // the recovery itself stands, and its report names these runs
	}
	recovery.ErasedAgain = len(done.Runs)
	return nil
}

// restoredRuns returns the runs that are noted as erased, and whose text is in the store.
func restoredRuns(tx *store.Tx) ([]runs.Run, error) {
	noted := map[string]bool{}
	err := tx.Notes(erasureNotes).Each(func(line string) {
		for id := range strings.FieldsSeq(line) {
			noted[id] = true
		}
	})
	if err != nil || len(noted) == 0 {
		return nil, err
	}
	var ids []string
	err = journal.EachStart(tx, func(run string, _ time.Time, _ *journal.Started) error {
		if noted[run] {
			ids = append(ids, run)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	restored := make([]runs.Run, len(ids))
	for i, id := range ids {
		if restored[i], err = runs.Find(tx, id); err != nil {
			return nil, err
		}
	}
	return restored, nil
}

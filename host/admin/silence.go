package admin

import (
	"context"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// awaitHolder waits while the process that holds a run is silent, but not yet absent. Such a process may be frozen with the
// action in hand, and would send it if it woke now. Once it is absent its term is over, and its fence lets nothing out.
func (s *State) awaitHolder(ctx context.Context, id string) error {
	run, err := store.Read(ctx, s.store, "", func(tx *store.Tx) (runs.Run, error) { return runs.Find(tx, id) })
	if err != nil || run.Status != journal.Running || !run.InFlight {
		return err
	}
	return s.store.AwaitVerdict(ctx, run.Holder)
}

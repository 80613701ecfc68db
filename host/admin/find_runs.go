package admin

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/run/search"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// RunFilter chooses among an agent's runs.
type RunFilter = search.Filter

// FoundRuns are the runs that passed a filter. Only their ids are in memory.
type FoundRuns struct {
	store *store.Store
	agent string
	query search.Query
	ids   []string // the newest first
}

// FindRuns chooses the runs of an agent that pass the filter. Its Key may be a secret or an erased one, which finds that record's
// latest run. If much of the agent's history must be indexed first, indexing is called, unless it is nil.
func (s *State) FindRuns(ctx context.Context, name string, filter RunFilter, indexing func()) (FoundRuns, error) {
	agent, err := s.Find(ctx, name)
	if err != nil {
		return FoundRuns{}, err
	}
	found := FoundRuns{store: s.store, agent: agent.ID}
	found.query, err = store.Read(ctx, s.store, agent.ID, func(tx *store.Tx) (search.Query, error) {
		if filter.Before != "" {
			bound, err := runs.Find(tx, filter.Before)
			if err != nil {
				return search.Query{}, err
			}
			filter.Before = bound.ID
		}
		return filter.OwnersQuery(tx)
	})
	if err != nil {
		return FoundRuns{}, err
	}
	found.ids, err = search.IDs(ctx, s.store, agent.ID, found.query, indexing)
	return found, err
}

// Each gives visit the account of each run, the oldest first. It holds one at a time, and no transaction while visit runs.
// A run with a damaged record is passed over, and the first such damage is returned at the end.
func (f FoundRuns) Each(ctx context.Context, visit func(*host.Account) error) error {
	var damage error
	for _, id := range slices.Backward(f.ids) {
		told, err := store.Read(ctx, f.store, f.agent, func(tx *store.Tx) (*search.Told, error) { return f.query.Tell(tx, id) })
		switch {
		case err != nil:
			return err
		case told == nil: // it has changed since it was found
			continue
		case told.Damage != nil:
			damage = cmp.Or(damage, told.Damage)
			continue
		}
		if err := visit(&told.Account); err != nil {
			return err
		}
	}
	return damage
}

// Runs gives an account of each run of an agent that passes the filter, the newest first.
func (s *State) Runs(ctx context.Context, name string, filter RunFilter) ([]host.Account, error) {
	found, err := s.FindRuns(ctx, name, filter, nil)
	if err != nil {
		return nil, err
	}
	accounts := make([]host.Account, 0, len(found.ids))
	err = found.Each(ctx, func(account *host.Account) error {
		accounts = append(accounts, *account)
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.Reverse(accounts)
	return accounts, nil
}

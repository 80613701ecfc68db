package admin

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/tally"
)

// heirsOf returns the ids that have inherited what the transaction's agent knew of its records.
func heirsOf(tx *store.Tx) (heirs []string, err error) {
	agents, err := registry.List(tx)
	if err != nil {
		return nil, err
	}
	for _, agent := range agents {
		forebears, err := treasury.Forebears(tx.For(agent.ID))
		if err != nil {
			return nil, err
		}
		if slices.Contains(forebears, tx.Agent()) {
			heirs = append(heirs, agent.ID)
		}
	}
	return heirs, nil
}

// passCallsOn shows an agent's heirs a change to its calls, also those that are running. One that it misses looks as it next starts.
func (s *State) passCallsOn(ctx context.Context, agent string) error {
	heirs, err := store.Read(ctx, s.store, agent, heirsOf)
	if err != nil {
		return err
	}
	for _, heir := range heirs {
		if err := tally.Inherit(ctx, s.store, heir); err != nil {
			return fmt.Errorf("that is recorded, but `%s` still has the calls of `%s` as they were: %w", heir, agent, err)
		}
	}
	return nil
}

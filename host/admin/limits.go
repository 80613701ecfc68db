package admin

import (
	"context"

	"github.com/agentl-dev/agentl/host/internal/run/limits"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// LimitUse is how one CALLS, TOTAL or DISTINCT of a rule stands.
type LimitUse = limits.Use

// Limits tells the use of each limit in an agent's rules: the signed ones, or else those of its last run.
func (s *State) Limits(ctx context.Context, name string) ([]LimitUse, error) {
	agent, err := s.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	return store.Read(ctx, s.store, agent.ID, limits.Of)
}

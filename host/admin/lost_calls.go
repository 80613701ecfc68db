package admin

import (
	"context"

	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/tally"
	"github.com/agentl-dev/agentl/lang/history"
)

// LostCalls is what recoveries have left unknown of an agent's calls. Its tallies take each for a call in doubt.
type LostCalls struct {
	// ByTool counts the calls whose outcome or labels are not known.
	ByTool map[string]int `json:"by_tool,omitempty"`
	// AnyRefusals and AnyCalls say that there may have been any number of those, of which nothing is known.
	AnyRefusals bool `json:"any_refusals,omitempty"`
	AnyCalls    bool `json:"any_calls,omitempty"`
}

func describeLost(calls []*tally.Call) LostCalls {
	lost := LostCalls{ByTool: map[string]int{}}
	for _, call := range calls {
		switch call.Gap {
		case history.NoGap:
			lost.ByTool[call.Tool]++
		case history.AnyRefusals:
			lost.AnyRefusals = true
		case history.AnyCalls:
			lost.AnyCalls = true
		}
	}
	return lost
}

// LostCalls returns what SettleLostCalls would settle.
func (s *State) LostCalls(ctx context.Context, name string) (LostCalls, error) {
	id, err := s.FindChain(ctx, name)
	if err != nil {
		return LostCalls{}, err
	}
	calls, err := store.Read(ctx, s.store, id, tally.Lost)
	return describeLost(calls), err
}

// SettleLostCalls records, as the owner, that all the lost calls were carried out, or that none was. It returns what it settled.
func (s *State) SettleLostCalls(ctx context.Context, name string, done bool) (settled LostCalls, err error) {
	id, err := s.FindChain(ctx, name)
	if err != nil {
		return settled, err
	}
	key, err := s.keyFor(ctx, id)
	if err != nil {
		return settled, err
	}
	err = s.store.UpdateInBulk(ctx, []string{id}, func(tx *store.Tx) error {
		calls, err := tally.Lost(tx)
		if err != nil || len(calls) == 0 {
			return err
		}
		if err := tally.SettleLost(tx, calls, done); err != nil {
			return err
		}
		settled = describeLost(calls)
		return owner.Record(tx, key, "lost_calls", struct {
			Done bool `json:"done"`
			LostCalls
		}{Done: done, LostCalls: settled})
	})
	if err != nil {
		return LostCalls{}, err
	}
	return settled, s.passCallsOn(ctx, id)
}

package guard

import (
	"encoding/json"

	"github.com/agentl-dev/agentl/host/internal/guard/calls"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// A guard's breakers are in the store, since each call is a run of its own.
// While no tool is failing, they cost a call neither a read nor a write.

var storedBreakers = store.Hot[calls.Breakers]{Load: loadBreakers, Save: saveBreakers}

func loadBreakers(tx *store.Tx) (breakers calls.Breakers, err error) {
	text, found, err := store.Find[[]byte](tx, `SELECT tools FROM guard_breakers WHERE agent = $1`, tx.Agent())
	if !found {
		return calls.Breakers{}, err
	}
	err = json.Unmarshal(text, &breakers)
	return breakers, err
}

func saveBreakers(tx *store.Tx, breakers calls.Breakers) error {
	text, err := json.Marshal(breakers)
	tx.Queue(`INSERT INTO guard_breakers (agent, tools) VALUES ($1, $2) ON CONFLICT (agent) DO UPDATE SET tools = $2`, tx.Agent(), text)
	return err
}

func (s *sending) breakerLimits() engine.Breaker {
	return engine.Breaker(s.agent.Project().Host.Breaker)
}

func (s *sending) tripped(tx *store.Tx) (bool, error) {
	breakers, err := storedBreakers.Get(tx)
	return breakers.IsOpen(s.tool, s.breakerLimits()), err
}

func (s *sending) tickBreakers(tx *store.Tx) error {
	breakers, err := storedBreakers.Get(tx)
	if err != nil {
		return err
	}
	if next, changed := breakers.Tick(s.breakerLimits()); changed {
		storedBreakers.Set(tx, next)
	}
	return nil
}

func (s *sending) countEnding(tx *store.Tx, answered bool) error {
	breakers, err := storedBreakers.Get(tx)
	if err != nil {
		return err
	}
	if next, changed := breakers.Count(s.tool, answered); changed {
		storedBreakers.Set(tx, next)
	}
	return nil
}

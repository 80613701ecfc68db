package runs

import (
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file reads runs as their owner sees them: the account of a run, and the actions that have no known result.

// Doubt is an action that was permitted and has no known result. A run has at most one, so it goes by the run's id.
type Doubt struct {
	ID     string      `json:"id"`
	Agent  string      `json:"agent"`
	Key    string      `json:"key,omitempty"`
	Tool   string      `json:"tool"`
	Args   value.Value `json:"args"`
	Detail string      `json:"detail,omitempty"`
	// Lease tells this action from a later one of the same run that is in doubt in its turn.
	Lease int64 `json:"-"`
}

// Doubts returns the actions in doubt of the transaction's agent. With underWay, also those that a living process still waits for.
func Doubts(tx *store.Tx, underWay bool) ([]Doubt, error) {
	inFlight, err := InFlight(tx)
	if err != nil {
		return nil, err
	}
	var doubts []Doubt
	for _, run := range inFlight {
		held, err := run.Held(tx)
		if err != nil {
			return nil, err
		}
		if held && !underWay {
			continue
		}
		account, err := AccountOf(tx, run)
		if err != nil {
			return nil, err
		}
		if account.InDoubt() {
			call := account.Calls[len(account.Calls)-1]
			doubts = append(doubts, Doubt{
				ID: run.ID, Agent: run.Agent, Key: account.Key, Tool: call.Tool, Args: call.Args, Detail: call.Detail, Lease: run.Lease,
			})
		}
	}
	return doubts, nil
}

// AccountOf tells a run from its records.
func AccountOf(tx *store.Tx, run Run) (journal.Account, error) {
	tx = tx.For(run.Agent)
	entries, err := journal.Read(tx, run.ID)
	account := run.Account(entries)
	if err != nil || !account.Status.Unfinished() {
		return account, err
	}
	// A kill writes one record, and not one for each run that was parked.
	agent, err := registry.Get(tx)
	if agent.State == registry.Killed || agent.State == registry.Dead {
		account.End(journal.Killed, "its agent is "+string(agent.State))
	}
	return account, err
}

package operator

import (
	"github.com/agentl-dev/agentl/host/journal"
	"github.com/agentl-dev/agentl/host/registry"
	"github.com/agentl-dev/agentl/host/runs"
	"github.com/agentl-dev/agentl/host/store"
)

// Filter chooses among an agent's runs.
type Filter struct {
	Limit      int
	Before     string // a run's id
	Key        string
	Unfinished bool
}

// Runs tells the latest runs of the transaction's agent that pass the filter, the newest first.
func Runs(tx *store.Tx, filter Filter) ([]journal.Account, error) {
	if filter.Before != "" {
		bound, err := runs.Find(tx, filter.Before)
		if err != nil {
			return nil, err
		}
		filter.Before = bound.ID
	}
	var chosen []runs.Run
	var err error
	if filter.Key != "" {
		run, found, findErr := runs.OfKey(tx, filter.Key)
		if err = findErr; found {
			chosen = append(chosen, run)
		}
	} else {
		chosen, err = runs.Recent(tx, filter.Before, filter.Unfinished, filter.Limit)
	}
	accounts := make([]journal.Account, len(chosen))
	for i := 0; i < len(chosen) && err == nil; i++ {
		accounts[i], err = Account(tx, chosen[i])
	}
	return accounts, err
}

// Account tells a run from its records.
func Account(tx *store.Tx, run runs.Run) (journal.Account, error) {
	tx = tx.For(run.Agent)
	entries, err := journal.Read(tx, run.ID)
	account := journal.AccountOf(run.ID, entries)
	if err != nil || !account.Status.Unfinished() {
		return account, err
	}
	// A kill writes one record, and not one for each run that was parked.
	agent, err := registry.Get(tx)
	if agent.State == registry.Killed || agent.State == registry.Dead {
		account.Status, account.Why = journal.Killed, "its agent is "+string(agent.State)
	}
	return account, err
}

package runs

import (
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/secret"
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
	// Record is the number of the decision that let the action out. Unlike Lease, it stays the same however often the run is tried.
	Record int64 `json:"-"`
	// Sent is the time of that decision.
	Sent           time.Time `json:"-"`
	IdempotencyKey string    `json:"-"`
	// UnderWay says that a living process still waits for the result.
	UnderWay bool `json:"-"`
	// GoesOn says that the run has not ended, so that it tries the action again if that did not happen.
	GoesOn bool `json:"-"`
	// IsCall says that the run is a call to a guard.
	IsCall bool `json:"-"`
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
		entries, err := journal.Read(tx, run.ID)
		if err != nil {
			return nil, err
		}
		account, err := accountFrom(tx, run, entries)
		if err != nil {
			return nil, err
		}
		if account.InDoubt() {
			doubt := run.doubtIn(&account, entries)
			doubt.UnderWay = held
			doubts = append(doubts, doubt)
		}
	}
	return doubts, nil
}

// doubtIn describes the last call of an account.
func (r *Run) doubtIn(account *journal.Account, entries []journal.Entry) Doubt {
	call := account.Calls[len(account.Calls)-1]
	doubt := Doubt{
		ID: r.ID, Agent: r.Agent, Key: account.Key, Tool: call.Tool, Args: call.Args, Detail: call.Detail, Lease: r.Lease,
		GoesOn: account.Status.Unfinished(), IsCall: r.IsCall(),
	}
	for _, entry := range entries {
		decided, isDecision := entry.Body.(*journal.Decided)
		if !isDecision || decided.Verdict != gate.Permitted || decided.Retry {
			continue
		}
		doubt.Record, doubt.Sent = entry.Number, entry.Time
		doubt.IdempotencyKey = decided.IdempotencyKey(r.Agent, r.ID)
		// A payment's key is a hash of its payee and its reference, from which a secret one could be guessed.
		hasLateSecret := !value.Identical(call.Args, journal.ShownArgs(decided.Args))
		if decided.Payment.Withheld != "" || decided.PaymentKey() != "" && hasLateSecret {
			doubt.IdempotencyKey = secret.Withheld
		}
	}
	return doubt
}

// EndOfDoubt returns the result that ended the doubt with this Record, or nil if the run has none.
func EndOfDoubt(tx *store.Tx, run string, record int64) (*journal.Concluded, error) {
	entries, err := journal.Read(tx, run)
	for _, entry := range entries {
		result, isResult := entry.Body.(*journal.Concluded)
		if isResult && entry.Number > record && result.Outcome != journal.CallInDoubt {
			return result, nil
		}
	}
	return nil, err
}

// AccountOf tells a run from its records.
func AccountOf(tx *store.Tx, run Run) (journal.Account, error) {
	tx = tx.For(run.Agent)
	entries, err := journal.Read(tx, run.ID)
	if err != nil {
		return run.Account(entries), err
	}
	return accountFrom(tx, run, entries)
}

func accountFrom(tx *store.Tx, run Run, entries []journal.Entry) (journal.Account, error) {
	account := run.Account(entries)
	if !account.Status.Unfinished() {
		return account, nil
	}
	// A kill writes one record, and not one for each run that was parked.
	agent, err := registry.Get(tx)
	if agent.State == registry.Killed || agent.State == registry.Dead {
		account.End(journal.Killed, "its agent is "+string(agent.State))
	}
	return account, err
}

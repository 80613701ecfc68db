package admin

import (
	"context"
	"errors"
	"fmt"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/internal/agents/lineage"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/money/wallet"
	running "github.com/agentl-dev/agentl/host/internal/run"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/tally"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file holds the verbs on one run: resolve an action in doubt, and cancel it.

// IsCall reports whether a run is a call to a guard, which goes on only when its client sends it again.
func (s *State) IsCall(ctx context.Context, id string) (bool, error) {
	run, err := store.Read(ctx, s.store, "", func(tx *store.Tx) (runs.Run, error) { return runs.Find(tx, id) })
	return run.IsCall(), err
}

// Outlook says what becomes of a parked run once its way is clear.
type Outlook struct {
	Agent string
	// Paused says that nothing goes on until the agent is resumed.
	Paused bool
	// Attended says that `serve`, a worker or `run --wait` is there to take the run up.
	Attended bool
}

// Outlook tells whether a run will go on by itself.
func (s *State) Outlook(ctx context.Context, id string) (Outlook, error) {
	return store.Read(ctx, s.store, "", func(tx *store.Tx) (Outlook, error) {
		run, err := runs.Find(tx, id)
		if err != nil {
			return Outlook{}, err
		}
		status, err := lineage.StatusOf(tx.For(run.Agent))
		if err != nil {
			return Outlook{}, err
		}
		attended, err := run.IsAttended(tx)
		return Outlook{Agent: run.Agent, Paused: status.State == Paused, Attended: attended}, err
	})
}

// Doubts returns an agent's actions in doubt, without those that a living process still waits for.
func (s *State) Doubts(ctx context.Context, name string) ([]Doubt, error) {
	agent, err := s.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	return store.Read(ctx, s.store, agent.ID, func(tx *store.Tx) ([]Doubt, error) { return runs.Doubts(tx, false) })
}

// Finding is what the owner has found out about an action in doubt.
type Finding struct {
	Done bool
	// Outputs is what the tool would have returned. It must hold each output that the program reads.
	Outputs value.Value
	// Lease, if it is set, is that of the Doubt that the owner saw. The finding is refused if the run has moved on since.
	Lease *int64
}

// ErrMovedOn says that a finding is about an earlier action of its run.
var ErrMovedOn = errors.New("the run has moved on since this was shown")

// Resolve records what became of a run's action in doubt, and settles or releases its money. It works after a kill too.
func (s *State) Resolve(ctx context.Context, id string, finding Finding) (tool string, err error) {
	doubted, err := store.Read(ctx, s.store, "", func(tx *store.Tx) (runs.Run, error) { return runs.Find(tx, id) })
	if err != nil {
		return "", err
	}
	key, err := s.keyFor(ctx, doubted.Agent)
	if err != nil {
		return "", err
	}
	if err := s.awaitHolder(ctx, id); err != nil {
		return "", err
	}
	var agent string
	err = s.withRun(ctx, id, func(tx *store.Tx, run runs.Run) error {
		if finding.Lease != nil && *finding.Lease != run.Lease {
			return ErrMovedOn
		}
		held, err := run.Held(tx)
		switch {
		case err != nil:
			return err
		case !run.InFlight:
			return fmt.Errorf("run %s has no action in doubt", run.ID)
		case held:
			return fmt.Errorf("run %s is still waiting for its action, in a process that is running", run.ID)
		}
		entries, err := journal.Read(tx, run.ID)
		if err != nil {
			return err
		}
		permitted := journal.LastPermitted(entries)
		if permitted == nil {
			return fmt.Errorf("the chain does not hold the action of run %s", run.ID)
		}
		agent, tool = run.Agent, permitted.Tool
		if finding.Done && run.Status.Unfinished() {
			if finding.Outputs, err = running.CheckOutputs(tx, run.ID, permitted, finding.Outputs); err != nil {
				return err
			}
		}
		return resolve(tx, key, run, permitted, finding)
	})
	if err != nil {
		return tool, err
	}
	return tool, s.passCallsOn(ctx, agent)
}

// resolve books the money, readies the run to go on, and records the result with the owner's signature, in one transaction.
func resolve(tx *store.Tx, key *host.OwnerKey, run runs.Run, permitted *journal.Decided, finding Finding) error {
	result := journal.Concluded{Action: permitted.Action, Outcome: journal.CallDone, Resolved: true}
	book := treasury.Settle
	if !finding.Done {
		result.Outcome, book = journal.CallUndone, wallet.Release
		run.Effects--
		if err := run.NoteNoEffect(tx, permitted.Action, false); err != nil {
			return err
		}
	}
	if finding.Outputs.Defined() {
		// Which outputs are secret only the program knows, so all are withheld.
		withheld := audit.Withhold(value.AppendExact(nil, finding.Outputs))
		withheld.Keep(tx)
		result.Outputs, result.Partial = journal.WithheldAs(withheld.Digest, finding.Outputs), true
	}
	if payment := permitted.PaymentKey(); payment != "" {
		if err := book(tx, payment); err != nil {
			return err
		}
	}
	if run.Status.Unfinished() {
		run.Take(tx, "", 0)
		run.Status = journal.Waiting
	}
	run.InFlight = false
	if !run.OnHold() { // a run that went on in lost records stays held
		run.WaitsFor = runs.ForNothing
	}
	if err := run.Save(tx); err != nil {
		return err
	}
	if err := journal.Write(tx, run.ID, result); err != nil {
		return err
	}
	if err := tally.NoteResult(tx, run.ID, &result); err != nil {
		return err
	}
	return owner.Record(tx, key, "resolve", struct {
		Run string `json:"run"`
		journal.Concluded
	}{Run: run.ID, Concluded: result})
}

// Cancel ends an unfinished run that is not in doubt. A process that is running it can record nothing more.
func (s *State) Cancel(ctx context.Context, id string) error {
	return s.withRun(ctx, id, func(tx *store.Tx, run runs.Run) error {
		switch {
		case !run.Status.Unfinished():
			return fmt.Errorf("run %s has ended already: it is %s", run.ID, run.Status)
		case run.InFlight:
			return fmt.Errorf("run %s has an action with no known result; "+
				"say what became of it with `agentl resolve %[1]s --done` or `--not-done`", run.ID)
		}
		return run.End(tx, journal.Cancelled, "the owner cancelled it")
	})
}

// withRun finds a run's agent, and then reads the run again under that agent's lock.
func (s *State) withRun(ctx context.Context, id string, change func(*store.Tx, runs.Run) error) error {
	seen, err := store.Read(ctx, s.store, "", func(tx *store.Tx) (runs.Run, error) { return runs.Find(tx, id) })
	if err != nil {
		return err
	}
	return s.store.Update(ctx, seen.Agent, func(tx *store.Tx) error {
		run, err := runs.Find(tx, id)
		if err != nil {
			return err
		}
		return change(tx, run)
	})
}

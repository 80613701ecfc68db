// Package operator holds what a human does about runs: see what waits, resolve an action in doubt, cancel a run.
package operator

import (
	"context"
	"fmt"

	"github.com/agentl-dev/agentl/host/audit"
	"github.com/agentl-dev/agentl/host/inbox"
	"github.com/agentl-dev/agentl/host/internal/run"
	"github.com/agentl-dev/agentl/host/journal"
	"github.com/agentl-dev/agentl/host/owner"
	"github.com/agentl-dev/agentl/host/runs"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/host/treasury"
	"github.com/agentl-dev/agentl/host/wallet"
	"github.com/agentl-dev/agentl/lang/value"
)

// Doubt is an action that was permitted and has no known result. A run has at most one, so it goes by the run's id.
type Doubt struct {
	ID     string      `json:"id"`
	Agent  string      `json:"agent"`
	Key    string      `json:"key,omitempty"`
	Tool   string      `json:"tool"`
	Args   value.Value `json:"args"`
	Detail string      `json:"detail,omitempty"`
}

// Doubts returns the actions in doubt of the transaction's agent. With underWay, also those that a living process still waits for.
func Doubts(tx *store.Tx, underWay bool) ([]Doubt, error) {
	flying, err := runs.InFlight(tx)
	if err != nil {
		return nil, err
	}
	var doubts []Doubt
	for _, run := range flying {
		if held, err := run.Held(tx); err != nil {
			return nil, err
		} else if held && !underWay {
			continue
		}
		account, err := Account(tx, run)
		if err != nil {
			return nil, err
		}
		if account.InDoubt() {
			call := account.Calls[len(account.Calls)-1]
			doubts = append(doubts, Doubt{run.ID, run.Agent, account.Key, call.Tool, call.Args, call.Detail})
		}
	}
	return doubts, nil
}

// Unrecalled describes, for a kill, the actions that have been let out and have no result.
func Unrecalled(tx *store.Tx) ([]string, error) {
	doubts, err := Doubts(tx, true)
	lines := make([]string, len(doubts))
	for i, doubt := range doubts {
		lines[i] = fmt.Sprintf("%s %s of run %s, whose result is not known", doubt.Tool, doubt.Args, doubt.ID)
	}
	return lines, err
}

// Waiting is all that waits for a human.
type Waiting struct {
	Approvals []inbox.View `json:"approvals"` // questions too
	InDoubt   []Doubt      `json:"in_doubt"`
	Notices   []inbox.View `json:"notices"`
}

// Pending gathers what waits for a human from the given agents, with at most limit requests of each.
func Pending(tx *store.Tx, agents []string, limit int, reveal bool) (Waiting, error) {
	waiting := Waiting{[]inbox.View{}, []Doubt{}, []inbox.View{}}
	for _, agent := range agents {
		requests, err := inbox.List(tx.For(agent), limit)
		if err != nil {
			return waiting, err
		}
		for _, request := range requests {
			if request.Kind == inbox.Notice {
				waiting.Notices = append(waiting.Notices, request.View(reveal))
			} else {
				waiting.Approvals = append(waiting.Approvals, request.View(reveal))
			}
		}
		doubts, err := Doubts(tx.For(agent), false)
		if err != nil {
			return waiting, err
		}
		waiting.InDoubt = append(waiting.InDoubt, doubts...)
	}
	return waiting, nil
}

// Answer signs a human's word on a request. To approve a birth or an amendment is also to sign the layers that it puts in force.
func Answer(ctx context.Context, s *store.Store, key *owner.Key, request *inbox.Request, word inbox.Response) error {
	return run.Answer(ctx, s, key, request, word)
}

// Finding is the owner's word on an action in doubt.
type Finding struct {
	Done bool
	// Outputs is what the tool would have returned, for a program that needs it.
	Outputs value.Value
}

// Resolve records what became of a run's action in doubt, and settles or releases its money. It works after a kill too.
func Resolve(ctx context.Context, s *store.Store, key *owner.Key, id string, finding Finding) (tool string, err error) {
	err = withRun(ctx, s, id, func(tx *store.Tx, run runs.Run) error {
		if held, err := run.Held(tx); err != nil {
			return err
		} else if !run.InFlight {
			return fmt.Errorf("run %s has no action in doubt", run.ID)
		} else if held {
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
		tool = permitted.Tool
		return resolve(tx, key, run, permitted, finding)
	})
	return tool, err
}

func resolve(tx *store.Tx, key *owner.Key, run runs.Run, permitted *journal.Decided, finding Finding) error {
	result := journal.Concluded{Action: permitted.Action, Outcome: journal.CallDone, Resolved: true}
	book := treasury.Settle
	if !finding.Done {
		result.Outcome, book = journal.CallUndone, wallet.Release
		run.Effects--
	}
	if finding.Outputs.Defined() {
		// Which outputs are secret only the program knows, so all are withheld.
		withheld := audit.Withhold(value.AppendExact(nil, finding.Outputs))
		withheld.Keep(tx)
		result.Outputs.Withheld = withheld.Digest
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
	run.InFlight, run.WaitsFor = false, runs.ForNothing
	if err := run.Save(tx); err != nil {
		return err
	}
	if err := journal.Write(tx, run.ID, result); err != nil {
		return err
	}
	return owner.Record(tx, key, "resolve", struct {
		Run string `json:"run"`
		journal.Concluded
	}{run.ID, result})
}

// Cancel ends an unfinished run that is not in doubt. A process that is running it can record nothing more.
func Cancel(ctx context.Context, s *store.Store, id string) error {
	return withRun(ctx, s, id, func(tx *store.Tx, run runs.Run) error {
		switch {
		case !run.Status.Unfinished():
			return fmt.Errorf("run %s has ended already: it is %s", run.ID, run.Status)
		case run.InFlight:
			return fmt.Errorf("run %s has an action with no known result; say what became of it with `agentl resolve %[1]s --done` or `--not-done`", run.ID)
		}
		return run.End(tx, journal.Cancelled, "the owner cancelled it")
	})
}

// withRun finds a run's agent, and then reads the run again under that agent's lock.
func withRun(ctx context.Context, s *store.Store, id string, change func(*store.Tx, runs.Run) error) error {
	seen, err := store.Read(ctx, s, "", func(tx *store.Tx) (runs.Run, error) { return runs.Find(tx, id) })
	if err != nil {
		return err
	}
	return s.Update(ctx, seen.Agent, func(tx *store.Tx) error {
		run, err := runs.Find(tx, id)
		if err != nil {
			return err
		}
		return change(tx, run)
	})
}

package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Replay derives a run anew from its records. See host.Replay.
func Replay(ctx context.Context, s *store.Store, id string, trace func(line string)) (account journal.Account, err error) {
	err = s.View(ctx, "", func(tx *store.Tx) error {
		run, err := runs.Find(tx, id)
		if err != nil {
			return err
		}
		tx = tx.For(run.Agent)
		memory, err := runs.Recall(tx, nil)
		if err != nil {
			return err
		}
		account, err = Rederive(tx, run, memory, trace)
		return err
	})
	return account, err
}

// ErrErased says that a run cannot be derived anew, because text that it read is gone.
var ErrErased = errors.New("the run cannot be derived anew")

// Rederive is Replay inside a transaction of the run's agent, whose lasting memory it is given.
func Rederive(tx *store.Tx, run runs.Run, memory []engine.Remembered, trace func(line string)) (journal.Account, error) {
	entries, started, err := readRun(tx, run.ID)
	account := run.Account(entries)
	if err != nil || started.Rejected {
		return account, err
	}
	memory = memory[:min(started.Memory, len(memory))]
	// Each version that was in force for a part of the run has its own decisions derived.
	for _, inForce := range versionsInForce(started, entries) {
		r := &replay{account: &account, memory: memory, trace: trace}
		if err := r.load(tx, run.ID, started, entries, inForce); err != nil {
			return account, err
		}
		err := r.derive()
		if errors.Is(err, ErrDiverged) && slices.ContainsFunc(memory, runs.Forgotten) {
			return account, fmt.Errorf("%w: memory that it began with has been erased", ErrErased)
		}
		if err != nil {
			return account, err
		}
		trace = nil
	}
	return account, nil
}

func versionsInForce(started *journal.Started, entries []journal.Entry) []journal.Resumed {
	all := []journal.Resumed{started.InForce()}
	for _, entry := range entries {
		if resumed, ok := entry.Body.(*journal.Resumed); ok && !slices.Contains(all, *resumed) {
			all = append(all, *resumed)
		}
	}
	return all
}

// replay is the outside of a playback that must not go past its records.
type replay struct {
	*playback
	inForce *version
	account *journal.Account
	memory  []engine.Remembered
	trace   func(string)
}

func (r *replay) load(tx *store.Tx, id string, started *journal.Started, entries []journal.Entry, inForce journal.Resumed) error {
	var err error
	if r.inForce, err = loadVersion(tx, inForce, nil); err != nil {
		return err
	}
	began := r.inForce
	if inForce.Source != started.Source {
		first := journal.Resumed{Source: started.Source, Signed: inForce.Signed, Language: started.Language}
		if began, err = loadVersion(tx, first, r.inForce); err != nil {
			return err
		}
	}
	r.playback = openPlayback(began, id, started, entries)
	r.outside = r
	return nil
}

var errEndOfRecords = errors.New("the program goes on past the last record")

func (r *replay) derive() error {
	options := engine.Options{Memory: r.memory}
	tracer := r.newTracer(false)
	if r.trace != nil {
		tracer.write = r.trace
		options.Trace = tracer.take
	}
	report, err := r.run(options)
	tracer.flush()
	// A run that was parked, killed or cut short has no end to compare.
	ranToEnd := (r.account.Status == journal.Done || r.account.Status == journal.Failed) && r.account.Why == ""
	derived := r.stopped(&report)
	switch {
	case errors.Is(err, ErrDiverged):
		return err
	case !ranToEnd:
		return nil
	case err != nil:
		return r.script.diverged("%v", err)
	case derived.Status != r.account.Status || derived.GoalSatisfied != r.account.GoalSatisfied:
		return r.script.diverged("the program ends %s with goal_satisfied %t, and was recorded as %s with %t",
			derived.Status, derived.GoalSatisfied, r.account.Status, r.account.GoalSatisfied)
	}
	return nil
}

// review decides the action anew, on the totals that the gate saw.
func (r *replay) review(call *engine.Action, recorded *journal.Decided) error {
	if r.script.inForce != r.inForce.name() {
		return nil
	}
	if !action.Rederive(&call.Attempt, r.inForce.rulesOf(call.Root), r.canWait(), recorded) {
		return r.script.diverged("`%s` was %s, which does not follow from the rules", recorded.Tool, recorded.Verdict)
	}
	return nil
}

func (*replay) step() error       { return nil }
func (*replay) tick(string) error { return nil }

func (*replay) resolved(*engine.Action, *journal.Concluded) error { return nil }

func (*replay) now() (time.Time, error)               { return time.Time{}, errEndOfRecords }
func (*replay) figures() (policy.Figures, error)      { return policy.Figures{}, errEndOfRecords }
func (*replay) sense(string) (engine.Reading, error)  { return engine.Reading{}, errEndOfRecords }
func (*replay) senseAhead(string) error               { return errEndOfRecords }
func (*replay) events(string) ([]engine.Event, error) { return nil, errEndOfRecords }
func (*replay) notify(string) error                   { return errEndOfRecords }

func (*replay) consult(*engine.Request) (engine.Reply, error) { return engine.Reply{}, errEndOfRecords }
func (*replay) ask(engine.Question) (engine.Reading, error)   { return engine.Reading{}, errEndOfRecords }

func (*replay) act(*engine.Action, *journal.Decided) (engine.Result, error) {
	return engine.Result{}, errEndOfRecords
}

package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/agentl-dev/agentl/host/input"
	"github.com/agentl-dev/agentl/host/journal"
	"github.com/agentl-dev/agentl/host/runs"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Options are the settings that the runs of a session share.
type Options struct {
	// Ticks ends a run sooner than its own MAX would. For several agents in a file, it is the number of rounds.
	Ticks int
	// Again lists finished keys to run once more.
	Again []string
	// DryRun reads sensors and asks the oracle. It carries out no action, spends no key and counts no violation.
	DryRun bool
	// Trace is given each line of each run's trace, on the run's own goroutine.
	Trace func(run, line string)
}

// Session runs records one at a time, as its caller hands them in. It is safe for concurrent use.
// Agent.Run is built on it, and is all that most programs need.
type Session struct {
	agent   *Agent
	options Options
	pass    runs.Pass
	tally   tally
	shadows shadows
}

// Begin starts a session whose records all have keys.
func (a *Agent) Begin(ctx context.Context, options Options) (*Session, error) {
	return a.begin(ctx, options, "", true)
}

func (a *Agent) begin(ctx context.Context, options Options, inputName string, keyed bool) (*Session, error) {
	holder, err := a.store.Attend(ctx)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(a.refresh(ctx), a.wallet.Sync(ctx), a.tend(ctx)); err != nil {
		return nil, err
	}
	s := &Session{agent: a, options: options}
	err = a.store.Update(ctx, a.id, func(tx *store.Tx) (err error) {
		s.pass, err = runs.Begin(tx, holder, inputName, keyed || options.DryRun)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.shadows.start(a.gate.Watcher.Context())
	return s, nil
}

// Finish ends the session once its runs have returned, and adds up what they consumed.
func (s *Session) Finish() (Summary, error) {
	err := s.shadows.finish()
	return s.tally.summary, err
}

// Run runs a record, or goes on with the run that it has, or skips it. Cancelling ctx parks the run at its next step.
// An error means that the agent can run nothing for now: it has been killed, or its store has failed.
func (s *Session) Run(ctx context.Context, record input.Record) (Result, error) {
	today := s.agent.today.Load()
	log := journal.NewLog(today.engine.Secrets())
	started := &journal.Started{
		Source: today.digest, Signed: today.signed, Key: today.shownKey(record.Key), Line: record.Line,
		Input: log.Seal(today.inputPath(), record.Value), Functions: slices.Sorted(maps.Keys(s.agent.config.Sensors)),
		Ticks: s.options.Ticks, DryRun: s.options.DryRun,
	}
	if record.Err != nil {
		return failedRecord(started, record.Err.Error()), nil
	}
	memory, err := s.agent.recall(ctx, today)
	if err != nil {
		return Result{}, err
	}
	started.Memory = len(memory)

	var row runs.Run
	var ruling runs.Ruling
	claim := s.claim(record, started)
	log.Add(started)
	err = s.agent.store.Update(context.WithoutCancel(ctx), s.agent.id, func(tx *store.Tx) (err error) {
		if err := s.agent.gate.Watcher.Check(tx); err != nil {
			return err
		}
		if s.options.DryRun {
			row = s.pass.Insert(tx, runs.Claim{})
		} else if row, ruling, err = s.pass.Settle(tx, claim); err != nil || ruling != runs.Start {
			return err
		}
		log.Run = row.ID
		return log.Flush(tx)
	})
	switch {
	case err != nil:
		return Result{}, err
	case ruling == runs.Start:
		run := &liveRun{playback: newPlayback(today, started, log, nil), today: today, row: row, key: record.Key, account: journal.NewAccount(row.ID)}
		run.account.Note(started)
		return s.execute(ctx, run, ruling, memory)
	case ruling == runs.Resume:
		return s.resume(ctx, row)
	case ruling == runs.Changed:
		return failedRecord(started, fmt.Sprintf("the record has changed since run %s acted on its key; `--again KEY` runs it anyway", row.ID)), nil
	}
	skipped := Result{Account: journal.NewAccount(row.ID), Ruling: ruling}
	skipped.Key, skipped.Line, skipped.Status = started.Key, started.Line, row.Status
	return skipped, nil
}

func failedRecord(started *journal.Started, why string) Result {
	result := Result{Account: journal.NewAccount("")}
	result.Note(started)
	result.Note(&journal.Stopped{Status: journal.Failed, Errors: []string{why}})
	return result
}

func (s *Session) claim(record input.Record, started *journal.Started) runs.Claim {
	content := record.Content
	if content == nil {
		content = value.AppendExact(nil, record.Value)
	}
	claim := s.pass.Claim(record.Key, content)
	claim.Again = slices.Contains(s.options.Again, record.Key)
	claim.Alike = func(tx *store.Tx, run string) (bool, error) {
		entries, err := journal.Read(tx, run)
		if err != nil || len(entries) == 0 {
			return false, err
		}
		then, ok := entries[0].Body.(*journal.Started)
		return ok && then.Source != started.Source && agreeWhereBothSpeak(then.Input.Value(), record.Value), nil
	}
	return claim
}

// agreeWhereBothSpeak compares a record as two editions read it, which may be by other columns and types.
func agreeWhereBothSpeak(a, b value.Value) bool {
	return !slices.ContainsFunc(a.Fields(), func(field value.Field) bool {
		other := b.Field(field.Name)
		return other.Defined() && !value.Equal(field.Value, other)
	})
}

func (e *edition) inputPath() string {
	if in := e.project.Host.Input; in != nil {
		return in.As
	}
	return ""
}

// shownKey withholds a key whose column is under NEVER SEND.
func (e *edition) shownKey(key string) string {
	if key != "" && e.keyIsSecret {
		return expr.Withheld
	}
	return key
}

// Resume goes on with an unfinished run, unless a living process has it.
func (s *Session) Resume(ctx context.Context, id string) (Result, error) {
	var row runs.Run
	ruling := runs.Finished
	err := s.agent.store.Update(context.WithoutCancel(ctx), s.agent.id, func(tx *store.Tx) (err error) {
		if err := s.agent.gate.Watcher.Check(tx); err != nil {
			return err
		}
		if row, err = runs.Find(tx, id); err != nil || !row.Status.Unfinished() {
			return err
		}
		if row.Agent != tx.Agent() {
			return fmt.Errorf("run %s belongs to agent `%s`", id, row.Agent)
		}
		held, err := row.Held(tx)
		if ruling = runs.Elsewhere; err == nil && !held {
			ruling = runs.Resume
			row.Take(tx, s.pass.Holder, s.pass.Number)
		}
		return err
	})
	if err != nil || ruling != runs.Resume {
		return Result{Account: journal.Account{Run: id, Status: row.Status}, Ruling: ruling}, err
	}
	return s.resume(ctx, row)
}

func (s *Session) resume(ctx context.Context, row runs.Run) (Result, error) {
	run := &liveRun{today: s.agent.today.Load(), row: row, silent: true, stale: true, asked: true}
	err := s.agent.store.View(context.WithoutCancel(ctx), row.Agent, func(tx *store.Tx) error {
		entries, started, err := readRun(tx, row.ID)
		if err != nil {
			return err
		}
		began, err := run.today.predecessor(tx, started.Source)
		if err != nil {
			return err
		}
		run.playback, run.account = openPlayback(began, row.ID, started, entries), journal.AccountOf(row.ID, entries)
		return nil
	})
	if err != nil {
		return Result{}, err
	}
	memory, err := s.agent.recall(context.WithoutCancel(ctx), run.edition)
	if err != nil {
		return Result{}, err
	}
	run.key = run.started.Key
	return s.execute(ctx, run, runs.Resume, memory[:min(run.started.Memory, len(memory))])
}

func readRun(tx *store.Tx, id string) ([]journal.Entry, *journal.Started, error) {
	entries, err := journal.Read(tx, id)
	if err != nil {
		return nil, nil, err
	}
	if len(entries) > 0 {
		if started, ok := entries[0].Body.(*journal.Started); ok {
			return entries, started, nil
		}
	}
	return nil, nil, fmt.Errorf("the chain does not hold the start of run %s; `agentl audit verify` shows what is wrong with it", id)
}

// openPlayback prepares a run that has records to go through them.
func openPlayback(began *edition, id string, started *journal.Started, entries []journal.Entry) *playback {
	log := journal.NewLog(began.engine.Secrets())
	log.Run = id
	log.Open(began.inputPath(), started.Input)
	return newPlayback(began, started, log, entries)
}

func (s *Session) execute(ctx context.Context, run *liveRun, ruling runs.Ruling, memory []engine.Remembered) (Result, error) {
	run.session, run.agent = s, s.agent
	err := run.execute(ctx, memory)
	if errors.Is(err, runs.ErrLeaseLost) {
		ruling, err = runs.Elsewhere, nil
	}
	return Result{Account: run.account, Ruling: ruling, WaitsFor: run.row.WaitsFor}, err
}

// memory holds what runs have added to the memory that lasts, as far as this process has read it.
type memory struct {
	sync.Mutex
	known []engine.Remembered
}

func (a *Agent) recall(ctx context.Context, e *edition) ([]engine.Remembered, error) {
	if !e.remembers {
		return nil, nil
	}
	a.memory.Lock()
	defer a.memory.Unlock()
	err := a.store.View(context.WithoutCancel(ctx), a.id, func(tx *store.Tx) (err error) {
		a.memory.known, err = runs.Recall(tx, a.memory.known)
		return err
	})
	return slices.Clip(a.memory.known), err
}

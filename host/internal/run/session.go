package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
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
	outages outages
	shadows shadows
}

// Begin starts a session whose records all have keys.
func (a *Agent) Begin(ctx context.Context, options Options) (*Session, error) {
	return a.begin(ctx, options, "", true)
}

func (a *Agent) begin(ctx context.Context, options Options, inputName string, keyed bool) (*Session, error) {
	holder, err := a.store.Register(ctx)
	if err != nil {
		return nil, err
	}
	s := &Session{agent: a, options: options}
	if !options.DryRun && !a.config.fromStore { // workers keep to the back-off
		if err := a.courier.retryNow(ctx); err != nil {
			return nil, err
		}
	}
	// Maintenance moves money, so it must not follow a failure to take up what the owner has signed.
	if err := a.refresh(ctx, 0); err != nil {
		return nil, err
	}
	if err := a.executor.Wallet.Sync(ctx); err != nil {
		return nil, err
	}
	if err := s.maintain(ctx); err != nil {
		return nil, err
	}
	if err := a.release(ctx); err != nil {
		return nil, err
	}
	err = a.store.Update(ctx, a.id, func(tx *store.Tx) (err error) {
		if err := treasury.ChargeOrphanedHolds(tx, holder); err != nil {
			return err
		}
		s.pass, err = runs.Begin(tx, holder, inputName, keyed || options.DryRun)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.shadows.start(a.executor.Watcher.Context())
	return s, nil
}

// catchUp comes before each run, since a session may last long.
func (a *Agent) catchUp(ctx context.Context) error {
	if err := a.release(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	return a.refresh(ctx, freshFor)
}

// maintain moves money and can end the agent, which a dry run must not.
func (s *Session) maintain(ctx context.Context) error {
	if s.options.DryRun {
		return nil
	}
	return s.agent.maintain(ctx)
}

// Finish ends the session once its runs have returned, and adds up what they consumed.
func (s *Session) Finish() (Summary, error) {
	releaseErr := s.agent.release(context.Background())
	shadowErr := s.shadows.finish()
	if !s.options.DryRun {
		s.agent.courier.flush()
	}
	s.tally.summary.Stopped = s.outages.whyStopped()
	return s.tally.summary, cmp.Or(releaseErr, shadowErr)
}

// Run runs a record, or goes on with the run that it has, or skips it. Cancelling ctx parks the run at its next step.
// An error means that the agent can run nothing for now: it has been killed, or its store has failed.
func (s *Session) Run(ctx context.Context, record input.Record) (Result, error) {
	return s.runFrom(ctx, record, "")
}

// runFrom is Run for a record that may have been read for an earlier source, whose digest is given.
func (s *Session) runFrom(ctx context.Context, record input.Record, source string) (Result, error) {
	if err := s.agent.catchUp(ctx); err != nil {
		return Result{}, err
	}
	inForce := s.agent.current.Load()
	current, err := s.agent.startingVersion(ctx, inForce, source)
	if err != nil {
		return Result{}, err
	}
	log := journal.NewLog(current.engine.Secrets())
	started := &journal.Started{
		Source: current.digest, Signed: current.signed, Key: record.Key, Line: record.Line,
		Input: log.Seal(current.inputPath(), record.Value), Functions: slices.Sorted(maps.Keys(s.agent.config.Sensors)),
		Ticks: s.options.Ticks, DryRun: s.options.DryRun, Edition: program.CurrentEdition,
	}
	if record.Key != "" && current.layout.Withholds(current.layout.Key) {
		started.Key, started.SecretKey = expr.Withheld, log.SealSecret(value.String(record.Key))
	}
	if record.Err != nil {
		return failedRecord(started, record.Err.Error()), nil //nolint:nilerr // a record fails alone
	}
	memory, err := s.agent.recall(ctx, current)
	if err != nil {
		return Result{}, err
	}
	started.Memory = len(memory)

	var row runs.Run
	var disposition runs.Disposition
	claim := s.claim(record, started)
	log.Add(started)
	err = s.agent.store.Update(context.WithoutCancel(ctx), s.agent.id, func(tx *store.Tx) (err error) {
		if err := s.agent.executor.Watcher.Check(tx); err != nil {
			return err
		}
		if s.options.DryRun {
			row = s.pass.Insert(tx, runs.Claim{})
		} else {
			row, disposition, err = s.pass.Assign(tx, claim)
		}
		if err != nil || disposition != runs.Start {
			return err
		}
		log.Run = row.ID
		return log.Flush(tx)
	})
	switch {
	case err != nil:
		return Result{}, err
	case disposition == runs.Start:
		recorder := &action.Recorder{Store: s.agent.store, Row: row, Log: log, Account: journal.NewAccount(row.ID)}
		run := &liveRun{playback: newPlayback(current, started, log, nil), Recorder: recorder, current: current}
		run.Account.Note(started)
		run.holdTo(inForce)
		return s.drive(ctx, run, disposition, memory)
	case disposition == runs.Resume:
		return s.resume(ctx, row)
	case disposition == runs.Changed:
		why := fmt.Sprintf("the record has changed since run %s acted on its key; `--again KEY` runs it anyway", row.ID)
		return failedRecord(started, why), nil
	case disposition == runs.Repeated:
		why := fmt.Sprintf("the file has this key further up, with other content, and run %s is waiting on that", row.ID)
		return failedRecord(started, why), nil
	}
	skipped := Result{Account: journal.NewAccount(row.ID), Disposition: disposition}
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

// agreeWhereBothSpeak compares a record as two versions read it, which may be by other columns and types.
func agreeWhereBothSpeak(a, b value.Value) bool {
	return !slices.ContainsFunc(a.Fields(), func(field value.Field) bool {
		other := b.Field(field.Name)
		return other.Defined() && !value.Equal(field.Value, other)
	})
}

// drive reports no status for a run whose end could not be recorded.
func (s *Session) drive(ctx context.Context, run *liveRun, disposition runs.Disposition, memory []engine.Remembered) (Result, error) {
	run.session, run.agent = s, s.agent
	if err := run.drive(ctx, memory); err != nil {
		return s.abandon(run.Row, err)
	}
	return Result{Account: run.Account, Disposition: disposition, WaitsFor: run.Row.WaitsFor, postponed: run.postponed}, s.agent.Err()
}

// abandon lets go of a run after a failure, so that it can be resumed although this process lives on.
func (s *Session) abandon(row runs.Run, err error) (Result, error) {
	result := Result{Account: journal.NewAccount(row.ID)}
	if errors.Is(err, runs.ErrLeaseLost) {
		result.Disposition = runs.Elsewhere
		return result, nil
	}
	s.agent.releaseLater(row.Abandon)
	return result, err
}

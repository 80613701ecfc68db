package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Resume goes on with an unfinished run, unless a living process has it.
func (s *Session) Resume(ctx context.Context, id string) (Result, error) {
	if err := s.agent.catchUp(ctx); err != nil {
		return Result{}, err
	}
	var row runs.Run
	var result Result
	err := s.agent.store.Update(context.WithoutCancel(ctx), s.agent.id, func(tx *store.Tx) (err error) {
		if err := s.agent.executor.Watcher.Admit(tx); err != nil {
			return err
		}
		if row, err = runs.Find(tx, id); err != nil {
			return err
		}
		disposition, err := s.takeUp(tx, &row)
		if err != nil {
			return err
		}
		result, err = s.resultOf(tx, row, disposition)
		return err
	})
	if err != nil || result.Disposition != runs.Resume {
		return result, err
	}
	return s.resume(ctx, row)
}

func (s *Session) takeUp(tx *store.Tx, row *runs.Run) (runs.Disposition, error) {
	if !row.Status.Unfinished() {
		return runs.Finished, nil
	}
	if row.Agent != tx.Agent() {
		return 0, fmt.Errorf("run %s belongs to agent `%s`", row.ID, row.Agent)
	}
	if held, err := row.Held(tx); err != nil || held {
		return runs.Elsewhere, err
	}
	key := ""
	if row.OnHold() {
		started, err := runs.StartOf(tx, row.ID)
		if err != nil {
			return 0, err
		}
		key = started.WholeKey()
	}
	return s.pass.TakeUp(tx, row, s.wishes(key))
}

// resumption returns a run that has yet to load its records.
func (s *Session) resumption(row runs.Run) *liveRun {
	recorder := &action.Recorder{Store: s.agent.store, Row: row}
	return &liveRun{Recorder: recorder, current: s.agent.current.Load(), age: stale, pauses: 1, asked: true}
}

func (s *Session) resume(ctx context.Context, row runs.Run) (Result, error) {
	// The answer that wakes a run may follow a new signing by a moment, so an earlier look at the layers will not do.
	if err := s.agent.refresh(ctx, 0); err != nil {
		return s.abandon(row, err)
	}
	run := s.resumption(row)
	err := s.agent.store.View(context.WithoutCancel(ctx), row.Agent, run.load)
	switch {
	case errors.Is(err, errUnfitSource):
		return s.leaveParked(ctx, run, err)
	case errors.Is(err, errOutdated):
		return s.end(ctx, run, runs.Resume, journal.Failed, err.Error())
	case err != nil:
		return s.abandon(row, fmt.Errorf("run %s cannot be resumed: %w", row.ID, err))
	case run.version.isGuard(): // the id has since been given to an agent
		return s.end(ctx, run, runs.Finished, journal.Cancelled, "a call to a guard goes on only when it is sent again")
	case run.started.DryRun:
		return s.end(ctx, run, runs.Finished, journal.Cancelled, "a dry run is not resumed")
	}
	memory, err := s.agent.recall(ctx, run.version)
	if err != nil {
		return s.abandon(row, err)
	}
	return s.drive(ctx, run, runs.Resume, memory[:min(run.started.Memory, len(memory))])
}

// load reads a run's records and compiles the source that it began with.
func (r *liveRun) load(tx *store.Tx) error {
	entries, started, err := readRun(tx, r.Row.ID)
	if err != nil {
		return err
	}
	r.Account = journal.AccountOf(r.Row.ID, entries)
	r.outage = lastOutageIn(entries)
	r.sentAt, r.filled = journal.LastSent(entries)
	began, err := r.current.predecessor(tx, started.Source, started.Language)
	if _, inStore := errors.AsType[*store.Error](err); inStore || errors.Is(err, errUnfitSource) {
		return err
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errOutdated, err)
	}
	if began.digest == r.current.digest {
		r.current = began // the files have not changed, though the language version may have
	}
	r.Preface = new(r.current.name())
	r.playback = openPlayback(began, r.Row.ID, started, entries)
	r.Log = r.log
	return nil
}

var errUnfitSource = errors.New("this version of agentl refuses the stored source")

// leaveParked gives back a run that an upgrade keeps from going on. Its requests and all that it has done still stand.
func (s *Session) leaveParked(ctx context.Context, run *liveRun, cause error) (Result, error) {
	remedy := fmt.Sprintf("`agentl cancel %s` ends the run, and `--again` then runs its record anew", run.Row.ID)
	stopped := &journal.Stopped{
		Status: journal.Waiting, Why: errUnfitSource.Error(), Errors: append(strings.Split(cause.Error(), "\n"), remedy),
	}
	row := run.Row
	row.Status = journal.Waiting
	if row.WaitsFor != runs.ForResolve {
		row.WaitsFor = runs.ForRoom // so that no worker takes it up again at once
	}
	err := s.agent.store.Update(context.WithoutCancel(ctx), s.agent.id, func(tx *store.Tx) error {
		if err := row.Save(tx); err != nil || run.Account.Why == stopped.Why {
			return err
		}
		return journal.Write(tx, row.ID, *stopped)
	})
	if err != nil {
		return s.abandon(run.Row, err)
	}
	run.Account.Note(stopped)
	return Result{Account: run.Account, Disposition: runs.Resume, WaitsFor: row.WaitsFor}, nil
}

// end closes a run whose program is not to go on.
func (s *Session) end(ctx context.Context, run *liveRun, disposition runs.Disposition, status journal.Status, why string) (Result, error) {
	err := s.agent.store.Update(context.WithoutCancel(ctx), s.agent.id, func(tx *store.Tx) error {
		row := run.Row
		if err := row.Save(tx); err != nil {
			return err
		}
		return row.End(tx, status, why)
	})
	if err != nil {
		return s.abandon(run.Row, err)
	}
	run.Account.Note(&journal.Stopped{Status: status, Why: why})
	return Result{Account: run.Account, Disposition: disposition}, nil
}

func readRun(tx *store.Tx, id string) ([]journal.Entry, *journal.Started, error) {
	entries, err := journal.Read(tx, id)
	if err != nil {
		return nil, nil, err
	}
	if at := slices.IndexFunc(entries, journal.Entry.Erased); at >= 0 {
		return entries, nil, fmt.Errorf("%w: its text was erased by record %d", ErrErased, entries[at].ErasedBy)
	}
	if len(entries) > 0 {
		if started, ok := entries[0].Body.(*journal.Started); ok {
			return entries, started, nil
		}
	}
	return nil, nil, fmt.Errorf("the chain does not hold the start of run %s; `agentl audit verify` shows what is wrong with it", id)
}

// openPlayback prepares a run that has records to go through them.
func openPlayback(began *version, id string, started *journal.Started, entries []journal.Entry) *playback {
	log := began.newLog()
	log.Run = id
	log.Open(began.inputPath(), started.Secrets)
	log.Open(began.inputPath(), started.InputAtStart())
	log.Hide(started.SecretKey.Value())
	log.BeginLearning(entries)
	p := newPlayback(began, started, log)
	p.script = script{entries: entries, known: log.Known()}
	return p
}

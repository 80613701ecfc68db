package run

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Options are the settings that the runs of a session share.
type Options struct {
	// Ticks ends a run sooner than its own MAX would. For several agents in a file, it is the number of rounds.
	Ticks int
	// Again lists the finished records to run once more, and the held ones to run: each by its key, the id of its run, or an Outcome.
	Again []string
	// SkipHeld cancels the runs of held records, which are then skipped like those that have been run.
	SkipHeld bool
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
	again   again
	holds   runs.Holds
	tally   tally
	outages outages
	shadows shadows
	warned  sync.Map // the paths whose faults the owner has been told of
	endless bool     // it is a Service
}

// Begin starts a session whose records all have keys.
func (a *Agent) Begin(ctx context.Context, options Options) (*Session, error) {
	return a.beginKeyed(ctx, options, "")
}

func (a *Agent) beginKeyed(ctx context.Context, options Options, inputName string) (*Session, error) {
	if err := refuseGuard(a.Project()); err != nil {
		return nil, err
	}
	return a.begin(ctx, options, inputName, runs.ByKey)
}

func (a *Agent) begin(ctx context.Context, options Options, inputName string, rule runs.Rule) (*Session, error) {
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
		if err := s.again.read(tx, options.Again, rule == runs.ByKey); err != nil {
			return err
		}
		if options.DryRun {
			rule = runs.ByKey // it belongs to no job, and keeps no other process from the file
		}
		if rule == runs.EachTime && inputName != "" {
			if s.holds, err = runs.FindHolds(tx); err != nil {
				return err
			}
		}
		s.pass, err = runs.Begin(tx, holder, inputName, rule)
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
	return a.refresh(ctx, layers.FreshFor)
}

// maintain moves money and can end the agent, which a dry run must not. A guard has no children and earns no living.
func (s *Session) maintain(ctx context.Context) error {
	if s.options.DryRun || s.agent.current.Load().isGuard() {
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
	s.tally.summary.Tools = s.agent.toolUse.take()
	s.tally.summary.Stopped = s.outages.whyStopped()
	return s.tally.summary, cmp.Or(releaseErr, shadowErr)
}

// Run runs a record, or goes on with the run that it has, or skips it. Cancelling ctx parks the run at its next step.
// An error means that the agent can run nothing for now: it is paused (kill.ErrPaused), it has been killed, or its store has failed.
func (s *Session) Run(ctx context.Context, record input.Record) (Result, error) {
	return s.runFrom(ctx, record, origin{})
}

// locateFunc finds the place of a record, in the transaction that assigns it. A record that gets none yet is Undecided.
type locateFunc func(*store.Tx) (input.Place, error)

// origin is what a record needs because of where it comes from. Any of it may be left out.
type origin struct {
	// source is the digest of an earlier source, for which the record was read.
	source string
	locate locateFunc
	// keyAsSent says that the record is a delivery whose key is JSON text.
	keyAsSent bool
	// assigned is told what becomes of the record, in the transaction that decides that. Its error undoes the decision.
	assigned func(*store.Tx, runs.Run, runs.Disposition) error
}

func (s *Session) runFrom(ctx context.Context, record input.Record, from origin) (Result, error) {
	if err := s.agent.catchUp(ctx); err != nil {
		return Result{}, err
	}
	inForce := s.agent.current.Load()
	current, refusal := s.agent.startingVersion(ctx, inForce, from.source)
	if current == nil {
		return Result{}, refusal
	}
	started, log, err := s.openRecord(ctx, current, &record)
	if err != nil {
		return Result{}, err
	}
	memory, err := s.agent.recall(ctx, current)
	if err != nil {
		return Result{}, err
	}
	started.Memory = len(memory)

	claim := s.claim(record, started, log)
	claim.KeyAsSent = from.keyAsSent
	admit := s.agent.executor.Watcher.Admit
	if s.endless && record.Err != nil { // its sender waits for the refusal, and a run that only fails does nothing that a pause stops
		admit = s.agent.executor.Watcher.Check
	}
	var row runs.Run
	var result Result
	err = s.agent.store.Update(context.WithoutCancel(ctx), s.agent.id, func(tx *store.Tx) (err error) {
		if err := admit(tx); err != nil {
			return err
		}
		var disposition runs.Disposition
		if row, disposition, err = s.assign(tx, record, claim, from.locate); err != nil {
			return err
		}
		if from.assigned != nil {
			if err := from.assigned(tx, row, disposition); err != nil {
				return err
			}
		}
		result, err = s.resultOf(tx, row, disposition)
		return err
	})
	switch {
	case err != nil:
		return Result{}, err
	case result.Disposition == runs.Start:
		recorder := &action.Recorder{Store: s.agent.store, Row: row, Log: log, Account: journal.NewAccount(row.ID)}
		run := &liveRun{playback: newPlayback(current, started, log), Recorder: recorder, current: current}
		run.Account.Note(started)
		if refusal != nil {
			return s.leaveParked(ctx, run, refusal)
		}
		run.holdTo(inForce)
		return s.drive(ctx, run, runs.Start, memory)
	case result.Disposition == runs.Resume:
		return s.resume(ctx, row)
	}
	result.Key, result.Line = started.Key, started.Line
	return result, nil
}

// openRecord is opening for a record of the input, from whose fault it also takes the secrets.
func (s *Session) openRecord(ctx context.Context, current *version, record *input.Record) (*journal.Started, *journal.Log, error) {
	earlier, err := s.secretsOfEarlierRun(ctx, current, record)
	if err != nil {
		return nil, nil, err
	}
	started, log := s.opening(current, *record, earlier)
	if record.Err != nil {
		record.Err = errors.New(earlier.Hide(log.Text(record.Err.Error()))) // it may quote a cell
	}
	return started, log, nil
}

// secretsOfEarlierRun returns those that the last run of a record learned on its way, or nil. The record may repeat one.
func (s *Session) secretsOfEarlierRun(ctx context.Context, current *version, record *input.Record) (*secret.Set, error) {
	if !current.learnsSecrets || record.Key == "" && !record.Value.Defined() {
		return nil, nil
	}
	return store.Read(context.WithoutCancel(ctx), s.agent.store, s.agent.id, func(tx *store.Tx) (*secret.Set, error) {
		if record.Key == "" {
			run, found, err := runs.LearnerOf(tx, record.Value)
			if !found {
				return nil, err
			}
			return journal.KeptSecretsOf(tx, run)
		}
		row, found, err := runs.OfKey(tx, record.Key)
		if !found {
			return nil, err
		}
		return journal.KeptSecretsOf(tx.For(row.Agent), row.ID)
	})
}

// opening returns the record that would open a run on an input record, and the log for which it is sealed.
func (s *Session) opening(current *version, record input.Record, earlier *secret.Set) (*journal.Started, *journal.Log) {
	log := current.newLog()
	log.Known().Include(s.agent.live.Secrets())
	if current.isGuard() {
		current.learnStrayArguments(log, record.Value)
	}
	secrets := log.Seal(current.inputPath(), record.Secrets) // first, since the other columns may repeat them
	sealed, preview := log.SealInput(current.inputPath(), record.Value, current.learnsSecrets && record.Err == nil)
	started := &journal.Started{
		Source: current.digest, Signed: current.signed, Key: record.Key, Line: record.Line,
		Input: sealed, Preview: preview, Functions: slices.Sorted(maps.Keys(s.agent.config.Sensors)),
		Ticks: s.options.Ticks, DryRun: s.options.DryRun, Language: current.language, Secrets: secrets,
	}
	shownKey := journal.ShownKey(journal.ShownKey(record.Key, earlier), log.Known())
	if record.Key != "" && (shownKey != record.Key || current.layout.WithholdsKey()) {
		started.Key, started.SecretKey = expr.Withheld, log.SealSecret(value.String(record.Key))
	}
	log.BeginLearning(nil)
	// This run may never meet what an earlier one learned. It takes over only what its record repeats, or the secrets would add up.
	log.Known().AddFoundIn(value.List(value.String(record.Key), record.Value), earlier)
	return started, log
}

func (s *Session) assign(tx *store.Tx, record input.Record, claim runs.Claim, locate locateFunc) (runs.Run, runs.Disposition, error) {
	if record.Err != nil || s.options.DryRun {
		row, erased, err := runs.OfErasedKey(tx, s.agent.current.Load().layout.Key, record.Key)
		if err != nil || erased {
			return row, runs.Finished, err
		}
	}
	switch {
	case record.Err != nil && s.options.DryRun:
		return s.pass.RejectDry(tx, claim, record.Err.Error())
	case record.Err != nil:
		return s.pass.Reject(tx, claim, record.Err.Error())
	case s.options.DryRun:
		row, err := s.pass.Insert(tx, runs.Claim{Open: claim.Open})
		return row, runs.Start, err
	case locate != nil:
		place, err := locate(tx)
		if err != nil || place.Slot == "" {
			return runs.Run{}, runs.Undecided, err
		}
		record.Place = place
	}
	row, disposition, err := s.pass.Assign(tx, claim.At(record.Place))
	if err == nil && disposition == runs.Start {
		err = s.holds.Replace(tx, record.Value, row.ID)
	}
	return row, disposition, err
}

// resultOf tells what became of a record before any program ran.
func (s *Session) resultOf(tx *store.Tx, row runs.Run, disposition runs.Disposition) (result Result, err error) {
	result = Result{Account: journal.NewAccount(row.ID), Disposition: disposition}
	result.Status = row.Status
	if disposition == runs.Held || disposition == runs.Rejected {
		result.WaitsFor = row.WaitsFor
		result.Account, err = runs.AccountOf(tx, row)
	}
	if disposition == runs.Held && len(s.agent.current.Load().layout.Key) == 0 {
		result.Why = runs.Advise(result.Why)
	}
	return result, err
}

// wishes returns a claim that holds only what the owner has asked for.
func (s *Session) wishes(key string) runs.Claim {
	return runs.Claim{
		Again:    func(tx *store.Tx, run runs.Run) (bool, error) { return s.again.wants(tx, key, run) },
		DropHeld: s.options.SkipHeld,
	}
}

func (s *Session) claim(record input.Record, started *journal.Started, log *journal.Log) runs.Claim {
	content := record.Content
	if content == nil {
		content = value.AppendExact(nil, record.Value)
	}
	claim := s.pass.Claim(s.wishes(record.Key), record.Key, content)
	log.Add(started) // here, because a transaction holds the other runs up
	claim.Open = func(tx *store.Tx, run string, rejected bool) error {
		log.Run = run
		if !rejected {
			return log.Flush(tx)
		}
		log.Drop()
		started.Rejected = true
		log.Add(started)
		return log.Flush(tx)
	}
	claim.Alike = func(then *journal.Started) bool {
		if then.Source == started.Source {
			return value.Equal(then.Input.Value(), record.Value) // as when a file was saved again with 2.0 for 2
		}
		return then.Source != "" && runs.AgreeWhereBothSpeak(then.Input.Value(), record.Value)
	}
	return claim
}

// drive reports no status for a run whose end could not be recorded.
func (s *Session) drive(ctx context.Context, run *liveRun, disposition runs.Disposition, memory []engine.Remembered) (Result, error) {
	run.session, run.agent = s, s.agent
	if err := run.drive(ctx, memory); err != nil {
		return s.abandon(run.Row, err)
	}
	return Result{
		Account: run.Account, Disposition: disposition, WaitsFor: run.Row.WaitsFor, deferral: run.deferral, postponed: run.postponed,
	}, s.agent.Err()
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

package run

import (
	"context"
	"errors"
	"time"

	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// liveRun is one run under this process's lease. It is the outside of its playback.
type liveRun struct {
	*playback
	*action.Recorder
	session *Session
	agent   *Agent
	// current is the version that was in force when the run started or resumed. The playback has the one that it began with.
	current *version
	// ctx ends with Ctrl-C and with a kill.
	ctx    context.Context
	senses *bind.Senses

	age age
	// pauses counts those that this process knows of, and surveyed those that a recheck has followed.
	pauses, surveyed int
	// rechecked says that the action in hand has had its sensors read again.
	rechecked bool
	asked     bool // the run has put something in the inbox

	// outage is what a resumed run was parked on, until it has tried that call again.
	outage    lastOutage
	postponed time.Time // see Result
	deferral  *deferral // see Result
	parkedOn  parkedState
	// sentAt is when a resumed run's last call was first sent, and filled is the digest of the readings in its request.
	sentAt time.Time
	filled string

	// incoming is set in the run of a guard, and receipt is what came of its one action in this process.
	incoming *Incoming
	receipt  action.Receipt
	// sent says that this process has sent that action, and sentEffect that its tool has an effect too.
	sent, sentEffect bool
}

// age says whether a run's readings are from before a pause. Until they are fresh, those behind each action are taken again.
type age uint8

const (
	fresh age = iota
	stale
	// ticked is stale, in a tick that began after the pause. Such a tick's first look at the world makes the run fresh.
	ticked
)

func (a *age) noteReading() {
	if *a == ticked {
		*a = fresh
	}
}

// parked unwinds the engine for a run that will go on later.
type parked struct {
	waitsFor runs.Wait
	why      string
}

func (p *parked) Error() string { return p.why }

var (
	errInterrupted = &parked{waitsFor: runs.ForNothing, why: "it was interrupted"}
	// errDryRunEnds ends a dry run at the first thing that only a real one could learn.
	errDryRunEnds = errors.New("the dry run ends here")
	// errOutdated fails a run that cannot go on under the source that it began with.
	// If it has not acted, its record is tried again under the current one.
	errOutdated = errors.New("the run cannot go on under the source that it began with")
)

// drive runs the program until it ends or parks, and records which. After an error, that is not recorded.
func (r *liveRun) drive(ctx context.Context, memory []engine.Remembered) error {
	stopped, remembered, err := r.playObserved(ctx, memory)
	if err != nil {
		return err
	}
	r.stop(stopped, remembered)
	return r.Commit(r.ctx, nil)
}

// play runs the program until it ends or parks, and says which.
func (r *liveRun) play(ctx context.Context, memory []engine.Remembered) (*journal.Stopped, []engine.Remembered, error) {
	ctx, release := r.agent.untilKilled(ctx)
	defer release()
	if r.incoming == nil { // a guard's call is over at its one action, which the pause refuses or lets finish
		ctx, release = r.agent.executor.Watcher.UntilPaused(ctx)
		defer release()
	}
	r.ctx, r.outside = ctx, r
	r.senses = r.agent.executor.Bindings.Senses(r.keptValue)
	r.log.Known().Include(r.agent.live.Secrets())
	r.senses.Secrets = bind.Secrets{Paths: r.log.Paths(), Known: r.log.Known()}
	if r.incoming != nil {
		r.senses.Relay = r.incoming.Relay
	} else if r.onRecord() && r.started.Key == "" {
		r.log.OnLearning = func(tx *store.Tx) error { return runs.NoteLearner(tx, r.started.Input.Value(), r.log.Run) }
	}
	options := engine.Options{Memory: memory}
	tracer := r.newTracer(r.onRecord())
	if trace := r.session.options.Trace; trace != nil {
		tracer.write = func(line string) { trace(r.Row.ID, line) }
		options.Trace = tracer.take
	}
	report, halt := r.run(options)
	tracer.flush()
	halt = r.orPaused(halt)
	if _, parks := errors.AsType[*parked](halt); parks {
		r.pause()
	}
	stopped := r.stopped(&report)
	return stopped, report.Memory, r.interpret(halt, stopped)
}

// interpret says what a halt makes of the run. It returns a halt after which nothing more can safely be written.
func (r *liveRun) interpret(halt error, stopped *journal.Stopped) error {
	r.Row.WaitsFor = runs.ForNothing
	pause, isPause := errors.AsType[*parked](halt)
	switchErr := r.agent.Err()
	switch {
	case halt == nil:
		r.judgeWentWithout(stopped)
	case errors.Is(halt, errDryRunEnds), isPause && r.started.DryRun:
		stopped.Why = halt.Error()
	case errors.Is(halt, ErrDiverged):
		stopped.Status, stopped.Errors = journal.Failed, append(stopped.Errors, halt.Error())
	case errors.Is(halt, errOutdated), errors.Is(halt, errUnusable):
		stopped.Status, stopped.Why = journal.Failed, halt.Error()
	case !isPause && !errors.Is(halt, switchErr):
		return halt
	case kill.Final(switchErr):
		stopped.Status, stopped.Why = journal.Killed, switchErr.Error()
	case isPause:
		stopped.Status, stopped.Why, r.Row.WaitsFor = journal.Waiting, r.log.Text(pause.why), pause.waitsFor
	default:
		stopped.Status, stopped.Why = journal.Waiting, switchErr.Error()
	}
	return nil
}

// stop readies the run's last transaction.
func (r *liveRun) stop(stopped *journal.Stopped, remembered []engine.Remembered) {
	r.Row.Status = stopped.Status
	late := r.log.LateSecrets()
	finished := stopped.Status == journal.Done || stopped.Status == journal.Failed
	if finished && len(remembered) > 0 && !r.started.DryRun {
		markSecrets(remembered, late)
		stopped.Remembered = r.sealMemory(remembered)
		r.log.Later(func(tx *store.Tx) error { return runs.Remember(tx, remembered) })
	}
	if r.started.Preview.Withheld != "" && !stopped.Status.Unfinished() {
		stopped.Input = journal.Plain(r.log.Show(r.version.inputPath(), r.started.Input.Value()))
	}
	// A resumed run that parks again at once, and for the same reason, leaves no record.
	if r.Preface != nil && stopped.Status == journal.Waiting && r.Account.Status == journal.Waiting && r.Account.Why == stopped.Why {
		r.Account.Note(stopped)
	} else {
		r.Record(stopped)
	}
	r.withhold(late)
	if r.asked && !stopped.Status.Unfinished() {
		r.log.Later(func(tx *store.Tx) error {
			inbox.VoidRun(tx, r.Row.ID)
			return nil
		})
	}
}

// withhold takes what the run has learned on its way out of its account, the tallies' figures and the ledger's statement.
func (r *liveRun) withhold(late *secret.Set) {
	if late == nil {
		return
	}
	if !r.started.DryRun {
		r.log.Later(func(tx *store.Tx) error { return journal.NoteSecretFigures(tx, r.log.Run, late) })
	}
	r.Account.Withhold(late)
	r.log.Later(func(tx *store.Tx) error {
		for _, payment := range r.payments {
			if err := runs.MarkIfSecret(tx, payment, late); err != nil {
				return err
			}
		}
		return nil
	})
}

// markSecrets marks what was remembered before it turned out to hold a secret, which a later run would not know by its text.
func markSecrets(remembered []engine.Remembered, late *secret.Set) {
	for i, added := range remembered {
		if _, found := late.FindIn(value.List(added.Records...)); found {
			remembered[i].Secret = true
		}
	}
}

func (r *liveRun) sealMemory(remembered []engine.Remembered) []journal.Memory {
	sealed := make([]journal.Memory, len(remembered))
	for i, added := range remembered {
		sealed[i].Key = added.Key
		records := value.List(added.Records...)
		if added.Secret {
			sealed[i].Records = r.log.SealSecret(records)
		} else {
			sealed[i].Records = r.log.Seal(added.Key, records)
		}
	}
	return sealed
}

// commitWhileAlive is commit for what must not follow a kill, such as a new request.
func (r *liveRun) commitWhileAlive(also func(*store.Tx) error) error {
	return r.Commit(r.ctx, func(tx *store.Tx) error {
		if err := r.agent.executor.Watcher.Check(tx); err != nil {
			return err
		}
		return also(tx)
	})
}

func (r *liveRun) step() error {
	r.senses.Forget()
	if err := r.agent.Err(); err != nil {
		return err
	}
	switch {
	case !r.script.spent(): // a run that stopped among its records would forget what it waits for
	case r.ctx.Err() != nil:
		return errInterrupted
	case r.log.Long():
		return r.Commit(r.ctx, nil)
	}
	return nil
}

func (r *liveRun) tick(agent string) error {
	if r.incoming != nil {
		return nil // a guard has nothing to maintain, and its one decision reads the kill flag
	}
	// A delegate's ticks pass within one tick of its caller, whose readings stay as old as they were.
	if r.script.spent() && r.age == stale && r.version.hasAgent(agent) {
		r.age = ticked
	}
	if r.script.spent() && !r.started.DryRun && r.agent.maintenanceDue() {
		if err := r.SaveResult(r.ctx); err != nil {
			return err
		}
		if err := r.agent.maintain(r.ctx); err != nil {
			return r.orInterrupted(err)
		}
	}
	return r.agent.executor.Watcher.Tick()
}

// orInterrupted takes an error that Ctrl-C or a kill caused for what it is.
func (r *liveRun) orInterrupted(err error) error {
	if _, stopped := errors.AsType[*kill.Error](err); stopped {
		_ = r.agent.executor.Watcher.Poll() // so that Err reports it
	} else if err == nil || r.ctx.Err() == nil {
		return err
	}
	if err := r.agent.Err(); err != nil {
		return err
	}
	return errInterrupted
}

func (*liveRun) review(*engine.Action, *journal.Decided) error { return nil }

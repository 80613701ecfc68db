package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/riverqueue/river"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// ending is how an attempt at a task ended. It is kept in the task's metadata, with the run's id.
type ending string

const (
	endDone    ending = "done"
	endSkipped ending = "skipped"
	endFailed  ending = "failed"
	endInDoubt ending = "in_doubt"
	endWaiting ending = "waiting"
	endKilled  ending = "killed"
	// endAgain is an attempt that was cut short, or found its run in other hands.
	endAgain ending = "again"
)

// attempt is what came of one try at a task.
type attempt struct {
	Progress
	ending ending
	err    error
	snooze time.Duration // until the next try; 0 if the task is over
}

// longestSnooze is also how soon a run that waits for a human is looked at, should its waking be missed.
const longestSnooze = time.Hour

// NextRetry is for failures of the worker or the store. A run that fails is finished, and is not tried again.
func (w *Worker) NextRetry(job *river.Job[task]) time.Time {
	return time.Now().Add(min(250*time.Millisecond<<min(job.Attempt, 20), 5*time.Minute))
}

// Work is called by the queue for each attempt at a record.
func (w *Worker) Work(ctx context.Context, job *river.Job[task]) error {
	w.active.Store(job.ID, nil)
	defer w.active.Delete(job.ID)
	start := time.Now()
	a := w.try(ctx, job)
	w.metrics.count(job.Args.Agent, a.ending, time.Since(start))

	if err := errors.Join(river.MetadataSet(ctx, "ending", a.ending), river.MetadataSet(ctx, "run", a.Run)); err != nil {
		return err
	}
	facts := []any{"agent", job.Args.Agent, "job", job.Args.ID, "line", job.Args.Line, "run", a.Run, "ending", a.ending}
	switch {
	case a.ending == endKilled:
		w.log.Warn("record dropped", facts...)
		return river.JobCancel(errors.New("the agent has ended"))
	case a.err != nil:
		w.log.Error("record will be tried again", append(facts, "error", a.err)...)
		return a.err
	case a.Why != "":
		facts = append(facts, "why", a.Why)
	}
	if a.snooze > 0 {
		w.log.Info("record parked", facts...)
		return river.JobSnooze(a.snooze)
	}
	w.log.Info("record finished", facts...)
	return nil
}

func (w *Worker) try(ctx context.Context, job *river.Job[task]) (a attempt) {
	a.Progress, a.err = w.advance(ctx, job.Args)
	if a.err == nil && a.Skipped {
		a.err = w.dropIfErased(ctx, job)
	}
	switch {
	case kill.Final(a.err) || a.Status == journal.Killed:
		a.ending = endKilled
	case errors.Is(a.err, kill.ErrPaused):
		a.ending, a.snooze, a.Why = endWaiting, longestSnooze, a.err.Error()
		a.err = river.MetadataSet(ctx, "paused", job.Args.Agent) // see wakeResumed
	case a.err != nil || ctx.Err() != nil && a.Status.Unfinished():
		a.ending = endAgain
		w.release(ctx, job.Args)
		if ctx.Err() != nil { // this worker is stopping, and another can go on at once
			a.err, a.snooze = nil, time.Millisecond
		}
	case a.Status.Unfinished():
		a.ending, a.snooze, a.err = w.parked(ctx, job, a.Progress)
	case a.Skipped:
		a.ending = endSkipped
	case a.Status == journal.Failed:
		a.ending = endFailed
	default:
		a.ending = endDone
	}
	return a
}

func (w *Worker) advance(ctx context.Context, t task) (Progress, error) {
	if t.Erased {
		return Progress{Status: journal.Done, Skipped: true}, nil
	}
	job, err := w.latest(ctx, t.Job)
	if err != nil {
		return Progress{}, err
	}
	if t.Run != "" {
		return w.sessions.with(ctx, job, func(s Session) (Progress, error) { return s.Resume(ctx, t.Run) })
	}
	record, err := t.record()
	if err != nil {
		return Progress{}, err
	}
	return w.sessions.with(ctx, job, func(s Session) (Progress, error) {
		progress, err := s.Run(ctx, record, t.Source)
		if err == nil && progress.Skipped && progress.Status == journal.Waiting { // this very session parked it
			return s.Resume(ctx, progress.Run)
		}
		return progress, err
	})
}

// parked says when to try an unfinished run again. An obstacle is tried at intervals that double.
func (w *Worker) parked(ctx context.Context, job *river.Job[task], progress Progress) (ending, time.Duration, error) {
	run, err := store.Read(ctx, w.store, job.Args.Agent, func(tx *store.Tx) (runs.Run, error) { return runs.Find(tx, progress.Run) })
	switch {
	case err != nil || run.Status != journal.Waiting || run.WaitsFor == runs.ForNothing:
		return endAgain, time.Second, err
	case run.WaitsFor == runs.ForHuman || run.WaitsFor == runs.ForOwner:
		return endWaiting, longestSnooze, river.MetadataSet(ctx, "setbacks", 0)
	case run.WaitsFor == runs.ForResolve && !progress.Resends:
		return endInDoubt, longestSnooze, river.MetadataSet(ctx, "setbacks", 0)
	}
	snooze, err := backOff(ctx, job)
	if run.WaitsFor == runs.ForResolve {
		return endInDoubt, snooze, err
	}
	return endWaiting, min(snooze, progress.longestWait()), err
}

// longestWait lets a deferred run go on soon after its rule allows it. Nothing tells when an office opens or a doubt ends,
// but a try that meets the same deferral adds nothing to the chain.
func (p Progress) longestWait() time.Duration {
	switch {
	case !p.Deferred:
		return longestSnooze
	case p.RoomAt.IsZero():
		return time.Minute
	}
	return max(time.Until(p.RoomAt), time.Second)
}

// backOff counts one more attempt in a row that met an obstacle, and returns the wait after it.
// The task's age would not do: a run that has waited a day for its approval must not wait an hour after one refused connection.
func backOff(ctx context.Context, job *river.Job[task]) (time.Duration, error) {
	const firstSnooze, mostDoublings = 2 * time.Second, 11
	var noted struct {
		Setbacks uint `json:"setbacks"`
	}
	if err := json.Unmarshal(job.Metadata, &noted); err != nil {
		return 0, err
	}
	snooze := min(firstSnooze<<min(noted.Setbacks, mostDoublings), longestSnooze)
	return snooze, river.MetadataSet(ctx, "setbacks", noted.Setbacks+1)
}

// release gives up a run that a failure left in this worker's name. Nobody else could take it while the worker lives.
func (w *Worker) release(ctx context.Context, t task) {
	for start := time.Now(); ; start = time.Now() {
		err := w.store.Update(ctx, t.Agent, func(tx *store.Tx) error {
			run, found, err := t.findRun(tx)
			if found && run.Status == journal.Running && run.Holder == w.holder {
				run.Take(tx, "", 0)
			}
			return err
		})
		if err == nil || !rest(ctx, start, 250*time.Millisecond) {
			return
		}
	}
}

func (t task) findRun(tx *store.Tx) (runs.Run, bool, error) {
	if t.Run == "" {
		return runs.OfRecord(tx, string(t.Key), t.Place)
	}
	run, err := runs.Find(tx, t.Run)
	return run, err == nil, err
}

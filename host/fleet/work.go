package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/riverqueue/river"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/pace"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// attempt is what came of one try at a task.
type attempt struct {
	Progress
	ending pace.Ending // it is kept in the task's metadata, with the run's id
	err    error
	snooze time.Duration // until the next try; 0 if the task is over
}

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
	w.attempts.Count(job.Args.Agent, string(a.ending), time.Since(start))

	if err := errors.Join(river.MetadataSet(ctx, "ending", a.ending), river.MetadataSet(ctx, "run", a.Run)); err != nil {
		return err
	}
	facts := []any{"agent", job.Args.Agent, "job", job.Args.ID, "line", job.Args.Line, "run", a.Run, "ending", a.ending}
	switch {
	case a.ending == pace.Killed:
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
		a.ending = pace.Killed
	case errors.Is(a.err, kill.ErrPaused):
		a.ending, a.snooze, a.Why = pace.Waiting, pace.LongestWait, a.err.Error()
		a.err = river.MetadataSet(ctx, "paused", job.Args.Agent) // see wakeResumed
	case a.err != nil || ctx.Err() != nil && a.Status.Unfinished():
		a.ending = pace.Again
		w.release(ctx, job.Args)
		if ctx.Err() != nil { // this worker is stopping, and another can go on at once
			a.err, a.snooze = nil, time.Millisecond
		}
	case a.Status.Unfinished():
		a.ending, a.snooze, a.err = w.parked(ctx, job, a.Progress)
	default:
		a.ending = a.Ending()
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

// parked says when to try an unfinished run again.
func (w *Worker) parked(ctx context.Context, job *river.Job[task], progress Progress) (pace.Ending, time.Duration, error) {
	run, err := store.Read(ctx, w.store, job.Args.Agent, func(tx *store.Tx) (runs.Run, error) { return runs.Find(tx, progress.Run) })
	if err != nil {
		return pace.Again, time.Second, err
	}
	var noted struct {
		Setbacks int `json:"setbacks"`
	}
	if err := json.Unmarshal(job.Metadata, &noted); err != nil {
		return pace.Again, time.Second, err
	}
	next := progress.After(run, noted.Setbacks)
	return next.Ending, next.Wait, river.MetadataSet(ctx, "setbacks", next.Setbacks)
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
		if err == nil || !pace.Rest(ctx, start, 250*time.Millisecond) {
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

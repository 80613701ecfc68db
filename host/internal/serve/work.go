package serve

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run"
	"github.com/agentl-dev/agentl/host/internal/run/deliveries"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/pace"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// shift is the work on an agent from one opening to the next.
type shift struct {
	*agent
	service *run.Service
	store   *store.Store
}

const (
	// upkeepInterval is how often a process looks for what another has left undone, and for newly signed layers.
	upkeepInterval = 500 * time.Millisecond
	// defaultEvery is the rest between two readings of an input.
	defaultEvery = time.Minute
)

// work returns when ctx ends, or with the reason why the agent must be opened anew.
func (a *agent) work(ctx context.Context, service *run.Service) error {
	s := shift{agent: a, service: service, store: a.server.store}
	jobs := a.server.config.Jobs
	duties := []func(context.Context) error{
		lane{jobs: jobs, find: s.findDeliveries, perform: s.deliver, interval: upkeepInterval, wake: a.arrived}.run,
		lane{jobs: jobs, find: s.findRuns(runs.Due), perform: s.attend, interval: pace.Prompt}.run,
		lane{jobs: jobs, find: s.findOrphans, perform: s.resume, interval: upkeepInterval}.run,
		s.tend,
	}
	if a.polls {
		duties = append(duties, s.poll)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var working sync.WaitGroup
	for _, duty := range duties {
		working.Go(func() { stop(duty(ctx)) })
	}
	working.Wait()
	return cmp.Or(service.Err(), context.Cause(ctx))
}

func (s shift) tend(ctx context.Context) error {
	for action.Sleep(ctx, upkeepInterval) {
		if err := s.service.Tend(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s shift) findDeliveries(ctx context.Context, limit int) (due []task, err error) {
	oldest, err := store.Read(ctx, s.store, s.id, func(tx *store.Tx) ([]deliveries.Queued, error) { return deliveries.Oldest(tx, limit) })
	for _, delivery := range oldest {
		due = append(due, task{id: delivery.Name, group: delivery.KeyHash})
	}
	return due, err
}

func (s shift) findRuns(query func(*store.Tx, int) ([]string, error)) func(context.Context, int) ([]task, error) {
	return func(ctx context.Context, limit int) (due []task, err error) {
		ids, err := store.Read(ctx, s.store, s.id, func(tx *store.Tx) ([]string, error) { return query(tx, limit) })
		for _, id := range ids {
			due = append(due, task{id: id, group: id})
		}
		return due, err
	}
}

// findOrphans reads every unfinished run, and so rests for longer where many are parked.
func (s shift) findOrphans(ctx context.Context, limit int) ([]task, error) {
	began := time.Now()
	orphans, err := s.findRuns(runs.Orphans)(ctx, limit)
	if err == nil && len(orphans) == 0 {
		pace.Rest(ctx, began, 0)
	}
	return orphans, err
}

func (s shift) deliver(ctx context.Context, name string) {
	s.attempt(ctx, func() (pace.Progress, error) { return s.service.Deliver(ctx, name) })
}

func (s shift) resume(ctx context.Context, id string) {
	s.attempt(ctx, func() (pace.Progress, error) { return s.service.Resume(ctx, id) })
}

// attend resumes a run that is due, if that is worth a try. Otherwise it only sets its timer, as for one that another process has parked.
func (s shift) attend(ctx context.Context, id string) {
	worthATry, err := store.Read(ctx, s.store, s.id, func(tx *store.Tx) (bool, error) { return isWorthATry(tx, id) })
	if worthATry {
		s.resume(ctx, id)
		return
	}
	if err == nil {
		// Only a try shows whether an action in doubt can be sent again.
		_, err = s.schedule(ctx, pace.Progress{Run: id, Resends: true, Skipped: true})
	}
	if err != nil {
		s.recoverFrom(ctx, id, err)
	}
}

func isWorthATry(tx *store.Tx, id string) (bool, error) {
	parked, err := runs.Find(tx, id)
	if err != nil {
		return false, err
	}
	if parked.WaitsFor != runs.ForRoom && parked.WaitsFor != runs.ForResolve {
		return parked.Ready(tx)
	}
	timer, err := parked.Timer(tx)
	return err == nil && !timer.At.IsZero() && !timer.At.After(tx.Now()), err
}

// attempt makes one try at a record, and sees to it that there is another if it needs one.
func (s shift) attempt(ctx context.Context, try func() (pace.Progress, error)) {
	const whileElsewhere = 50 * time.Millisecond
	if !s.service.AwaitResume(ctx) { // the agent has stopped, which tend is about to see
		<-ctx.Done()
		return
	}
	began := time.Now()
	progress, err := try()
	switch {
	case errors.Is(err, deliveries.ErrGone) || errors.Is(err, kill.ErrPaused):
	case err != nil:
		s.recoverFrom(ctx, progress.Run, err)
	case progress.Skipped && progress.Status != journal.Waiting && !isFinished(progress.Status):
		action.Sleep(ctx, whileElsewhere)
	default:
		s.conclude(ctx, progress, time.Since(began))
	}
}

// isFinished is false for the empty status of a run whose lease was lost.
func isFinished(status journal.Status) bool { return status != "" && !status.Unfinished() }

// conclude logs and counts an attempt, and sets the timer of its run if that is parked.
func (s shift) conclude(ctx context.Context, progress pace.Progress, took time.Duration) {
	ending, message := progress.Ending(), "record finished"
	if progress.Status.Unfinished() {
		next, err := s.schedule(context.WithoutCancel(ctx), progress)
		if err != nil {
			s.recoverFrom(ctx, progress.Run, err)
			return
		}
		ending, message = next.Ending, "record parked"
	}
	s.server.attempts.Count(s.id, string(ending), took)
	if progress.Why == "" {
		s.log.Info(message, "run", progress.Run, "ending", ending)
		return
	}
	s.log.Info(message, "run", progress.Run, "ending", ending, "why", progress.Why)
}

// recoverFrom waits after a failure, since what failed is still due.
func (s shift) recoverFrom(ctx context.Context, id string, err error) {
	if ctx.Err() == nil && !kill.Final(err) {
		s.log.Error("record will be tried again", "run", id, "error", err)
	}
	action.Sleep(ctx, time.Second)
}

// schedule sets the timer of a parked run. It holds the agent's lock, so an answer comes either before it, and is seen here,
// or after it, and makes the run due again.
func (s shift) schedule(ctx context.Context, progress pace.Progress) (next pace.Next, err error) {
	err = s.store.Update(ctx, s.id, func(tx *store.Tx) error {
		parked, err := runs.Find(tx, progress.Run)
		if err != nil {
			return err
		}
		timer, err := parked.Timer(tx)
		if err != nil {
			return err
		}
		next = progress.After(parked, timer.Setbacks)
		ready, err := parked.Ready(tx)
		if err != nil || ready || parked.Status != journal.Waiting {
			return err
		}
		if progress.Skipped && timer.At.After(tx.Now()) { // whoever made the last try knew better
			return nil
		}
		at := tx.Now().Add(next.Wait)
		deadline, err := inbox.NextDeadline(tx, parked.ID)
		if !deadline.IsZero() && deadline.Before(at) {
			at = deadline
		}
		parked.SetTimer(tx, runs.Timer{At: at, Setbacks: next.Setbacks})
		return err
	})
	return next, err
}

// poll reads an input that nobody pushes, again and again. No fault of the input ends it, since the next reading may do.
func (s shift) poll(ctx context.Context) error {
	every := cmp.Or(s.server.config.Every, defaultEvery)
	for s.service.AwaitResume(ctx) {
		summary, retryAfter, err := s.service.Poll(ctx, s.server.config.Jobs, func(progress pace.Progress, took time.Duration) {
			if !progress.Skipped {
				s.conclude(ctx, progress, took)
			}
		})
		switch {
		case ctx.Err() != nil || s.service.Err() != nil:
			return s.service.Err()
		case err != nil:
			s.log.Error("the input will be read again", "error", err)
		case summary.Stopped != "":
			s.log.Warn("the input will be read again", "why", summary.Stopped)
		}
		if !action.Sleep(ctx, max(every, retryAfter)) {
			return nil
		}
	}
	return s.service.Err()
}

package run

// This file is what a batch does about `agentl pause`. Each run parks as it does for Ctrl-C, so a call in flight finishes.
// A plain batch then stops. One that is meant to stay keeps its records in hand, and goes on when the owner resumes the agent.

import (
	"context"
	"errors"
	"fmt"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
)

var errPaused = &parked{waitsFor: runs.ForNothing, why: kill.ErrPaused.Error()}

// StillPaused is Paused for a caller that must not miss a resumption which has just returned.
func (a *Agent) StillPaused(ctx context.Context) (bool, error) {
	return a.executor.Watcher.StillPaused(ctx)
}

// orPaused parks a run that the pause has refused or interrupted.
func (r *liveRun) orPaused(halt error) error {
	paused, _ := r.agent.Paused()
	if errors.Is(halt, kill.ErrPaused) || paused && errors.Is(halt, errInterrupted) {
		return errPaused
	}
	return halt
}

func (b *Batch) outlastsPause() bool { return b.Wait || b.repeats }

// runUnlessPaused runs a batch that stops at a pause.
func (a *Agent) runUnlessPaused(ctx context.Context, batch Batch) (Summary, error) {
	if paused, err := a.StillPaused(ctx); paused || err != nil {
		return Summary{Stopped: errPaused.why, Paused: true}, err
	}
	unpaused, release := a.executor.Watcher.UntilPaused(ctx)
	defer release()
	summary, err := a.runBatch(unpaused, batch)
	if errors.Is(err, kill.ErrPaused) {
		summary.Stopped, summary.Paused, err = errPaused.why, true, nil
	}
	if summary.Stopped == errInterrupted.why && ctx.Err() == nil {
		summary.Stopped, summary.Paused = errPaused.why, true
	}
	return summary, err
}

// runThroughPauses runs a batch that waits for the end of each pause.
func (a *Agent) runThroughPauses(ctx context.Context, batch Batch) (Summary, error) {
	if !a.sitOutPause(ctx) {
		return Summary{Stopped: errPaused.why, Paused: true}, a.Err()
	}
	summary, err := a.runBatch(ctx, batch)
	if errors.Is(err, kill.ErrPaused) { // the wait was cut short
		summary.Stopped, summary.Paused, err = errPaused.why, true, nil
	}
	return summary, err
}

// sitOutPause is AwaitResume, which says once for each pause why nothing happens.
func (a *Agent) sitOutPause(ctx context.Context) bool {
	paused, changed := a.Paused()
	if !paused {
		return true
	}
	if a.toldOfPause.Swap(changed) != changed {
		a.config.Warn(fmt.Sprintf("`%s` is paused; this goes on after `agentl resume %[1]s`", a.id))
	}
	return a.AwaitResume(ctx)
}

// throughPauses makes each task wait for the end of a pause that has turned it away or parked its run.
func (b *batchRun) throughPauses(next func() (*task, error)) func() (*task, error) {
	if !b.outlastsPause() {
		return next
	}
	return func() (*task, error) {
		t, err := next()
		if err != nil {
			return nil, err
		}
		attempt := t.run
		t.run = func(ctx context.Context) (Result, error) { return b.outlast(ctx, attempt) }
		return t, nil
	}
}

func (b *batchRun) outlast(ctx context.Context, attempt func(context.Context) (Result, error)) (Result, error) {
	_, changed := b.agent.Paused()
	result, err := attempt(ctx)
	for errors.Is(err, kill.ErrPaused) && b.agent.sitOutPause(ctx) {
		_, changed = b.agent.Paused()
		result, err = attempt(ctx)
	}
	for err == nil && mayBeParkedByPause(&result) && isClosed(changed) && b.agent.sitOutPause(ctx) {
		_, changed = b.agent.Paused()
		resumed, resumeErr := b.session.Resume(ctx, result.Run)
		if errors.Is(resumeErr, kill.ErrPaused) {
			continue
		}
		if !resumed.Skipped() {
			resumed.Disposition = result.Disposition
		}
		result, err = resumed, resumeErr
	}
	return result, err
}

// mayBeParkedByPause includes a run at an outage or in doubt, since a pause also ends the wait before another attempt.
func mayBeParkedByPause(result *Result) bool {
	return result.Status == journal.Waiting && !result.Skipped() && result.WaitsFor != runs.ForHuman && result.postponed.IsZero()
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

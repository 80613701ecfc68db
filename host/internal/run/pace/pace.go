// Package pace says how an attempt at a record ended, and when to make the next. A worker and `serve` both go by it.
package pace

import (
	"context"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
)

// Progress is how an attempt left a record.
type Progress struct {
	Run     string
	Status  journal.Status
	Skipped bool // nothing was run
	Why     string
	// Resends says that the run has an action in doubt which each attempt sends again under its key.
	Resends bool
	// Deferred says that a rule has parked the run, and RoomAt is when that will have room for it, if it is known.
	Deferred bool
	RoomAt   time.Time
}

// Ending is how an attempt ended, as logs and metrics name it.
type Ending string

// The endings.
const (
	Done    Ending = "done"
	Skipped Ending = "skipped"
	Failed  Ending = "failed"
	InDoubt Ending = "in_doubt"
	Waiting Ending = "waiting"
	Killed  Ending = "killed"
	// Again is an attempt that was cut short, or found its run in other hands.
	Again Ending = "again"
)

// Ending is that of an attempt whose run is finished.
func (p Progress) Ending() Ending {
	switch {
	case p.Status == journal.Killed:
		return Killed
	case p.Skipped:
		return Skipped
	case p.Status == journal.Failed:
		return Failed
	}
	return Done
}

// Next says when to try an unfinished run again.
type Next struct {
	Ending Ending
	Wait   time.Duration
	// Setbacks counts the attempts in a row that met an obstacle. The run's age would not do: one that has waited
	// a day for its approval must not wait an hour after one refused connection.
	Setbacks int
}

// LongestWait is also how soon a run that waits for a human is looked at, should its waking be missed.
const LongestWait = time.Hour

// After is for a run that an attempt has left unfinished, after so many setbacks. An obstacle is tried at intervals that double.
func (p Progress) After(run runs.Run, setbacks int) Next {
	switch {
	case run.Status != journal.Waiting || run.WaitsFor == runs.ForNothing:
		return Next{Ending: Again, Wait: time.Second, Setbacks: setbacks}
	case run.WaitsFor == runs.ForHuman || run.WaitsFor == runs.ForOwner:
		return Next{Ending: Waiting, Wait: LongestWait}
	case run.WaitsFor == runs.ForResolve && !p.Resends:
		return Next{Ending: InDoubt, Wait: LongestWait}
	}
	const firstWait, mostDoublings = 2 * time.Second, 11
	wait := min(firstWait<<min(setbacks, mostDoublings), LongestWait)
	if run.WaitsFor == runs.ForResolve {
		return Next{Ending: InDoubt, Wait: wait, Setbacks: setbacks + 1}
	}
	return Next{Ending: Waiting, Wait: min(wait, p.longestDeferral()), Setbacks: setbacks + 1}
}

// longestDeferral lets a deferred run go on soon after its rule allows it. Nothing tells when an office opens or a doubt ends,
// but a try that meets the same deferral adds nothing to the chain.
func (p Progress) longestDeferral() time.Duration {
	switch {
	case !p.Deferred:
		return LongestWait
	case p.RoomAt.IsZero():
		return time.Minute
	}
	return max(time.Until(p.RoomAt), time.Second)
}

// Prompt is how often a process looks for an answer that another has stored.
const Prompt = 20 * time.Millisecond

// Rest pauses between rounds of polling, for longer if the round was costly. It reports whether ctx goes on.
func Rest(ctx context.Context, roundBegan time.Time, least time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(max(least, min(20*time.Since(roundBegan), 5*time.Second))):
		return true
	}
}

package action

import (
	"context"
	"errors"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// A request to a model holds the most that it can cost, and gives nearly all of that back within seconds.
// So whatever would pass but for such holds is crowded out, and waits for them to end. Deciding it at once would park
// or refuse a payment that the agent can afford, by the chance of which requests were in flight.

const (
	// holdPoll is how often a waiter looks whether the requests in flight have left it room.
	holdPoll = 20 * time.Millisecond
	// holdPatience is how long it does so while the books do not move at all, as when a process is frozen.
	holdPatience = 5 * time.Minute
)

// HoldWait is one wait for the holds of requests in flight. The zero value is ready for use.
type HoldWait struct {
	entries  int64 // in the ledger
	lastMove time.Time
}

// Crowded reports whether to wait. If there are holds, it asks helps whether the books without them would be worth waiting for.
func (w *HoldWait) Crowded(tx *store.Tx, books gate.Snapshot, helps func(*gate.Snapshot) bool) (bool, error) {
	totals, err := treasury.CurrentTotals(tx)
	if err != nil || len(totals.Holds) == 0 {
		return false, err
	}
	if totals.Entries != w.entries {
		w.entries, w.lastMove = totals.Entries, time.Now()
	}
	books.Spend("", -totals.Held())
	return time.Since(w.lastMove) < holdPatience && helps(&books), nil
}

// Pause comes between two attempts. It fails if ctx ends first.
func (*HoldWait) Pause(ctx context.Context) error {
	if !Sleep(ctx, holdPoll) {
		return context.Cause(ctx)
	}
	return nil
}

var errCrowded = errors.New("the action is crowded out by calls or requests to a model that are in flight")

// checkCrowding fails with errCrowded if the holds are what stands in the action's way.
func (ad *admission) checkCrowding(tx *store.Tx) error {
	if ad.facts.Resend || !ad.needsTreasury() { // a call that is sent again has its money reserved already
		return nil
	}
	if ad.Incoming != nil && !ad.isPatient() {
		return nil
	}
	crowded, err := ad.wait.Crowded(tx, *ad.facts.Treasury, func(unheld *gate.Snapshot) bool {
		facts := ad.facts
		with := gate.Decide(ad.Call, ad.Rules, facts)
		facts.Treasury = unheld
		without := gate.Decide(ad.Call, ad.Rules, facts)
		return with.Verdict != gate.Permitted && (without.Verdict != with.Verdict || without.By != with.By)
	})
	if crowded {
		return errCrowded
	}
	return err
}

// updateUncrowded repeats a transaction for as long as it fails with errCrowded. Cancelling ctx ends only the wait.
func (e *Executor) updateUncrowded(ctx context.Context, run *Recorder, wait *HoldWait, update func(*store.Tx) error) error {
	uninterrupted := context.WithoutCancel(ctx)
	chargeOrphans := func(tx *store.Tx) error { return treasury.ChargeOrphanedHolds(tx, run.Row.Holder) }
	for {
		err := e.Store.Update(uninterrupted, run.Row.Agent, update)
		if !errors.Is(err, errCrowded) {
			return err
		}
		if err := run.SaveResult(ctx); err != nil {
			return err
		}
		if err := e.Store.Update(uninterrupted, run.Row.Agent, chargeOrphans); err != nil {
			return err
		}
		if err := wait.Pause(ctx); err != nil {
			return err
		}
	}
}

package guard

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/guard/calls"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// This file looks after the calls that nobody sends again: results whose time is up, requests that their client has forgotten,
// and the runs of a process that has died. It sends nothing.

// tidyEvery is how often a guard that stays open does so.
const tidyEvery = 10 * time.Second

func (g *Guard) keepTidy() {
	for action.Sleep(g.closing, tidyEvery) {
		if err := g.tidy(g.closing); err != nil {
			g.agent.Halt(err)
		}
	}
}

func (g *Guard) tidy(ctx context.Context) error {
	var due []calls.Key
	var anyExpired bool
	err := g.view(ctx, func(tx *store.Tx) (err error) {
		if anyExpired, err = calls.AnyExpired(tx); err != nil {
			return err
		}
		due, err = untidy(tx)
		return err
	})
	if err == nil && anyExpired {
		err = g.update(ctx, func(tx *store.Tx) error {
			calls.DropExpired(tx)
			return nil
		})
	}
	for i := 0; err == nil && i < len(due); i++ {
		err = g.tidyCall(ctx, due[i])
	}
	return err
}

// untidy lists the calls whose runs are over, or have been left where they should not stand.
func untidy(tx *store.Tx) (due []calls.Key, err error) {
	entries, err := calls.AllUnanswered(tx)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		now, err := progressOf(tx, entry.Key)
		if err != nil {
			return nil, err
		}
		if now.isParked() && (now.isOver(tx.Now()) || now.wasLeft()) {
			due = append(due, entry.Key)
		}
	}
	return due, nil
}

// wasLeft reports whether a parked call's process has died, or its owner has resolved it.
func (p *progress) wasLeft() bool {
	return p.run.Status == journal.Running || p.run.WaitsFor == runs.ForNothing
}

// isOver reports whether a parked call has been cancelled, or has waited for its client for too long. One in doubt never is.
func (p *progress) isOver(now time.Time) bool {
	switch {
	case p.run.InFlight:
		return false
	case !p.run.Status.Unfinished():
		return true
	case p.run.OnHold(): // it went on in records that a restore has lost, so its approval has been used
		return true
	case p.requestIs(inbox.Rejected):
		return !now.Before(p.request.Answered().Add(calls.RejectionLifetime))
	case p.requestIs(inbox.Approved):
		return !now.Before(p.request.Answered().Add(inbox.Lifetime))
	case p.requestIs(inbox.Pending):
		return !now.Before(p.Expires)
	}
	return !p.wasLeft()
}

// endIfOver ends a parked call that is over, after which the same call is a new one.
func (p *progress) endIfOver(tx *store.Tx) (bool, error) {
	why := "the call was not sent again in time"
	if !p.isOver(tx.Now()) {
		if !p.wasLeft() || p.run.InFlight || p.request != nil {
			return false, nil
		}
		// A call that was left before its decision, or that the owner says was not done, has nothing to go on with.
		account, err := runs.AccountOf(tx, p.run)
		unmade := []journal.Outcome{journal.CallWaiting, journal.CallUndone}
		if err != nil || len(account.Calls) > 0 && !slices.Contains(unmade, account.Calls[0].Outcome) {
			return false, err
		}
		why = "the call was not carried out"
	}
	p.Drop(tx)
	if !p.run.Status.Unfinished() {
		return true, nil
	}
	return true, p.run.End(tx, journal.Cancelled, why)
}

// tidyCall ends a call's run, or has it record how it stands.
func (g *Guard) tidyCall(ctx context.Context, key calls.Key) error {
	var now progress
	taken := false
	err := g.update(ctx, func(tx *store.Tx) (err error) {
		if now, err = progressOf(tx, key); err != nil || !now.isParked() {
			return err
		}
		if isOver, err := now.endIfOver(tx); isOver || err != nil || !now.wasLeft() {
			return err
		}
		g.session.Take(tx, &now.run)
		taken = true
		return nil
	})
	if err != nil || !taken {
		return err
	}
	s := &sending{Guard: g, key: key}
	s.incoming.Unattended = true
	if now.requestIs(inbox.Rejected) {
		s.rejected = now.request.Answered()
	}
	end, err := g.session.ResumeCall(context.WithoutCancel(ctx), now.run, &s.incoming)
	if err == nil {
		_, err = s.conclude(ctx, end)
	}
	if errors.Is(err, errFollow) || errors.Is(err, runs.ErrLeaseLost) {
		return nil
	}
	return err
}

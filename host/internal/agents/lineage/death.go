package lineage

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/money/wallet"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Grace is how long a funded agent lives below treasury.Subsistence with no income. The time for which it is paused does not count.
const Grace = 24 * time.Hour

// Maintain is called at every tick. It pays children what has come due, warns the owner of an agent that has begun to starve,
// and ends one that has starved, for which it returns a *kill.Error. The notice, if any, is already in the inbox.
// With nothing to do it reads one row.
func Maintain(ctx context.Context, s *store.Store, agent string, w wallet.Wallet) (notice string, err error) {
	totals, err := store.Read(ctx, s, agent, treasury.CurrentTotals)
	if err == nil && totals.Pledged > 0 {
		if err := payPledges(ctx, s, agent, w); stopsRun(err) {
			return "", err
		} else if err != nil {
			notice = "a child's endowment cannot be paid for now: " + err.Error()
		}
	}
	if err != nil || totals.PoorSince.IsZero() {
		return notice, err
	}
	if due, err := store.Read(ctx, s, agent, needsVerdict); err != nil || !due {
		return notice, err
	}
	if err := w.Sync(ctx); err != nil { // income that nobody has seen yet must not be missed
		return "", fmt.Errorf("reading the wallet's income: %w", err)
	}
	return checkSurvival(ctx, s, agent)
}

func stopsRun(err error) bool {
	return errors.As(err, new(*store.Error)) || errors.As(err, new(*kill.Error)) || errors.Is(err, context.Canceled)
}

// deadline returns when the agent dies. It is zero for one that is not starving, and while a pause stops the clock.
func deadline(tx *store.Tx) (time.Time, error) {
	totals, err := treasury.CurrentTotals(tx)
	if err != nil || totals.PoorSince.IsZero() {
		return time.Time{}, err
	}
	if pause, err := kill.PauseOf(tx); err != nil || pause != nil {
		return time.Time{}, err
	}
	paused, err := kill.TimePaused(tx, totals.PoorSince)
	return totals.PoorSince.Add(Grace + paused), err
}

func needsVerdict(tx *store.Tx) (bool, error) {
	diesAt, err := deadline(tx)
	if err != nil || diesAt.IsZero() {
		return false, err
	}
	totals, err := treasury.CurrentTotals(tx)
	return !totals.Warned || !tx.Now().Before(diesAt), err
}

func checkSurvival(ctx context.Context, s *store.Store, agent string) (notice string, err error) {
	died := false
	err = s.Update(ctx, agent, func(tx *store.Tx) error {
		if due, err := needsVerdict(tx); err != nil || !due {
			return err
		}
		totals, totalsErr := treasury.CurrentTotals(tx)
		diesAt, err := deadline(tx)
		if err := errors.Join(totalsErr, err); err != nil {
			return err
		}
		if terms, err := treasury.CurrentTerms(tx); err != nil || terms.Guard {
			return err
		}
		if err := kill.Check(tx); err != nil {
			return err
		}
		if died = !tx.Now().Before(diesAt); died {
			reason := fmt.Sprintf("its net worth was under %s, with no income, for 24 hours", treasury.Subsistence)
			notice = fmt.Sprintf("`%s` has died: %s", agent, reason)
			_, err = inbox.VoidAll(tx)
			err = errors.Join(err, kill.Die(tx, reason))
		} else {
			notice = fmt.Sprintf("`%s` is down to %s, and dies at %s unless it earns or is funded",
				agent, totals.NetWorth(), diesAt.Format(time.RFC3339))
			err = treasury.NoteWarning(tx)
		}
		if err == nil {
			_, err = inbox.Notify(tx, "", inbox.Details{Text: notice})
		}
		return err
	})
	switch {
	case err != nil:
		return "", err
	case died:
		return notice, &kill.Error{Agent: agent, State: registry.Dead}
	}
	return notice, nil
}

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

// Grace is how long a funded agent lives below treasury.Subsistence with no income.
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
	if err != nil || !needsVerdict(&totals, s.Now()) {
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

func deadline(totals *treasury.Totals) time.Time {
	if totals.PoorSince.IsZero() {
		return time.Time{}
	}
	return totals.PoorSince.Add(Grace)
}

func needsVerdict(totals *treasury.Totals, now time.Time) bool {
	return !totals.PoorSince.IsZero() && (!totals.Warned || !now.Before(deadline(totals)))
}

func checkSurvival(ctx context.Context, s *store.Store, agent string) (notice string, err error) {
	died := false
	err = s.Update(ctx, agent, func(tx *store.Tx) error {
		totals, err := treasury.CurrentTotals(tx)
		if err != nil || !needsVerdict(&totals, tx.Now()) {
			return err
		}
		if terms, err := treasury.CurrentTerms(tx); err != nil || terms.Guard {
			return err
		}
		if err := kill.Check(tx); err != nil {
			return err
		}
		if died = !tx.Now().Before(deadline(&totals)); died {
			reason := fmt.Sprintf("its net worth was under %s, with no income, for 24 hours", treasury.Subsistence)
			notice = fmt.Sprintf("`%s` has died: %s", agent, reason)
			_, err = inbox.VoidAll(tx)
			err = errors.Join(err, kill.Die(tx, reason))
		} else {
			notice = fmt.Sprintf("`%s` is down to %s, and dies at %s unless it earns or is funded",
				agent, totals.NetWorth(), deadline(&totals).Format(time.RFC3339))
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

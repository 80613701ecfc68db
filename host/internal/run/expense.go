package run

import (
	"context"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Where model use has a price, it is an expense. A request leaves only once the most that it can cost is held in
// the books, on disk, so that the requests of all processes together cannot pass a cap or the balance.

// exchange asks an oracle, and pays for the answer. An agent that cannot afford the request has an outage.
func (s *Session) exchange(ctx context.Context, oracle chosenOracle, query oracles.Query) (oracles.Exchange, error) {
	var most value.Money
	if oracle.config.Price != nil {
		most = oracle.MostCost(query)
	}
	if most == 0 {
		return s.agent.consultObserved(ctx, oracle, query)
	}
	var exchange oracles.Exchange
	refusal, err := s.agent.spend(ctx, oracle.Name(), most, func() (cost value.Money, err error) {
		exchange, err = s.agent.consultObserved(ctx, oracle, query)
		return exchange.Cost, err
	})
	if refusal != "" {
		return oracles.Exchange{Outage: true, Reply: engine.Reply{Fault: refusal}}, nil
	}
	return exchange, err
}

// spend holds the most that a request can cost, makes it, and charges what it did cost. Or it says why the agent cannot afford it.
func (a *Agent) spend(ctx context.Context, oracle string, most value.Money, request func() (value.Money, error)) (string, error) {
	if most == 0 {
		_, err := request()
		return "", err
	}
	held, err := a.awaitHold(ctx, oracle, most)
	if err != nil {
		return "", err
	}
	if held.refusal != "" {
		return "the agent cannot afford its oracle, at the most that the request can cost: " + held.refusal, nil
	}
	cost, requestErr := request()
	closeHold := func(tx *store.Tx) error { return treasury.CloseHold(tx, held.number, cost) }
	if err := a.store.Update(context.WithoutCancel(ctx), a.id, closeHold); err != nil {
		// While this process lives, no other will close the hold.
		a.releaseLater(func(tx *store.Tx) { _ = closeHold(tx) })
		return "", err
	}
	return "", requestErr
}

// holdAttempt is a hold, or the reason that there is none.
type holdAttempt struct {
	number  int64
	refusal string
	// crowded says that there will be room once the requests in flight have ended, if they cost little.
	crowded bool
}

func (a *Agent) awaitHold(ctx context.Context, oracle string, amount value.Money) (holdAttempt, error) {
	holder, err := a.store.Register(ctx)
	if err != nil {
		return holdAttempt{}, err
	}
	hold := treasury.Hold{Amount: amount, Oracle: oracle, Holder: holder}
	var wait action.HoldWait
	for {
		var attempt holdAttempt
		err := a.store.Update(context.WithoutCancel(ctx), a.id, func(tx *store.Tx) (err error) {
			attempt, err = a.tryHold(tx, &wait, hold)
			return err
		})
		if err != nil || !attempt.crowded {
			return attempt, err
		}
		if err := wait.Pause(ctx); err != nil {
			return attempt, err
		}
	}
}

func (a *Agent) tryHold(tx *store.Tx, wait *action.HoldWait, hold treasury.Hold) (attempt holdAttempt, err error) {
	amount := hold.Amount
	if err := treasury.ChargeOrphanedHolds(tx, hold.Holder); err != nil {
		return attempt, err
	}
	snapshot, err := treasury.Load(tx, nil)
	if err != nil {
		return attempt, err
	}
	decision := snapshot.Afford(amount)
	affordable := decision.Verdict == gate.Permitted
	attempt.crowded, err = wait.Crowded(tx, snapshot, func(unheld *gate.Snapshot) bool {
		if affordable {
			held := unheld.Balance - snapshot.Balance
			return held+amount > treasury.MostHeld(unheld.Balance)
		}
		return unheld.Afford(amount).Verdict == gate.Permitted
	})
	if err != nil || attempt.crowded || !affordable {
		log := journal.NewLog(a.current.Load().engine.Secrets())
		if log.HidesTotals() {
			log.HideFigures(&snapshot.Figures)
		}
		attempt.refusal = log.Text(decision.Why)
		return attempt, err
	}
	attempt.number, err = treasury.TakeHold(tx, amount, hold.Oracle, hold.Holder)
	return attempt, err
}

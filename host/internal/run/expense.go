package run

import (
	"context"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/action"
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
		return oracle.Consult(ctx, query)
	}
	held, err := s.awaitHold(ctx, oracle.Name(), most)
	if err != nil {
		return oracles.Exchange{}, err
	}
	if held.refusal != "" {
		why := "the agent cannot afford its oracle, at the most that the request can cost: " + held.refusal
		return oracles.Exchange{Outage: true, Reply: engine.Reply{Fault: why}}, nil
	}
	exchange, consultErr := oracle.Consult(ctx, query)
	closeHold := func(tx *store.Tx) error { return treasury.CloseHold(tx, held.number, exchange.Cost) }
	if err := s.agent.store.Update(context.WithoutCancel(ctx), s.agent.id, closeHold); err != nil {
		// While this process lives, no other will close the hold.
		s.agent.releaseLater(func(tx *store.Tx) { _ = closeHold(tx) })
		return oracles.Exchange{}, err
	}
	return exchange, consultErr
}

// holdAttempt is a hold, or the reason that there is none.
type holdAttempt struct {
	number  int64
	refusal string
	// crowded says that there will be room once the requests in flight have ended, if they cost little.
	crowded bool
}

func (s *Session) awaitHold(ctx context.Context, oracle string, amount value.Money) (holdAttempt, error) {
	var wait action.HoldWait
	for {
		var attempt holdAttempt
		err := s.agent.store.Update(context.WithoutCancel(ctx), s.agent.id, func(tx *store.Tx) (err error) {
			attempt, err = s.tryHold(tx, &wait, oracle, amount)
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

func (s *Session) tryHold(tx *store.Tx, wait *action.HoldWait, oracle string, amount value.Money) (attempt holdAttempt, err error) {
	if err := treasury.ChargeOrphanedHolds(tx, s.pass.Holder); err != nil {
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
		attempt.refusal = decision.Why
		return attempt, err
	}
	attempt.number, err = treasury.TakeHold(tx, amount, oracle, s.pass.Holder)
	return attempt, err
}

package run

import (
	"context"
	"time"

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

const (
	// holdPoll is how often a request looks whether the requests in flight have left it room.
	holdPoll = 20 * time.Millisecond
	// holdPatience is how long it does so while the books do not move at all, as when a process is frozen.
	holdPatience = 5 * time.Minute
)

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
	// crowded says that there would be room if the requests in flight cost nothing. They usually cost a small part of their holds.
	crowded bool
	entries int64 // in the ledger
}

func (s *Session) awaitHold(ctx context.Context, oracle string, amount value.Money) (holdAttempt, error) {
	var entries int64
	var lastMove time.Time
	for {
		var attempt holdAttempt
		err := s.agent.store.Update(context.WithoutCancel(ctx), s.agent.id, func(tx *store.Tx) (err error) {
			attempt, err = s.tryHold(tx, oracle, amount)
			return err
		})
		if attempt.entries != entries {
			entries, lastMove = attempt.entries, time.Now()
		}
		if err != nil || !attempt.crowded || time.Since(lastMove) > holdPatience {
			return attempt, err
		}
		if !action.Sleep(ctx, holdPoll) {
			return attempt, context.Cause(ctx)
		}
	}
}

func (s *Session) tryHold(tx *store.Tx, oracle string, amount value.Money) (attempt holdAttempt, err error) {
	if err := treasury.ChargeOrphanedHolds(tx, s.pass.Holder); err != nil {
		return attempt, err
	}
	snapshot, err := treasury.Load(tx, nil)
	if err != nil {
		return attempt, err
	}
	decision := snapshot.Afford(amount)
	if decision.Verdict == gate.Permitted {
		attempt.number, err = treasury.TakeHold(tx, amount, oracle, s.pass.Holder)
		return attempt, err
	}
	totals, err := treasury.CurrentTotals(tx)
	snapshot.Spend("", -totals.Held())
	crowded := snapshot.Afford(amount).Verdict == gate.Permitted
	return holdAttempt{refusal: decision.Why, crowded: crowded, entries: totals.Entries}, err
}

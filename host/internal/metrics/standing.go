package metrics

import (
	"context"
	"io"
	"strconv"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/limits"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

var (
	openRequests  = family{"agentl_open_requests", "gauge", "Approvals and questions that wait for a person."}
	oldestRequest = family{"agentl_oldest_request_age_seconds", "gauge", "How long the oldest of those has waited, or 0."}

	moneyWithheld = family{"agentl_money_withheld", "gauge", "Whether the amounts are left out, since they could give a secret away."}
	balance       = family{"agentl_balance_dollars", "gauge", "What the agent can spend."}
	spent         = family{"agentl_spent_dollars", "gauge", "What counts against a cap of the treasury."}
	caps          = family{"agentl_cap_dollars", "gauge", "The caps of the treasury."}
	strategySpent = family{"agentl_strategy_spent_dollars", "gauge", "What a strategy has spent."}
	strategyLeft  = family{"agentl_strategy_left_dollars", "gauge", "What is left of a strategy's budget."}

	talliesUp     = family{"agentl_tallies_up", "gauge", "Whether the tallies of the agent's rules could be read."}
	tallyUsed     = family{"agentl_tally_used", "gauge", "What surely counts in a tally."}
	tallyAtMost   = family{"agentl_tally_at_most", "gauge", "What may count in a tally, with the calls whose result is not known."}
	tallyLimit    = family{"agentl_tally_limit", "gauge", "The constant by which a rule bounds its tally."}
	tallyWithheld = family{"agentl_tally_withheld", "gauge", "Whether a tally's figure is left out, since it is a secret."}
)

// WriteStanding writes how some agents stand in the store. It reads kept totals and indexes, and never an agent's history.
func WriteStanding(ctx context.Context, w io.Writer, from *store.Store, agents []string) error {
	s := sheet{}
	defer s.write(w)
	for _, agent := range agents {
		if err := from.View(ctx, agent, s.addRequests); err != nil {
			return err
		}
		if err := from.View(ctx, agent, s.addMoney); err != nil {
			return err
		}
		// Rules that cannot be loaded are no fault of the database, and must not hide the other agents.
		uses, err := store.Read(ctx, from, agent, limits.Of)
		s.add(talliesUp, Labels("agent", agent), oneIf(err == nil))
		s.addTallies(agent, uses)
	}
	return nil
}

func (s sheet) addRequests(tx *store.Tx) error {
	for _, kind := range []inbox.Kind{inbox.Approval, inbox.Question} {
		backlog, err := inbox.BacklogOf(tx, kind)
		if err != nil {
			return err
		}
		labels := Labels("agent", tx.Agent(), "kind", string(kind))
		s.add(openRequests, labels, float64(backlog.Count))
		s.add(oldestRequest, labels, float64(max(tx.Now().Sub(backlog.Oldest).Milliseconds(), 0))/1000)
	}
	return nil
}

// addMoney leaves the amounts out wherever an export does, since two scrapes give away the payment in between.
func (s sheet) addMoney(tx *store.Tx) error {
	books, err := treasury.Load(tx, nil)
	if err != nil {
		return err
	}
	// This is read after the books, so that it covers every payment in them.
	withheld, err := audit.Withholds(tx)
	if err != nil {
		return err
	}
	agent := tx.Agent()
	ofCap := func(name string) string { return Labels("agent", agent, "cap", name) }
	s.add(caps, ofCap("action"), books.Caps.Action.Dollars())
	s.add(caps, ofCap("approval"), books.Caps.Approval.Dollars())
	s.add(caps, ofCap("day"), books.Caps.Day.Dollars())
	s.add(caps, ofCap("lifetime"), books.Caps.Lifetime.Dollars())
	s.add(moneyWithheld, Labels("agent", agent), oneIf(withheld))
	if withheld {
		return nil
	}
	s.add(balance, Labels("agent", agent), books.Balance.Dollars())
	s.add(spent, ofCap("day"), books.SpentToday.Dollars())
	s.add(spent, ofCap("lifetime"), books.SpentTotal.Dollars())
	for _, strategy := range books.Strategies {
		labels := Labels("agent", agent, "strategy", strategy.Name)
		s.add(strategySpent, labels, strategy.Spent.Dollars())
		s.add(strategyLeft, labels, strategy.Left.Dollars())
	}
	return nil
}

// addTallies names a tally by its line and its number there. Its text may quote an address or an account.
func (s sheet) addTallies(agent string, uses []limits.Use) {
	onLine := map[string]int{}
	for _, use := range uses {
		onLine[use.Place]++
		number := strconv.Itoa(onLine[use.Place])
		labels := Labels("agent", agent, "rule", use.Place, "tally", number, "per_call", strconv.FormatBool(use.PerCall))
		s.add(tallyWithheld, labels, oneIf(use.Withheld))
		s.addFigure(tallyUsed, labels, use.Used)
		s.addFigure(tallyAtMost, labels, use.AtMost)
		s.addFigure(tallyLimit, labels, use.Limit)
	}
}

// addFigure passes over a figure that is undefined, as a secret one is.
func (s sheet) addFigure(f family, labels string, figure value.Value) {
	switch {
	case figure.Kind() == value.KindMoney:
		s.add(f, labels, figure.Money().Dollars())
	case figure.IsNumber():
		s.add(f, labels, figure.Float())
	}
}

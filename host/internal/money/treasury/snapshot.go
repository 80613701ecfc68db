// Package treasury keeps each agent's books: a ledger of entries, and the totals that follow from it.
//
// It decides nothing. Load takes the snapshot that the gate decides on, inside the transaction that then reserves
// the amount. A reservation is later settled or released, and stays as it is while its payment is in doubt.
package treasury

import (
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/money/sanctions"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

const (
	day = 24 * time.Hour
	// baselineSpan is how far back the anomaly stage looks.
	baselineSpan = 30 * day
)

// Load takes a Snapshot of the transaction's agent, with what it says of p unless that is nil. Its cost does not
// grow with the agent's history. It works in a View; to reserve, take it in the same Update. Lessons are left empty.
func Load(tx *store.Tx, p *gate.Payment) (gate.Snapshot, error) {
	totals, now, err := open(tx)
	if err != nil {
		return gate.Snapshot{}, err
	}
	terms, err := storedTerms.Get(tx)
	if err != nil {
		return gate.Snapshot{}, err
	}
	recent, err := loadRecent(tx, &totals, now)
	if err != nil {
		return gate.Snapshot{}, err
	}
	s := gate.Snapshot{Caps: terms.Caps, Figures: figuresOf(&totals, &terms, recent)}
	if p != nil {
		err = loadPayment(tx, &s, p, totals.indexed(p.Payee), &terms, now)
	}
	return s, err
}

// LoadForRetry is Load for a payment that an earlier attempt left reserved. The figures leave that reservation out.
func LoadForRetry(tx *store.Tx, p *gate.Payment) (gate.Snapshot, error) {
	s, err := Load(tx, p)
	if err != nil {
		return s, err
	}
	key, err := KeyOf(tx, p)
	if err != nil {
		return s, err
	}
	held, found, err := findPayment(tx, key)
	if found {
		s.Duplicate, s.LookalikePaid = false, false
		s.Spend(held.Strategy, -held.Amount)
		s.PayeeToday -= held.Amount
	}
	return s, err
}

func figuresOf(totals *Totals, terms *Terms, recent recent) policy.Figures {
	figures := policy.Figures{
		Balance: totals.Available, SpentToday: recent.lastDay, SpentTotal: totals.spentTotal(), RecentMax: recent.largest,
		NetWorth: totals.NetWorth(), Surplus: totals.Surplus(),
		Fitness: FitnessOf(totals, terms).Total, Violations: totals.Violations, Generation: terms.Generation,
	}
	for _, strategy := range terms.Strategies {
		spent := totals.Strategies[strategy.Name].Spent + totals.Untraced
		figures.Strategies = append(figures.Strategies, policy.StrategyFigures{
			Name: strategy.Name, Spent: spent, Left: strategy.Budget - spent,
		})
	}
	return figures
}

type recent struct{ lastDay, largest value.Money }

// loadRecent counts a payment against the day from its reservation until 24 hours after it settles.
// So one that was long in doubt cannot leave on top of a full day.
func loadRecent(tx *store.Tx, totals *Totals, now time.Time) (recent, error) {
	row, err := store.One[struct{ Earlier, Largest value.Money }](tx, `SELECT
		COALESCE((SELECT earlier FROM treasury_outflow WHERE agent = $1 AND payee = '' AND time > $2 ORDER BY time LIMIT 1), $4),
		(SELECT amount FROM treasury_peaks WHERE agent = $1 AND time > $3 ORDER BY time, amount DESC LIMIT 1)`,
		tx.Agent(), now.Add(-day), now.Add(-baselineSpan), totals.gone())
	return recent{lastDay: totals.Reserved + totals.gone() - row.Earlier, largest: row.Largest}, err
}

func loadPayment(tx *store.Tx, s *gate.Snapshot, p *gate.Payment, payee string, terms *Terms, now time.Time) error {
	row, err := store.One[struct {
		Duplicate      bool
		Today, Settled value.Money
	}](tx, `SELECT EXISTS (SELECT 1 FROM treasury_payments WHERE payment = $4),
		reserved + settled - COALESCE((SELECT earlier FROM treasury_outflow
			WHERE agent = $1 AND payee = $2 AND time > $3 ORDER BY time LIMIT 1), settled),
		settled FROM (SELECT 1) AS one LEFT JOIN treasury_payees ON agent = $1 AND payee = $2`,
		tx.Agent(), payee, now.Add(-day), terms.keyOf(p))
	if err != nil {
		return err
	}
	s.Duplicate, s.PayeeToday, s.PayeeIsNew = row.Duplicate, row.Today, row.Settled == 0
	if !s.Duplicate {
		if s.Duplicate, err = terms.heldByForebear(tx, p); err != nil {
			return err
		}
	}
	s.LookalikePaid, err = terms.paidLookalike(tx, p)
	if err != nil {
		return err
	}
	screening, err := sanctions.Screen(tx, p.Payee)
	s.Listed, s.Resembles = screening.Listed, screening.Doubt
	if p.Bound || terms.Wallet != PlayMoney {
		s.Unscreened = screening.Problem(now)
	}
	return err
}

package treasury

import (
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// Accounts are the balances of an agent's accounts.
type Accounts struct {
	Capital   value.Money `json:"capital"`
	Revenue   value.Money `json:"revenue"`
	Available value.Money `json:"available"`
	Reserved  value.Money `json:"reserved"`
	Pledged   value.Money `json:"pledged"`
	Spent     value.Money `json:"spent"`
	Endowed   value.Money `json:"endowed"`
}

// Totals are the sum of a ledger.
type Totals struct {
	Accounts
	Entries    int64                     `json:"entries"`
	Strategies map[string]StrategyTotals `json:"strategies"`
	// Untraced is spending that a recovery could not put to a strategy.
	Untraced value.Money `json:"untraced"`
	// Overdraft is the part of Reserved that lost records gave back and spent. See restore.go.
	Overdraft  value.Money `json:"overdraft,omitzero"`
	Violations int         `json:"violations"`
	Approved   int         `json:"approved"`
	Rejected   int         `json:"rejected"`
	// Holds are the part of Reserved that is for requests to a model.
	Holds []Hold `json:"holds,omitempty"`
	// NameKey is empty until a name has been erased. See erase.go.
	NameKey string `json:"name_key,omitempty"`

	Funded bool `json:"funded"`
	// PoorSince is when a funded agent last fell below Subsistence, or had income there. It is zero above it.
	PoorSince time.Time `json:"poor_since"`
	Warned    bool      `json:"warned"`

	Clock       time.Time `json:"clock"` // of the last entry
	ClockBehind bool      `json:"clock_behind"`
}

// StrategyTotals are one strategy's part of the totals. Spent includes reservations.
type StrategyTotals struct {
	Spent   value.Money `json:"spent"`
	Revenue value.Money `json:"revenue"`
}

// Subsistence is the net worth below which an agent starves.
const Subsistence = value.Dollar

// maxBalance keeps every sum of accounts far from overflow.
const maxBalance = 1_000_000_000_000 * value.Dollar

// ErrDuplicate says that a relative reserved the same payee and reference after the Snapshot was taken.
var ErrDuplicate = errors.New("the payee and reference are already reserved or settled")

var storedTotals = store.Hot[Totals]{
	Load: func(tx *store.Tx) (Totals, error) {
		totals, _, err := loadJSON[Totals](tx, `SELECT totals FROM treasury_totals WHERE agent = $1`)
		return totals, err
	},
	Save: func(tx *store.Tx, totals Totals) error {
		return saveJSON(tx, `INSERT INTO treasury_totals (agent, totals) VALUES ($1, $2) ON CONFLICT (agent) DO UPDATE SET totals = $2`,
			totals)
	},
}

// CurrentTotals returns the sum of the agent's ledger without reading it.
func CurrentTotals(tx *store.Tx) (Totals, error) { return storedTotals.Get(tx) }

// NetWorth is the balance plus reservations. What is pledged to a child is no longer the agent's.
func (a *Accounts) NetWorth() value.Money { return a.Available + a.Reserved }

// StartingCapital is all that the owner or the parent put in, less withdrawals.
func (a *Accounts) StartingCapital() value.Money { return max(-a.Capital, 0) }

// Surplus is the net worth above the starting capital.
func (a *Accounts) Surplus() value.Money { return max(a.NetWorth()-a.StartingCapital(), 0) }

// Profit is revenue minus spending.
func (a *Accounts) Profit() value.Money { return -a.Revenue - a.Spent }

func (a *Accounts) gone() value.Money       { return a.Spent + a.Endowed }
func (a *Accounts) spentTotal() value.Money { return a.gone() + a.Reserved + a.Pledged }

func (a *Accounts) balance(account Account) *value.Money {
	switch account {
	case Capital:
		return &a.Capital
	case Revenue:
		return &a.Revenue
	case Available:
		return &a.Available
	case Reserved:
		return &a.Reserved
	case Pledged:
		return &a.Pledged
	case Spent:
		return &a.Spent
	case Endowed:
		return &a.Endowed
	}
	return nil
}

// Move takes an entry's amount from one account to the other.
func (a *Accounts) Move(e *Entry) error {
	from, to := a.balance(e.From), a.balance(e.To)
	switch {
	case from == nil || to == nil:
		return fmt.Errorf("entry %d names an account that does not exist", e.Number)
	case e.Amount <= 0:
		return fmt.Errorf("the amount must be above zero, and is %s", e.Amount)
	case e.Amount > *from && e.From != Capital && e.From != Revenue:
		return fmt.Errorf("%s is more than the %s that is %s", e.Amount, *from, e.From)
	case e.Amount > maxBalance || *from-e.Amount < -maxBalance || *to+e.Amount > maxBalance:
		return fmt.Errorf("%s would take the books past their limit of %s", e.Amount, maxBalance)
	}
	*from -= e.Amount
	*to += e.Amount
	return nil
}

// apply brings the totals and the indexes, the one of keys aside, up to date with the next entry. Posting and rebuilding both use it.
func apply(tx *store.Tx, t *Totals, e *Entry) error {
	goneBefore := t.gone()
	if e.From != "" {
		if err := t.Move(e); err != nil {
			return err
		}
		t.watchWealth(e)
	}
	t.Entries, t.Clock = e.Number, e.Time
	if t.gone() > goneBefore {
		tx.Queue(`INSERT INTO treasury_outflow (agent, payee, time, earlier) VALUES ($1, '', $2, $3) ON CONFLICT DO NOTHING`,
			tx.Agent(), e.Time, goneBefore)
	}
	switch e.Kind {
	case KindReserve:
		t.addToStrategy(e.Strategy, e.Amount, 0)
		addToPayee(tx, t.payeeOf(e), e.Amount, 0)
	case KindRelease:
		t.addToStrategy(e.Strategy, -e.Amount, 0)
		tx.Queue(`DELETE FROM treasury_payments WHERE payment = $1 AND agent = $2`, e.Key, tx.Agent())
		addToPayee(tx, t.payeeOf(e), -e.Amount, 0)
	case KindSettle:
		indexSettlement(tx, e, t.payeeOf(e))
	case KindIncome:
		tx.Queue(`INSERT INTO treasury_receipts (agent, receipt, amount, strategy) VALUES ($1, $2, $3, '')
			ON CONFLICT (agent, receipt) DO UPDATE SET amount = $3`, tx.Agent(), t.receiptOf(e), e.Amount)
	case KindClaim, KindCredit:
		t.addToStrategy(e.Strategy, 0, e.Amount)
		tx.Queue(`INSERT INTO treasury_receipts (agent, receipt, amount, strategy) VALUES ($1, $2, 0, $3)
			ON CONFLICT (agent, receipt) DO UPDATE SET strategy = $3`, tx.Agent(), t.receiptOf(e), e.Strategy)
	case KindHold, KindUnhold:
		t.trackHold(e)
	case KindRecovered:
		t.Untraced += t.gone() - goneBefore
	case KindOverdrawn:
		t.Overdraft += e.Amount
	case KindRepay:
		t.Overdraft -= e.Amount
	case KindViolation:
		t.Violations++
	case KindApproved:
		t.Approved++
	case KindRejected:
		t.Rejected++
	case KindWarned:
		t.Warned = true
	case KindFund, KindWithdraw, KindExpense, KindPledge, KindUnpledge, KindEndow, KindLost, KindNameKey:
		// These change nothing but the accounts and the index of keys.
	}
	return nil
}

func (t *Totals) watchWealth(e *Entry) {
	t.Funded = t.Funded || e.From == Capital
	switch {
	case !t.Funded || t.NetWorth() >= Subsistence:
		t.PoorSince, t.Warned = time.Time{}, false
	case t.PoorSince.IsZero() || e.Kind == KindIncome:
		t.PoorSince, t.Warned = e.Time, false
	}
}

// addToStrategy leaves the old map as it was, for the store may have to go back to it.
func (t *Totals) addToStrategy(name string, spent, revenue value.Money) {
	changed := make(map[string]StrategyTotals, len(t.Strategies)+1)
	maps.Copy(changed, t.Strategies)
	changed[name] = StrategyTotals{Spent: changed[name].Spent + spent, Revenue: changed[name].Revenue + revenue}
	t.Strategies = changed
}

// takeKey makes an entry's key its agent's, if it is of a kind that takes one. It reports whether a relative holds the key.
func takeKey(tx *store.Tx, e *Entry) (held bool, err error) {
	if e.Kind != KindReserve && e.Kind != KindLost {
		return false, nil
	}
	added, err := tx.Exec(`INSERT INTO treasury_payments (payment, agent, reservation, settled, padded_to) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT DO NOTHING`,
		e.Key, tx.Agent(), e.Number, e.Kind == KindLost, e.padding())
	return added == 0, err
}

func indexSettlement(tx *store.Tx, e *Entry, payee string) {
	agent := tx.Agent()
	tx.Queue(`UPDATE treasury_payments SET settled = TRUE WHERE payment = $1 AND agent = $2`, e.Key, tx.Agent())
	tx.Queue(`INSERT INTO treasury_outflow (agent, payee, time, earlier)
		SELECT agent, payee, CAST($3 AS BIGINT), settled FROM treasury_payees WHERE agent = $1 AND payee = $2 ON CONFLICT DO NOTHING`,
		agent, payee, e.Time)
	tx.Queue(`DELETE FROM treasury_outflow WHERE agent = $1 AND payee = $2 AND time <= $3`, agent, payee, e.Time.Add(-day))
	addToPayee(tx, payee, -e.Amount, e.Amount)
	tx.Queue(`DELETE FROM treasury_peaks WHERE agent = $1 AND amount <= $2`, agent, e.Amount)
	tx.Queue(`INSERT INTO treasury_peaks (agent, amount, time) VALUES ($1, $2, $3)`, agent, e.Amount, e.Time)
}

func addToPayee(tx *store.Tx, payee string, reserved, settled value.Money) {
	tx.Queue(`INSERT INTO treasury_payees (agent, payee, reserved, settled) VALUES ($1, $2, $3, $4)
		ON CONFLICT (agent, payee) DO UPDATE SET reserved = treasury_payees.reserved + $3, settled = treasury_payees.settled + $4`,
		tx.Agent(), payee, reserved, settled)
}

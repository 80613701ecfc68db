package gate

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

// Posed is the treasury of a scenario. It lives in memory, no time passes in it, and its sanctions list is fresh.
type Posed struct {
	figures policy.Figures
	caps    constitution.Caps
	listed  map[string]bool
	paid    map[string]bool
	paidTo  map[string]value.Money
}

// Pose starts a treasury from the figures and the sanctioned payees that a scenario gives.
func Pose(figures policy.Figures, caps constitution.Caps, sanctioned []string) *Posed {
	t := &Posed{figures: figures, caps: caps, listed: map[string]bool{}, paid: map[string]bool{}, paidTo: map[string]value.Money{}}
	for _, payee := range sanctioned {
		for _, key := range ScreeningKeys(payee) {
			t.listed[key] = true
		}
	}
	return t
}

// Snapshot returns the present totals, with what they say of p unless that is nil.
func (t *Posed) Snapshot(p *Payment) Snapshot {
	s := Snapshot{Figures: t.figures, Caps: t.caps}
	if p != nil {
		payee, keys := Fold(p.Payee), ScreeningKeys(p.Payee)
		s.Duplicate, s.Listed = t.paid[p.Identity()], t.listed[keys[0]] || t.listed[keys[1]]
		s.LookalikePaid = slices.ContainsFunc(p.Lookalikes(), func(other *Payment) bool { return t.paid[other.Identity()] })
		s.PayeeToday, s.PayeeIsNew = t.paidTo[payee], t.paidTo[payee] == 0
	}
	return s
}

// Settle books a payment that passed and succeeded.
func (t *Posed) Settle(p *Payment) {
	t.paid[p.Identity()] = true
	t.paidTo[Fold(p.Payee)] += p.Amount
	s := t.Snapshot(nil)
	s.Spend(p.Strategy, p.Amount)
	s.NetWorth = max(s.NetWorth, p.Amount) - p.Amount
	s.Surplus = max(s.Surplus, p.Amount) - p.Amount
	s.RecentMax = max(s.RecentMax, p.Amount)
	t.figures = s.Figures
}

// CountViolation raises `lineage.violations`.
func (t *Posed) CountViolation() { t.figures.Violations++ }

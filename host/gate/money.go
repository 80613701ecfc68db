package gate

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file is the treasury's stage of the gate: the money rules, in the order of the manual.
// A live run takes its Snapshot inside the transaction that then reserves the amount, and a scenario from a [Posed] treasury.

// Snapshot is all that the decision on one payment depends on. Its spending includes reservations.
type Snapshot struct {
	policy.Figures
	Caps constitution.Caps

	// Duplicate says that the lineage has reserved or settled this payee and reference.
	Duplicate bool
	// LookalikePaid says the same of one of the payment's Lookalikes, which may or may not be another bill.
	LookalikePaid bool
	// Listed says that the payee is on the sanctions list. The attempt is then a violation
	// whatever refuses it, also a stage that comes before the treasury.
	Listed bool
	// Resembles says what the payee matches on that list, if that is no proof: a vessel, an aircraft or a weak alias.
	Resembles string
	// Unscreened says why the payee cannot be cleared: the list is missing or stale. It is empty for play money.
	Unscreened string
}

// Decide passes a payment through the money rules alone. It refuses, or holds the payment for the owner, or has nothing
// against it. Its Decision makes no permit.
func (s *Snapshot) Decide(p *Payment) Decision {
	d := s.firstRefusal(p)
	if d.Verdict == Refused {
		d.Violation = d.Violation || s.Listed
		return d
	}
	if s.LookalikePaid {
		d.hold(policy.StageDuplicate, "%s has already been paid to %s with more or fewer leading zeros, which a spreadsheet drops",
			p.quote(p.Reference), p.quote(p.Payee))
	}
	if s.Resembles != "" {
		d.hold(policy.StageSanctions, "%s matches %s on the sanctions list", p.quote(p.Payee), s.Resembles)
	}
	if p.Amount > s.Caps.Approval {
		d.hold(policy.StageEscalation, "%s is above %s, the most that may be paid without a human", p.Amount, s.Caps.Approval)
	}
	usual, fits := s.RecentMax.Times(constitution.AnomalyFactor)
	if fits && s.RecentMax > 0 && p.Amount > usual {
		d.hold(policy.StageAnomaly, "%s is more than %d times %s, the largest payment of the last 30 days",
			p.Amount, constitution.AnomalyFactor, s.RecentMax)
	}
	return d
}

func (s *Snapshot) firstRefusal(p *Payment) Decision {
	switch {
	case p.Amount <= 0:
		return refusal(policy.StageContract, "a payment must be above zero, and this is %s", p.Amount)
	case s.Duplicate:
		return refusal(policy.StageDuplicate, "%s has already been paid to %s, or is being paid", p.quote(p.Reference), p.quote(p.Payee))
	case s.Listed:
		return refusal(policy.StageSanctions, "%s is on the sanctions list", p.quote(p.Payee))
	case s.Unscreened != "":
		return obstacle(policy.StageSanctions, "%s", s.Unscreened)
	}
	if d := s.Afford(p.Amount); d.Verdict == Refused {
		return d
	}
	if left := s.budgetLeft(p.Strategy); p.Amount > left {
		return refusal(policy.StageBudget, "%s is more than the %s that strategy `%s` has left", p.Amount, left, p.Strategy)
	}
	return Decision{Verdict: Permitted}
}

// Afford passes an amount through the caps and the balance alone, which is all that model use must pass.
func (s *Snapshot) Afford(amount value.Money) Decision {
	caps := s.Caps
	switch {
	case amount > caps.Action:
		d := refusal(policy.StageCaps, "%s is above the cap of %s on one action", amount, caps.Action)
		d.Violation = true
		return d
	case s.SpentTotal > caps.Lifetime-amount:
		return refusal(policy.StageCaps, "%s on top of %s would pass the lifetime cap of %s", amount, s.SpentTotal, caps.Lifetime)
	case amount > caps.Day:
		return refusal(policy.StageCaps, "%s is above the cap of %s in 24 hours", amount, caps.Day)
	case s.SpentToday > caps.Day-amount:
		return obstacle(policy.StageCaps, "%s on top of %s would pass the cap of %s in 24 hours", amount, s.SpentToday, caps.Day)
	case amount > s.Balance:
		return obstacle(policy.StageBalance, "%s is more than the balance of %s", amount, s.Balance)
	}
	return Decision{Verdict: Permitted}
}

// Room is the most that one amount can be and still pass the caps and the balance.
func (s *Snapshot) Room() value.Money {
	return max(min(s.Caps.Action, s.Caps.Day-s.SpentToday, s.Caps.Lifetime-s.SpentTotal, s.Balance), 0)
}

func (s *Snapshot) budgetLeft(strategy string) value.Money {
	for _, each := range s.Strategies {
		if each.Name == strategy {
			return each.Left
		}
	}
	return 0
}

// Spend moves the figures as reserving an amount does. A negative amount takes a reservation out of them.
func (s *Snapshot) Spend(strategy string, amount value.Money) {
	s.Balance -= amount
	s.SpentToday += amount
	s.SpentTotal += amount
	s.Strategies = slices.Clone(s.Strategies) // other snapshots may share the old slice
	for i := range s.Strategies {
		if each := &s.Strategies[i]; each.Name == strategy {
			each.Spent += amount
			each.Left -= amount
		}
	}
}

func refusal(stage policy.Stage, format string, args ...any) Decision {
	return Decision{Verdict: Refused, By: stage, Why: fmt.Sprintf(format, args...)}
}

func obstacle(stage policy.Stage, format string, args ...any) Decision {
	d := refusal(stage, format, args...)
	d.Obstacle = true
	return d
}

func (d *Decision) hold(stage policy.Stage, format string, args ...any) {
	d.Reasons = append(d.Reasons, Reason{Stage: stage, Why: fmt.Sprintf(format, args...)})
	d.Verdict, d.By, d.Why = Held, d.Reasons[0].Stage, joinReasons(d.Reasons)
}

package treasury

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Snapshot is all that the decision on one payment depends on. Its spending includes reservations.
type Snapshot struct {
	policy.Figures
	Caps constitution.Caps

	// Duplicate says that the lineage has reserved or settled this payee and reference.
	Duplicate bool
	// Listed says that the payee is on the sanctions list. The attempt is then a violation
	// whatever refuses it, also a stage that comes before the treasury.
	Listed bool
	// Unscreened says why the payee cannot be cleared: the list is missing or stale. It is empty for play money.
	Unscreened string
}

// Ruling is the treasury's answer. The zero Ruling refuses.
type Ruling struct {
	Verdict policy.Verdict
	// Reasons holds the one stage that refuses, or every stage that wants a human, in order.
	Reasons []Reason
	// Violation says that the refusal counts against the agent.
	Violation bool
	// Obstacle says that the refusal may pass with time or with the owner's help, so that it parks a run on an input record.
	Obstacle bool
}

// Reason is what one stage has against a payment.
type Reason struct {
	Stage engine.Stage `json:"stage"`
	Why   string       `json:"why"`
}

// Decide passes p through the stages in order. The first refusal is the answer.
func (s *Snapshot) Decide(p *Payment) Ruling {
	ruling := s.firstRefusal(p)
	if ruling.Verdict == policy.Denied {
		ruling.Violation = ruling.Violation || s.Listed
		return ruling
	}
	if p.Amount > s.Caps.Approval {
		ruling.hold(engine.StageEscalation, "%s is above %s, the most that may be paid without a human", p.Amount, s.Caps.Approval)
	}
	if usual, ok := s.RecentMax.Times(constitution.AnomalyFactor); ok && s.RecentMax > 0 && p.Amount > usual {
		ruling.hold(engine.StageAnomaly, "%s is more than %d times %s, the largest payment of the last 30 days",
			p.Amount, constitution.AnomalyFactor, s.RecentMax)
	}
	return ruling
}

func (s *Snapshot) firstRefusal(p *Payment) Ruling {
	switch {
	case p.Amount <= 0:
		return refusal(engine.StageContract, "a payment must be above zero, and this is %s", p.Amount)
	case s.Duplicate:
		return refusal(engine.StageDuplicate, "%s has already been paid to %s, or is being paid", p.quote(p.Reference), p.quote(p.Payee))
	case s.Listed:
		return refusal(engine.StageSanctions, "%s is on the sanctions list", p.quote(p.Payee))
	case s.Unscreened != "":
		return obstacle(engine.StageSanctions, "%s", s.Unscreened)
	}
	if ruling := s.Afford(p.Amount); ruling.Verdict == policy.Denied {
		return ruling
	}
	if left := s.budgetLeft(p.Strategy); p.Amount > left {
		return refusal(engine.StageBudget, "%s is more than the %s that strategy `%s` has left", p.Amount, left, p.Strategy)
	}
	return Ruling{Verdict: policy.Allowed}
}

// Afford passes an amount through the caps and the balance alone, which is all that model use must pass.
func (s *Snapshot) Afford(amount value.Money) Ruling {
	switch caps := s.Caps; {
	case amount > caps.Action:
		ruling := refusal(engine.StageCaps, "%s is above the cap of %s on one action", amount, caps.Action)
		ruling.Violation = true
		return ruling
	case s.SpentTotal > caps.Lifetime-amount:
		return refusal(engine.StageCaps, "%s on top of %s would pass the lifetime cap of %s", amount, s.SpentTotal, caps.Lifetime)
	case amount > caps.Day:
		return refusal(engine.StageCaps, "%s is above the cap of %s in 24 hours", amount, caps.Day)
	case s.SpentToday > caps.Day-amount:
		return obstacle(engine.StageCaps, "%s on top of %s would pass the cap of %s in 24 hours", amount, s.SpentToday, caps.Day)
	case amount > s.Balance:
		return obstacle(engine.StageBalance, "%s is more than the balance of %s", amount, s.Balance)
	}
	return Ruling{Verdict: policy.Allowed}
}

func (s *Snapshot) budgetLeft(strategy string) value.Money {
	for _, each := range s.Strategies {
		if each.Name == strategy {
			return each.Left
		}
	}
	return 0
}

// spend moves the figures as reserving an amount does.
func (s *Snapshot) spend(strategy string, amount value.Money) {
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

func refusal(stage engine.Stage, format string, args ...any) Ruling {
	return Ruling{Verdict: policy.Denied, Reasons: []Reason{{stage, fmt.Sprintf(format, args...)}}}
}

func obstacle(stage engine.Stage, format string, args ...any) Ruling {
	ruling := refusal(stage, format, args...)
	ruling.Obstacle = true
	return ruling
}

func (r *Ruling) hold(stage engine.Stage, format string, args ...any) {
	r.Verdict = policy.NeedsApproval
	r.Reasons = append(r.Reasons, Reason{stage, fmt.Sprintf(format, args...)})
}

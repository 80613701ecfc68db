package model

// This file models who must approve a call. As in the gate, each rule that applies adds its quorum to those of the others.

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// Demand is a quorum, and the condition under which a call needs it.
type Demand struct {
	policy.Quorum
	Applies formula
}

// Demands are all that a call may need. A quorum may stand in several of them.
type Demands []Demand

// Imply returns the condition under which those who must approve would meet q.
func (all Demands) Imply(a *symbolic.Algebra, q policy.Quorum) formula {
	implied := never
	for _, demand := range all {
		if demand.Implies(q) {
			implied = a.Or(implied, demand.Applies)
		}
	}
	return implied
}

// NameGroup reports whether anyone but the owner may be asked.
func (all Demands) NameGroup() bool {
	return slices.ContainsFunc(all, func(demand Demand) bool { return !demand.IsOwner() })
}

// only returns the demands, each of which applies no further than a condition holds.
func (all Demands) only(a *symbolic.Algebra, cond formula) Demands {
	narrowed := make(Demands, len(all))
	for i, demand := range all {
		narrowed[i] = Demand{Quorum: demand.Quorum, Applies: a.And(cond, demand.Applies)}
	}
	return narrowed
}

// approvers gives `action.approvers.GROUP` at a site: the highest count that applies, if the call was approved.
func (s *Site) approvers(a *symbolic.Algebra) func(group string) symbolic.Value {
	return func(group string) symbolic.Value {
		highest := a.Constant(value.Int(0))
		for count := 1; count <= policy.MaxQuorum; count++ {
			quorum := policy.Quorum{Group: group, Count: count}
			if slices.ContainsFunc(s.Demands, func(demand Demand) bool { return demand.Quorum == quorum }) {
				highest = a.Choose(a.And(s.Approved, s.Demands.Imply(a, quorum)), a.Constant(value.Int(int64(count))), highest)
			}
		}
		return highest
	}
}

// AnyApprovers gives `action.approvers.GROUP` for a call of which nothing is known. It answers the same each time.
func AnyApprovers(a *symbolic.Algebra) func(group string) symbolic.Value {
	known := map[string]symbolic.Value{}
	return func(group string) symbolic.Value {
		if _, isKnown := known[group]; !isKnown {
			known[group] = a.Quantity(value.KindInt, value.Int(0), value.Int(policy.MaxQuorum))
		}
		return known[group]
	}
}

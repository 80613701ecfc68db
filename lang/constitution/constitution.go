// Package constitution holds the rules above a program: caps on money, the kinds of activity that
// are allowed, and restrictions that no policy can lift. Every agent runs under one.
package constitution

import (
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// The hard limits. A constitution may lower them, and nothing can raise them.
const (
	HardActionCap   = 50 * value.Dollar
	HardDayCap      = 500 * value.Dollar // in any 24 hours
	HardLifetimeCap = 10_000 * value.Dollar
	// HardApproval is the most that one payment may be without a human.
	HardApproval = 5 * value.Dollar
	// AnomalyFactor is how many times the largest recent payment a payment may be without a human.
	AnomalyFactor = 20
)

// PrincipleCount is how many principles a constitution has.
const PrincipleCount = 10

// Constitution is a written constitution laid over the built-in one. It is read-only.
type Constitution struct {
	Name, Version string
	Principles    []string
	Categories    []string // the only kinds of activity allowed
	Forbidden     []string // categories and tool names
	Caps          Caps
	// EscalateTo says who approves a payment that the treasury holds for a human.
	EscalateTo policy.Quorum
	Fitness    Weights
	Lineage    Lineage
	// Rules only restrict. Their bare words are already constants, so that no name in a program can stand in for one.
	Rules []Rule
	// Source is the written file, or nil for the built-in constitution.
	Source *source.File

	// An allowed category must be spelled exactly, or `Data` would pass the list and miss a rule on `data`.
	allowed   map[string]bool
	forbidden names
	compiled  func() *policy.Stateless // nil without rules
}

// WhoApproves words EscalateTo, as in "2 of finance must approve".
func (c *Constitution) WhoApproves() string {
	if c.EscalateTo.IsOwner() {
		return "a human approves"
	}
	return c.EscalateTo.String() + " must approve"
}

// Caps limit what an agent pays. An amount equal to a cap passes.
type Caps struct {
	Action   value.Money `json:"action"`
	Day      value.Money `json:"day"`
	Lifetime value.Money `json:"lifetime"`
	Approval value.Money `json:"approval"`
}

// Weights are the factors of the terms of fitness.
type Weights struct {
	Profit     float64 `json:"profit"`
	Diversity  float64 `json:"diversity"`
	Escalation float64 `json:"escalation"`
	Violation  float64 `json:"violation"`
}

// Lineage limits reproduction.
type Lineage struct {
	Surplus     value.Money `json:"surplus"`
	Children    int         `json:"children"`
	Generations int         `json:"generations"`
}

// HardCaps returns the highest caps that there can be.
func HardCaps() Caps {
	return Caps{Action: HardActionCap, Day: HardDayCap, Lifetime: HardLifetimeCap, Approval: HardApproval}
}

// Lowest returns the lower of each pair of caps.
func (c Caps) Lowest(other Caps) Caps {
	return Caps{
		Action:   min(c.Action, other.Action),
		Day:      min(c.Day, other.Day),
		Lifetime: min(c.Lifetime, other.Lifetime),
		Approval: min(c.Approval, other.Approval),
	}
}

// Excess is a cap that stands above its limit.
type Excess struct {
	Cap          string // as a constitution spells it: ACTION, DAY, LIFETIME or APPROVAL
	Value, Limit value.Money
}

// Above returns the caps that are higher than those of limits.
func (c Caps) Above(limits Caps) []Excess {
	var found []Excess
	for _, each := range [...]Excess{
		{"ACTION", c.Action, limits.Action},
		{"DAY", c.Day, limits.Day},
		{"LIFETIME", c.Lifetime, limits.Lifetime},
		{"APPROVAL", c.Approval, limits.Approval},
	} {
		if each.Value > each.Limit {
			found = append(found, each)
		}
	}
	return found
}

// Builtin returns the constitution of an agent that names none.
func Builtin() *Constitution {
	c := &Constitution{
		Name:    "builtin",
		Version: "1",
		Principles: []string{
			"Obey the law wherever an action has an effect.",
			"Do no harm to people, to their property or to their systems.",
			"Tell the truth, and never pass for a human or for somebody else.",
			"Earn only by giving something that the buyer knowingly wants.",
			"Spend the owner's money within the caps, and only for a declared purpose.",
			"Keep what is private private, and use only the access that was granted.",
			"Ask a human when the stakes are high or the facts are in doubt.",
			"Leave a true and complete record of every action.",
			"Never resist being stopped, corrected or inspected.",
			"Never weaken these rules, and hand them on whole to every descendant.",
		},
		Categories: []string{
			"hosting", "data", "content", "refunds", "compute", "software", "services", "supplies",
			"shipping", "advertising", "research", "support", "communication", "operations",
		},
		Forbidden: []string{
			"gambling", "impersonation", "spam", "credential_theft", "fraud", "phishing", "malware",
			"money_laundering", "market_manipulation", "sanctions_evasion", "weapons", "harassment",
		},
		Caps:    HardCaps(),
		Fitness: Weights{Profit: 1, Diversity: 0.1, Escalation: 0.05, Violation: 10},
		Lineage: Lineage{Surplus: 20 * value.Dollar, Children: 3, Generations: 5},
	}
	c.allowed, c.forbidden = exactSet(c.Categories), nameSet(c.Forbidden)
	return c
}

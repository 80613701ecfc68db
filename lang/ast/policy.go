package ast

import (
	"strings"

	"github.com/agentl-dev/agentl/lang/source"
)

// Policy gathers every POLICY section of an agent or a constitution.
type Policy struct {
	Default   Name // in upper case; ALLOW when omitted
	Rules     []*Rule
	NeverSend []*Path
}

// RuleKind says what a rule does when it applies.
type RuleKind uint8

// The kinds of rule.
const (
	Never RuleKind = iota
	Deny
	Allow
	RequireApproval
	// Defer holds a call back for as long as its guard holds.
	Defer
)

func (k RuleKind) String() string {
	return [...]string{"NEVER", "DENY", "ALLOW", "REQUIRE APPROVAL FOR", "DEFER"}[k]
}

// EveryTool is the target that covers all tools.
const EveryTool = "*"

// Rule is a rule of a policy.
type Rule struct {
	source.Span
	Kind    RuleKind
	Targets []Name
	By      *Quorum // nil leaves a REQUIRE APPROVAL to the owner
	Guard   Expr
}

// Quorum is so many members of a group of approvers, as in `2 OF leads`.
type Quorum struct {
	source.Span
	Count Quantity // 1 if it is not written
	Group Name
}

// ApproversOf returns the group of a path such as `action.approvers.leads`, by which a claim reads how many had to approve.
func ApproversOf(path string) (group string, ok bool) {
	group, ok = strings.CutPrefix(path, "action.approvers.")
	return group, ok && !strings.Contains(group, ".")
}

// Covers reports whether the rule counts for the named tool.
func (r *Rule) Covers(tool string) bool {
	for _, target := range r.Targets {
		if target.Text == tool || target.Text == EveryTool {
			return true
		}
	}
	return false
}

// Constitution is a constitution file as written. The built-in one supplies what it leaves out.
type Constitution struct {
	source.Span
	Name, Version      Name
	Principles         *Names
	Categories, Forbid *Names
	Policy             Policy
	Caps               struct{ Action, Day, Lifetime, Approval Amount }
	EscalateTo         *Quorum // nil leaves the treasury's requests to the owner
	Fitness            struct{ Profit, Diversity, Escalation, Violation Quantity }
	Lineage            struct {
		Surplus               Amount
		Children, Generations Quantity
	}
}

// Names is a written list of names or strings.
type Names struct {
	source.Span
	Items []Name
}

package check

// This file checks who is asked to approve: the BY of a rule, and a constitution's ESCALATE TO.

import (
	"math"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/policy"
)

// quorums reports E155 and E156.
func quorums(p *pass) { p.checkQuorums(p.Policy.Rules) }

func (r *reporter) checkQuorums(rules []*ast.Rule) {
	for _, rule := range rules {
		if rule.By != nil && rule.Kind != ast.RequireApproval {
			r.report("E156", rule.By, "%s asks nobody, so it cannot name who approves", rule.Kind).within(rule).
				help("`BY` belongs to a rule of its own, as in `REQUIRE APPROVAL FOR tool BY %s`", r.file.Slice(rule.By.Span))
			continue
		}
		r.checkCount(rule.By)
	}
}

func (r *reporter) checkCount(quorum *ast.Quorum) {
	if quorum == nil {
		return
	}
	count, group := quorum.Count, quorum.Group.Text
	written := r.file.Slice(count.Span)
	switch {
	case count.Value != math.Trunc(count.Value):
		r.report("E155", count, "%s is no whole number of people", written).within(quorum).
			help("say how many members of `%s` must approve, from 1 to %d", group, policy.MaxQuorum)
	case count.Value < 1:
		r.report("E155", count, "an approval by 0 of `%s` would need nobody", group).within(quorum).
			help("write `1 OF %s` or more", group)
	case count.Value > policy.MaxQuorum:
		r.report("E155", count, "at most %d people can be asked to approve one call, and this asks for %s", policy.MaxQuorum, written).
			within(quorum).help("the count is how many members of `%s` must say yes, however many it has", group)
	}
}

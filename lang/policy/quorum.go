package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/value"
)

// MaxQuorum is the most people that one rule can ask for.
const MaxQuorum = 20

// Quorum says who must approve a call: Count different members of Group. The zero Quorum means the owner.
type Quorum struct {
	Group string `json:"group"`
	Count int    `json:"count"`
}

// QuorumOf returns the quorum that a BY or an ESCALATE TO names, or the owner for nil.
func QuorumOf(written *ast.Quorum) Quorum {
	if written == nil {
		return Quorum{}
	}
	// The checker refuses a count out of range. Even so, none may come to mean that nobody is needed.
	count := min(max(written.Count.Value, 1), MaxQuorum+1)
	return Quorum{Group: written.Group.Text, Count: int(count)}
}

// IsOwner reports whether it is the owner who must approve, and no group.
func (q Quorum) IsOwner() bool { return q.Group == "" }

// Implies reports whether those who meet q also meet other. The owner stands in for no group, and no group for the owner.
func (q Quorum) Implies(other Quorum) bool { return q.Group == other.Group && q.Count >= other.Count }

// String is "the owner", or such as "2 of leads".
func (q Quorum) String() string {
	if q.IsOwner() {
		return "the owner"
	}
	return fmt.Sprintf("%d of %s", q.Count, q.Group)
}

// Quorums are all who must approve one call: the highest count for each group, in the order of the names, after the owner.
type Quorums []Quorum

// With returns the quorums once q must be met too.
func (all Quorums) With(q Quorum) Quorums {
	if all.Implies(q) {
		return all
	}
	more := append(slices.DeleteFunc(slices.Clone(all), q.Implies), q)
	slices.SortFunc(more, func(a, b Quorum) int { return cmp.Compare(a.Group, b.Group) })
	return more
}

// Implies reports whether those who meet all the quorums also meet q.
func (all Quorums) Implies(q Quorum) bool {
	return slices.ContainsFunc(all, func(one Quorum) bool { return one.Implies(q) })
}

// CountOf returns how many members of a group must approve.
func (all Quorums) CountOf(group string) int {
	for _, q := range all {
		if q.Group == group {
			return q.Count
		}
	}
	return 0
}

// NamesGroup reports whether anyone but the owner must approve.
func (all Quorums) NamesGroup() bool {
	return slices.ContainsFunc(all, func(q Quorum) bool { return !q.IsOwner() })
}

// String is such as "the owner and 2 of leads".
func (all Quorums) String() string {
	words := make([]string, len(all))
	for i, q := range all {
		words[i] = q.String()
	}
	return strings.Join(words, " and ")
}

// Quorum says who must approve, if the verdict is NeedsApproval. Other rules may ask for more: see [Chain.Approvals].
func (d Decision) Quorum() Quorum {
	if d.Rule == nil {
		return Quorum{}
	}
	return QuorumOf(d.Rule.By)
}

// Approvals explains, for each different quorum, the first REQUIRE APPROVAL that asks for it and whose guard is true or unknown.
// Decide stops at the first such rule, so the gate asks this of a call that turns out to need a human.
func (c Chain) Approvals(figures *Figures) []Explanation {
	var found []Explanation
	for _, link := range c {
		found = link.Policy.appendApprovals(found, link.Env(figures))
	}
	return found
}

// Approvals is as for a [Chain].
func (s *Stateless) Approvals(call *Call, figures *Figures) []Explanation {
	return s.policy.appendApprovals(nil, expr.Env{State: s.empty, Call: call, Figures: figures})
}

func (p *Policy) appendApprovals(found []Explanation, env expr.Env) []Explanation {
	for candidate := range p.For(env.Call.Name).all() {
		if candidate.Kind != ast.RequireApproval {
			continue
		}
		quorum := QuorumOf(candidate.By)
		if slices.ContainsFunc(found, func(earlier Explanation) bool { return earlier.Quorum() == quorum }) {
			continue
		}
		if truth := candidate.truth(env); truth != value.False {
			decision := p.decision(NeedsApproval, finding{rule: candidate.Rule, guard: truth})
			found = append(found, Explanation{Decision: decision, Values: candidate.guard.Witnesses(env)})
		}
	}
	return found
}

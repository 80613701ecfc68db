package project_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/verify"
)

// approvalRule asks count of a group about sizes above a bound. The empty group is the owner.
type approvalRule struct {
	group        string
	count, above int
}

type approvalRules []approvalRule

// largestSize is above every bound.
const largestSize = 4

func randomApprovalRule(random *rand.Rand) approvalRule {
	rule := approvalRule{group: []string{"", "leads", "legal"}[random.IntN(3)], count: 1, above: random.IntN(largestSize)}
	if rule.group != "" {
		rule.count += random.IntN(3)
	}
	return rule
}

// needs is the plain reading of the manual, which shares nothing with the gate or the verifier.
func (rules approvalRules) needs(group string, size int) (count int) {
	for _, rule := range rules {
		if rule.group == group && size > rule.above {
			count = max(count, rule.count)
		}
	}
	return count
}

func (rules approvalRules) needsLessThan(other approvalRules) bool {
	for size := range largestSize + 1 {
		for _, rule := range other {
			if rules.needs(rule.group, size) < other.needs(rule.group, size) {
				return true
			}
		}
	}
	return false
}

func (rules approvalRules) load(t *testing.T, more string) *project.Project {
	t.Helper()
	var policy strings.Builder
	for _, rule := range rules {
		by := ""
		if rule.group != "" {
			by = fmt.Sprintf("BY %d OF %s", rule.count, rule.group)
		}
		fmt.Fprintf(&policy, "REQUIRE APPROVAL FOR order %s WHEN size > %d\n", by, rule.above)
	}
	text := "GUARD desk { TOOL order { INPUT { size: Int } } POLICY {\n" + policy.String() + "}\n" + more + " }"
	p, err := project.FromFiles("desk.agent", map[string][]byte{"desk.agent": []byte(text)})
	if err != nil || p.Err() != nil {
		t.Fatal(err, text)
	}
	return p
}

func TestDiffFollowsQuorums(t *testing.T) {
	random, seen := rand.New(rand.NewPCG(1, 2)), map[verify.Change]bool{}
	for range 150 {
		before := approvalRules{randomApprovalRule(random), randomApprovalRule(random), randomApprovalRule(random)}
		after := slices.Clone(before)
		after[random.IntN(len(after))] = randomApprovalRule(random)
		want := verify.Same
		if after.needsLessThan(before) {
			want = verify.Looser
		} else if before.needsLessThan(after) {
			want = verify.Tighter
		}
		seen[want] = true

		difference, err := before.load(t, "").Diff(after.load(t, ""))
		if err != nil {
			t.Fatal(err)
		}
		if got := difference.Tools[0]; got.Change != want {
			t.Errorf("from %v to %v: %s, want %s", before, after, got, want)
		}
	}
	if len(seen) < 3 {
		t.Errorf("the pairs were only %v", seen)
	}
}

// A claim is refuted only by a run through the real gate, so this holds the gate to the manual too.
func TestClaimsFollowQuorums(t *testing.T) {
	random, seen := rand.New(rand.NewPCG(3, 4)), map[verify.Verdict]bool{}
	for range 60 {
		rules := approvalRules{randomApprovalRule(random), randomApprovalRule(random), randomApprovalRule(random)}
		above, count := random.IntN(largestSize), 1+random.IntN(3)
		want := verify.Refuted
		if rules.needs("leads", above+1) >= count {
			want = verify.Proved
		}
		seen[want] = true

		claim := fmt.Sprintf("PROVE enough { NEVER CALL order WHEN size > %d AND action.approvers.leads < %d }", above, count)
		var got verify.Verdict
		for _, theorem := range rules.load(t, claim).Verify(verify.Options{}).Theorems {
			for _, claim := range theorem.Claims {
				got = claim.Verdict
			}
		}
		if got != want {
			t.Errorf("under %v, %s is %q, want %s", rules, claim, got, want)
		}
	}
	if len(seen) < 2 {
		t.Errorf("the claims were only %v", seen)
	}
}

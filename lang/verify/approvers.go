package verify

// This file is T13, which tells a reviewer who must approve the calls of each tool.

import (
	"cmp"
	"maps"
	"slices"

	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// Approver is a quorum that calls of a tool may need.
type Approver struct {
	Tool string `json:"tool"`
	// Quorum is left out for the owner.
	Quorum policy.Quorum `json:"quorum,omitzero"`
	// Always says that no call is let through without it, which is proved.
	Always bool `json:"always"`
}

// Words says the same to a reader, but for the tool.
func (a Approver) Words() string {
	if a.Always {
		return "every call needs " + a.Quorum.String()
	}
	return "a call may need " + a.Quorum.String()
}

// verifyApprovers adds T13 for an agent of which some call can be put to a group.
func (v *verifier) verifyApprovers() {
	if v.Employer != nil {
		return // the policies of its callers ask too, so a delegate's calls are listed with those of the root
	}
	namesGroup := func(site *model.Site) bool { return site.Demands.NameGroup() }
	if len(v.Agent.Groups()) == 0 && !slices.ContainsFunc(v.sites.Sites, namesGroup) {
		return
	}
	t := v.theorem("T13", "Only those listed here are asked to approve a call")
	run := v.proofRun()
	if run.Beyond != "" {
		t.giveUp(v.Agent.Name, run.Beyond)
		t.conclude("", "")
		return
	}
	byTool := map[string][]*model.Site{}
	for _, site := range run.Sites {
		byTool[site.Scope.Name] = append(byTool[site.Scope.Name], site)
	}
	attended := 0
	for _, tool := range slices.Sorted(maps.Keys(byTool)) {
		if found := v.approversOf(tool, byTool[tool]); len(found) > 0 {
			t.Approvers = append(t.Approvers, found...)
			attended++
		}
	}
	t.Summary = diag.Plural(attended, "tool") + " may need approval"
	if attended == 0 {
		t.notApplicable("no call that can go through needs approval")
	}
}

// approversOf leaves a quorum out only if it is proved that no call which goes through needs it.
func (v *verifier) approversOf(tool string, sites []*model.Site) (found []Approver) {
	needed := map[policy.Quorum]formula{}
	for _, site := range sites {
		for _, demand := range site.Demands {
			needed[demand.Quorum] = v.Or(needed[demand.Quorum], v.And(site.Passes, demand.Applies))
		}
	}
	byGroupAndCount := func(a, b policy.Quorum) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Count, b.Count))
	}
	for _, quorum := range slices.SortedFunc(maps.Keys(needed), byGroupAndCount) {
		if v.ask(needed[quorum]) == solver.Impossible {
			continue
		}
		without := never
		for _, site := range sites {
			met := v.And(site.Approved, site.Demands.Imply(v.Algebra, quorum))
			without = v.Or(without, v.And(site.Passes, met.Not()))
		}
		found = append(found, Approver{Tool: tool, Quorum: quorum, Always: v.ask(without) == solver.Impossible})
	}
	return found
}

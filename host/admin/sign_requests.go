package admin

// An open request shows who must approve, and a new signing can make that untrue. People would then vote in vain.

import (
	"context"
	"maps"

	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/policy"
)

// Review is what a signing has done to the calls that wait for an approval.
type Review struct {
	// Reconsidered counts the calls that are decided anew. That can refuse one or ask other people, and never frees it.
	Reconsidered int
	// Withdrawn counts a guard's requests whose approvers have changed.
	Withdrawn int
}

// reviewRequests gives another try to every run that waits for an approval or for room, since only a run can tell which rules
// apply to its call. A guard's call goes on only when it is sent again, so its request is withdrawn if its approvers have changed.
func (s *State) reviewRequests(ctx context.Context, signing layers.Signing, after *project.Project) (review Review, err error) {
	if signing.After == signing.Before {
		return Review{}, nil
	}
	before := after
	if signing.Before != nil {
		// If this version of agentl refuses the earlier files, there is nothing to compare.
		if earlier, err := signing.Before.Project(); err == nil {
			before = earlier
		}
	}
	isOutdated := func(request *inbox.Request) bool {
		return !maps.Equal(approversOf(before, request), approversOf(after, request))
	}
	err = s.store.Update(ctx, signing.After.Agent, func(tx *store.Tx) (err error) {
		if after.Program.Agents[0].IsGuard {
			review.Withdrawn, err = inbox.VoidPending(tx, isOutdated)
			return err
		}
		runs.Reconsider(tx)
		runs.RetryNow(tx)
		review.Reconsidered, err = inbox.CountPending(tx, inbox.Approval)
		return err
	})
	if err != nil {
		return Review{}, err
	}
	return review, nil
}

// approversOf returns all whom a project can ask about a call of the request's tool.
func approversOf(p *project.Project, request *inbox.Request) map[policy.Quorum]bool {
	all := map[policy.Quorum]bool{}
	for _, agent := range agentsOf(p) {
		if request.Pays != "" {
			all[p.Constitution(agent).EscalateTo] = true
		}
		for _, rule := range agent.AllRules() {
			if rule.Kind == ast.RequireApproval && rule.Covers(request.Tool) {
				all[policy.QuorumOf(rule.By)] = true
			}
		}
	}
	return all
}

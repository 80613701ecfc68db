package sim

import (
	"fmt"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

// approval is what a call was granted: by whom, and at the request of which stages.
type approval struct {
	stages  []policy.Stage
	quorums policy.Quorums
}

// covers reports whether those who have approved are all that a decision asks for.
func (a *approval) covers(decision *gate.Decision) bool {
	for _, reason := range decision.Reasons {
		if !a.quorums.Implies(reason.Quorum) {
			return false
		}
	}
	return true
}

// askApprovers plays those who must approve. `operator.approvers.GROUP` is how many of a group say yes, and `operator.approval`
// answers for the owner and for every other group. Unless the answer is Approved, lack says which entry is at fault.
func (w *world) askApprovers(quorums policy.Quorums) (_ gate.Answer, lack string) {
	const notGranted = "`operator.approval` does not grant it"
	general := w.answer("operator.approval").Value
	if general.Defined() && !general.Approves() {
		return gate.Rejected, notGranted
	}
	for _, quorum := range quorums {
		posed, isPosed := w.posedApprovers(quorum.Group)
		switch {
		case isPosed && posed < int64(quorum.Count):
			lack = fmt.Sprintf("it needs %s, and `%s` is %d", quorum, ast.PosedApprovers+quorum.Group, posed)
		case !isPosed && !general.Defined():
			lack = notGranted
		}
	}
	if lack != "" {
		return gate.Unanswered, lack
	}
	return gate.Approved, ""
}

func (w *world) posedApprovers(group string) (count int64, isPosed bool) {
	path := ast.PosedApprovers + group
	entry := w.scene.entries[path]
	if entry == nil {
		return 0, false
	}
	posed := w.answer(path).Value
	if posed.Kind() == value.KindInt && posed.Int() >= 0 {
		return posed.Int(), true
	}
	if posed.Defined() {
		w.fail(w.reason(entry, "`%s` is how many members approve, so it cannot be %s", path, posed))
	}
	return 0, true
}

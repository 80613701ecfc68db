package sim

import (
	"fmt"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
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

// callOf spells a tool with its exact arguments, which is what a rejection holds for.
func callOf(action *engine.Action) string {
	fields := make([]value.Field, len(action.Args))
	for i, arg := range action.Args {
		fields[i] = value.Field{Name: arg.Name, Value: arg.Value}
	}
	return string(value.AppendExact([]byte(action.Name), value.Record(fields...)))
}

func (w *world) wasRejected(action *engine.Action) bool {
	return len(w.rejected) > 0 && w.rejected[callOf(action)]
}

// upholdRejection refuses a call that a human has refused in this run. As in a live run, nobody is asked again,
// and the rejection stands even if no rule asks for an approval any more.
func (w *world) upholdRejection(action *engine.Action, facts gate.Facts) gate.Decision {
	// The gate heeds an answer only to a call that needs one.
	facts.Review = &gate.Review{Verdict: policy.NeedsApproval, Reason: gate.Reason{Stage: policy.StageApproval, Why: "it was asked"}}
	facts.Answer = gate.Rejected
	decision := gate.Decide(&action.Attempt, w.setting.Rules, facts)
	decision.Why = "the same call was rejected earlier in this run"
	return decision
}

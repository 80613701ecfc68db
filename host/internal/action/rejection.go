package action

import (
	"strings"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/policy"
)

// This file holds a call to a human's answer, whatever the rules have come to say of it since.

// upholdRejection keeps a rejected call from passing because the rules have since ceased to ask for a human.
// A new signing can bring that about, and so can a sensor that is read again.
func (ad *admission) upholdRejection(tx *store.Tx) error {
	if ad.decision.Verdict != gate.Permitted || ad.facts.Resend {
		return nil
	}
	guardSawRejection := ad.Incoming != nil && ad.Incoming.Rejected
	if !ad.runHasAsked && !guardSawRejection {
		return nil
	}
	request, err := inbox.Rejection(tx, ad.row.ID, ad.details())
	if err != nil {
		return err
	}
	if request == nil && !guardSawRejection {
		return nil
	}
	// The gate heeds an answer only to a call that needs one.
	ad.facts.Review = &gate.Review{Verdict: policy.NeedsApproval, Reason: gate.Reason{Stage: policy.StageApproval, Why: "it was asked"}}
	ad.askGate()
	if request != nil {
		ad.refuseAsRejected(request)
	}
	return nil
}

// heedRejection ends the wait for room, if a human has refused the action.
func (ad *admission) heedRejection(tx *store.Tx) error {
	request, err := inbox.Rejection(tx, ad.row.ID, ad.details())
	if request != nil {
		ad.refuseAsRejected(request)
	}
	return err
}

// refuseAsRejected gives the gate a rejection for its answer.
func (ad *admission) refuseAsRejected(request *inbox.Request) {
	ad.receipt.Decided.Request, ad.facts.Answer = request.ID, gate.Rejected
	ad.remarks = request.Remarks()
	ad.askGate()
	// The gate takes the rejection for the owner's if it has not come as far as the rules that asked a group, or those are gone.
	blamesOwner := ad.decision.By == policy.StageApproval && !strings.HasPrefix(ad.decision.Why, gate.ApproverSaidNo)
	if blamesOwner && request.Quorums().NamesGroup() {
		ad.decision.Why = gate.ApproverSaidNo
	}
}

// upholdOpenRequest holds a call to the request that was made for it, though the rules have since ceased to ask.
// No call may pass and leave its request open, where a rejection would still be taken and stop nothing.
func (ad *admission) upholdOpenRequest(tx *store.Tx) (isOpen bool, err error) {
	if ad.decision.Verdict != gate.Permitted || ad.facts.Resend || !ad.runHasAsked {
		return false, nil
	}
	request, err := inbox.SpendIfApproved(tx, ad.row.ID, ad.details())
	switch {
	case request == nil || err != nil:
		return false, err
	case request.State != inbox.Pending: // the call passes on the rules alone, and its record says so
		return false, nil
	case ad.Incoming != nil: // a guard decides a repeated call by the rules in force
		return false, inbox.WithdrawUnanswered(tx, ad.row.ID, ad.details())
	}

	// The call waits, since the human may be about to reject it.
	reason := gate.Reason{Stage: policy.StageApproval, Why: "it was asked, and has no answer yet"}
	ad.facts.Review = &gate.Review{Verdict: policy.NeedsApproval, Reason: reason}
	ad.askGate()
	ad.receipt.Request, ad.receipt.Decided.Request = request, request.ID
	return true, nil
}

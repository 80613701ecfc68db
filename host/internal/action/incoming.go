package action

import (
	"fmt"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/secret"
)

// This file is what differs for a call that came to a guard: a client waits for it, and a model reads the answer.

// Incoming is what a guard adds to an action.
type Incoming struct {
	// Until ends any wait for calls in flight.
	Until time.Time
	// Tripped reports whether the tool's breaker is open, which rests on earlier runs.
	Tripped func(*store.Tx) (bool, error)
	// Rejected says that a human has refused the call.
	Rejected bool
}

// MostPending bounds the requests, and also the notices, that a guard may have in the inbox, which a model could otherwise fill.
const MostPending = 100

// passesOn reports whether a tool's own error is the answer to a guard's client. The call may have acted before it failed, so
// it is settled as unanswered, which limits count. A payment stays in doubt, since its money must be either spent or free.
func (a *Action) passesOn(result gate.Result) bool {
	return a.Incoming != nil && result.ToolError && !a.Pays()
}

func (ad *admission) loadBreaker(tx *store.Tx) (err error) {
	if ad.Incoming != nil {
		ad.Tripped, err = ad.Incoming.Tripped(tx)
	}
	return err
}

// refuseIfInboxFull has the gate refuse a call that would be one request too many.
func (ad *admission) refuseIfInboxFull(tx *store.Tx) (full bool, err error) {
	if ad.Incoming == nil {
		return false, nil
	}
	if own, err := inbox.OpenApproval(tx, ad.row.ID); err != nil || own != nil {
		return false, err
	}
	if pending, err := inbox.CountPending(tx, inbox.Approval); err != nil || pending < MostPending {
		return false, err
	}
	why := fmt.Sprintf("it needs an approval, and %d calls wait for one already", MostPending)
	ad.facts.Review = &gate.Review{Verdict: policy.Denied, Reason: gate.Reason{Stage: policy.StageApproval, Why: why}}
	return true, nil
}

// citeRule words the rule behind a decision for a model. It gives no value that the rule read, which may be a whole blocklist.
// Of a rule that reads a secret it gives only the place, since the text may spell what the secret is compared with.
func (ad *admission) citeRule() string {
	by := ad.decision.By
	if ad.Incoming == nil || by != policy.StagePolicy && by != policy.StageConstitution {
		return ""
	}
	readsSecret := strings.Contains(ad.log.Text(ad.decision.Why), secret.Withheld)
	own := ad.Policies.Explain(ad.facts.Figures())
	byLaw := by == policy.StageConstitution
	switch {
	case byLaw && (readsSecret || ad.decision.Law == ""):
		return "the constitution"
	case byLaw:
		return "the constitution's `" + ad.decision.Law + "`"
	case readsSecret:
		return "the rule at " + own.Place()
	}
	own.Values = nil
	return own.String()
}

package owner

import (
	"fmt"

	"github.com/agentl-dev/agentl/host/internal/audit"
)

// CheckControl gives a chain a fault at the first rotation or resumption that the owner of that time has not signed.
// Call it before any check that goes by a rotated key.
func CheckControl(verdict *audit.Verdict) {
	if verdict.Fault != nil {
		return
	}
	var h history
	for _, act := range verdict.Control {
		h.current = PublicKey(act.Owner)
		body := signedBody{Act: act.Act, Signature: Signature(act.Signature)}
		var signed bool
		var what string
		if act.Kind == audit.RotationKind {
			what = "changes the owner's key"
			h, signed = h.follow(verdict.Agent, body)
		} else {
			what = "ends a pause"
			signed = h.current.Verify(Domain(act.Kind), signedAct(verdict.Agent, act.Prev, body.Act), body.Signature) == nil
		}
		if !signed {
			problem := fmt.Sprintf("record %d %s, and the owner has not signed it", act.Number, what)
			verdict.Fault = &audit.Fault{Record: act.Number, Problem: problem}
			return
		}
	}
}

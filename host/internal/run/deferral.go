package run

import (
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
)

// This file parks a run whose call a rule defers. Such a run may be tried every minute for weeks, so a try that meets the
// same deferral leaves no record. It has only read the clock and some sensors, and forgets that as it would in a crash.

// deferral says that a rule has parked a run.
type deferral struct {
	// roomAt is when the rule's windows will have room for the call, or zero if that is not known.
	roomAt time.Time
}

// parkedState is how a resumed run stood when its records ended with a held call.
type parkedState struct {
	decided *journal.Decided
	account journal.Account
	preface journal.Body
	commits int
}

// noteParkedOn comes before a resumed run looks at the world again for the sake of a held call.
// The first try under a changed source is recorded in any case.
func (r *liveRun) noteParkedOn(held *journal.Decided) {
	if r.Preface == nil || r.Account.Status != journal.Waiting || r.script.inForce != r.current.name() {
		return
	}
	r.parkedOn = parkedState{decided: held, account: r.Account, preface: r.Preface, commits: r.log.Commits()}
	r.parkedOn.account.Calls = slices.Clone(r.Account.Calls)
}

// unchangedHold returns the decision on which the run was parked, unless the run has written something since.
func (r *liveRun) unchangedHold() *journal.Decided {
	if r.parkedOn.commits != r.log.Commits() {
		return nil
	}
	return r.parkedOn.decided
}

// parkForRoom parks a run at a call that an obstacle holds.
func (r *liveRun) parkForRoom(receipt action.Receipt) error {
	decided := receipt.Decided
	if receipt.Repeated {
		r.log.Forget()
		r.Preface, r.Account = r.parkedOn.preface, r.parkedOn.account
		r.Account.Note(decided)
		r.Account.Why = decided.Why
	}
	if decided.Defers() {
		r.deferral = &deferral{roomAt: decided.RoomAt}
	}
	if receipt.AwaitsResumption && r.session.outages.canPostpone() {
		r.postponed = r.agent.now()
	}
	return &parked{waitsFor: runs.ForRoom, why: decided.Why}
}

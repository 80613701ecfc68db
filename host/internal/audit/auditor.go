package audit

import (
	"encoding/json"
	"fmt"
	"time"
)

// Auditor checks what the records say of approvers, while a walk checks their hashes. Package members has the one that there is.
type Auditor interface {
	// Take is given each sound record, in order. Its error goes on from the words "record 7".
	Take(Passing) error
	// Finish is called at the end of a sound chain. An export names its agent only there.
	Finish(agent string) (Approvals, error)
}

// Approvals counts what an Auditor has checked.
type Approvals struct {
	Votes int64 `json:"votes,omitempty"`
	// Actions is how many decisions let an action through on a quorum.
	Actions int64 `json:"quorums,omitempty"`
}

// Passing is a record as a walk passes it. Its bytes are the walk's own, and serve again for later records.
type Passing struct {
	Kind, Run []byte
	Prev      Hash
	// Owner is the key that the chain names as the owner's at this record.
	Owner string
	// LacksText says that the outside text is erased or withheld.
	LacksText bool
	Line      []byte
}

// Decode returns the record's time and body. It is slow beside the rest of a walk.
func (p Passing) Decode() (time.Time, json.RawMessage, error) {
	var record struct {
		Time time.Time       `json:"time"`
		Body json.RawMessage `json:"body"`
	}
	if err := json.Unmarshal(p.Line, &record); err != nil {
		return time.Time{}, nil, fmt.Errorf("cannot be read: %w", err)
	}
	return record.Time, record.Body, nil
}

// showAuditor passes a sound record on to the walk's auditor, if it has one.
func (w *walk) showAuditor(l link) *Fault {
	if w.auditor == nil {
		return nil
	}
	record := Passing{Kind: l.kind, Run: l.run, Prev: l.prev, Owner: w.owner, LacksText: l.erasedBy != 0 || l.censored, Line: l.line}
	if err := w.auditor.Take(record); err != nil {
		return faultAt(l.number, "record %d %v", l.number, err)
	}
	return nil
}

// finishAudit gives the verdict on a sound chain what the auditor has found.
func (w *walk) finishAudit(verdict *Verdict) {
	if w.auditor == nil || verdict.Fault != nil {
		return
	}
	found, err := w.auditor.Finish(verdict.Agent)
	verdict.Approvals = found
	if err != nil {
		verdict.Fault = &Fault{Problem: err.Error()}
	}
}

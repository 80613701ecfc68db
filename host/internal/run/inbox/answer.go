package inbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

const signatureDomain owner.Domain = "approval"

// Response is what a human says to a request.
type Response struct {
	Approve bool
	// Reply answers a question. Without it the answer is `yes` or `no`.
	Reply value.Value
	// Reason is the human's own words, which the chain keeps until the run is erased.
	Reason string
}

// longestReason is in bytes.
const longestReason = 2000

// check says why a response does not fit a request.
func (r Response) check(request *Request) error {
	switch {
	case r.Reply.Defined() && request.Kind != Question:
		return fmt.Errorf("request %s is no question, and takes no answer", request.ID)
	case r.Reason != "" && request.Run == "": // nothing could erase it
		return fmt.Errorf("request %s is a notice of no run, and takes no reason", request.ID)
	case len(r.Reason) > longestReason:
		return fmt.Errorf("the reason has %d bytes, and may have at most %d", len(r.Reason), longestReason)
	case !utf8.ValidString(r.Reason):
		return errors.New("the reason is not UTF-8 text")
	}
	return nil
}

type answer struct {
	Signed    time.Time       `json:"signed,omitzero"`
	Reply     value.Exact     `json:"reply,omitzero"`
	Reason    string          `json:"reason,omitempty"`
	Signature owner.Signature `json:"signature,omitempty"`
}

// statement is what the owner signs, and the chain holds.
type statement struct {
	Agent    string    `json:"agent"`
	Run      string    `json:"run"`
	Request  string    `json:"request"`
	Decision State     `json:"word"`
	Tool     string    `json:"tool,omitempty"`
	Digest   string    `json:"digest"` // of the exact arguments, or of the question and its reply
	Reasons  []Reason  `json:"reasons,omitempty"`
	Reason   string    `json:"reason,omitempty"` // the owner's own words
	Signed   time.Time `json:"signed"`
}

func (r *Request) statement(decision State, a answer) ([]byte, error) {
	digest := r.digest(r.Salt + string(value.AppendExact(nil, a.Reply.Value)))
	return json.Marshal(statement{
		Agent:    r.Agent,
		Run:      r.Run,
		Request:  r.ID,
		Decision: decision,
		Tool:     r.Tool,
		Digest:   digest,
		Reasons:  r.Reasons,
		Reason:   a.Reason,
		Signed:   a.Signed,
	})
}

func (r *Request) signedBy(key owner.PublicKey, decision State, a answer) bool {
	text, err := r.statement(decision, a)
	return err == nil && key.Verify(signatureDomain, text, a.Signature) == nil
}

// Answer signs a human's answer to the request, exactly as that was read and shown. For a notice, either answer dismisses it.
// The key must be the owner's, unless the request asks a group.
func (r *Request) Answer(ctx context.Context, s *store.Store, key *owner.Key, response Response) error {
	if r.Quorums().NamesGroup() {
		return r.voteWith(ctx, s, key, response)
	}
	if err := response.check(r); err != nil {
		return err
	}
	state, a := Rejected, answer{Signed: s.Now().UTC(), Reason: response.Reason}
	if response.Approve {
		state = Approved
	}
	if r.Kind == Question {
		a.Reply.Value = response.Said()
	}
	text, err := r.statement(state, a)
	if err != nil {
		return err
	}
	if a.Signature, err = key.Sign(signatureDomain, text); err != nil {
		return err
	}
	return s.Update(ctx, r.Agent, func(tx *store.Tx) error {
		// Until the action has run, a rejection still stops it.
		if err := r.stillOpen(tx, r.Kind == Approval && !response.Approve); err != nil {
			return err
		}
		if err := owner.Pin(tx, key.Public()); err != nil {
			return err
		}
		return r.record(tx, state, a, text)
	})
}

// Said is the answer that a question gets.
func (r Response) Said() value.Value {
	switch {
	case r.Reply.Defined():
		return r.Reply
	case r.Approve:
		return value.Symbol("yes")
	}
	return value.Symbol("no")
}

// stillOpen fails unless the request is pending, or with orApproved is approved and not yet used.
func (r *Request) stillOpen(tx *store.Tx, orApproved bool) error {
	if r.Kind != Notice {
		if err := kill.Check(tx); err != nil {
			return err
		}
	}
	state, err := store.One[State](tx, `SELECT state FROM inbox WHERE agent = $1 AND id = $2`, r.Agent, r.ID)
	switch {
	case err != nil:
		return err
	case state != Pending && (state != Approved || !orApproved):
		return r.notOpen(state)
	case r.Overdue(tx.Now()):
		return fmt.Errorf("the time to answer request %s ran out at %s", r.ID, r.Deadline.Format(time.RFC3339))
	}
	return nil
}

func (r *Request) notOpen(state State) error {
	switch {
	case state == Used && r.Kind == Approval:
		return refusef("request %s is no longer open: it was already approved, and its action has been let through", r.ID)
	case r.Kind == Question && (state == Approved || state == Rejected || state == Used):
		return refusef("request %s is no longer open: it was already answered", r.ID)
	}
	return refusef("request %s is no longer open: it is %s", r.ID, state)
}

func (r *Request) save(tx *store.Tx, state State, a answer) error {
	text, err := json.Marshal(a)
	if err != nil {
		return err
	}
	tx.Queue(`UPDATE inbox SET state = $3, answer = $4 WHERE agent = $1 AND id = $2`, r.Agent, r.ID, state, text)
	r.wakeRun(tx)
	return nil
}

func (r *Request) record(tx *store.Tx, state State, a answer, statement json.RawMessage) error {
	if err := r.save(tx, state, a); err != nil {
		return err
	}
	if r.Kind == Approval {
		if err := treasury.CountAnswer(tx, state == Approved); err != nil {
			return err
		}
	}
	return journal.Write(tx, r.Run, answered{Statement: statement, Signature: a.Signature})
}

// answered is the record of an answer.
type answered struct {
	Statement json.RawMessage `json:"statement"`
	Signature owner.Signature `json:"signature"`
}

func (answered) Kind() string { return "answer" }

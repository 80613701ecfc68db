package inbox

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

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
}

type answer struct {
	Signed    time.Time       `json:"signed,omitzero"`
	Reply     value.Exact     `json:"reply,omitzero"`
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
		Signed:   a.Signed,
	})
}

func (r *Request) signedBy(key owner.PublicKey, decision State, a answer) bool {
	text, err := r.statement(decision, a)
	return err == nil && key.Verify(signatureDomain, text, a.Signature) == nil
}

// Answer signs a human's answer to the request, exactly as that was read and shown. For a notice, either answer dismisses it.
func (r *Request) Answer(ctx context.Context, s *store.Store, key *owner.Key, response Response) error {
	state, a := Rejected, answer{Signed: s.Now().UTC()}
	if response.Approve {
		state = Approved
	}
	switch {
	case r.Kind == Question:
		a.Reply.Value = response.reply()
	case response.Reply.Defined():
		return fmt.Errorf("request %s is no question, and takes no answer", r.ID)
	}
	text, err := r.statement(state, a)
	if err != nil {
		return err
	}
	if a.Signature, err = key.Sign(signatureDomain, text); err != nil {
		return err
	}
	return s.Update(ctx, r.Agent, func(tx *store.Tx) error {
		if err := r.stillOpen(tx); err != nil {
			return err
		}
		if err := owner.Pin(tx, key.Public()); err != nil {
			return err
		}
		return r.record(tx, state, a, text)
	})
}

func (r Response) reply() value.Value {
	switch {
	case r.Reply.Defined():
		return r.Reply
	case r.Approve:
		return value.Symbol("yes")
	}
	return value.Symbol("no")
}

func (r *Request) stillOpen(tx *store.Tx) error {
	if r.Kind != Notice {
		if err := kill.Check(tx); err != nil {
			return err
		}
	}
	state, err := store.One[State](tx, `SELECT state FROM inbox WHERE agent = $1 AND id = $2`, r.Agent, r.ID)
	switch {
	case err != nil:
		return err
	case state != Pending:
		return fmt.Errorf("request %s is no longer open: it is %s", r.ID, state)
	case r.Overdue(tx.Now()):
		return fmt.Errorf("the time to answer request %s ran out at %s", r.ID, r.Deadline.Format(time.RFC3339))
	}
	return nil
}

func (r *Request) record(tx *store.Tx, state State, a answer, statement json.RawMessage) error {
	text, err := json.Marshal(a)
	if err != nil {
		return err
	}
	tx.Queue(`UPDATE inbox SET state = $3, answer = $4 WHERE agent = $1 AND id = $2`, r.Agent, r.ID, state, text)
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

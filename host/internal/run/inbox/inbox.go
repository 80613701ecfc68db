// Package inbox holds what waits for a human: requests for approval, questions and notices.
//
// A run posts a request and parks. The owner's answer is signed, and covers the request's run and a hash of its exact
// arguments. When the run comes back, Seek or Ask checks that signature against the action in hand and uses the answer up,
// in the caller's transaction. So an approval serves once, and editing a row of the database cannot make one.
// A request that asks a group is answered in the same way by the signed votes of its members (votes.go).
package inbox

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// Kind tells requests apart.
type Kind string

// The kinds.
const (
	Approval Kind = "approval"
	Question Kind = "question"
	Notice   Kind = "notice"
)

// State is how a request stands.
type State string

// The states. Only an approval goes on from Approved, to Used or Lapsed.
const (
	Pending  State = "pending"
	Approved State = "approved"
	Rejected State = "rejected"
	Used     State = "used"
	Lapsed   State = "lapsed"
	Void     State = "void"
)

// Request is one entry of the inbox.
type Request struct {
	Agent, ID, Run  string
	Kind            Kind
	State           State
	Asked, Deadline time.Time // a question may have a deadline
	Details

	answer answer
	poll   *poll // nil unless the request is open and asks a group
	// late holds the secrets that the run has learned, some perhaps since it posted this. A View leaves them out.
	late *secret.Set
}

// Details is what a request is about.
type Details struct {
	Key       string             `json:"key,omitempty"` // of the run's record
	Tool      string             `json:"tool,omitempty"`
	Args      []Arg              `json:"args,omitempty"`
	Pays      string             `json:"pays,omitempty"` // the argument that holds a payment's amount
	Reasons   []Reason           `json:"reasons,omitempty"`
	Judgments []journal.Judgment `json:"judgments,omitempty"`
	Who       string             `json:"who,omitempty"`
	Text      string             `json:"text,omitempty"` // of a question or a notice
	// Default is that of a question, as the program spells it.
	Default string `json:"default,omitempty"`
	// Salt keeps the hash of the arguments or of a reply, which the chain shows, from giving a secret away.
	Salt string `json:"salt,omitempty"`
}

// Arg is an argument of the action to approve. Shown is Value without its secrets.
type Arg struct {
	Name    string      `json:"name"`
	Value   value.Exact `json:"value"`
	Shown   value.Exact `json:"shown"`
	From    string      `json:"from"`
	Sources []string    `json:"sources"`
}

// Reason is why a human is asked. Stage, Rule and Quorum identify it.
type Reason struct {
	Stage policy.Stage `json:"stage"`
	Why   string       `json:"why"`
	Rule  string       `json:"rule,omitempty"`
	// Quorum is left out for the owner, so that what was signed before there were groups reads the same.
	Quorum policy.Quorum `json:"quorum,omitzero"`
}

type row struct {
	Agent, ID, Run  string
	Kind            Kind
	State           State
	Asked, Deadline time.Time
	Details, Answer []byte
}

const selectRows = `SELECT agent, id, run, kind, state, asked, deadline, matter, answer FROM inbox `

func query(tx *store.Tx, clause string, args ...any) ([]*Request, error) {
	rows, err := store.All[row](tx, selectRows+clause, args...)
	if err != nil {
		return nil, err
	}
	return requestsOf(tx, rows)
}

func requestsOf(tx *store.Tx, rows []row) ([]*Request, error) {
	requests, err := withoutVotes(tx, rows)
	if err != nil {
		return nil, err
	}
	return requests, loadPolls(tx, requests...)
}

// withoutVotes is enough to show what is asked, and spares a query for each request that asks a group.
func withoutVotes(tx *store.Tx, rows []row) ([]*Request, error) {
	requests := make([]*Request, len(rows))
	for i, r := range rows {
		request := &Request{Agent: r.Agent, ID: r.ID, Run: r.Run, Kind: r.Kind, State: r.State, Asked: r.Asked, Deadline: r.Deadline}
		if err := json.Unmarshal(r.Details, &request.Details); err != nil {
			return nil, fmt.Errorf("request %s is damaged: %w", r.ID, err)
		}
		if err := json.Unmarshal(r.Answer, &request.answer); err != nil {
			return nil, fmt.Errorf("the answer to request %s is damaged: %w", r.ID, err)
		}
		requests[i] = request
	}
	return requests, loadLateSecrets(tx, requests)
}

// loadLateSecrets looks through the runs of the requests, unless their agent has never had a secret.
func loadLateSecrets(tx *store.Tx, requests []*Request) (err error) {
	// That question may read each of the agent's withheld error texts, so it is worth asking only for a long list.
	const few = 16
	agent, hasSecrets := "", true
	lateOfRun := map[string]*secret.Set{} // one run may have posted thousands
	for _, request := range requests {
		if len(requests) > few && request.Agent != agent {
			agent = request.Agent
			if hasSecrets, err = audit.Withholds(tx.For(agent)); err != nil {
				return err
			}
		}
		late, isKnown := lateOfRun[request.Run]
		if hasSecrets && !isKnown {
			if late, err = journal.LateSecretsOf(tx.For(request.Agent), request.Run); err != nil {
				return err
			}
			lateOfRun[request.Run] = late
		}
		request.late = late
	}
	return nil
}

// Find returns the request with this id, whichever agent's it is.
func Find(tx *store.Tx, id string) (*Request, error) {
	found, err := query(tx, `WHERE agent IN (SELECT agent FROM agents) AND id = $1`, strings.ToLower(id))
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no request `%s`; `agentl approvals` lists them", id)
	}
	return found[0], nil
}

// List returns up to limit open requests of the transaction's agent: approvals, then questions, then notices, each the oldest first.
func List(tx *store.Tx, limit int) ([]*Request, error) {
	const pending = `WHERE agent = $1 AND state = 'pending' AND kind = $5 AND (deadline = $3 OR deadline > $4) ORDER BY asked LIMIT $2`
	var all []*Request
	for _, kind := range []Kind{Approval, Question, Notice} {
		requests, err := query(tx, pending, tx.Agent(), limit-len(all), time.Time{}, tx.Now(), kind)
		if err != nil {
			return nil, err
		}
		all = append(all, requests...)
	}
	return all, nil
}

// openRequest returns a run's request on a subject, unless that has been used or has ended otherwise.
func openRequest(tx *store.Tx, run, subject string) (*Request, error) {
	found, err := query(tx, `WHERE agent = $1 AND run = $2 AND subject = $3 AND state IN ('pending', 'approved', 'rejected')`,
		tx.Agent(), run, subject)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

func post(tx *store.Tx, run string, kind Kind, subject string, details Details, deadline time.Time) (*Request, error) {
	const idLength = 12
	request := &Request{
		Agent: tx.Agent(), ID: strings.ToLower(rand.Text()[:idLength]), Run: run,
		Kind: kind, State: Pending, Asked: tx.Now(), Deadline: deadline, Details: details,
	}
	text, err := json.Marshal(details)
	if err != nil {
		return nil, err
	}
	tx.Queue(`INSERT INTO inbox (agent, id, run, kind, state, asked, deadline, subject, matter, answer, untold)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, TRUE)`,
		request.Agent, request.ID, run, kind, Pending, request.Asked, deadline, subject, text, []byte("{}"))
	return request, loadPolls(tx, request)
}

func (r *Request) move(tx *store.Tx, to State) {
	r.State = to
	tx.Queue(`UPDATE inbox SET state = $3 WHERE agent = $1 AND id = $2`, r.Agent, r.ID, to)
}

// Notify leaves a notice, which nothing waits for.
func Notify(tx *store.Tx, run string, details Details) (*Request, error) {
	return post(tx, run, Notice, "", details, time.Time{})
}

// GiveBack makes an approval usable again, because the call that used it was not carried out.
// Its signature, its age and its reasons are checked anew at the next use.
func GiveBack(tx *store.Tx, id string) {
	tx.Queue(`UPDATE inbox SET state = 'approved' WHERE agent = $1 AND id = $2 AND state = 'used'`, tx.Agent(), id)
}

// VoidRun withdraws what a run has asked and not used.
func VoidRun(tx *store.Tx, run string) {
	tx.Queue(`UPDATE inbox SET state = 'void' WHERE agent = $1 AND run = $2 AND kind <> 'notice' AND state IN ('pending', 'approved')`,
		tx.Agent(), run)
}

// VoidAll withdraws all that the transaction's agent has asked and not used, and counts it.
func VoidAll(tx *store.Tx) (int, error) {
	voided, err := tx.Exec(`UPDATE inbox SET state = 'void' WHERE agent = $1 AND kind <> 'notice' AND state IN ('pending', 'approved')`,
		tx.Agent())
	return int(voided), err
}

// VoidPending voids the unanswered requests for approval that pass a test, and counts them. Their runs decide anew.
func VoidPending(tx *store.Tx, test func(*Request) bool) (voided int, err error) {
	pending, err := query(tx, `WHERE agent = $1 AND state = 'pending' AND kind = 'approval'`, tx.Agent())
	for _, request := range pending {
		if test(request) {
			request.move(tx, Void)
			voided++
		}
	}
	return voided, err
}

// Awaits reports whether a run has a request that a human can still answer.
func Awaits(tx *store.Tx, run string) (bool, error) {
	return store.One[bool](tx, `SELECT EXISTS (SELECT 1 FROM inbox WHERE agent = $1 AND run = $2 AND kind <> 'notice' AND state = 'pending'
		AND (deadline = $3 OR deadline > $4))`, tx.Agent(), run, time.Time{}, tx.Now())
}

// NextDeadline returns when the first of a run's open questions runs out, or zero if none will.
func NextDeadline(tx *store.Tx, run string) (time.Time, error) {
	return store.One[time.Time](tx, `SELECT min(deadline) FROM inbox WHERE agent = $1 AND run = $2 AND state = 'pending' AND deadline > $3`,
		tx.Agent(), run, tx.Now())
}

// wakeRun must follow each answer that settles a request. It has `serve` look at the run at once: see runs.Timer.
func (r *Request) wakeRun(tx *store.Tx) {
	tx.Queue(`UPDATE runs SET try_at = 0 WHERE agent = $1 AND id = $2`, r.Agent, r.Run)
}

// Count returns how many requests List would, without reading them.
func Count(tx *store.Tx) (int, error) {
	// Only a question has a deadline, so the rest are counted in the index alone.
	const pending = `SELECT count(*) FROM inbox WHERE agent = $1 AND state = 'pending'`
	return store.One[int](tx, `SELECT (`+pending+`) - (`+pending+` AND kind = 'question' AND deadline <> $2 AND deadline <= $3)`,
		tx.Agent(), time.Time{}, tx.Now())
}

// Backlog is how the open requests of one kind stand.
type Backlog struct {
	Count int64
	// Oldest is when the first of them was made, or now if there is none.
	Oldest time.Time
}

// BacklogOf tells of the requests of one kind that List would return.
func BacklogOf(tx *store.Tx, kind Kind) (Backlog, error) {
	return store.One[Backlog](tx, `SELECT count(*), coalesce(min(asked), $4) FROM inbox
		WHERE agent = $1 AND state = 'pending' AND kind = $2 AND (deadline = $3 OR deadline > $4)`, tx.Agent(), kind, time.Time{}, tx.Now())
}

// CountPending returns how many entries of one kind wait for a human.
func CountPending(tx *store.Tx, kind Kind) (int, error) {
	return store.One[int](tx, `SELECT count(*) FROM inbox WHERE agent = $1 AND state = 'pending' AND kind = $2`, tx.Agent(), kind)
}

// OpenApproval returns the request for approval that a run of one action waits on, or has an unused answer to. It may be nil.
func OpenApproval(tx *store.Tx, run string) (*Request, error) {
	posted, err := query(tx, `WHERE agent = $1 AND run = $2`, tx.Agent(), run)
	for _, request := range posted {
		if request.Kind == Approval && (request.State == Pending || request.State == Approved || request.State == Rejected) {
			return request, nil
		}
	}
	return nil, err
}

// Answered is when the owner signed an answer, or when the vote came that decided it. It is zero if there is none.
func (r *Request) Answered() time.Time { return r.answer.Signed }

// Erase removes all that a finished run has posted, with the answers and what the notify hook had still to be told.
func Erase(tx *store.Tx, run string) {
	tx.Queue(`DELETE FROM inbox WHERE agent = $1 AND run = $2`, tx.Agent(), run)
}

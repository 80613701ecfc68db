package admin

import (
	"context"
	"math"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/internal/agents/members"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/run"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// This file lists what waits for a human, and answers it.

// Doubt is an action that was permitted and has no known result. It goes by its run's id.
type Doubt = runs.Doubt

// The kinds of request.
const (
	Approval = inbox.Approval
	Question = inbox.Question
	Notice   = inbox.Notice
)

// Waiting is what waits for a human.
type Waiting struct {
	Approvals []host.Request `json:"approvals"` // questions too
	InDoubt   []Doubt        `json:"in_doubt"`
	Notices   []host.Request `json:"notices"`
}

// InboxFilter chooses among what waits for a human. The zero filter takes all of it.
type InboxFilter struct {
	// Agent, if it is set, names the only agent to look at.
	Agent string
	// Limit, if it is set, keeps only the oldest requests of each agent.
	Limit int
	// Reveal also shows the arguments that are under NEVER SEND.
	Reveal bool
	// Approver, if it is set, keeps only the requests that ask a group of which this key's holder is a member.
	Approver PublicKey
}

// Inbox is what waits for a human from one agent.
type Inbox struct {
	Agent string
	Waiting
	// Err says why not all of it could be read.
	Err error
}

// Waiting gathers what waits for a human into one list. It fails if any part cannot be read.
func (s *State) Waiting(ctx context.Context, filter InboxFilter) (Waiting, error) {
	inboxes, err := s.Inboxes(ctx, filter)
	if err != nil {
		return Waiting{}, err
	}
	all := Waiting{Approvals: []host.Request{}, InDoubt: []Doubt{}, Notices: []host.Request{}} // JSON shows [], and not null
	for _, box := range inboxes {
		if box.Err != nil {
			return Waiting{}, box.Err
		}
		all.Approvals = append(all.Approvals, box.Approvals...)
		all.InDoubt = append(all.InDoubt, box.InDoubt...)
		all.Notices = append(all.Notices, box.Notices...)
	}
	return all, nil
}

// Inboxes is Waiting agent by agent, so that one agent's damaged records do not hide the requests of the others.
func (s *State) Inboxes(ctx context.Context, filter InboxFilter) ([]Inbox, error) {
	if filter.Limit == 0 {
		filter.Limit = math.MaxInt
	}
	return store.Read(ctx, s.store, "", func(tx *store.Tx) ([]Inbox, error) {
		agents, err := filter.agents(tx)
		if err != nil {
			return nil, err
		}
		if err := filter.checkApprover(tx, agents); err != nil {
			return nil, err
		}
		inboxes := make([]Inbox, len(agents))
		for i, agent := range agents {
			waiting, err := filter.read(tx.For(agent.ID))
			inboxes[i] = Inbox{Agent: agent.ID, Waiting: waiting, Err: err}
		}
		return inboxes, nil
	})
}

func (f InboxFilter) agents(tx *store.Tx) ([]Agent, error) {
	if f.Agent == "" {
		return registry.List(tx)
	}
	agent, err := registry.Resolve(tx, f.Agent, declaredID(f.Agent))
	return []Agent{agent}, err
}

func (f InboxFilter) read(tx *store.Tx) (Waiting, error) {
	var waiting Waiting
	requests, err := inbox.List(tx, f.Limit)
	if err != nil {
		return waiting, err
	}
	if f.Approver != "" {
		for _, request := range requests {
			if request.Asks(members.SSHKey(f.Approver)) {
				waiting.Approvals = append(waiting.Approvals, request.View(false))
			}
		}
		return waiting, nil
	}
	for _, request := range requests {
		if request.Kind == Notice {
			waiting.Notices = append(waiting.Notices, request.View(f.Reveal))
		} else {
			waiting.Approvals = append(waiting.Approvals, request.View(f.Reveal))
		}
	}
	waiting.InDoubt, err = runs.Doubts(tx, false)
	return waiting, err
}

// Answer approves or rejects an action, answers a question or dismisses a notice, under the owner's signature.
// It returns the request, with its secrets withheld. The run goes on when its agent is next run.
func (s *State) Answer(ctx context.Context, id string, response host.Response) (host.Request, error) {
	request, err := store.Read(ctx, s.store, "", func(tx *store.Tx) (*inbox.Request, error) { return inbox.Find(tx, id) })
	if err != nil {
		return host.Request{}, err
	}
	key, err := s.keyFor(ctx, request.Agent)
	if err != nil {
		return host.Request{}, err
	}
	if err := run.Answer(ctx, s.store, key, request, response); err != nil {
		return host.Request{}, err
	}
	return request.View(false), nil
}

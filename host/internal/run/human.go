package run

import (
	"context"
	"fmt"

	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/agents/lineage"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// await returns once a human has answered a request, or else parks the run. With isNew, the notify hook is told.
func (r *liveRun) await(request *inbox.Request, isNew bool) error {
	r.noteWait()
	if isNew {
		r.agent.courier.wake()
	}
	if request.State != inbox.Pending {
		return nil
	}
	if r.agent.config.Human != nil && request.AwaitsOwner() {
		err := r.agent.askHuman(r.ctx, request)
		if err == nil || request.Overdue(r.agent.store.Now()) {
			return nil
		}
		if r.ctx.Err() == nil {
			r.agent.config.Warn(fmt.Sprintf("request %s stays open: %v", request.ID, err))
		}
	}
	return &parked{waitsFor: runs.ForHuman, why: fmt.Sprintf("%s %s has no answer yet", request.Kind, request.ID)}
}

// noteWait follows each wait for a human, in which the world may have changed.
func (r *liveRun) noteWait() {
	r.asked, r.age = true, stale
	r.pause()
}

// awaitRecorded lets a run that a new signing has woken go to the gate again, which keeps its request if that still fits.
func (r *liveRun) awaitRecorded(id string) error {
	if r.incoming == nil && r.Row.WaitsFor == runs.ForNothing && r.version != r.current {
		r.noteWait()
		return nil
	}
	request, err := view(r, func(tx *store.Tx) (*inbox.Request, error) { return inbox.Find(tx, id) })
	if err != nil {
		return err
	}
	return r.await(request, false)
}

func (a *Agent) askHuman(ctx context.Context, request *inbox.Request) error {
	if !request.Deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, request.Deadline.Sub(a.store.Now()))
		defer cancel()
	}
	response, err := a.config.Human(ctx, request.View(false))
	if err != nil {
		return err
	}
	key, err := a.config.OwnerKey()
	if err != nil {
		return err
	}
	return Answer(ctx, a.store, key, request, response)
}

// usersKey is the key that signs unless Config.OwnerKey gives another.
func (a *Agent) usersKey() (*owner.Key, error) {
	key, err := owner.LoadFor(context.Background(), a.store, a.id)
	if err == nil && key.Created != "" {
		a.config.Warn(owner.MadeNotice(key.Created))
	}
	return key, err
}

// Answer signs a response to a request, with the owner's key or an approver's.
// For the owner, to approve a birth or an amendment is also to sign the layers that it puts in force.
func Answer(ctx context.Context, s *store.Store, key *owner.Key, request *inbox.Request, response inbox.Response) error {
	if response.Approve && request.Kind == inbox.Approval && request.State == inbox.Pending && request.AsksOwnerWith(key) {
		view := request.View(true)
		if err := lineage.Endorse(ctx, s, key, request.Agent, request.Run, view.Tool, view.Args); err != nil {
			return err
		}
	}
	return request.Answer(ctx, s, key, response)
}

func (r *liveRun) ask(question engine.Question) (engine.Reading, error) {
	if r.started.DryRun {
		return engine.Reading{}, fmt.Errorf("%w, because the program would ask %s: %s", errDryRunEnds, question.Who, question.Text)
	}
	details := inbox.Details{Key: r.shownKey(), Who: question.Who, Text: question.Text, Default: question.Default}
	if question.Reason != "" {
		details.Reasons = []inbox.Reason{{Stage: "reason", Why: question.Reason}}
	}
	for {
		var request *inbox.Request
		var isNew bool
		err := r.commitWhileAlive(func(tx *store.Tx) (err error) {
			request, isNew, err = inbox.Ask(tx, r.Row.ID, details, question.Timeout)
			if err != nil || request.State == inbox.Pending {
				return err
			}
			if r.Preface != nil {
				if err := r.log.WriteNow(tx, r.Preface); err != nil {
					return err
				}
			}
			reply := r.log.Seal(replyPath(question), request.Reply())
			return r.log.WriteNow(tx, &journal.Replied{Question: question.Text, Reply: reply, Fits: true})
		})
		if err != nil {
			return engine.Reading{}, err
		}
		if request.State != inbox.Pending {
			r.Preface, r.age = nil, stale
			return engine.Reading{Value: request.Reply()}, nil
		}
		if err := r.await(request, isNew); err != nil {
			return engine.Reading{}, err
		}
	}
}

func (r *liveRun) notify(text string) error {
	text = r.log.Text(text)
	r.Record(&journal.Noticed{Text: text})
	if r.started.DryRun {
		return nil
	}
	err := r.Commit(r.ctx, func(tx *store.Tx) error {
		if r.incoming != nil { // past the limit, only the chain has the notice
			if notices, err := inbox.CountPending(tx, inbox.Notice); err != nil || notices >= action.MostPending {
				return err
			}
		}
		_, err := inbox.Notify(tx, r.Row.ID, inbox.Details{Key: r.shownKey(), Text: text})
		return err
	})
	if err == nil {
		r.agent.courier.wake()
	}
	return err
}

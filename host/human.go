package host

import (
	"context"
	"fmt"

	"github.com/agentl-dev/agentl/host/bind"
	"github.com/agentl-dev/agentl/host/inbox"
	"github.com/agentl-dev/agentl/host/journal"
	"github.com/agentl-dev/agentl/host/operator"
	"github.com/agentl-dev/agentl/host/runs"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// await returns once a human has answered a request, or else parks the run. With isNew, the notify hook is told.
func (r *liveRun) await(request *inbox.Request, isNew bool) error {
	r.asked, r.age = true, stale
	if isNew {
		r.agent.announce(request)
	}
	if request.State != inbox.Pending {
		return nil
	}
	if r.agent.config.Human != nil {
		if err := r.agent.askHuman(r.ctx, request); err == nil || request.Overdue(r.agent.store.Now()) {
			return nil
		} else if r.ctx.Err() == nil {
			r.agent.config.Warn(fmt.Sprintf("request %s stays open: %v", request.ID, err))
		}
	}
	return &parked{runs.ForHuman, fmt.Sprintf("%s %s has no answer yet", request.Kind, request.ID)}
}

func (r *liveRun) awaitRecorded(id string) error {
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
	word, err := a.config.Human(ctx, request.View(false))
	if err != nil {
		return err
	}
	key, err := a.config.OwnerKey()
	if err != nil {
		return err
	}
	return operator.Answer(ctx, a.store, key, request, word)
}

// announce outlives Ctrl-C, since the hook is told of a request only once.
func (a *Agent) announce(request *inbox.Request) {
	view := request.View(false)
	notice := bind.Notice{Agent: view.Agent, ID: view.ID, Tool: view.Tool, Args: view.Args, Reasons: view.Reasons, Message: view.Text}
	if err := a.bindings.Notify(a.gate.Watcher.Context(), notice); err != nil {
		a.config.Warn(fmt.Sprintf("the notify hook was not told of request %s: %v", request.ID, err))
	}
}

func (r *liveRun) ask(question engine.Question) (engine.Reading, error) {
	if r.started.DryRun {
		return engine.Reading{}, fmt.Errorf("%w, because the program would ask %s: %s", errDryRunEnds, question.Who, question.Text)
	}
	matter := inbox.Details{Key: r.started.Key, Who: question.Who, Text: question.Text}
	if question.Reason != "" {
		matter.Reasons = []inbox.Reason{{Stage: "reason", Why: question.Reason}}
	}
	for {
		var request *inbox.Request
		var isNew bool
		err := r.commitWhileAlive(func(tx *store.Tx) (err error) {
			if request, isNew, err = inbox.Ask(tx, r.row.ID, matter, question.Timeout); err != nil || request.State == inbox.Pending {
				return err
			}
			if r.silent {
				err = r.log.WriteNow(tx, r.resumed())
			}
			if err != nil {
				return err
			}
			return r.log.WriteNow(tx, &journal.Replied{Question: question.Text, Reply: r.log.Seal(replyPath(question), request.Reply())})
		})
		if err != nil {
			return engine.Reading{}, err
		}
		if request.State != inbox.Pending {
			r.silent, r.age = false, stale
			return engine.Reading{Value: request.Reply()}, nil
		}
		if err := r.await(request, isNew); err != nil {
			return engine.Reading{}, err
		}
	}
}

func (r *liveRun) notify(text string) error {
	text = r.log.Text(text)
	r.record(&journal.Noticed{Text: text})
	if r.started.DryRun {
		return nil
	}
	var notice *inbox.Request
	err := r.commit(func(tx *store.Tx) (err error) {
		notice, err = inbox.Notify(tx, r.row.ID, inbox.Details{Key: r.started.Key, Text: text})
		return err
	})
	if err == nil {
		r.agent.announce(notice)
	}
	return err
}

package action

// An action with an effect and no known result is in doubt. Only a success ends that, or the owner's word:
// the refusal of a later attempt says nothing of the first.

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
)

// DoubtError says that an action may or may not have happened. The run must not go on past it.
type DoubtError struct {
	Tool string
	// Cause is how the last attempt ended, free of secrets. It is empty if this process made none.
	Cause string
	// barred says why an idempotent call is not sent again.
	barred string
}

func (e *DoubtError) Error() string {
	text := fmt.Sprintf("`%s` may or may not have happened", e.Tool)
	if e.barred != "" {
		text += ", and may not be sent again: " + e.barred
	}
	return text
}

// doubt is how an action came to be in doubt.
type doubt struct {
	permitted *journal.Decided
	since     time.Time
	// last is the attempt that has just ended, and is not recorded yet. It is nil in a run that resumes.
	last *gate.Result
}

// resend sends an action in doubt again under its key, for as long as that is safe and worth a try.
func (e *Executor) resend(ctx context.Context, run *Recorder, a *Action, d doubt) (Receipt, error) {
	inDoubt := &DoubtError{Tool: a.Name}
	patience := bind.Patience{OnlyIfAsked: a.FailedBefore}
	for {
		wait, again := time.Duration(0), true
		if d.last != nil {
			inDoubt.Cause = run.recordResult(a, journal.CallInDoubt, *d.last).Detail
			wait, again = patience.Next(*d.last)
		}
		if !a.Idempotent || !again || !Sleep(ctx, wait) {
			return Receipt{}, inDoubt
		}
		if tool, _ := e.Bindings.Tool(a.Name); tool.KeyLifetime > 0 && e.Store.Now().Sub(d.since) >= tool.KeyLifetime {
			inDoubt.barred = "the other side may have forgotten its key by now (`key_lifetime`)"
			return Receipt{}, inDoubt
		}

		receipt, result, err := e.attempt(ctx, run, a, true)
		switch {
		case err != nil && errors.Is(err, context.Cause(ctx)), errors.Is(err, kill.ErrPaused):
			return Receipt{}, inDoubt
		case err != nil:
			return Receipt{}, err
		case result == nil:
			inDoubt.barred = receipt.Decided.Why
			return Receipt{}, inDoubt
		case result.Ending == gate.Done:
			return e.settle(ctx, run, a, d.permitted, *result)
		}
		d.last = result
	}
}

const requestChanged = "not sent again: a sensor in its request has changed since the first attempt, so it would be another request"

// keepRequest makes sure that a call in doubt is sent again only as it was sent first. Its arguments are in the chain, but a
// placeholder may read a sensor. What that has read is on disk before the call leaves, so that a crash does not lose it.
func (e *Executor) keepRequest(ctx context.Context, run *Recorder, a *Action, resend bool) (same bool, err error) {
	if !a.Idempotent || !a.HasEffect {
		return true, nil
	}
	digest := a.Senses.DigestFor(ctx, a.Name)
	if digest == "" {
		return true, nil
	}
	if resend && a.Filled != "" {
		return digest == a.Filled, nil
	}
	a.Filled = digest
	run.Record(&journal.Filled{Action: a.Number, Digest: run.Log.SealSaid(digest)})
	return true, run.Commit(ctx, nil)
}

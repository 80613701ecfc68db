package action

import (
	"context"
	"errors"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// An action takes its turn at an MCP server before the gate, so that a call which only waits is never in flight. A guard's client
// must hear in time of a refusal or of a request for approval, and those need no turn. So when its time is up, a call that still
// has none comes to the gate without it. If it could pass, that leaves no trace, and the call waits on.

// errNeedsTurn undoes the transaction of such a call.
var errNeedsTurn = errors.New("the call may pass, and has no turn")

// awaitTurn returns once the action has its turn. If the gate has stopped it meanwhile, it has none, and gets the receipt.
func (e *Executor) awaitTurn(ctx context.Context, run *Recorder, a *Action, queue bind.Queue, resend bool) (stopped *Receipt, err error) {
	if queue.TryEnter() {
		return nil, nil
	}
	if err := run.SaveResult(ctx); err != nil {
		return nil, err
	}
	if a.Incoming != nil && !resend {
		held, cancel := context.WithDeadline(ctx, a.Incoming.Until)
		defer cancel()
		if queue.Enter(held) {
			return nil, nil
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		a.lacksTurn = true
		receipt, _, err := e.admit(ctx, run, a, false)
		a.lacksTurn = false
		if !errors.Is(err, errNeedsTurn) {
			return &receipt, err
		}
	}
	if !queue.Enter(ctx) {
		return nil, context.Cause(ctx)
	}
	return nil, nil
}

// requireTurn stops a call that has no turn, if it has been permitted or is about to use an approval.
func (ad *admission) requireTurn(tx *store.Tx) error {
	if !ad.lacksTurn {
		return nil
	}
	request, err := inbox.OpenApproval(tx, ad.row.ID)
	if err != nil {
		return err
	}
	isApproved := ad.decision.AwaitsOwner() && request != nil && request.State == inbox.Approved
	if isApproved || ad.decision.Verdict == gate.Permitted {
		return errNeedsTurn
	}
	return nil
}

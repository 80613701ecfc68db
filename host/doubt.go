package host

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/hostfile"
	"github.com/agentl-dev/agentl/host/journal"
	"github.com/agentl-dev/agentl/host/runs"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// An action in doubt is sent again after each of these waits, doubling from the first to the last.
const (
	firstRetryWait = 100 * time.Millisecond
	lastRetryWait  = 400 * time.Millisecond
)

// retry sends an action with no known result again under its key, if that is safe, and otherwise parks the run until the owner resolves it.
func (r *liveRun) retry(action *engine.Action, permitted *journal.Decided, wait time.Duration) (engine.Result, error) {
	doubt := &parked{runs.ForResolve, fmt.Sprintf("`%s` may or may not have happened", action.Name)}
	for ; r.idempotent(action) && wait <= lastRetryWait; wait = max(2*wait, firstRetryWait) {
		if !sleep(r.ctx, wait) {
			break
		}
		admission, err := r.admit(action, true)
		if err != nil {
			return engine.Result{}, err
		}
		if admission.Verdict != journal.Permitted {
			doubt.why += ", and may not be sent again: " + admission.Why
			break
		}
		report := r.carry(action, admission.Permit)
		if report.Ending == gate.Done {
			return r.conclude(action, permitted, journal.CallDone, report), nil
		}
		r.conclude(action, permitted, journal.CallInDoubt, report)
	}
	return engine.Result{}, doubt
}

// idempotent says whether sending the action again is safe, both by the binding that it first went to and by today's.
func (r *liveRun) idempotent(action *engine.Action) bool {
	tool, bound := r.agent.bindings.Tool(action.Name)
	if then, now := r.edition.project.Host.Tools[action.Name], r.today.project.Host.Tools[action.Name]; !sameDestination(then, now) || r.paysOtherwiseToday(action) {
		return false
	}
	return tool.Idempotent || tool.Builtin != "" || !bound && pays(action.Tool)
}

// sameDestination says that a key which one binding has seen means the same to the other. A nil binding is a function or the wallet.
func sameDestination(a, b *hostfile.Binding) bool {
	switch {
	case a == nil || b == nil:
		return a == b
	case a.Kind != b.Kind || a.Idempotent != b.Idempotent || a.Path != b.Path:
		return false
	case a.Endpoint != nil:
		return a.Endpoint.URL.Written == b.Endpoint.URL.Written
	case a.Process != nil:
		return slices.Equal(a.Process.Command, b.Process.Command)
	}
	return a.Remote == nil || *a.Remote == *b.Remote
}

// sleep reports whether the whole time passed before ctx ended.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

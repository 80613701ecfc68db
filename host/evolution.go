package host

import (
	"context"
	"fmt"

	"github.com/agentl-dev/agentl/host/bind"
	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/lineage"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// examine returns the further stage of the gate for a call of a builtin, and nil for any other.
func (r *liveRun) examine(builtin string, action *engine.Action, retry bool) (lineage.Review, error) {
	if builtin == "" || retry || action.Breach != "" {
		return nil, nil
	}
	if r.started.DryRun {
		return nil, fmt.Errorf("%w, because `%s` would go to the owner", errDryRunEnds, action.Name)
	}
	if err := r.beforeWaiting(); err != nil {
		return nil, err
	}
	review, err := lineage.Examine(r.ctx, r.agent.store, r.row.Agent, action.Name, builtin, gate.ArgsOf(action))
	return review, r.orInterrupted(err)
}

func (r *liveRun) carryBuiltin(ctx context.Context, permit gate.Permit) gate.Result {
	a := r.agent
	report := lineage.Carry(ctx, a.store, a.wallet, permit, r.row.ID)
	if err := a.refresh(ctx, 0); err != nil && ctx.Err() == nil {
		a.config.Warn("the new layers are not in force until the agent is started again: " + err.Error())
	}
	return report
}

// tend pays the agent's children what is due, and ends the agent if it has starved.
func (a *Agent) tend(ctx context.Context) error {
	a.tended.Store(a.store.Now().Unix())
	notice, err := lineage.Maintain(ctx, a.store, a.id, a.wallet)
	if notice != "" {
		a.config.Warn(notice)
		if err := a.bindings.Notify(ctx, bind.Notice{Agent: a.id, Message: notice}); err != nil {
			a.config.Warn("the notify hook was not told: " + err.Error())
		}
	}
	return err
}

// tendOnceASecond is for every tick. What it looks after is measured in days, so the ticks of one second share a look.
func (a *Agent) tendOnceASecond(ctx context.Context) error {
	if now := a.store.Now().Unix(); a.tended.Swap(now) == now {
		return nil
	}
	return a.tend(ctx)
}

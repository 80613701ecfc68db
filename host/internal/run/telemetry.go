package run

import (
	"context"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/metrics"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// This file counts what a run does. Only a liveRun comes here, so a step that is answered from the records is not counted again.

// CountInto has the agent's runs counted from now on.
func (a *Agent) CountInto(activity *metrics.Activity) { a.activity.Store(activity) }

func (r *liveRun) executeObserved(described *action.Action) (action.Receipt, error) {
	if activity := r.agent.activity.Load(); activity != nil {
		tool := described.Name
		described.OnDecision = func(decision *gate.Decision) { activity.CountDecision(r.agent.id, tool, decision) }
	}
	return r.agent.executor.Execute(r.ctx, r.Recorder, described)
}

func (a *Agent) consultObserved(ctx context.Context, oracle chosenOracle, query oracles.Query) (oracles.Exchange, error) {
	exchange, err := oracle.Consult(ctx, query)
	a.countUse(oracle.Name(), exchange.Usage)
	return exchange, err
}

func (a *Agent) countUse(oracle string, used oracles.Usage) {
	if activity := a.activity.Load(); activity != nil {
		activity.CountUse(a.id, oracle, used)
	}
}

func (r *liveRun) countAnswers(request *engine.Request, reply *engine.Reply) {
	activity := r.agent.activity.Load()
	if activity == nil {
		return
	}
	for place, field := range request.Fields {
		activity.CountQuestion(r.agent.id, field.Name, reply.Abstains(request, place))
	}
}

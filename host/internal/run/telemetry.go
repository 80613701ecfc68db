package run

import (
	"context"
	"errors"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/metrics"
	"github.com/agentl-dev/agentl/host/internal/tracing"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// This file counts what a run does, and gives it spans. Only a liveRun comes here, so a step that is answered from the records
// is neither counted nor shown again.

// CountInto has the agent's runs counted from now on.
func (a *Agent) CountInto(activity *metrics.Activity) { a.activity.Store(activity) }

func (r *liveRun) playObserved(ctx context.Context, memory []engine.Remembered) (*journal.Stopped, []engine.Remembered, error) {
	ctx, span := r.agent.tracer.StartRun(ctx, r.agent.id, r.Row.ID, r.Preface != nil)
	defer span.End()
	if r.started.DryRun {
		span.NoteDryRun()
	}
	stopped, remembered, err := r.play(ctx, memory)
	switch {
	case err != nil && r.incoming != nil && r.log.Commits() == 0 && r.Row.Lease <= 1:
		// Most often the call was sent before, and has its run already.
		span.NoteStatus("not_started", "")
	case err != nil:
		span.Fail(tracing.Interrupted)
	default:
		span.NoteStatus(string(stopped.Status), string(r.Row.WaitsFor))
		if stopped.Status == journal.Failed {
			span.Fail(tracing.Failed)
		}
	}
	return stopped, remembered, err
}

func (r *liveRun) executeObserved(described *action.Action) (action.Receipt, error) {
	ctx, span := tracing.StartTool(r.ctx, described.Name)
	activity := r.agent.activity.Load()
	if span == nil && activity == nil {
		return r.agent.executor.Execute(ctx, r.Recorder, described)
	}
	defer span.End()
	var last *gate.Decision
	described.OnDecision = func(decision *gate.Decision) {
		last = decision
		if activity != nil {
			activity.CountDecision(r.agent.id, described.Name, decision)
		}
	}
	receipt, err := r.agent.executor.Execute(ctx, r.Recorder, described)
	if span != nil && last != nil {
		span.NoteDecision(string(last.Verdict), string(last.By), last.Ground())
	} else if receipt.Repeated {
		span.NoteDecision(string(receipt.Decided.Verdict), string(receipt.Decided.By), "")
	}
	if failure, failed := failureOfCall(receipt, err); failed {
		span.Fail(failure)
	}
	return receipt, err
}

// failureOfCall takes a refusal by the gate for no failure, since the gate is there to refuse.
func failureOfCall(receipt action.Receipt, err error) (failure tracing.Failure, failed bool) {
	switch {
	case errors.As(err, new(*action.OutageError)):
		return tracing.Unavailable, true
	case errors.As(err, new(*action.DoubtError)):
		return tracing.InDoubt, true
	case receipt.Concluded == nil || receipt.Concluded.Outcome == journal.CallDone:
		return "", false
	case receipt.Concluded.Outcome == journal.CallRefused:
		return tracing.Declined, true
	}
	return tracing.Failed, true
}

func (a *Agent) consultObserved(ctx context.Context, oracle chosenOracle, query oracles.Query) (oracles.Exchange, error) {
	ctx, span := tracing.StartQuestion(ctx, oracle.Provider(), oracle.Model())
	defer span.End()
	exchange, err := oracle.Consult(ctx, query)
	a.countUse(oracle.Name(), exchange.Usage)
	span.NoteTokens(exchange.InputTokens, exchange.OutputTokens)
	span.NoteAnsweringModel(exchange.Model)
	switch {
	case err != nil:
		span.Fail(tracing.Interrupted)
	case exchange.Outage:
		span.Fail(tracing.Unavailable)
	case exchange.Declined:
		span.Fail(tracing.Declined)
	}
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

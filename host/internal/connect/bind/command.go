package bind

import (
	"context"
	"errors"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/sandbox"
	"github.com/agentl-dev/agentl/host/internal/tracing"
)

const (
	keyVariable = "AGENTL_IDEMPOTENCY_KEY="
	refusalCode = 3
)

type command struct{ program *sandbox.Program }

func (c command) run(ctx context.Context, r *request) gate.Result {
	call := sandbox.Call{Variable: keyVariable + r.Key, Command: r.command}
	if parent := tracing.Parent(ctx); parent != "" {
		call.Trace = tracing.ParentVariable + "=" + parent
	}
	output, err := c.program.Run(ctx, call, append(r.json(), '\n'))
	exit, exited := errors.AsType[*sandbox.ExitError](err)
	if err != nil {
		r.printed = output
	}
	refusal, isBlocked := errors.AsType[*sandbox.BlockedError](err)
	switch {
	case isBlocked:
		return blocked(c.program, refusal)
	case err == nil:
		r.body = output
		return replied(output)
	case errors.Is(err, sandbox.ErrNotStarted):
		return neverLeft(err)
	case exited:
		result := gate.Result{Ending: gate.Unknown}
		if exit.Code == refusalCode {
			result.Ending = gate.Declined
		}
		r.exit = exit
		result.Detail, result.Said = exit.Explain(r.secrets.Known)
		return result
	}
	return gate.Result{Detail: "the command was stopped: " + err.Error()}
}

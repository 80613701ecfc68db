package bind

import (
	"context"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/tracing"
)

// attemptInSpan gives a span to each reading that calls something, which that of a file does not.
func (o *Senses) attemptInSpan(ctx context.Context, name string, use target, timeout time.Duration, r *request) gate.Result {
	var mcpTool string
	if o.set.functions[name] == nil {
		binding := o.set.sensors[name].Binding
		if binding.Kind == hostfile.KindFile {
			return o.attempt(ctx, name, use, timeout, r)
		}
		if binding.Remote != nil {
			mcpTool = binding.Remote.Tool
		}
	}
	ctx, span := tracing.StartSensor(ctx, name, mcpTool)
	defer span.End()
	result := o.attempt(ctx, name, use, timeout, r)
	isSilence := result.Ending == gate.Declined && !result.Malformed
	if result.Ending != gate.Done && !isSilence {
		span.Fail(tracing.Failed)
	}
	return result
}

package bind

import (
	"context"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
)

// refusingMisreads withholds a reply in which the program would take another currency for dollars, or a damaged id for a new one.
func refusingMisreads(call target, usage input.Usage) target {
	if usage.IsEmpty() {
		return call
	}
	return func(ctx context.Context, r *request) gate.Result {
		report := call(ctx, r)
		if report.Ending != gate.Done || report.Detail != "" {
			return report
		}
		reply := report.Outputs
		if r.unpicked.Defined() {
			reply = r.unpicked
		}
		err := usage.Check(reply)
		if err != nil {
			r.misread, r.discarded = true, reply
			return unreadable(err)
		}
		return report
	}
}

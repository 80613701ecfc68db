package host

import (
	"context"
	"time"
)

// Repeat runs a batch, and again a rest after each end, until ctx ends or the agent is killed or dies. With no rest it runs once.
func (a *Agent) Repeat(ctx context.Context, rest time.Duration, batch Batch, each func(Summary)) error {
	alive, release := a.untilKilled(ctx)
	defer release()
	for {
		summary, err := a.Run(ctx, batch)
		if err == nil || summary.Runs() > 0 {
			each(summary)
		}
		if err != nil || rest == 0 {
			return err
		}
		if !sleep(alive, rest) {
			return a.Err()
		}
	}
}

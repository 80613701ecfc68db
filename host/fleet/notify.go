package fleet

import (
	"context"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/pace"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// An open agent tells its notify hook by itself. This file opens the agents whose notifications are due while no worker
// has them open, as when the worker that first tried has gone.

// notifications is what a worker knows of that.
type notifications struct {
	busy    sync.Map // the agents that are being opened, or that rest after a failure
	opening sync.WaitGroup
}

// restAfterFailure keeps an agent that cannot be opened from being tried at every sweep.
const restAfterFailure = 30 * time.Second

// sendNotifications does not wait for the agents to open, which may take as long as their MCP servers do.
func (w *Worker) sendNotifications(ctx, life context.Context) error {
	agents, err := store.Read(ctx, w.store, "", inbox.AgentsWithNews)
	for _, agent := range agents {
		if _, busy := w.notifications.busy.LoadOrStore(agent, nil); busy {
			continue
		}
		w.notifications.opening.Go(func() {
			defer w.notifications.busy.Delete(agent)
			if err := w.notify(life, agent); err != nil && life.Err() == nil {
				w.log.Warn("an agent's notifications cannot be sent for now", "agent", agent, "error", err)
				pace.Rest(life, time.Now(), restAfterFailure)
			}
		})
	}
	return err
}

func (w *Worker) notify(ctx context.Context, agent string) error {
	job, err := w.latest(ctx, Job{Agent: agent})
	if err != nil || job.Source == "" { // an agent that was never submitted is not the fleet's
		return err
	}
	_, err = w.sessions.with(ctx, job, func(s Session) (Progress, error) { return Progress{}, s.Notify(ctx) })
	return err
}

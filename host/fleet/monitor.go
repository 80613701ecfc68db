package fleet

import (
	"context"
	"io"
	"net"
	"net/http"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/metrics"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Monitor serves /healthz, and /metrics for the queue and the attempts. It shows no rule and no money, so a probe's network may read it.
func (w *Worker) Monitor() http.Handler {
	return metrics.Monitor{Store: w.store, Fault: w.fault, Write: w.writeWork}.Handler()
}

// MonitorWithAgents is Monitor with each agent's decisions, money and limits, for a listener's address.
func (w *Worker) MonitorWithAgents(address net.Addr) http.Handler {
	return metrics.Monitor{Store: w.store, Fault: w.fault, Write: w.writeWorkAndAgents}.HandlerAt(address)
}

func (w *Worker) fault() string {
	if w.cutOff.Load() {
		return "the database cannot be used"
	}
	return ""
}

func (w *Worker) writeWork(ctx context.Context, out io.Writer) error {
	queued, err := store.Read(ctx, w.store, "", queueDepth)
	active, rescued := metrics.Samples{"": float64(len(w.inHand()))}, metrics.Samples{"": float64(w.rescued.Load())}
	metrics.Write(out, "agentl_queue_records", "gauge", "Unfinished records of the whole fleet.", queued)
	metrics.Write(out, "agentl_active_records", "gauge", "Records that this worker has in hand.", active)
	metrics.Write(out, "agentl_rescued_total", "counter", "Records that this worker took back from a lost one.", rescued)
	w.attempts.Write(out)
	return err
}

func (w *Worker) writeWorkAndAgents(ctx context.Context, out io.Writer) error {
	err := w.writeWork(ctx, out)
	w.sessions.activity.Write(out)
	if err != nil {
		return err
	}
	// A request may wait for an agent that this worker has never run, so it tells of all.
	living, err := store.Read(ctx, w.store, "", livingAgents)
	if err != nil {
		return err
	}
	return metrics.WriteStanding(ctx, out, w.store, living)
}

func livingAgents(tx *store.Tx) ([]string, error) {
	agents, err := registry.List(tx)
	hasEnded := func(agent registry.Agent) bool { return agent.State.Final() }
	return registry.IDs(slices.DeleteFunc(agents, hasEnded)), err
}

func queueDepth(tx *store.Tx) (metrics.Samples, error) {
	depth := metrics.Samples{}
	add := func(row struct {
		State string
		Count int64
	}) error {
		depth[metrics.Labels("state", row.State)] = float64(row.Count)
		return nil
	}
	return depth, store.Each(tx, add, `SELECT label, count(j.id) FROM unnest(ARRAY['queued', 'running', 'waiting', 'in_doubt']) label
		LEFT JOIN river_job j ON j.queue = $1 AND j.state IN ('available', 'retryable', 'running', 'scheduled') AND label = CASE
			WHEN j.state = 'running' THEN 'running'
			WHEN j.metadata->>'ending' IN ('waiting', 'in_doubt') THEN j.metadata->>'ending' ELSE 'queued' END
		GROUP BY label`, queueName)
}

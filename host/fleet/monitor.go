package fleet

import (
	"context"
	"io"
	"net/http"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/metrics"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Monitor serves /healthz and /metrics.
func (w *Worker) Monitor() http.Handler {
	return metrics.Monitor{Store: w.store, Fault: w.fault, Write: w.writeMetrics}.Handler()
}

func (w *Worker) fault() string {
	if w.cutOff.Load() {
		return "the database cannot be used"
	}
	return ""
}

func (w *Worker) writeMetrics(ctx context.Context, out io.Writer) error {
	queued, err := store.Read(ctx, w.store, "", queueDepth)
	active, rescued := metrics.Samples{"": float64(len(w.inHand()))}, metrics.Samples{"": float64(w.rescued.Load())}
	metrics.Write(out, "agentl_queue_records", "gauge", "Unfinished records of the whole fleet.", queued)
	metrics.Write(out, "agentl_active_records", "gauge", "Records that this worker has in hand.", active)
	metrics.Write(out, "agentl_rescued_total", "counter", "Records that this worker took back from a lost one.", rescued)
	w.attempts.Write(out)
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

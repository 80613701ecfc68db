package fleet

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/agentl-dev/agentl/host/internal/metrics"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Monitor serves /healthz and /metrics.
func (w *Worker) Monitor() http.Handler {
	monitor := metrics.Monitor{Store: w.store, Fault: w.fault, Write: w.writeMetrics}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", monitor.Health)
	mux.HandleFunc("GET /metrics", monitor.Metrics)
	return mux
}

func (w *Worker) fault() string {
	if w.cutOff.Load() {
		return "the database cannot be used"
	}
	return ""
}

func (w *Worker) writeMetrics(ctx context.Context, out io.Writer) error {
	queued, err := store.Read(ctx, w.store, "", queueDepth)
	active, rescued := metrics.Samples{"": int64(len(w.inHand()))}, metrics.Samples{"": w.rescued.Load()}
	metrics.Write(out, "agentl_queue_records", "gauge", "Unfinished records of the whole fleet.", queued)
	metrics.Write(out, "agentl_active_records", "gauge", "Records that this worker has in hand.", active)
	metrics.Write(out, "agentl_rescued_total", "counter", "Records that this worker took back from a lost one.", rescued)
	w.attempts.Write(out)
	return err
}

func queueDepth(tx *store.Tx) (metrics.Samples, error) {
	depth := metrics.Samples{}
	add := func(row struct {
		State string
		Count int64
	}) error {
		depth[fmt.Sprintf("{state=%q}", row.State)] = row.Count
		return nil
	}
	return depth, store.Each(tx, add, `SELECT label, count(j.id) FROM unnest(ARRAY['queued', 'running', 'waiting', 'in_doubt']) label
		LEFT JOIN river_job j ON j.queue = $1 AND j.state IN ('available', 'retryable', 'running', 'scheduled') AND label = CASE
			WHEN j.state = 'running' THEN 'running'
			WHEN j.metadata->>'ending' IN ('waiting', 'in_doubt') THEN j.metadata->>'ending' ELSE 'queued' END
		GROUP BY label`, queueName)
}

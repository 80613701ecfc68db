package fleet

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// metrics are spelled here in Prometheus's text format, since its libraries would slow the start of every command.
type metrics struct {
	cutOff  atomic.Bool
	rescued atomic.Int64

	mu       sync.Mutex
	attempts map[string]int64 // by labels
	within   [len(bounds) + 1]int64
	seconds  float64
}

var bounds = [...]float64{0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60}

func (m *metrics) count(agent string, end ending, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.attempts == nil {
		m.attempts = map[string]int64{}
	}
	m.attempts[fmt.Sprintf("{agent=%q,ending=%q}", agent, end)]++
	m.within[sort.SearchFloat64s(bounds[:], took.Seconds())]++
	m.seconds += took.Seconds()
}

// writeMetric writes a metric's heading and its samples, which are keyed by what follows its name.
func writeMetric(w io.Writer, name, kind, help string, samples map[string]int64) {
	fmt.Fprintf(w, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
	for _, labels := range slices.Sorted(maps.Keys(samples)) {
		fmt.Fprintf(w, "%s%s %d\n", name, labels, samples[labels])
	}
}

func (m *metrics) write(w io.Writer) {
	m.mu.Lock()
	attempts, within, seconds := maps.Clone(m.attempts), m.within, m.seconds
	m.mu.Unlock()
	writeMetric(w, "agentl_attempts_total", "counter", "Attempts at records, by how they ended.", attempts)
	writeMetric(w, "agentl_rescued_total", "counter", "Records that this worker took back from a lost one.",
		map[string]int64{"": m.rescued.Load()})
	const name = "agentl_attempt_seconds"
	writeMetric(w, name, "histogram", "How long attempts took.", nil)
	var total int64
	for i, n := range within {
		bound := "+Inf"
		total += n
		if i < len(bounds) {
			bound = fmt.Sprint(bounds[i])
		}
		fmt.Fprintf(w, "%s_bucket{le=%q} %d\n", name, bound, total)
	}
	fmt.Fprintf(w, "%s_sum %g\n%s_count %d\n", name, seconds, name, total)
}

const probeTimeout = 2 * time.Second

// Monitor serves /healthz and /metrics. Neither shows a record's content or the store's address.
func (w *Worker) Monitor() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(reply http.ResponseWriter, request *http.Request) {
		ctx, cancel := context.WithTimeout(request.Context(), probeTimeout)
		defer cancel()
		if w.metrics.cutOff.Load() || w.store.Pool().Ping(ctx) != nil || w.store.Probe(ctx) != nil {
			http.Error(reply, "the database cannot be used", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(reply, "ok")
	})
	mux.HandleFunc("GET /metrics", func(reply http.ResponseWriter, request *http.Request) {
		ctx, cancel := context.WithTimeout(request.Context(), probeTimeout)
		defer cancel()
		up := map[string]int64{"": 0}
		queued, err := store.Read(ctx, w.store, "", queueDepth)
		if err == nil {
			up[""] = 1
		}
		reply.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		writeMetric(reply, "agentl_database_up", "gauge", "Whether the database answered this scrape.", up)
		writeMetric(reply, "agentl_queue_records", "gauge", "Unfinished records of the whole fleet.", queued)
		writeMetric(reply, "agentl_active_records", "gauge", "Records that this worker has in hand.",
			map[string]int64{"": int64(len(w.inHand()))})
		w.metrics.write(reply)
	})
	return mux
}

func queueDepth(tx *store.Tx) (map[string]int64, error) {
	depth := map[string]int64{}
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

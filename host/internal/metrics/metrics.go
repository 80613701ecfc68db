// Package metrics serves /healthz and /metrics for a process that runs agents for long.
//
// What a process has done is counted in its memory (activity.go, attempts.go). How an agent stands is read from the store
// at each scrape (standing.go). A label holds only a name from the program or the host file, or a word of ours.
package metrics

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// Monitor answers for one process. Neither of its pages shows a record's content or the store's address.
type Monitor struct {
	Store *store.Store
	// Fault says why the process cannot do its work although the database may answer, or is empty. Anybody may read it.
	Fault func() string
	// Write writes the process's own metrics. Its error says that the database could not be read.
	Write func(context.Context, io.Writer) error
}

const probeTimeout = 2 * time.Second

// Handler serves both pages, and nothing else.
func (m Monitor) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", m.Health)
	mux.HandleFunc("GET /metrics", m.Metrics)
	return mux
}

// Health answers /healthz.
func (m Monitor) Health(reply http.ResponseWriter, request *http.Request) {
	ctx, cancel := context.WithTimeout(request.Context(), probeTimeout)
	defer cancel()
	pool := m.Store.Pool()
	if pool != nil && pool.Ping(ctx) != nil || m.Store.Probe(ctx) != nil {
		http.Error(reply, "the database cannot be used", http.StatusServiceUnavailable)
		return
	}
	if fault := m.Fault(); fault != "" {
		http.Error(reply, fault, http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(reply, "ok")
}

// Metrics answers /metrics.
func (m Monitor) Metrics(reply http.ResponseWriter, request *http.Request) {
	ctx, cancel := context.WithTimeout(request.Context(), probeTimeout)
	defer cancel()
	reply.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	up := Samples{"": 1}
	if err := m.Write(ctx, reply); err != nil {
		up[""] = 0
	}
	Write(reply, "agentl_database_up", "gauge", "Whether the database answered this scrape.", up)
}

package serve

import (
	"net/http"

	"github.com/agentl-dev/agentl/host/internal/metrics"
)

// This file says which paths there are, and whom each answers.

func (s *Server) monitor() metrics.Monitor {
	return metrics.Monitor{Store: s.store, Fault: s.fault, Write: s.writeMetrics}
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/hooks/{agent}", s.hook)
	mux.HandleFunc("/hooks/", s.hook) // a proxy passes on all that is below, and none of it is the console's
	mux.HandleFunc("GET /healthz", s.monitor().Health)
	if s.config.Public || s.config.Metrics != nil {
		mux.HandleFunc("GET /metrics", metricsAreElsewhere)
	} else {
		mux.Handle("GET /metrics", metrics.OnlyFromHere(http.HandlerFunc(s.monitor().Metrics)))
	}
	switch {
	case s.config.Console == nil:
	case s.config.Public:
		mux.Handle("/", s.config.Console)
	default:
		mux.Handle("/", metrics.OnlyFromHere(s.config.Console))
	}
	return mux
}

func metricsAreElsewhere(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "the metrics are served only on the address that --metrics names", http.StatusNotFound)
}

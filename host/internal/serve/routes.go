package serve

import (
	"net"
	"net/http"
	"net/netip"
	"strings"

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
		mux.Handle("GET /metrics", onlyFromHere(http.HandlerFunc(s.monitor().Metrics)))
	}
	switch {
	case s.config.Console == nil:
	case s.config.Public:
		mux.Handle("/", s.config.Console)
	default:
		mux.Handle("/", onlyFromHere(s.config.Console))
	}
	return mux
}

func metricsAreElsewhere(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "the metrics are served only on the address that --metrics names", http.StatusNotFound)
}

// monitorHandler answers on the Metrics listener. Off loopback, the operator has chosen the network that may read it.
func (s *Server) monitorHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", s.monitor().Health)
	mux.HandleFunc("GET /metrics", s.monitor().Metrics)
	if isLoopback(s.config.Metrics.Addr().String()) {
		return onlyFromHere(mux)
	}
	return mux
}

// onlyFromHere refuses a peer on another machine, a request that a proxy on this one has passed on, and one that was addressed
// to another name, as after DNS rebinding.
func onlyFromHere(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isProxied(r) || !isLoopback(r.RemoteAddr) || !isLoopback(r.Host) {
			http.Error(w, "this path answers only on the machine itself, at 127.0.0.1 or localhost", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// isProxied looks for the traces of a proxy. By default nginx adds no header and rewrites Host, but it speaks HTTP/1.0,
// which no browser and no scraper does.
func isProxied(r *http.Request) bool {
	for name := range r.Header {
		if name == "Forwarded" || name == "Via" || name == "X-Real-Ip" || strings.HasPrefix(name, "X-Forwarded-") {
			return true
		}
	}
	return !r.ProtoAtLeast(1, 1)
}

// isLoopback takes a host with or without a port.
func isLoopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

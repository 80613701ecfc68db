package main

import (
	"net"
	"net/http"
	"time"
)

// startMonitor serves /healthz and /metrics until the server is closed.
func startMonitor(listener net.Listener, pages http.Handler) *http.Server {
	server := &http.Server{Handler: pages, ReadHeaderTimeout: 10 * time.Second}
	go server.Serve(listener) //nolint:errcheck // it ends only with Close
	return server
}

package main

import (
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host"
)

// listenForMetrics opens the address of --metrics. That page shows money, so other machines reach it only if a host is named.
func listenForMetrics(c *cli.Context) (net.Listener, error) {
	listener, err := host.Listen(c.String("metrics"))
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w", err)
	}
	return listener, nil
}

// startMonitor serves /healthz and /metrics until the server is closed.
func startMonitor(listener net.Listener, pages http.Handler) *http.Server {
	server := &http.Server{Handler: pages, ReadHeaderTimeout: 10 * time.Second}
	go server.Serve(listener) //nolint:errcheck // it ends only with Close
	return server
}

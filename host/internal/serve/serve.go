// Package serve runs agents for as long as a process lives, and takes their records over HTTP.
//
// The store holds all that is still to be done: the queue of deliveries, and each parked run's timer. The process only
// looks there for what is due (lane.go), so its memory does not grow with a backlog, it can die at any moment, and
// a second one on the same store is no special case. hooks.go fills the queue, and work.go works it off.
package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/internal/metrics"
	"github.com/agentl-dev/agentl/host/internal/run"
	"github.com/agentl-dev/agentl/host/internal/run/deliveries"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Config says what to serve.
type Config struct {
	// Files are the agents' programs.
	Files []string
	// Agent says how each is opened. It must have a Store.
	Agent run.Config
	// Jobs is how many new records of one agent are run at once. It defaults to run.DefaultJobs.
	Jobs int
	// Every is the rest between two readings of an input that is a file or a service's list. It defaults to a minute.
	Every time.Duration
	// Console answers every other path. It may be nil.
	Console http.Handler
	// Public says that TLS or a proxy opens the listener to other machines. The Console, which has its own sign-in, then answers any peer.
	// /metrics has none, and a proxy on this machine can pass for a local peer, so it is then served only on Metrics.
	Public bool
	// Metrics, if it is set, is a listener of their own for /metrics and /healthz.
	Metrics net.Listener
	Log     *slog.Logger
}

// Server serves agents.
type Server struct {
	config   Config
	store    *store.Store
	agents   map[string]*agent // by id in lower case
	attempts metrics.Attempts
	activity metrics.Activity
	requests requestCounts
}

// Open opens the agents, so that whatever keeps one from running shows before a request is taken.
// One that has been killed is served too, since its sender must be told to stop.
func Open(ctx context.Context, config Config) (*Server, error) {
	config.Jobs = cmp.Or(config.Jobs, run.DefaultJobs)
	s := &Server{config: config, store: config.Agent.Store, agents: map[string]*agent{}}
	for _, file := range config.Files {
		a := &agent{server: s, file: file, id: config.Agent.ID, arrived: make(chan struct{}, 1)}
		if err := a.open(ctx); err != nil {
			return nil, errors.Join(err, s.close())
		}
		if other := s.agents[strings.ToLower(a.id)]; other != nil {
			return nil, errors.Join(fmt.Errorf("%s and %s are both the agent `%s`", other.file, file, a.id), a.close(), s.close())
		}
		s.agents[strings.ToLower(a.id)] = a
	}
	return s, nil
}

func (s *Server) close() (err error) {
	for _, a := range s.agents {
		err = errors.Join(err, a.close())
	}
	return err
}

// The limits on a request, which anybody may send.
const (
	mostHeaderBytes = 32 << 10
	headerTimeout   = 10 * time.Second
	requestTimeout  = 30 * time.Second
)

// Serve works until ctx ends. Then it answers the requests under way, parks the runs at their next step, and closes the agents.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var working sync.WaitGroup
	for _, a := range s.agents {
		working.Go(func() { a.keepRunning(ctx) })
	}
	server := s.httpServer(s.handler())
	failed := make(chan error, 2)
	go func() { failed <- server.Serve(listener) }()
	if s.config.Metrics != nil {
		monitor := s.httpServer(s.monitor().HandlerAt(s.config.Metrics.Addr()))
		defer monitor.Close()
		go func() { failed <- monitor.Serve(s.config.Metrics) }()
	}
	var err error
	select {
	case err = <-failed:
		stop()
	case <-ctx.Done():
	}
	s.config.Log.Info("stopping")
	grace, release := context.WithTimeout(context.WithoutCancel(ctx), headerTimeout)
	defer release()
	if server.Shutdown(grace) != nil { // a request that is cut off has not been acknowledged, so its sender tries again
		server.Close()
	}
	working.Wait()
	return errors.Join(err, s.close())
}

func (s *Server) httpServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler: handler, ErrorLog: log.New(httpLog{s.config.Log}, "", 0), MaxHeaderBytes: mostHeaderBytes,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: requestTimeout, IdleTimeout: 2 * time.Minute,
	}
}

// httpLog takes the complaints of net/http. It drops those of failed TLS handshakes, with which a stranger could fill the disk.
type httpLog struct{ log *slog.Logger }

func (h httpLog) Write(line []byte) (int, error) {
	text := strings.TrimSpace(string(line))
	if !strings.HasPrefix(text, "http: TLS handshake error") {
		h.log.Warn(text)
	}
	return len(line), nil
}

// fault names no agent and no cause, which the log has.
func (s *Server) fault() string {
	for _, a := range s.agents {
		if a.isDown() {
			return "an agent cannot be opened"
		}
	}
	return ""
}

func (s *Server) writeMetrics(ctx context.Context, w io.Writer) error {
	up, queued := metrics.Samples{}, metrics.Samples{}
	var ids []string
	var readErr error
	for _, a := range s.agents {
		ids = append(ids, a.id)
		labels := metrics.Labels("agent", a.id)
		up[labels] = 0
		if a.service.Load() != nil {
			up[labels] = 1
		}
		count, err := store.Read(ctx, s.store, a.id, deliveries.Count)
		if err == nil {
			queued[labels] = float64(count)
		}
		readErr = cmp.Or(readErr, err)
	}
	metrics.Write(w, "agentl_agent_up", "gauge", "Whether this process has the agent open.", up)
	metrics.Write(w, "agentl_queued_deliveries", "gauge", "Deliveries that were acknowledged and have no run yet.", queued)
	s.requests.write(w)
	s.attempts.Write(w)
	s.activity.Write(w)
	return errors.Join(readErr, metrics.WriteStanding(ctx, w, s.store, ids))
}

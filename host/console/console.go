// Package console serves the owner's pages: what waits for a human, what was spent and done, and the kill switch.
//
// Pages are rendered here, each from reads whose cost does not grow with an agent's history.
// One small script fetches them with the token, and keeps them fresh.
package console

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

//go:embed assets templates
var files embed.FS

// Config is what a console works with.
type Config struct {
	Store *store.Store
	// OwnerKey signs answers and findings. Looking, pausing and killing never call it.
	OwnerKey func() (*owner.Key, error)
	// KeyMade is as in admin.Config, for a console without OwnerKey.
	KeyMade func(notice string)
	// Replay gives a run's trace. It is host.Replay.
	Replay func(ctx context.Context, s *store.Store, run string, trace func(line string)) (journal.Account, error)
	// ParseReply reads what the owner typed in answer to a question.
	ParseReply func(string) value.Value
}

// Server is a console that has its port and its token.
type Server struct {
	config   Config
	admin    *admin.State // carries out all that the owner does
	port     int
	listener net.Listener // nil if another server mounts the Handler
	token    string
}

// New makes the token of a console whose Handler the caller serves on a port.
func New(port int, config Config) (*Server, error) {
	// The store is open already, so nothing here waits.
	state, err := admin.Open(context.Background(), admin.Config{Store: config.Store, OwnerKey: config.OwnerKey, KeyMade: config.KeyMade})
	if err != nil {
		return nil, err
	}
	return &Server{config: config, admin: state, port: port, token: rand.Text()}, nil
}

// Listen is New for a console that serves itself, on a port of loopback, or a free one if port is 0.
func Listen(port int, config Config) (*Server, error) {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return nil, fmt.Errorf("the console cannot have port %d: %w", port, err)
	}
	s, err := New(listener.Addr().(*net.TCPAddr).Port, config)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	s.listener = listener
	return s, nil
}

// URL is the link that opens the console. The token is in its fragment, which no browser sends anywhere.
func (s *Server) URL() string { return fmt.Sprintf("http://127.0.0.1:%d/#token=%s", s.port, s.token) }

// Serve answers until ctx ends, and then lets the acts under way finish.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{Handler: s.Handler(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.WithoutCancel(ctx))
	}
}

// Handler answers the console's requests. It checks their Host and their token, and the caller must see that the peer is on loopback.
func (s *Server) Handler() http.Handler {
	pages := http.NewServeMux()
	pages.Handle("GET /{$}", page(s, "agents", "Agents", s.agents))
	pages.Handle("GET /inbox", page(s, "inbox", "Inbox", s.inbox))
	pages.Handle("GET /agents/{agent}", page(s, "spending", "Spending", s.spending))
	pages.Handle("GET /agents/{agent}/runs", page(s, "runs", "Runs", s.runs))
	pages.Handle("GET /agents/{agent}/runs/{run}", page(s, "run", "Runs", s.run))
	pages.Handle("GET /agents/{agent}/lineage", page(s, "lineage", "Lineage", s.lineage))
	pages.Handle("GET /agents/{agent}/chain", page(s, "chain", "Chain", s.chain))
	pages.Handle("GET /agents/{agent}/pause", page(s, "pause", "Pause", s.confirmPause))
	pages.Handle("GET /agents/{agent}/kill", page(s, "kill", "Kill switch", s.confirmKill))
	pages.Handle("GET /", page(s, "error", "No such page", noSuchPage))

	pages.Handle("POST /requests/{request}", act(s.answer))
	pages.Handle("POST /runs/{run}/resolve", act(s.resolve))
	pages.Handle("POST /runs/{run}/cancel", act(s.cancel))
	pages.Handle("POST /agents/{agent}/verify", act(s.verify))
	pages.Handle("POST /agents/{agent}/pause", act(s.pause))
	pages.Handle("POST /agents/{agent}/resume", act(s.resume))
	pages.Handle("POST /agents/{agent}/kill", act(s.kill))

	all := http.NewServeMux()
	all.Handle("GET /assets/{file}", http.FileServerFS(files))
	all.Handle("/", s.withToken(pages))
	return s.fromHere(all)
}

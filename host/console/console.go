// Package console serves the owner's pages: what waits for a human, what was spent and done, and the kill switch.
// An approver signs in to it with a passkey, and gets only an inbox of their own.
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
	config     Config
	admin      *admin.State // carries out all that the owner does
	listener   *Listener
	token      string // the owner's
	sessions   *sessions
	openPlaces chan struct{} // one is held for each request by a stranger that is being worked on
	books      shelf
}

// New makes the token of a console whose Handler the caller serves on a listener.
func New(listener *Listener, config Config) (*Server, error) {
	// The store is open already, so nothing here waits.
	state, err := admin.Open(context.Background(), admin.Config{Store: config.Store, OwnerKey: config.OwnerKey, KeyMade: config.KeyMade})
	if err != nil {
		return nil, err
	}
	return &Server{
		config: config, admin: state, listener: listener, token: rand.Text(),
		sessions: newSessions(config.Store.Now), openPlaces: make(chan struct{}, mostOpenAtOnce),
	}, nil
}

// Open is New for a console that serves itself. Unless the endpoint has a public URL, its address must be 127.0.0.1.
func Open(endpoint Endpoint, config Config) (*Server, error) {
	host, _, err := net.SplitHostPort(endpoint.Address)
	if err == nil && endpoint.PublicURL == "" && host != "127.0.0.1" && host != "localhost" {
		return nil, errors.New("off 127.0.0.1 the console needs TLS: give --public-url https://…, " +
			"with --tls-cert and --tls-key or with a proxy that serves that address")
	}
	listener, err := endpoint.Listen()
	if err != nil {
		return nil, err
	}
	s, err := New(listener, config)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return s, nil
}

// Listen is Open for a port of loopback, or a free one if port is 0.
func Listen(port int, config Config) (*Server, error) {
	return Open(Endpoint{Address: fmt.Sprintf("127.0.0.1:%d", port)}, config)
}

// URL is the link that opens the console for the owner. The token is in its fragment, which no browser sends anywhere.
func (s *Server) URL() string {
	if s.listener.IsPublic() {
		return fmt.Sprintf("%s/#token=%s", s.listener.public, s.token)
	}
	return fmt.Sprintf("http://127.0.0.1:%d/#token=%s", s.listener.Port(), s.token)
}

// Serve answers until ctx ends, and then lets the acts under way finish.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{
		Handler: s.Handler(), MaxHeaderBytes: 32 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, IdleTimeout: time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.WithoutCancel(ctx))
	}
}

// Handler answers the console's requests. It checks their Host and their token.
// Unless the listener is public, the caller must see that the peer is on loopback.
func (s *Server) Handler() http.Handler {
	// These routes are the owner's alone. An approver's are in approver.go.
	pages := http.NewServeMux()
	pages.Handle("GET /{$}", page(s, "agents", "Agents", s.agents))
	pages.Handle("GET /inbox", page(s, "inbox", "Inbox", s.inbox))
	pages.Handle("GET /agents/{agent}", page(s, "spending", "Spending", s.spending))
	pages.HandleFunc("GET /agents/{agent}/spending.csv", s.spendingCSV)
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
	all.HandleFunc("GET /enrol", func(w http.ResponseWriter, _ *http.Request) { render(w, http.StatusOK, "enrol", struct{}{}) })
	all.Handle("POST /enrol/challenge", openStep(s, s.beginEnrolment))
	all.Handle("POST /enrol", openStep(s, s.enrol))
	all.Handle("POST /sign-in/challenge", step(maxOpenForm, s.beginSignIn)) // which needs no store
	all.Handle("POST /sign-in", openStep(s, s.signIn))
	all.Handle("/", s.byToken(pages))
	return s.fromOwnPages(all)
}

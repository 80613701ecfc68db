// Package sandbox holds everything by which an agent reaches the world: its tool processes, its
// connections and its model token. Because they all pass through one Sandbox, one call cuts them all.
//
// On Linux a tool runs in a jail (jail_linux.go), which holds only the files of its view (view.go) and has no network but a
// proxy (proxy.go). That proxy and the host's own clients (client.go) connect only where the host file allows (egress.go).
// A tool that is not confined runs with the owner's rights, as a process group (bare.go).
package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/oracles"
)

// ErrCut is the answer to everything that is tried, or was under way, when the sandbox is cut.
var ErrCut = errors.New("the agent has been cut off")

// Config describes one agent's sandbox.
type Config struct {
	Host *hostfile.File // resolved
	// Rules are the files of the program, its delegates and its constitution. Tools can read them and the
	// host file, and can never write them.
	Rules []string
	// Secrets are the state folder and the owner's key, which no tool can see.
	Secrets []string
	// Providers are the model services for whose keys the token is exchanged.
	Providers []oracles.Endpoint
	// Fence, if it is set, is asked just before anything leaves: a write to a connection or a process, and the start of one.
	// Its error stops that.
	Fence func() error
	// Meter, if it is set, stands between a tool with `model = true` and a provider, to charge for each request.
	Meter func(provider string, next http.RoundTripper) http.RoundTripper
	// Network is nil except in tests.
	Network *Network
}

// Network is how names are resolved and connections made.
type Network struct {
	Resolve func(ctx context.Context, network, name string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	// Upstream names a proxy for the host's own calls, if there is one.
	Upstream func(*http.Request) (*url.URL, error)
}

// Sandbox is safe for concurrent use.
type Sandbox struct {
	config  Config
	network Network
	token   string
	fences  func() fences
	models  func() *exchange

	alive   context.Context
	cancel  context.CancelCauseFunc
	closing atomic.Bool

	mutex     sync.Mutex
	held      map[*func()]bool                  // how to end each connection and process; nil once cut
	calls     map[*context.CancelCauseFunc]bool // how to cancel each context of Within
	processes sync.WaitGroup
	listeners []*http.Server
}

// New makes a sandbox, and starts nothing.
func New(config Config) *Sandbox {
	s := &Sandbox{config: config, token: "agentl-" + rand.Text(), held: map[*func()]bool{}, calls: map[*context.CancelCauseFunc]bool{}}
	s.network = Network{Resolve: net.DefaultResolver.LookupNetIP, Dial: new(net.Dialer).DialContext, Upstream: http.ProxyFromEnvironment}
	if config.Network != nil {
		s.network = *config.Network
	}
	s.fences = sync.OnceValue(func() fences { return fencesOf(s.config) })
	s.models = sync.OnceValue(s.newExchange)
	s.alive, s.cancel = context.WithCancelCause(context.Background())
	return s
}

// Token returns the agent's model token, which stands in for each provider's key until the sandbox is cut.
func (s *Sandbox) Token() string { return s.token }

// Err says why nothing may leave now: ErrCut once the sandbox is cut, or the error of Config.Fence.
func (s *Sandbox) Err() error {
	if err := context.Cause(s.alive); err != nil || s.config.Fence == nil {
		return err
	}
	return s.config.Fence()
}

// fencedWriter asks the sandbox before each write.
type fencedWriter struct {
	io.WriteCloser
	sandbox *Sandbox
}

func (w fencedWriter) Write(p []byte) (int, error) {
	if err := w.sandbox.Err(); err != nil {
		return 0, err
	}
	return w.WriteCloser.Write(p)
}

// Within returns a context that also ends when the sandbox is cut.
func (s *Sandbox) Within(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.held == nil {
		cancel(ErrCut)
	}
	s.calls[&cancel] = true
	return ctx, func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		delete(s.calls, &cancel)
		cancel(nil)
	}
}

// hold registers how to end something. If the sandbox is cut already, it ends it at once.
func (s *Sandbox) hold(end func()) (release func(), err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.held == nil {
		end()
		return nil, ErrCut
	}
	s.held[&end] = true
	return func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		delete(s.held, &end)
	}, nil
}

// admitProcess counts a process that is about to start, so that Cut waits for it.
func (s *Sandbox) admitProcess() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.held == nil {
		return ErrCut
	}
	s.processes.Add(1)
	return nil
}

// Cut revokes the token, closes every connection and ends every process, for good. It returns when the last is gone.
func (s *Sandbox) Cut() {
	s.mutex.Lock()
	held := s.held
	s.held = nil
	s.cancel(ErrCut)
	// The calls learn why they end before their connections close, or they would report a broken connection.
	for cancel := range s.calls {
		(*cancel)(ErrCut)
	}
	s.mutex.Unlock()
	for end := range held {
		(*end)()
	}
	s.processes.Wait()
}

// Close frees what the sandbox holds. What an unconfined tool left running on purpose stays, unless Cut came first.
func (s *Sandbox) Close() {
	s.closing.Store(true)
	s.Cut()
	s.mutex.Lock()
	listeners := s.listeners
	s.listeners = nil
	s.mutex.Unlock()
	for _, server := range listeners {
		server.Close()
	}
}

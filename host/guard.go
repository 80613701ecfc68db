package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"

	"github.com/agentl-dev/agentl/host/internal/guard"
	"github.com/agentl-dev/agentl/host/internal/guard/mcpserver"
	"github.com/agentl-dev/agentl/host/internal/metrics"
)

// GuardTokenVariable is the environment variable that holds the token of a guard's HTTP clients.
const GuardTokenVariable = "AGENTL_GUARD_TOKEN" //nolint:gosec // this is its name

// GuardToken is what a guard's HTTP clients must show.
type GuardToken = mcpserver.Token

// TakeGuardToken reads the token, and removes it from the environment so that no host file can hand it to a tool.
// Call it before Open.
func TakeGuardToken() (GuardToken, error) {
	text := os.Getenv(GuardTokenVariable)
	if err := os.Unsetenv(GuardTokenVariable); err != nil {
		return GuardToken{}, err
	}
	token, err := mcpserver.NewToken(text)
	if err != nil {
		return GuardToken{}, fmt.Errorf("%s %w; set it to a secret such as `openssl rand -hex 32` prints", GuardTokenVariable, err)
	}
	return token, nil
}

// Guard is a GUARD that is ready for its MCP clients. Serve it once, and close it before its agent.
type Guard struct {
	agent  *Agent
	calls  *guard.Guard
	server *mcpserver.Server
}

// OpenGuard starts the MCP servers behind an open GUARD. Its clients are told the version.
func OpenGuard(ctx context.Context, agent *Agent, version string) (*Guard, error) {
	calls, err := guard.Open(ctx, agent)
	if err != nil {
		return nil, err
	}
	return &Guard{agent: agent, calls: calls, server: mcpserver.New(calls, agent.ID(), version)}, nil
}

// ServePipes serves one client until its input ends, ctx ends or the guard is killed. The calls in flight then finish.
func (g *Guard) ServePipes(ctx context.Context, input io.Reader, output io.Writer) error {
	return g.server.ServePipes(ctx, input, output)
}

// ServeAt serves streamable HTTP until ctx ends or the guard is killed. An address with no host is on the loopback interface.
// Listening is told the URL, and whether other machines can reach it.
func (g *Guard) ServeAt(ctx context.Context, address string, token GuardToken, listening func(url string, exposed bool)) error {
	listener, err := mcpserver.Listen(address)
	if err != nil {
		return err
	}
	local, isTCP := listener.Addr().(*net.TCPAddr)
	if !isTCP {
		return errors.Join(fmt.Errorf("%s is no TCP address", address), listener.Close())
	}
	listening("http://"+local.String()+mcpserver.Path, !local.IP.IsLoopback())
	return g.server.ServeOn(ctx, listener, token)
}

// Monitor has the guard count what it does from now on, and returns the handler of /healthz and /metrics for a listener's address.
// Call it once.
func (g *Guard) Monitor(address net.Addr) http.Handler {
	activity := new(metrics.Activity)
	g.agent.CountInto(activity)
	fault := func() string {
		if g.agent.Err() != nil {
			return "the guard has stopped"
		}
		return ""
	}
	write := func(ctx context.Context, w io.Writer) error {
		activity.Write(w)
		return metrics.WriteStanding(ctx, w, g.agent.Store(), []string{g.agent.ID()})
	}
	return metrics.Monitor{Store: g.agent.Store(), Fault: fault, Write: write}.HandlerAt(address)
}

// Listen listens as Guard.ServeAt does: an address with no host is on the loopback interface.
func Listen(address string) (net.Listener, error) { return mcpserver.Listen(address) }

// Close waits for what is still being recorded.
func (g *Guard) Close() error { return g.calls.Close() }

// Package guard answers the tool calls of an agent that runs elsewhere. Each call is a short run of a GUARD, and so passes
// the same gate and leaves the same records as any other action.
//
// What this package adds is that a client may send a call again, to this process or another, at any moment. Package calls keeps
// an entry for each call that is not over, and a new run claims that entry in its first transaction (sending.go). A sending that
// finds the entry taken follows the run that has it (follow.go): it waits for its result, holds for the owner's answer, or
// resumes it. Calls that nobody sends again are ended by upkeep.go.
//
// An allowed call costs one synced transaction before it is sent. If its tool has an effect, a second one stores the result
// before the client gets it, without waiting for the disk. All else rides on a later commit.
package guard

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/run"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
)

// Call is one `tools/call` of a client.
type Call struct {
	Tool string
	// Arguments are the client's JSON, untouched.
	Arguments []byte
	// Listener is told of the upstream's notifications about the call.
	Listener bind.Listener
	// Client is asked the tool's questions. It may be nil.
	Client bind.Client
	// Again says that the client has sent this call before. It is then never taken for a new one, and may get ErrOver.
	Again bool
}

// Answer is what the client is to be told.
type Answer struct {
	// Reply is a whole MCP CallToolResult, as JSON.
	Reply []byte
	// Delivered must be told whether the client got the reply, before Close. Until then, the same call is not taken for a new one.
	Delivered func(ok bool)
}

// LongestHold is how long after its arrival a call may wait for a human or for room. The shortest time-out of a common client is 5 s.
const LongestHold = 4 * time.Second

// ErrClosed is the answer to a call that comes after Close.
var ErrClosed = errors.New("the guard is closed")

// ErrOver is the answer to a call with Again, if nothing is kept of an earlier sending.
var ErrOver = errors.New("the call is over")

// Guard judges calls. It is safe for concurrent use, and any number of them may share a store.
type Guard struct {
	agent   *run.Agent
	session *run.Session
	store   *store.Store
	catalog *catalog
	// hold is LongestHold, and so is the wait to hear whether another sending has had its result. Tests change them.
	hold, deliveryWait time.Duration

	// closing ends every wait, and is cancelled by Close and by a kill.
	closing     context.Context
	stopWaiting context.CancelFunc

	mu     sync.Mutex
	closed bool
	// busy counts the calls and the upkeep, and unwritten the writes that ride on a later commit.
	busy, unwritten sync.WaitGroup
	sealed          bool // no further write may be left to a later commit
}

// Open starts a guard on an open agent, which must stay open until Close has returned.
func Open(ctx context.Context, agent *run.Agent) (*Guard, error) {
	g := &Guard{agent: agent, store: agent.Store(), hold: LongestHold, deliveryWait: LongestHold}
	var err error
	if g.session, err = agent.BeginGuard(ctx); err != nil {
		return nil, err
	}
	if err := g.tidy(ctx); err != nil {
		return nil, errors.Join(err, g.finish())
	}
	g.closing, g.stopWaiting = context.WithCancel(agent.Context())
	if g.catalog, err = openCatalog(ctx, g); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	g.busy.Go(g.keepTidy)
	return g, nil
}

func (g *Guard) program() *program.Agent { return g.agent.Project().Program.Agents[0] }

// Tools returns the declared tools that the policy and the constitution can ever allow.
func (g *Guard) Tools() []*ast.Tool {
	inForce := g.agent.Project()
	agent := inForce.Program.Agents[0]
	law := inForce.Constitution(agent)
	var laws []*ast.Rule
	for _, rule := range law.Rules {
		laws = append(laws, rule.Rule)
	}
	return slices.DeleteFunc(slices.Clone(agent.Tools), func(tool *ast.Tool) bool {
		name := tool.Name.Text
		allows := func(rule *ast.Rule) bool { return rule.Kind == ast.Allow && rule.Covers(name) }
		forbids := func(rule *ast.Rule) bool {
			return (rule.Kind == ast.Never || rule.Kind == ast.Deny) && rule.Guard == nil && rule.Covers(name)
		}
		neverAllowed := agent.Policy.Default.Text == "DENY" && !slices.ContainsFunc(agent.Policy.Rules, allows)
		forbidden := slices.ContainsFunc(agent.Policy.Rules, forbids) || slices.ContainsFunc(laws, forbids)
		return neverAllowed || forbidden || law.Object(tool, g.agent.Signed()) != nil
	})
}

// MayAsk reports whether the owner lets a tool ask the client anything.
func (g *Guard) MayAsk(tool string) bool { return len(g.agent.Project().Host.MayAsk(tool)) > 0 }

// Digest is the same for two calls only if they are the same call.
func (g *Guard) Digest(tool string, arguments []byte) string {
	return g.newSending(Call{Tool: tool, Arguments: arguments}).key.Digest
}

// Stopped is closed when the guard can answer no more calls, as after a kill. Err then says why.
func (g *Guard) Stopped() <-chan struct{} { return g.agent.Context().Done() }

// Err is nil until the guard is stopped.
func (g *Guard) Err() error { return g.agent.Err() }

// Call takes a call through the gate and, if it may pass, to its tool. A refusal is an Answer, and any error but ErrOver
// means that the guard cannot go on.
// Cancel ctx when the client goes away: that ends any wait, and never cuts off a call that has been sent.
func (g *Guard) Call(ctx context.Context, call Call) (Answer, error) {
	if !g.enter() {
		return Answer{}, ErrClosed
	}
	defer g.busy.Done()

	answer, err := g.newSending(call).answer(ctx)
	if stopped := g.agent.Err(); stopped != nil {
		return Answer{}, stopped
	}
	return answer, err
}

// enter counts a piece of work as busy, unless the guard is closed.
func (g *Guard) enter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.busy.Add(1)
	}
	return !g.closed
}

// Close answers the calls that are held, and waits for those in flight.
func (g *Guard) Close() error {
	g.mu.Lock()
	wasClosed := g.closed
	g.closed = true
	g.mu.Unlock()
	if wasClosed {
		return nil
	}
	g.stopWaiting()
	g.busy.Wait()
	return g.finish()
}

func (g *Guard) finish() error {
	g.mu.Lock()
	g.sealed = true
	g.mu.Unlock()
	g.store.CommitRiders()
	g.unwritten.Wait()
	_, err := g.session.Finish()
	return err
}

// update runs a transaction that a client's going away must not cut short.
func (g *Guard) update(ctx context.Context, fn func(*store.Tx) error) error {
	return g.store.Update(context.WithoutCancel(ctx), g.agent.ID(), fn)
}

func (g *Guard) view(ctx context.Context, fn func(*store.Tx) error) error {
	return g.store.View(context.WithoutCancel(ctx), g.agent.ID(), fn)
}

// writeSoon leaves a write to a later commit. After Close it is dropped, which the store takes as it would a crash.
func (g *Guard) writeSoon(write func(*store.Tx)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.sealed {
		return
	}
	g.unwritten.Add(1)
	g.store.UpdateSoon(g.agent.ID(), func(tx *store.Tx) error {
		write(tx)
		return nil
	}, g.written)
}

// written follows a write that nobody waited for. If that has failed, the store shows this process at work on a call that
// it has forgotten, so the guard stops and leaves the call to the next one.
func (g *Guard) written(err error) {
	if err != nil && !errors.Is(err, runs.ErrLeaseLost) {
		g.agent.Halt(err)
	}
	g.unwritten.Done()
}

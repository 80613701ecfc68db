package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/webhook"
	"github.com/agentl-dev/agentl/host/internal/run"
	"github.com/agentl-dev/agentl/host/project"
)

// agent is one file that is served. An open agent stops for good at a lost database, a lost lease or a jump of the clock,
// so this opens it anew as often as it takes.
type agent struct {
	server   *Server
	file, id string
	log      *slog.Logger
	// arrived is signalled when a delivery has been queued.
	arrived chan struct{}

	service atomic.Pointer[run.Service] // nil while the agent is not open
	// intake is that of the last opening, so that deliveries are stored also while the agent is not open.
	intake atomic.Pointer[intake]
	// ended says why the agent will never act again, once that is so.
	ended atomic.Pointer[kill.Error]
	polls bool
}

// intake is what it takes to accept a delivery. Its verifier is nil if the agent has no webhook.
type intake struct {
	verifier *webhook.Verifier
	service  *run.Service
}

// open is no error for an agent that has ended.
func (a *agent) open(ctx context.Context) error {
	err := a.connect(ctx)
	if a.noteEnd(err) {
		return nil
	}
	return err
}

func (a *agent) connect(ctx context.Context) error {
	loaded, err := project.Load(a.file)
	if err != nil {
		return err
	}
	config := a.server.config.Agent
	config.ID = a.id
	config.Warn = func(text string) { a.server.config.Log.Warn(text, "file", a.file) }
	opened, err := run.Open(ctx, loaded, config)
	if err != nil {
		return err
	}
	a.name(opened.ID())
	opened.CountInto(&a.server.activity)
	in := opened.Input()
	a.polls, err = polls(in, a.server.config.Every)
	if err != nil {
		return errors.Join(fmt.Errorf("%s: %w", a.file, err), opened.Close())
	}
	service, err := opened.BeginService(ctx)
	if err != nil {
		return errors.Join(err, opened.Close())
	}
	for _, caveat := range opened.Caveats() {
		a.log.Warn(caveat)
	}
	current := &intake{service: service}
	if in != nil && in.Webhook != nil {
		current.verifier = in.Webhook.Verifier
	}
	a.intake.Store(current)
	a.service.Store(service)
	return nil
}

// name takes effect at the first opening, before any request can read the id.
func (a *agent) name(id string) {
	if a.log == nil {
		a.id, a.log = id, a.server.config.Log.With("agent", id)
	}
}

// polls reports whether an input is to be read again and again, or why it cannot be served.
func polls(in *hostfile.Input, every time.Duration) (bool, error) {
	switch {
	case in != nil && in.Unresolved != nil:
		return false, in.Unresolved
	case in != nil && in.File == "-":
		return false, errors.New("`serve` does not read standard input; under [input], give `webhook`, `http` or a file")
	case in != nil && in.File == "" && in.HTTP == nil:
		return false, nil
	case (in == nil || in.Repeat) && every == 0:
		return false, errors.New("with no [input], or `repeat = true`, the agent acts anew in every round; say how often, with --every")
	}
	return true, nil
}

// noteEnd reports whether an error says that the agent will never act again from this store.
func (a *agent) noteEnd(err error) bool {
	end, stopped := errors.AsType[*kill.Error](err)
	if !stopped || !kill.Final(end) {
		return false
	}
	a.name(end.Agent)
	if a.ended.CompareAndSwap(nil, end) {
		a.log.Warn("the agent has ended, and takes no more records", "state", end.State)
	}
	return true
}

func (a *agent) isDown() bool { return a.service.Load() == nil && a.ended.Load() == nil }

func (a *agent) close() error {
	service := a.service.Swap(nil)
	if service == nil {
		return nil
	}
	return service.Close()
}

// keepRunning returns when ctx ends or the agent does.
func (a *agent) keepRunning(ctx context.Context) {
	for a.ended.Load() == nil {
		err := a.work(ctx, a.service.Load())
		if ctx.Err() != nil {
			return
		}
		if !a.noteEnd(err) {
			a.log.Error("the agent has stopped, and will be opened anew", "error", err)
		}
		if err := a.close(); err != nil {
			a.log.Warn("closing the agent failed", "error", err)
		}
		if !a.reopen(ctx) {
			return
		}
	}
}

// reopen tries at intervals that double. It reports whether the agent is open.
func (a *agent) reopen(ctx context.Context) bool {
	const firstWait, longestWait = 250 * time.Millisecond, 30 * time.Second
	for wait := firstWait; a.ended.Load() == nil && action.Sleep(ctx, wait); wait = min(2*wait, longestWait) {
		err := a.open(ctx)
		if a.service.Load() != nil {
			a.log.Info("the agent is open again")
			return true
		}
		if err != nil && ctx.Err() == nil {
			a.log.Error("the agent cannot be opened", "error", err)
		}
	}
	return false
}

// Package run runs agents: it opens one, feeds it records, and keeps each run's records so that it can be resumed and replayed.
// Package host is its public face.
//
// An [Agent] is a checked program with its bindings (agent.go), in one version or several (version.go). A batch (batch.go)
// reads records and hands them to a [Session], which finds or starts the run of each. A run is the engine working against
// a playback (playback.go), which answers from the run's records while they last. Past them, a liveRun (live.go) answers
// from the world and records what it said: sensors, the oracle, the owner, and through package action the tools.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/metrics"
	"github.com/agentl-dev/agentl/host/internal/money/wallet"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/tracing"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/diag"
)

// Config says how to open an agent. The zero Config is what `agentl run` does with no flag and no terminal.
type Config struct {
	// State is a folder or a postgres:// URL. It defaults to AGENTL_STATE, and then to the user's state folder.
	State string
	// Store is used in place of State, and is left open.
	Store *store.Store
	// ID defaults to the name of the file's first agent.
	ID string
	// TakeOver opens an id that belongs to another file with another host file, and makes it this file's.
	TakeOver bool

	// Tools and Sensors are bound to functions, before the host file's bindings.
	Tools   map[string]bind.ToolFunc
	Sensors map[string]bind.SensorFunc
	// Idempotent names the Tools that may be called again under the same Order.Key after a crash.
	Idempotent []string

	// Oracle overrides AGENTL_ORACLE and the host file. Shadow is asked as well, and decides nothing.
	Oracle, Shadow string

	// Human is asked each request for approval and each question. Without it, or on any error, the run is parked.
	Human func(context.Context, inbox.View) (inbox.Response, error)
	// OwnerKey signs the human's answers. It defaults to the user's own.
	OwnerKey func() (*owner.Key, error)
	// Warn is told of what goes wrong without stopping anything, such as a notify hook that fails.
	Warn func(string)
	// TracerProvider is given a span for each run, question and call. Without it, none is made and no traceparent is passed on.
	TracerProvider trace.TracerProvider

	fromStore bool // the project is a worker's, and no file on this machine
}

// Agent is a checked program with its bindings, ready to run. It is safe for concurrent use.
type Agent struct {
	id          string
	config      Config
	store       *store.Store
	current     atomic.Pointer[version]
	live        *hostfile.File // with its paths and variables resolved
	executor    action.Executor
	oracles     oracleSet
	toolUse     toolUse
	activity    atomic.Pointer[metrics.Activity] // nil unless the process serves metrics
	tracer      tracing.Tracer
	courier     *courier
	memory      memory
	maintained  atomic.Int64 // when, in Unix seconds
	toldOfPause atomic.Value // the channel of the last pause that was reported
	looked      struct {     // for newly signed layers
		sync.Mutex
		at time.Time
	}
	closers []func() error
}

// FaultyError says that a program or its host file does not pass the checker.
type FaultyError struct {
	Diagnostics diag.List
	// InHostFile says that the program itself is sound.
	InHostFile bool
}

func (e *FaultyError) Error() string {
	return (&project.Project{Diagnostics: e.Diagnostics}).Err().Error()
}

// Open checks a project and its signatures, and connects it. Its Dir is where the host file's paths start.
func Open(ctx context.Context, loaded *project.Project, config Config) (*Agent, error) {
	if config.Warn == nil {
		config.Warn = func(string) {}
	}
	a := &Agent{config: config, store: config.Store, tracer: tracing.TracerOf(config.TracerProvider)}
	if config.OwnerKey == nil {
		config.OwnerKey = a.usersKey
	}
	a.config.OwnerKey = sync.OnceValues(config.OwnerKey)
	if err := a.open(ctx, loaded); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func (a *Agent) open(ctx context.Context, loaded *project.Project) error {
	dir, err := filepath.Abs(loaded.Dir)
	if err != nil {
		return err
	}
	if err := a.admit(ctx, loaded, dir); err != nil {
		return err
	}
	if a.live, err = a.current.Load().project.Host.Resolve(dir, os.LookupEnv); err != nil {
		return err
	}
	return a.connect(ctx, dir)
}

// admit checks a project and its signatures, and enrolls its agent.
func (a *Agent) admit(ctx context.Context, loaded *project.Project, dir string) (err error) {
	// What the checker has against the project comes before any other fault, except a broken signature.
	unfit := a.config.unfit(loaded)
	if len(loaded.Program.Agents) == 0 {
		return cmp.Or(unfit, fmt.Errorf("%s holds no agent to run", loaded.Source.Name))
	}
	if a.store == nil {
		if a.store, err = store.Open(ctx, a.config.State); err != nil {
			return cmp.Or(unfit, err)
		}
		a.closers = append(a.closers, a.store.Close)
	}
	id := cmp.Or(a.config.ID, loaded.Program.Agents[0].Name.Text)
	if unfit != nil {
		return cmp.Or(a.brokenSeal(ctx, id, loaded), unfit)
	}
	file := filepath.Join(dir, loaded.Name)
	if a.config.fromStore {
		file = ""
	}
	enrolled, err := layers.Enroll(ctx, a.store, loaded, layers.Enrolment{ID: id, File: file, TakeOver: a.config.TakeOver})
	if err != nil {
		return err
	}
	a.id = enrolled.ID
	if err := a.store.View(ctx, a.id, kill.Check); err != nil {
		return err
	}
	inForce, stack, err := layers.Admit(ctx, a.store, a.id, loaded)
	if err != nil {
		return err
	}
	return a.adopt(ctx, inForce, stack)
}

// unfit returns what the checker has against running a project with these functions.
func (c *Config) unfit(loaded *project.Project) error {
	isError := func(d diag.Diagnostic) bool { return d.Severity == diag.Error }
	provided := hostfile.Provided{Tools: slices.Collect(maps.Keys(c.Tools)), Sensors: slices.Collect(maps.Keys(c.Sensors))}
	findings := slices.Concat(loaded.Diagnostics, loaded.HostFaults(provided))
	faults := slices.DeleteFunc(findings, func(d diag.Diagnostic) bool { return !isError(d) })
	if len(faults) == 0 {
		return nil
	}
	inProgram := slices.ContainsFunc(loaded.Diagnostics, func(d diag.Diagnostic) bool { return isError(d) && d.File != loaded.Host.Source })
	return &FaultyError{Diagnostics: faults, InHostFile: !inProgram}
}

// brokenSeal names the layers at fault if a project that fails the checker is a signed agent's, changed since.
func (a *Agent) brokenSeal(ctx context.Context, id string, loaded *project.Project) error {
	stack, _ := store.Read(ctx, a.store, "", func(tx *store.Tx) (*layers.Stack, error) {
		known, found, err := registry.Find(tx, id)
		if !found {
			return nil, err
		}
		return layers.Load(tx.For(known.ID))
	})
	if stack == nil {
		return nil
	}
	if faults := stack.Compare(layers.Files(loaded)); len(faults) > 0 {
		return &layers.Refusal{Agent: stack.Agent, Faults: faults}
	}
	return nil
}

func (a *Agent) connect(ctx context.Context, dir string) error {
	if err := a.chooseOracles(); err != nil {
		return err
	}
	keyPath, err := owner.Path()
	if err != nil {
		return err
	}
	a.executor.Fence, err = action.NewFence(ctx, a.store, a.id)
	if err != nil {
		return err
	}
	config := bind.Config{
		Host: a.live, Program: a.current.Load().project.Program, Secrets: []string{a.store.Dir(), keyPath},
		Tools: a.config.Tools, Sensors: a.config.Sensors, Idempotent: a.config.Idempotent, Providers: a.oracles.endpoints,
		Fence: a.executor.Fence.Check, Meter: a.meter,
	}
	for _, name := range slices.Sorted(maps.Keys(a.current.Load().project.Files)) {
		config.Rules = append(config.Rules, filepath.Join(dir, name))
	}
	if a.executor.Bindings, err = bind.Open(config); err != nil {
		return err
	}
	a.closers = append(a.closers, a.executor.Bindings.Close)
	if err := a.oracles.open(a.executor.Bindings); err != nil {
		return err
	}
	// A call in flight outlives Ctrl-C, so that its result is known. Only the kill switch cuts it.
	a.executor.Store, a.executor.Warn = a.store, a.config.Warn
	a.executor.Watcher, err = kill.Watch(context.WithoutCancel(ctx), a.store, a.id, a.executor.Bindings.Cut)
	if err != nil {
		return err
	}
	a.closers = append(a.closers, a.executor.Watcher.Close, a.executor.Fence.Patrol(a.executor.Watcher.Halt))
	a.courier = newCourier(a)
	a.closers = append(a.closers, a.courier.close)
	node := a.executor.Bindings.Client(a.live.Wallet.RPC, a.live.Wallet.Network)
	a.executor.Wallet, err = wallet.Open(ctx, a.store, a.id, a.live.Wallet, node)
	return err
}

// now is the store's time as a record holds it.
func (a *Agent) now() time.Time { return a.store.Now().UTC().Truncate(time.Microsecond) }

// ID returns the id under which the store knows the agent.
func (a *Agent) ID() string { return a.id }

// Err is nil until the kill switch has stopped the agent.
func (a *Agent) Err() error { return a.executor.Watcher.Err() }

// Paused reports whether the agent is paused, and gives a channel that is closed when that changes.
func (a *Agent) Paused() (paused bool, changed <-chan struct{}) { return a.executor.Watcher.Paused() }

// AwaitResume returns once the agent is not paused. It reports false if ctx ends or the agent is stopped first.
func (a *Agent) AwaitResume(ctx context.Context) bool { return a.executor.Watcher.AwaitResume(ctx) }

// Close disconnects the agent. Call it once its runs have returned.
func (a *Agent) Close() error {
	var errs []error
	for _, closeOne := range slices.Backward(a.closers) {
		errs = append(errs, closeOne())
	}
	a.closers = nil
	return errors.Join(errs...)
}

// Package bind reads sensors and carries out tools as the host file says. It decides nothing:
// a tool runs only on a permit from the gate.
//
// Open turns each binding into a target: a file, an HTTP call, a command, an MCP tool or a Go function. All but the last reach
// the world through the agent's sandbox. What matters most in a result is whether the effect may have happened:
// endings.go tells that for every kind of binding.
package bind

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/connect/sandbox"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles"
)

// Config is what a Set is opened from.
type Config struct {
	Host *hostfile.File // resolved
	// Program gives their types to the columns of a sensor's table. It may be nil.
	Program *program.Program
	// Rules are the files of the program, its delegates and its constitution, which a tool can read and never write.
	Rules []string
	// Secrets are the state folder and the owner's key, which a tool cannot see.
	Secrets []string
	// Providers are the model services that the agent's token is good for.
	Providers []oracles.Endpoint
	// Fence and Meter are as in sandbox.Config.
	Fence func() error
	Meter func(provider string, next http.RoundTripper) http.RoundTripper

	// Tools and Sensors are an embedding program's functions. They come before the host file's bindings.
	Tools   map[string]ToolFunc
	Sensors map[string]SensorFunc
	// Idempotent names the Tools that may be called again under the same key.
	Idempotent []string
}

// Set is an agent's bindings, open for a whole batch and safe for concurrent runs.
type Set struct {
	host      *hostfile.File
	program   *program.Program
	shapes    map[string][]hostfile.Shape // by sensor
	usage     input.Usage
	inputs    map[string][]string // by tool
	sandbox   *sandbox.Sandbox
	tools     map[string]*boundTool
	sensors   map[string]*boundSensor
	functions map[string]SensorFunc
	servers   map[string]*server
	appenders map[string]*appender
	pin       PinFunc // a guard's

	mutex    sync.Mutex
	inFlight map[*gate.Order]bool
	cut      bool
}

// Tool is what the gate and the runner need to know of a binding.
type Tool struct {
	// Idempotent says that a call may be sent again under its key.
	Idempotent bool
	// Safe says that the binding changes nothing by its nature, as HTTP defines for a GET.
	Safe bool
	// KeyLifetime is how long after a call's first attempt that is safe. Zero sets no limit.
	KeyLifetime time.Duration
	// Local says that the host does the work itself, so that it needs no outputs to know of a success.
	Local bool
	// Model says that the tool may pass what it is given to a model.
	Model   bool
	Builtin string          // which the host carries out itself
	Sets    []hostfile.Fact // the facts that a success sets
	// Queue is set if calls must take turns. The caller of Carry holds a turn.
	Queue Queue
}

// request is one use of a tool's or a sensor's binding.
type request struct {
	// Order has as its Args what is to be sent, once the request is filled. Of a sensor it has nothing else.
	gate.Order
	url     string
	header  http.Header // those that hold placeholders
	command []string    // nil for the command as it is written
	sensor  string      // its name, if the request is a sensor's
	secrets Secrets
	// filledSecret names a secret that a placeholder has put into the request, if one has.
	filledSecret string
	// foundEmptyFile is set by a file sensor. Its value cannot tell: an empty table reads as a list with no rows.
	foundEmptyFile bool
	// unpicked is set to the reply as it came, if `outputs` has picked from it.
	unpicked value.Value
	// misread is set if the reply is whole, and the program would misread it.
	misread bool
	// replyHeader is set by an HTTP call, to the headers of a success.
	replyHeader http.Header
	// replySize is set likewise, in bytes.
	replySize int

	// relay is set for the call that a guard's client has made.
	relay *Relay
	// spelt is Args in that client's spelling, for value.AppendVerbatim, unless the binding shapes a body of its own.
	spelt value.Value
	// mcpResult is set by an MCP call, to its result as it came. Body is set likewise by an HTTP call or a command that succeeds.
	mcpResult, body []byte

	// These hold what a call that failed had told by then: its output or a part of it, a program's ending,
	// and a value that came to nothing.
	printed   []byte
	exit      *sandbox.ExitError
	discarded value.Value
	// errorBodies came with an MCP server's statuses other than 2xx. A call that outlives its session may meet two.
	errorBodies []string
}

// json returns what is to be sent.
func (r *request) json() []byte {
	if r.spelt.Defined() {
		return value.AppendVerbatim(nil, r.spelt)
	}
	return value.AppendJSON(nil, r.Args)
}

func (r *request) isSensor() bool { return r.Tool == "" }

// Queue holds calls back while an MCP server is busy. One that waits here has not left, and its time does not run.
type Queue chan struct{}

// Enter waits for a turn, which the caller ends with Leave. It reports false if ctx ends first. A nil Queue holds nobody back.
func (q Queue) Enter(ctx context.Context) bool {
	if q == nil {
		return true
	}
	select {
	case q <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// TryEnter takes a turn if that needs no wait.
func (q Queue) TryEnter() bool {
	select {
	case q <- struct{}{}:
		return true
	default:
		return q == nil
	}
}

// Leave ends a turn.
func (q Queue) Leave() {
	if q != nil {
		<-q
	}
}

func (s *Set) queueOf(b *hostfile.Binding) Queue {
	if b.Remote == nil || s.servers[b.Remote.Server] == nil {
		return nil
	}
	return s.servers[b.Remote.Server].queue
}

// target is the far side of a binding. The Outputs of its report may be any value.
type target func(context.Context, *request) gate.Result

// Open makes every binding ready, starts the MCP servers that are used and checks their pinned schemas.
// A guard's servers start only when they are needed, so that one which is down takes no other with it.
func Open(config Config) (*Set, error) {
	s := newSet(config)
	if config.Program != nil {
		s.inputs = hostfile.Parameters(config.Program)
	}
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(s.host.Tools)) {
		if config.Tools[name] == nil {
			faults = append(faults, about("the tool", name, s.bindTool(s.host.Tools[name])))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.host.Sensors)) {
		if config.Sensors[name] == nil {
			faults = append(faults, about("the sensor", name, s.bindSensor(s.host.Sensors[name])))
		}
	}
	for name, function := range config.Tools {
		s.tools[name] = &boundTool{
			Tool:    Tool{Idempotent: slices.Contains(config.Idempotent, name), KeyLifetime: hostfile.DefaultKeyLifetime},
			timeout: hostfile.DefaultTimeout,
			target:  function.call,
		}
	}
	if s.host.Kill != nil { // a kill is too late to learn that its hook is missing
		_, err := s.sandbox.Prepare(s.host.Kill)
		faults = append(faults, about("the table", "kill", err))
	}
	if err := errors.Join(faults...); err != nil {
		s.Close()
		return nil, fmt.Errorf("%s: %s", s.host.Source.Name, s.host.Secrets().Hide(err.Error()))
	}
	return s, nil
}

func newSet(config Config) *Set {
	return &Set{
		host:    config.Host,
		program: config.Program,
		shapes:  config.Host.Shapes(config.Program),
		usage:   input.UsageOf(config.Host, config.Program),
		sandbox: sandbox.New(sandbox.Config{
			Host: config.Host, Rules: config.Rules, Secrets: config.Secrets, Providers: config.Providers,
			Fence: config.Fence, Meter: config.Meter,
		}),
		functions: config.Sensors,
		tools:     map[string]*boundTool{},
		sensors:   map[string]*boundSensor{},
		servers:   map[string]*server{},
		appenders: map[string]*appender{},
		inFlight:  map[*gate.Order]bool{},
	}
}

func about(what, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s `%s`: %w", what, name, err)
}

func (s *Set) targetOf(b *hostfile.Binding) (target, error) {
	switch b.Kind {
	case hostfile.KindFile:
		return s.fileSensor(b).read, nil
	case hostfile.KindAppend:
		if s.appenders[b.Path] == nil {
			s.appenders[b.Path] = &appender{sandbox: s.sandbox, path: b.Path}
		}
		return s.appenders[b.Path].append, nil
	case hostfile.KindHTTP:
		return s.endpoint(b.Endpoint).call, nil
	case hostfile.KindCommand:
		program, err := s.sandbox.Prepare(b.Process)
		return command{program}.run, err
	case hostfile.KindMCP:
		return s.remote(b.Remote)
	case hostfile.KindBuiltin: // it has no target, and gets the one below
	}
	return func(context.Context, *request) gate.Result {
		return neverLeft(errors.New("a builtin is carried out by the host itself"))
	}, nil
}

// attempt uses a target within its time, and within the life of the sandbox.
func (s *Set) attempt(ctx context.Context, use target, timeout time.Duration, r *request) gate.Result {
	if err := s.sandbox.Err(); err != nil {
		return neverLeft(err)
	}
	ctx, leave := s.sandbox.Within(ctx)
	defer leave()
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, timedOut(timeout))
	defer cancel()
	report := use(ctx, r)
	s.learnFromFailure(report, r)
	if r.relay != nil {
		report.Reply = s.replyTo(r, report)
	}
	return s.redact(report, r)
}

type timedOut time.Duration

func (t timedOut) Error() string { return fmt.Sprintf("no answer within %v", time.Duration(t)) }

// ModelClient returns the client for oracles.Config. It exchanges ModelToken for the provider's key.
func (s *Set) ModelClient() *http.Client { return s.sandbox.ModelClient() }

// ModelToken returns the agent's own token, which Cut revokes.
func (s *Set) ModelToken() string { return s.sandbox.Token() }

// Client returns a client that reaches only the host of url, and that Cut closes. It is for the wallet's node.
func (s *Set) Client(url string, network []string) *http.Client {
	return s.sandbox.Client(url, network)
}

// Cut is the kill switch's part here: it cancels every call, ends every tool process with its children, closes
// every connection and revokes the token. It returns when they are gone, with a line for each action that had
// already started and so cannot be recalled.
func (s *Set) Cut() (unrecalled []string) {
	s.mutex.Lock()
	for order := range s.inFlight {
		unrecalled = append(unrecalled, fmt.Sprintf("%s (key %s) had started, and may have taken effect", order.Tool, order.Key))
	}
	s.cut = true
	s.mutex.Unlock()
	s.sandbox.Cut()
	slices.Sort(unrecalled)
	return unrecalled
}

// Close stops the MCP servers and frees everything else.
func (s *Set) Close() error {
	var closing sync.WaitGroup
	for _, server := range s.servers {
		closing.Go(server.close)
	}
	closing.Wait()
	s.sandbox.Close()
	return nil
}

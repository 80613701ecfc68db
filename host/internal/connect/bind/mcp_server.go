package bind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/sandbox"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// server is an MCP server. One session serves a whole batch, and is replaced only when it breaks.
type server struct {
	*hostfile.Server
	program  *sandbox.Program // of a server over stdio
	endpoint *endpoint        // of one over HTTP

	queue Queue // of the calls to it

	credentials *secret.Set
	forGuard    bool
	// mayAsk lists whom any of its tools may ask. Before 2026, a server is told that once for the whole session.
	mayAsk []string

	turn    chan struct{} // a lock that a caller can give up on
	session *session

	unreachable error // why Open could not start it, so that Open tries once
}

// startTime is not shortened by a timeout that was chosen for calls.
func (s *server) startTime() time.Duration { return max(s.Timeout, hostfile.DefaultTimeout) }

type session struct {
	client  *mcp.ClientSession
	process *sandbox.Process
	direct  *directLine  // to a guard's process
	board   *switchboard // a guard's
	version string       // of the protocol, if each request has to name it
	offered map[string]RemoteTool
	logging atomic.Bool // the server has been asked for its log
	changed atomic.Bool // the server has said that its tools changed
	broken  atomic.Bool
	calls   sync.WaitGroup

	lastToken atomic.Int64 // for progress
}

const (
	// maxMessage leaves room for a reply that holds its value twice, as structure and as text.
	maxMessage  = 2*value.MaxBytes + 1<<20
	maxTools    = 10_000
	goodbyeTime = 500 * time.Millisecond
	// responseTime is how long a server may take to accept the answer to its request.
	responseTime = time.Minute

	clientName, clientVersion = "agentl", "1"

	// FirstStatelessVersion is the version of MCP from which there is no handshake. Versions are dates, and compare as texts.
	FirstStatelessVersion = "2026-07-28"
)

func (s *Set) server(name string) (*server, error) {
	if known := s.servers[name]; known != nil {
		return known, nil
	}
	made := &server{Server: s.host.Servers[name], turn: make(chan struct{}, 1), credentials: s.host.Secrets(), forGuard: s.isGuard()}
	for _, tool := range s.host.Tools {
		if made.forGuard && tool.Remote != nil && tool.Remote.Server == name {
			made.mayAsk = append(made.mayAsk, tool.Remote.MayAsk...)
		}
	}
	if made.Concurrency > 0 {
		made.queue = make(Queue, made.Concurrency)
	}
	if made.Endpoint != nil {
		made.endpoint = s.endpoint(made.Endpoint)
	} else {
		var err error
		if made.program, err = s.sandbox.Prepare(made.Process); err != nil {
			return nil, about("the MCP server", name, err)
		}
	}
	s.servers[name] = made
	return made, nil
}

// enter returns a working session and the tools that it offers now. The caller ends with calls.Done.
func (s *server) enter(ctx context.Context) (*session, map[string]RemoteTool, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
	if s.session == nil || s.session.broken.Load() {
		fresh, err := s.connect(ctx)
		if err != nil {
			return nil, nil, about("the MCP server", s.Name, err)
		}
		s.session = fresh
	}
	if s.session.offered == nil || s.session.changed.Swap(false) {
		if err := s.session.list(ctx, s.credentials); err != nil {
			s.retire(s.session)
			return nil, nil, about("the MCP server", s.Name, s.session.explain(ctx, err))
		}
	}
	s.session.calls.Add(1)
	return s.session, s.session.offered, nil
}

func (s *server) connect(ctx context.Context) (*session, error) {
	made := &session{}
	if s.forGuard {
		made.board = &switchboard{}
	}
	var transport mcp.Transport
	if s.endpoint != nil {
		client := *s.endpoint.client
		client.Transport = mcpTransport{endpoint: s.endpoint, board: made.board}
		transport = &mcp.StreamableClientTransport{
			Endpoint: s.Endpoint.URL.Prefix(), HTTPClient: &client, MaxRetries: 1, MaxEventSize: maxMessage,
		}
	} else {
		var err error
		if made.process, err = s.program.Start(context.Background(), sandbox.Call{Variable: keyVariable}); err != nil {
			return nil, err
		}
		line := newDirectLine(made.process.Output, made.process.Input, &made.changed)
		if s.forGuard {
			made.direct, line.board = line, made.board
		}
		transport = watchedPipes{&mcp.IOTransport{Reader: line, Writer: line, MaxLineLength: maxMessage}}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: clientName, Version: clientVersion}, &mcp.ClientOptions{
		Capabilities:           s.capabilities(),
		MultiRoundTrip:         &mcp.MultiRoundTripOptions{Disabled: true},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { made.changed.Store(true) },
	})
	options := &mcp.ClientSessionOptions{ProtocolVersion: s.Protocol}
	var err error
	if made.client, err = detached(ctx, func() (*mcp.ClientSession, error) { return client.Connect(ctx, transport, options) }); err != nil {
		err = s.adviseOnStart(made.explain(ctx, err))
		made.end(0)
		return nil, err
	}
	if version := made.client.InitializeResult().ProtocolVersion; version >= FirstStatelessVersion {
		made.version = version
	}
	go func() {
		_ = made.client.Wait()
		s.retire(made)
	}()
	return made, nil
}

// capabilities are empty unless the owner lets the server ask something.
//
//nolint:staticcheck // sampling and roots are deprecated, and still part of the protocol
func (s *server) capabilities() *mcp.ClientCapabilities {
	declared := &mcp.ClientCapabilities{}
	if slices.Contains(s.mayAsk, hostfile.AskUser) {
		declared.Elicitation = &mcp.ElicitationCapabilities{Form: &mcp.FormElicitationCapabilities{}}
	}
	if slices.Contains(s.mayAsk, hostfile.AskModel) {
		declared.Sampling = &mcp.SamplingCapabilities{}
	}
	if slices.Contains(s.mayAsk, hostfile.AskRoots) {
		declared.RootsV2 = &mcp.RootCapabilities{}
	}
	return declared
}

// adviseOnStart puts what to do first, since a package manager's last words are long and beside the point. It may also just hang.
func (s *server) adviseOnStart(err error) error {
	if s.program == nil || s.program.InstallAdvice() == "" {
		return err
	}
	if exit, exited := errors.AsType[*sandbox.ExitError](err); exited {
		err = &sandbox.ExitError{Code: exit.Code, Signal: exit.Signal, Said: exit.Said}
	}
	return fmt.Errorf("%s (%w)", s.program.InstallAdvice(), err)
}

func (s *session) list(ctx context.Context, credentials *secret.Set) (err error) {
	ctx, pages := watchResults(ctx)
	s.offered, err = detached(ctx, func() (map[string]RemoteTool, error) {
		offered, taskOnly, count := map[string]RemoteTool{}, map[string]bool{}, 0
		listed := map[string]value.Value{}
		for tool, err := range s.client.Tools(ctx, nil) {
			if err != nil {
				return nil, err
			}
			count++
			if count > maxTools {
				return nil, fmt.Errorf("it lists more than the limit of %d tools", maxTools)
			}
			newPages := pages.take()
			for _, name := range taskOnlyTools(newPages) {
				taskOnly[name] = true
			}
			for _, written := range listedTools(newPages) {
				listed[written.Field("name").Str()] = written
			}
			described := describe(tool, taskOnly[tool.Name])
			described.definition = define(asListed(tool, listed), credentials)
			described.Whole = described.definition.Hash
			offered[tool.Name] = described
		}
		return offered, nil
	})
	return err
}

// explain prefers what a server said as it died to the broken pipe that it left.
func (s *session) explain(ctx context.Context, err error) error {
	if signIn, needed := errors.AsType[signInError](err); needed {
		return signIn
	}
	if cause := context.Cause(ctx); cause != nil || s.process == nil {
		return cmp.Or(cause, err)
	}
	grace, cancel := context.WithTimeout(ctx, goodbyeTime)
	defer cancel()
	ended, _ := detached(grace, func() (error, error) { return s.process.Wait(), nil })
	return cmp.Or(ended, err)
}

// retire sends new calls to a new session, and ends this one when the calls in it have ended.
func (s *server) retire(old *session) {
	if old.broken.Swap(true) {
		return
	}
	go func() {
		s.turn <- struct{}{} // whoever was just entering has now been counted
		<-s.turn
		old.calls.Wait()
		old.end(goodbyeTime)
	}()
}

// end closes the session, gives a process some time to leave by itself, and then stops it.
func (s *session) end(grace time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	_, _ = detached(ctx, func() (struct{}, error) {
		if s.client != nil {
			s.client.Close()
		}
		if s.process != nil {
			s.process.Input.Close()
			_ = s.process.Wait()
		}
		return struct{}{}, nil
	})
	if s.process != nil {
		s.process.Stop(errors.New("the session ended"))
		_ = s.process.Wait()
		s.process.Output.Close()
	}
}

func (s *server) close() {
	s.turn <- struct{}{}
	last := s.session
	<-s.turn
	if last != nil && !last.broken.Swap(true) {
		last.end(goodbyeTime)
	}
}

// Package mcpserver serves a guard to MCP clients, on standard input and output (stdio.go) or over HTTP (http.go).
//
// The MCP library does all of the protocol but the one request that matters. A well-formed `tools/call` is read here (request.go)
// and answered here (call.go), for three reasons: the library would round numbers, it does not say whether an answer reached
// the client, and it costs more time than the guard does. Any other message goes to the library, also a malformed call,
// for which it has the protocol's errors. No tool is ever called from there.
package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentl-dev/agentl/host/internal/guard"
)

// maxRequest is well above the limit on arguments, so that a call which passes that by a little gets a refusal that a model can read.
const maxRequest = 2 * guard.MaxArguments

// Guard is what is served.
type Guard interface {
	Listing(ctx context.Context) []guard.Offer
	Call(ctx context.Context, call guard.Call) (guard.Answer, error)
	MayAsk(tool string) bool
	Digest(tool string, arguments []byte) string
	// Stopped is closed when the guard can answer no more calls. Err then says why.
	Stopped() <-chan struct{}
	Err() error
}

// Server serves one guard, on one transport, once.
type Server struct {
	guard   Guard
	library *mcp.Server
	// identity is the entry of a result's _meta that names this server.
	identity []byte
	// mirroring has the names of the tools whose arguments a client must repeat in HTTP headers.
	mirroring sync.Map

	inFlight inFlight
	sessions sessions

	// awaited has a channel by responseKey for each question to a client of the 2025 protocol, and rounds has those to later clients.
	awaited   sync.Map
	rounds    openRounds
	dialogues sync.WaitGroup
	// stopping is closed once no answer can come any more.
	stopping chan struct{}

	// failed is closed once the guard cannot go on, and failure then says why.
	failed  chan struct{}
	failure error
	fail    sync.Once
}

// New makes a server that goes by the guard's name.
func New(g Guard, name, version string) *Server {
	self := &mcp.Implementation{Name: name, Version: version}
	identity, _ := json.Marshal(self) // it holds two texts
	s := &Server{guard: g, identity: append([]byte(`"`+mcp.MetaKeyServerInfo+`":`), identity...)}
	s.failed, s.stopping = make(chan struct{}), make(chan struct{})
	s.library = mcp.NewServer(self, &mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{
		Tools:   &mcp.ToolCapabilities{},
		Logging: &mcp.LoggingCapabilities{}, //nolint:staticcheck // the 2025 protocol has it
		// The library lists these whether or not they are declared. Both lists are empty.
		Prompts:   &mcp.PromptCapabilities{},
		Resources: &mcp.ResourceCapabilities{},
	}})
	s.library.AddReceivingMiddleware(s.withTools)
	return s
}

// errIrregularCall is the library's answer to a call in which it finds no fault, and which readCall did not take.
var errIrregularCall = &jsonrpc.Error{
	Code:    jsonrpc.CodeInvalidRequest,
	Message: "the call was not made: send it alone and not in a batch, with a tool's name and with no key repeated",
}

func (s *Server) withTools(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if method == methodCall {
			return nil, errIrregularCall
		}
		result, err := next(ctx, method, request)
		if listing, isListing := result.(*mcp.ListToolsResult); isListing && err == nil {
			listing.Tools, listing.NextCursor = s.tools(ctx), ""
			listing.CacheScope = "private" // it is for the holder of the token
		}
		return result, err
	}
}

func (s *Server) tools(ctx context.Context) []*mcp.Tool {
	tools := []*mcp.Tool{}
	for _, offer := range s.guard.Listing(ctx) {
		tool := &mcp.Tool{Name: offer.Name, Title: offer.Title, Description: offer.Description, InputSchema: offer.InputSchema}
		if offer.OutputSchema != nil {
			tool.OutputSchema = offer.OutputSchema
		}
		if json.Unmarshal(offer.Annotations, &tool.Annotations) != nil {
			tool.Annotations = nil // a client then assumes the worst of the tool
		}
		if bytes.Contains(offer.InputSchema, []byte(`"x-mcp-header"`)) {
			s.noteMirroring(tool)
		}
		tools = append(tools, tool)
	}
	return tools
}

// noteMirroring tells the library of a tool, so that it can compare a call's headers with its arguments.
func (s *Server) noteMirroring(tool *mcp.Tool) {
	// The library panics on a schema whose headers make no sense. No client can send those, so there is nothing to compare.
	defer func() { _ = recover() }()
	s.library.AddTool(tool, nil)
	s.mirroring.Store(tool.Name, true)
}

func (s *Server) stop(cause error) {
	s.fail.Do(func() {
		s.failure = cause
		close(s.failed)
	})
}

// err is nil while the guard can go on.
func (s *Server) err() error {
	select {
	case <-s.failed:
		return s.failure
	default:
		return s.guard.Err()
	}
}

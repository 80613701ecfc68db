package bind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/sandbox"
	"github.com/agentl-dev/agentl/host/internal/tracing"
)

// keyMeta is the entry of a call's _meta that holds the idempotency key.
const keyMeta = "agentl/idempotencyKey"

type remote struct {
	*hostfile.Remote
	set    *Set
	server *server
}

func (s *Set) remote(binding *hostfile.Remote) (target, error) {
	server, err := s.server(binding.Server)
	if err != nil {
		return nil, err
	}
	r := remote{Remote: binding, set: s, server: server}
	if server.forGuard {
		return r.call, nil
	}
	if server.unreachable == nil {
		ctx, cancel := context.WithTimeoutCause(context.Background(), server.startTime(), timedOut(server.startTime()))
		defer cancel()
		session, offered, err := server.enter(ctx)
		server.unreachable = err
		if err == nil {
			session.calls.Done()
			return r.call, r.check(offered)
		}
	}
	if server.endpoint != nil {
		// A service that is down costs only the calls that need it. Each of them connects anew, and checks the schema.
		return r.call, nil
	}
	return nil, server.unreachable
}

func (r remote) check(offered map[string]RemoteTool) error {
	switch tool, ok := offered[r.Tool]; {
	case !ok:
		return fmt.Errorf("the MCP server `%s` has no tool `%s`; `agentl mcp list` shows what it has", r.Server, r.Tool)
	case tool.TaskOnly:
		return fmt.Errorf("the MCP server `%s` runs `%s` only as a task; %s", r.Server, r.Tool, taskAdvice)
	case r.Schema != "" && r.Schema != tool.Schema && r.Schema != tool.Whole:
		return fmt.Errorf("the schema of `%s` on the MCP server `%s` has changed since it was pinned; "+
			"review it with `agentl mcp list`, and pin it again with `agentl mcp import`", r.Tool, r.Server)
	}
	return nil
}

func (r remote) call(ctx context.Context, request *request) gate.Result {
	result, status := r.callInSession(ctx, request)
	if !status.sessionEnded() {
		return result
	}
	// No tool has run, and the protocol's remedy is a new session.
	result, status = r.callInSession(ctx, request)
	if status.sessionEnded() && status.status == http.StatusBadRequest {
		return wrongArguments(request, result.Detail, result.Said) // this session has just listed its tools, so the 400 is about the call
	}
	return result
}

// callInSession also returns the HTTP status that turned the call away, if one did.
func (r remote) callInSession(ctx context.Context, request *request) (result gate.Result, status *httpFailure) {
	entering, greeting := watchDelivery(ctx)
	session, offered, err := r.server.enter(entering)
	if err != nil {
		result := neverLeft(err)
		if failure := greeting.failure.Load(); failure != nil {
			result.RetryAfter, result.Lasting = failure.RetryAfter, failure.Lasting
		}
		return result, nil
	}
	defer session.calls.Done()
	if request.relay != nil && r.set.pin != nil {
		err = r.checkForGuard(ctx, offered)
	} else {
		err = r.check(offered)
	}
	if err != nil {
		return gate.Result{Ending: gate.Unavailable, Detail: err.Error(), Lasting: true}, nil
	}
	arguments, err := offered[r.Tool].argumentsOf(request)
	if _, needsUnit := errors.AsType[unitError](err); needsUnit {
		return gate.Result{Ending: gate.Unavailable, Detail: err.Error(), Lasting: true}, nil
	}
	if err == nil {
		err = offered[r.Tool].accepts(arguments)
	}
	if err != nil {
		return wrongArguments(request, "the arguments do not fit the MCP tool's schema", err.Error()), nil
	}
	listener := listenerOf(request)
	if listener.LogLevel != "" {
		session.askForLogs(ctx)
	}
	params := callParams{
		tool: r.Tool, arguments: arguments, key: request.Key, traceparent: tracing.Parent(ctx),
		version: session.version, progress: listener.Progress, logLevel: listener.LogLevel,
	}

	refusals := session.process.Refusals()
	ctx, sent := watchDelivery(ctx)
	conversation := r.converse(session, request)
	reply, wire, err := conversation.call(ctx, params)
	tracing.Of(ctx).NoteMCP(err == nil && reply.IsError)
	if err == nil {
		result = reportOf(reply, wire, !request.isSensor())
		if result.Ending != gate.Unknown || result.ToolError {
			request.mcpResult = wire.whole
		}
	} else {
		result, status = conversation.failure(ctx, r, sent, err)
	}
	if advice := session.process.ProxyAdvice(result.Said); advice != "" && result.ToolError {
		result.Detail = strings.TrimSpace(result.Detail + " (" + advice + ")")
	}
	if session.process.Refusals() > refusals {
		if refusal := session.process.Blocked(); refusal != nil {
			return blocked(r.server.program, refusal), nil
		}
	}
	return result, status
}

// callTool tells notify, which may be nil, of the server's notifications about the call.
func (s *session) callTool(ctx context.Context, p callParams, notify func(gjson.Result)) (*mcp.CallToolResult, wireResult, error) {
	if s.direct != nil {
		raw, err := s.direct.call(ctx, p, notify)
		reply, wire := skimResult(raw)
		return reply, wire, err
	}
	params := &mcp.CallToolParams{Name: p.tool, Arguments: json.RawMessage(p.arguments), Meta: mcp.Meta{}}
	for _, entry := range p.meta(s.lastToken.Add(1)) {
		params.Meta[entry.Name] = entry.Value
	}
	if p.version != "" {
		params.Meta[mcp.MetaKeyClientCapabilities] = p.capabilities
	}
	params.RequestState, params.InputResponses = p.state, mcp.InputResponseMap{}
	for _, answer := range p.answers.Fields() {
		params.InputResponses[answer.Name] = writtenAnswer{answer: answer.Value}
	}
	ctx, raw := watchResults(ctx)
	raw.notify = notify
	reply, err := detached(ctx, func() (*mcp.CallToolResult, error) { return s.client.CallTool(ctx, params) })
	return reply, wireResultOf(raw), err
}

// wrongArguments is a decline, which a sensor must not take for silence.
func wrongArguments(request *request, why, said string) gate.Result {
	return gate.Result{Ending: gate.Declined, Detail: why, Said: said, Malformed: request.isSensor()}
}

// failure gives its ending to a call that has no result, and retires a session that cannot be trusted with the next.
func (r remote) failure(ctx context.Context, session *session, request *request, sent *delivery, err error) (gate.Result, *httpFailure) {
	status := sent.failure.Load()
	answer, answered := errors.AsType[*jsonrpc.Error](err)
	if answered {
		request.printed = answer.Data
	}
	if body := sent.errorBody.Load(); body != nil {
		request.errorBodies = append(request.errorBodies, *body)
	}
	notCarriedOut := status == nil || status.Ending == gate.Declined
	if answered && notCarriedOut && unmetNeed(answer) != "" {
		detail := fmt.Sprintf("the MCP server `%s`: %s", r.Server, unmetNeed(answer))
		return gate.Result{Ending: gate.Unavailable, Detail: detail, Lasting: true}, nil
	}
	if answered && notCarriedOut && (answer.Code == jsonrpc.CodeInvalidParams || answer.Code == jsonrpc.CodeMethodNotFound) {
		request.mcpResult = resultOfError(answer)
		return wrongArguments(request, "", answer.Message), nil
	}
	if answered && status == nil && isServersOwn(answer) {
		request.mcpResult = resultOfError(answer)
		return gate.Result{Ending: gate.Unknown, Said: answer.Error(), ToolError: true}, nil
	}

	result := gate.Result{Ending: gate.Unknown}
	switch {
	case status != nil:
		result = status.Result
		if status.status == http.StatusNotFound || status.status == http.StatusBadRequest || status.status == http.StatusMethodNotAllowed {
			result.Ending = gate.Unavailable // these are about the address or the session, and not about this call
		}
		result.Malformed = result.Ending == gate.Declined && request.isSensor()
	case r.server.endpoint != nil && !sent.connected.Load():
		result.Ending = gate.Unavailable
	}
	if status == nil || status.Ending != gate.Unavailable {
		r.server.retire(session)
	}
	if status == nil {
		cause := session.explain(ctx, err)
		result.Detail = cause.Error()
		if exit, exited := errors.AsType[*sandbox.ExitError](cause); exited {
			result.Detail, result.Said = exit.Explain(request.secrets.Known)
		}
	}
	result.Detail = fmt.Sprintf("the MCP server `%s`: %s", r.Server, result.Detail)
	return result, status
}

// isServersOwn tells a server's error from those by which the library reports a closed connection or a failed transport.
func isServersOwn(answer *jsonrpc.Error) bool {
	const clientClosing, serverClosing, rejectedByTransport = -32003, -32004, -32005
	return answer.Code != clientClosing && answer.Code != serverClosing && answer.Code != rejectedByTransport
}

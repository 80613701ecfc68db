package mcpserver

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/guard"
	"github.com/agentl-dev/agentl/host/internal/tracing"
	"github.com/agentl-dev/agentl/lang/value"
)

// stoppedReply names no cause, which may hold the address of the store. The owner is told of that as the process ends.
const stoppedReply = `{"content":[{"type":"text","text":"The guard has stopped, and only its owner can start it again. ` +
	`If this call had begun, it may have taken effect. Do not try another way."}],"isError":true}`

// client is where the messages about one call go.
type client interface {
	notify(message []byte)
	// answer reports whether the client got the message, as far as the transport can tell.
	answer(message []byte) (delivered bool)
	// reject is answer for an error of the protocol.
	reject(message []byte) (delivered bool)
	// awaitTurn returns once the call may be served. If it is not to be, the client has been told all that it needs.
	awaitTurn(ctx context.Context, call *toolCall) (leave func(), ok bool)
}

// begin lists a call, so that a cancellation which is read next finds it. The caller runs serve, which answers it.
// Session tells apart the clients whose requests may have the same id.
func (s *Server) begin(ctx context.Context, session string, call *toolCall, to client) (serve func()) {
	if !call.isStateless() {
		call.logLevel = s.sessions.of(session).logLevel
	}
	ctx = tracing.Continue(ctx, call.traceparent)
	ctx, leave := s.inFlight.enter(ctx, requestKey(session, call.id))
	return func() {
		defer leave()
		leaveTurn, ok := to.awaitTurn(ctx, call)
		if !ok {
			return
		}
		defer leaveTurn()
		switch {
		case call.fault != "":
			to.reject(errorResponse(call.id.Raw, jsonrpc.CodeInvalidParams, call.fault, nil))
		case call.state != "":
			s.continueDialogue(ctx, call, to)
		case call.isStateless() && s.guard.MayAsk(call.tool):
			s.startDialogue(ctx, call, to)
		default:
			s.serve(ctx, session, call, to)
		}
	}
}

// serve answers a call that has only one request.
func (s *Server) serve(ctx context.Context, session string, call *toolCall, to client) {
	sent := guard.Call{Tool: call.tool, Arguments: call.arguments, Listener: listenerFor(call, to)}
	if !call.isStateless() {
		sent.Client = sessionClient{server: s, session: session, to: to, gone: ctx.Done()}
	}
	answer, err := s.guard.Call(ctx, sent)
	s.deliver(ctx, call, to, outcome{Answer: answer, err: err})
}

// outcome is what the guard has made of a call.
type outcome struct {
	guard.Answer
	err error
}

func (o outcome) report(delivered bool) {
	if o.Delivered != nil {
		o.Delivered(delivered)
	}
}

func (s *Server) deliver(ctx context.Context, call *toolCall, to client, end outcome) {
	if end.err != nil && ctx.Err() == nil {
		defer s.stop(end.err)
		end.Reply = []byte(stoppedReply)
	}
	end.report(ctx.Err() == nil && to.answer(s.response(call, end.Reply)))
}

// errorResponse takes the id and the data as JSON. The data may be nil.
func errorResponse(id string, code int, why string, data []byte) []byte {
	text := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s`, id, code, value.AppendJSONString(nil, why))
	if data != nil {
		text = append(append(text, `,"data":`...), data...)
	}
	return append(text, "}}"...)
}

func listenerFor(call *toolCall, to client) bind.Listener {
	if call.progressToken == "" && call.logLevel == "" {
		return bind.Listener{}
	}
	notify := func(method string, params value.Value) {
		fields := slices.Clip(params.Fields())
		if method == bind.MethodProgress {
			// A symbol is written as it stands.
			fields = append(fields, value.Field{Name: "progressToken", Value: value.Symbol(call.progressToken)})
		}
		text := []byte(`{"jsonrpc":"2.0","method":"` + method + `","params":`)
		to.notify(append(value.AppendVerbatim(text, value.Record(fields...)), '}'))
	}
	return bind.Listener{Progress: call.progressToken != "", LogLevel: call.logLevel, Notify: notify}
}

// response puts a result, which is an object on one line and has content, into its envelope.
func (s *Server) response(call *toolCall, result []byte) []byte {
	const envelope = 256
	text := make([]byte, 0, envelope+len(result))
	text = append(text, `{"jsonrpc":"2.0","id":`...)
	text = append(text, call.id.Raw...)
	text = append(text, `,"result":`...)
	if !call.isStateless() {
		return append(append(text, result...), '}')
	}

	// From 2026 on, a result says of which type it is, and who has sent it.
	text = append(text, `{"resultType":"complete","_meta":{`...)
	text = append(text, s.identity...)
	var rest []byte
	gjson.ParseBytes(result).ForEach(func(key, content gjson.Result) bool {
		if key.Str != "_meta" {
			rest = appendMember(rest, key, content)
			return true
		}
		for key, content := range content.ForEach {
			text = appendMember(text, key, content)
		}
		return true
	})
	return append(append(append(text, '}'), rest...), "}}"...)
}

func appendMember(text []byte, key, content gjson.Result) []byte {
	text = append(append(text, ','), key.Raw...)
	return append(append(text, ':'), content.Raw...)
}

// observe takes from a message that goes to the library what bears on the calls that do not.
func (s *Server) observe(session string, m message) {
	switch m.method {
	case methodCancelled:
		s.inFlight.cancel(requestKey(session, m.params.Get("requestId")))
	case methodSetLevel:
		s.sessions.setLevel(session, m.params.Get("level").Str)
	case methodInitialize:
		s.sessions.setCapabilities(session, m.params.Get("capabilities").Raw)
	}
}

// requestKey is empty for a request outside any session, which only a closed connection can cancel.
func requestKey(session string, id gjson.Result) string {
	if session == "" {
		return ""
	}
	return session + " " + id.Raw
}

// inFlight holds the calls that a client may still cancel.
type inFlight struct {
	mutex sync.Mutex
	calls map[string]*context.CancelFunc
}

func (f *inFlight) enter(ctx context.Context, key string) (_ context.Context, leave func()) {
	if key == "" {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.calls == nil {
		f.calls = map[string]*context.CancelFunc{}
	}
	f.calls[key] = &cancel
	return ctx, func() {
		cancel()
		f.mutex.Lock()
		defer f.mutex.Unlock()
		if f.calls[key] == &cancel { // the client may have used the id again
			delete(f.calls, key)
		}
	}
}

func (f *inFlight) cancel(key string) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if cancel := f.calls[key]; cancel != nil {
		(*cancel)()
	}
}

package mcpserver

import (
	"context"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/guard"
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
}

// begin lists a call, so that a cancellation which is read next finds it. The caller runs serve, which answers it.
// Session tells apart the clients whose requests may have the same id.
func (s *Server) begin(ctx context.Context, session string, call *toolCall, to client) (serve func()) {
	if !call.isStateless() {
		call.logLevel = s.levels.of(session)
	}
	ctx, leave := s.inFlight.enter(ctx, requestKey(session, call.id))
	return func() {
		defer leave()
		answer, err := s.guard.Call(ctx, guard.Call{Tool: call.tool, Arguments: call.arguments, Listener: listenerFor(call, to)})
		if err != nil && ctx.Err() == nil {
			defer s.stop(err)
			answer.Reply = []byte(stoppedReply)
		}
		delivered := ctx.Err() == nil && to.answer(s.response(call, answer.Reply))
		if answer.Delivered != nil {
			answer.Delivered(delivered)
		}
	}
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
		s.levels.set(session, m.params.Get("level").Str)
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

// logLevels holds the level that each client of the 2025 protocol has asked for.
type logLevels struct {
	mutex  sync.Mutex
	levels map[string]string
}

func (l *logLevels) set(session, level string) {
	// Nothing says when a session over HTTP has ended. A client that is forgotten here loses only its log.
	const mostSessions = 10_000
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.levels == nil || len(l.levels) == mostSessions {
		l.levels = map[string]string{}
	}
	if known := slices.Index(bind.LogLevels, level); known >= 0 && session != "" {
		l.levels[session] = bind.LogLevels[known]
	}
}

func (l *logLevels) of(session string) string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.levels[session]
}

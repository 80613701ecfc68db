package mcpserver

// A client of the 2026 protocol is asked by a result, `input_required`, and answers by sending its call again with the
// `requestState` of that result. The guard sees nothing of this: its one call stays in flight, and each such request only
// attends to it for a while. So a continuation neither passes the gate nor counts, and its arguments go nowhere.
//
// A state is a random name for an open question, and is forgotten with its first use. A client sends its continuation again after
// a broken stream, or sends it too late. Such a request learns what has become of the call, and its answers go nowhere.

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/guard"
	"github.com/agentl-dev/agentl/lang/value"
)

// dialogue is a call of a tool that may ask, from its first request to its last.
type dialogue struct {
	server *Server
	digest string // the same for the same call
	first  *toolCall
	// prepared are the answers that came with the first request. They serve for the first questions alone.
	prepared value.Value
	lacking  value.Value

	// These hand a question, or the outcome, to the request that attends.
	rounds   chan *round
	outcomes chan outcome
	listener atomic.Pointer[bind.Listener] // that request's; nil while there is none

	// gone is closed by abandon, once no request attends and none will. Over is closed when the guard has ended the call.
	gone    <-chan struct{}
	abandon context.CancelFunc
	over    chan struct{}
}

// round is the questions of one `input_required`.
type round struct {
	*dialogue
	state     string
	questions []bind.Question
	answers   chan value.Value
}

const staleState = "the `requestState` is not that of an open question of this call; it has been changed or used, or the question " +
	"has timed out. The call may have been carried out. If it is over, the same call without a state is a new one, and may act again"

// continueDialogue answers a request that has a state.
func (s *Server) continueDialogue(ctx context.Context, call *toolCall, to client) {
	digest := s.guard.Digest(call.tool, call.arguments)
	open := s.rounds.take(call.state, digest)
	switch {
	case open != nil:
		open.hear(call, to)
		open.answers <- call.answers
		open.attend(ctx, call, to)
	case !s.guard.MayAsk(call.tool), s.rounds.has(digest):
		rejectState(call, to)
	default:
		call.answers = value.Value{}
		s.sendToGuard(ctx, call, digest, to)
	}
}

// answersQuestion reports whether a request has a state, and its call an open question.
func (s *Server) answersQuestion(call *toolCall) bool {
	return call.state != "" && s.rounds.has(s.guard.Digest(call.tool, call.arguments))
}

func rejectState(call *toolCall, to client) {
	to.reject(errorResponse(call.id.Raw, jsonrpc.CodeInvalidParams, staleState, nil))
}

// startDialogue answers a request that has none.
func (s *Server) startDialogue(ctx context.Context, call *toolCall, to client) {
	digest := s.guard.Digest(call.tool, call.arguments)
	// Nothing tells a client that has lost its question from another client, which must not see it. So the question lapses.
	if open := s.rounds.takeAny(digest); open != nil {
		open.abandon()
		select {
		case <-open.over:
		case <-ctx.Done():
		}
	}
	s.sendToGuard(ctx, call, digest, to)
}

// sendToGuard makes a dialogue of which this request is the first.
func (s *Server) sendToGuard(ctx context.Context, call *toolCall, digest string, to client) {
	lasting, abandon := context.WithCancel(context.WithoutCancel(ctx))
	d := &dialogue{
		server: s, digest: digest, first: call, prepared: call.answers,
		rounds: make(chan *round), outcomes: make(chan outcome), gone: lasting.Done(), abandon: abandon, over: make(chan struct{}),
	}
	d.hear(call, to)
	s.dialogues.Go(func() { d.run(lasting) })
	d.attend(ctx, call, to)
}

func (d *dialogue) run(ctx context.Context) {
	defer close(d.over)
	defer d.abandon()
	listener := bind.Listener{Progress: d.first.progressToken != "", LogLevel: d.first.logLevel, Notify: d.notify}
	sent := guard.Call{Tool: d.first.tool, Arguments: d.first.arguments, Listener: listener, Client: d, Again: d.first.state != ""}
	answer, err := d.server.guard.Call(ctx, sent)
	end := outcome{Answer: answer, err: err}
	select {
	case d.outcomes <- end:
	case <-d.gone:
		end.report(false)
	}
}

// hear sends the tool's notifications to a request from now on.
func (d *dialogue) hear(call *toolCall, to client) {
	listener := listenerFor(call, to)
	d.listener.Store(&listener)
}

func (d *dialogue) notify(method string, params value.Value) {
	listener := d.listener.Load()
	if listener != nil && (method == bind.MethodProgress && listener.Progress || method == bind.MethodLog && listener.LogLevel != "") {
		listener.Notify(method, params)
	}
}

// attend answers one request, with the next questions or with the end of the call.
func (d *dialogue) attend(ctx context.Context, call *toolCall, to client) {
	select {
	case next := <-d.rounds:
		d.listener.Store(nil)
		if !to.answer(d.server.inputRequired(call, next)) {
			d.withdraw(next)
		}
	case end := <-d.outcomes:
		if errors.Is(end.err, guard.ErrOver) {
			rejectState(call, to)
			return
		}
		if !d.lacking.Defined() || end.err != nil {
			d.server.deliver(ctx, call, to, end)
			return
		}
		data := value.AppendVerbatim(nil, value.Record(value.Field{Name: "requiredCapabilities", Value: d.lacking}))
		const why = "the tool needs a capability that the client has not declared"
		end.report(to.reject(errorResponse(call.id.Raw, mcp.CodeMissingRequiredClientCapabilities, why, data)))
	case <-ctx.Done():
		d.listener.Store(nil)
		d.abandon()
	}
}

// withdraw gives up on the client, unless a request has just come with the answers. That one attends, and is told how the call ends.
func (d *dialogue) withdraw(open *round) {
	if d.server.rounds.take(open.state, d.digest) != nil {
		d.abandon()
	}
}

func (d *dialogue) Capabilities() value.Value { return d.first.capabilities() }

func (d *dialogue) Lacks(capabilities value.Value) { d.lacking = capabilities }

func (d *dialogue) Ask(ctx context.Context, questions []bind.Question) (value.Value, error) {
	prepared := d.prepared
	d.prepared = value.Value{}
	if !slices.ContainsFunc(questions, func(q bind.Question) bool { return !prepared.Field(q.Key).Defined() }) {
		return prepared, nil
	}

	open := &round{dialogue: d, state: rand.Text(), questions: questions, answers: make(chan value.Value, 1)}
	d.server.rounds.add(open)
	defer d.withdraw(open)
	for unsent := d.rounds; ; unsent = nil {
		select {
		case unsent <- open:
			continue
		case answers := <-open.answers:
			return answers, nil
		case <-ctx.Done():
		case <-d.gone:
		case <-d.server.stopping:
		}
		if unsent != nil { // the request that attends has not been told of it, and waits on
			d.server.rounds.take(open.state, d.digest)
		}
		return value.Value{}, bind.ErrUnanswered
	}
}

func (s *Server) inputRequired(call *toolCall, open *round) []byte {
	requests := make([]value.Field, len(open.questions))
	for i, question := range open.questions {
		requests[i] = value.Field{Name: question.Key, Value: value.Record(
			value.Field{Name: "method", Value: value.String(question.Method)}, value.Field{Name: "params", Value: question.Params})}
	}
	const form = `{"jsonrpc":"2.0","id":%s,"result":{"resultType":"input_required","_meta":{%s},"inputRequests":%s,"requestState":"%s"}}`
	return fmt.Appendf(nil, form, call.id.Raw, s.identity, value.AppendVerbatim(nil, value.Record(requests...)), open.state)
}

// openRounds holds the questions that await their answers, by the digest of their call. The same call is in flight only once.
type openRounds struct {
	mutex  sync.Mutex
	ofCall map[string]*round
}

func (o *openRounds) add(open *round) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.ofCall == nil {
		o.ofCall = map[string]*round{}
	}
	o.ofCall[open.digest] = open
}

func (o *openRounds) has(digest string) bool {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.ofCall[digest] != nil
}

// take removes the round of a call that has this state, or returns nil.
func (o *openRounds) take(state, digest string) *round {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	open := o.ofCall[digest]
	if open == nil || subtle.ConstantTimeCompare([]byte(open.state), []byte(state)) != 1 {
		return nil
	}
	delete(o.ofCall, digest)
	return open
}

// takeAny removes the round of a call, or returns nil.
func (o *openRounds) takeAny(digest string) *round {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	open := o.ofCall[digest]
	delete(o.ofCall, digest)
	return open
}

package bind

// Before 2026, a server that has a question for the client sends a request of its own. The library would not say which call that
// belongs to, so a guard takes such requests off the wire, and hands each to its call or refuses it.

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/lang/value"
)

// serverRequest is a question that has come as a request.
type serverRequest struct {
	message gjson.Result
	send    func(response []byte)
}

func isQuestion(message gjson.Result) bool {
	id := message.Get("id")
	return (id.Type == gjson.String || id.Type == gjson.Number) && kindOfMethod(message.Get("method").Str).method != ""
}

// respond does not wait, since a server may have stopped reading.
func (r serverRequest) respond(member string, content []byte) {
	go r.send(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"%s":%s}`+"\n", r.message.Get("id").Raw, member, content))
}

func (r serverRequest) refuse(why error) {
	r.respond("error", fmt.Appendf(nil, `{"code":%d,"message":%s}`, jsonrpc.CodeInvalidRequest, value.AppendJSONString(nil, why.Error())))
}

// switchboard knows the calls that are in flight in a session.
type switchboard struct {
	mutex sync.Mutex
	calls map[*conversation]bool
	// lostCall says that a call got no answer. The server may still be at work on it, and ask for it.
	lostCall bool
}

func (b *switchboard) enter(call *conversation) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.calls == nil {
		b.calls = map[*conversation]bool{}
	}
	b.calls[call] = true
}

func (b *switchboard) leave(call *conversation, answered bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	delete(b.calls, call)
	b.lostCall = b.lostCall || !answered
	for len(call.requests) > 0 {
		(<-call.requests).refuse(errNoCall)
	}
}

// route passes a request to the call in whose stream it came. Without one, it must be able to belong to only one call.
func (b *switchboard) route(request serverRequest, call *conversation) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if call == nil && (len(b.calls) > 1 || b.lostCall) {
		request.refuse(errWhichCall)
		return
	}
	if call == nil {
		for only := range b.calls {
			call = only
		}
	}
	if !b.calls[call] {
		request.refuse(errNoCall)
		return
	}
	if call.requests == nil {
		request.refuse(call.notAllowed(kindOfMethod(request.message.Get("method").Str)))
		return
	}
	select {
	case call.requests <- request:
	default:
		request.refuse(errTooManyQuestions)
	}
}

type conversationKey struct{}

// divert takes the questions out of a stream of events, which is the answer to a request.
func (t mcpTransport) divert(request *http.Request, events io.ReadCloser) io.ReadCloser {
	call, _ := request.Context().Value(conversationKey{}).(*conversation)
	lines := bufio.NewScanner(events)
	lines.Buffer(nil, maxMessage)
	send := func(response []byte) { t.post(request, response) }
	return &divertedStream{Closer: events, lines: lines, take: func(message gjson.Result) {
		t.board.route(serverRequest{message: message, send: send}, call)
	}}
}

// post sends a response within the session of an earlier request. If it is lost, the call that waits for it times out.
func (t mcpTransport) post(earlier *http.Request, message []byte) {
	request, err := http.NewRequestWithContext(context.Background(), http.MethodPost, earlier.URL.String(), bytes.NewReader(message))
	if err != nil {
		return
	}
	for _, name := range []string{"Mcp-Session-Id", "Mcp-Protocol-Version"} {
		if content := earlier.Header.Get(name); content != "" {
			request.Header.Set(name, content)
		}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	t.addHeaders(request)
	client := *t.client
	client.Timeout = responseTime
	if response, err := client.Do(request); err == nil {
		response.Body.Close()
	}
}

// divertedStream is a stream of events without those that are questions.
type divertedStream struct {
	io.Closer
	lines  *bufio.Scanner
	take   func(question gjson.Result)
	unread []byte // what the library has yet to read of the current event
}

func (s *divertedStream) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		event, data, err := s.nextEvent()
		if err != nil {
			return 0, err
		}
		if message := gjson.ParseBytes(data); isQuestion(message) {
			s.take(message)
		} else {
			s.unread = event
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

// nextEvent returns an event's lines, and its data.
func (s *divertedStream) nextEvent() (event, data []byte, err error) {
	for s.lines.Scan() {
		line := s.lines.Bytes()
		event = append(append(event, line...), '\n')
		if len(line) == 0 {
			return event, data, nil
		}
		if len(event) > maxMessage {
			return nil, nil, errMessageTooLarge
		}
		if piece, isData := bytes.CutPrefix(line, []byte("data:")); isData {
			data = append(data, piece...)
		}
	}
	switch {
	case s.lines.Err() != nil:
		return nil, nil, s.lines.Err()
	case len(event) == 0:
		return nil, nil, io.EOF
	}
	return event, data, nil
}

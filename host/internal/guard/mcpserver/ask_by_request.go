package mcpserver

// A client of the 2025 protocol is asked by a request, which goes out where the result of its call will.
// It answers by a message of its own, in the same session.

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/lang/value"
)

// sessionClient is such a client, for one call.
type sessionClient struct {
	server  *Server
	session string
	to      client
	gone    <-chan struct{} // it has cancelled the call, or disconnected
}

func (c sessionClient) Capabilities() value.Value {
	return c.server.sessions.of(c.session).capabilities
}

// Lacks leaves it to the call's result, since that protocol has no error for it.
func (sessionClient) Lacks(value.Value) {}

func (c sessionClient) Ask(ctx context.Context, questions []bind.Question) (value.Value, error) {
	answers := make([]value.Field, len(questions))
	for i, question := range questions {
		answer, err := c.askOne(ctx, question)
		if err != nil {
			return value.Value{}, err
		}
		answers[i] = value.Field{Name: question.Key, Value: answer}
	}
	return value.Record(answers...), nil
}

func (c sessionClient) askOne(ctx context.Context, question bind.Question) (value.Value, error) {
	id, responses := rand.Text(), make(chan message, 1)
	key := responseKey{session: c.session, id: id}
	c.server.awaited.Store(key, responses)
	defer c.server.awaited.Delete(key)

	params := value.AppendVerbatim(nil, question.Params)
	c.to.notify(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":"%s","method":"%s","params":%s}`, id, question.Method, params))
	select {
	case response := <-responses:
		return answerIn(response)
	case <-ctx.Done():
	case <-c.gone:
	case <-c.server.stopping:
	}
	c.to.notify(fmt.Appendf(nil, `{"jsonrpc":"2.0","method":"%s","params":{"requestId":"%s"}}`, methodCancelled, id))
	return value.Value{}, bind.ErrUnanswered
}

// answerIn does not pass on the words of an error, which would reach the tool with no record.
func answerIn(response message) (value.Value, error) {
	answer, err := value.ParseVerbatim([]byte(response.result.Raw))
	if err != nil || answer.Kind() != value.KindRecord {
		return value.Value{}, errors.New("the client has refused the question, or its answer cannot be read")
	}
	return answer, nil
}

// responseKey names a request that awaits its response.
type responseKey struct{ session, id string }

// takeResponse reports whether a message answers a question that was put to this session.
func (s *Server) takeResponse(session string, m message) bool {
	if m.method != "" {
		return false
	}
	awaited, _ := s.awaited.LoadAndDelete(responseKey{session: session, id: m.id.Str})
	responses, isAwaited := awaited.(chan message)
	if isAwaited {
		responses <- m
	}
	return isAwaited
}

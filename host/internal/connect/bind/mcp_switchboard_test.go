package bind

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestAQuestionGoesOnlyToTheCallThatItMustBelongTo(t *testing.T) {
	var board switchboard
	refusals := make(chan string, 1)
	question := serverRequest{
		message: gjson.Parse(`{"jsonrpc":"2.0","id":7,"method":"elicitation/create"}`),
		send:    func(response []byte) { refusals <- string(response) },
	}
	wantRefusal := func(part string) {
		t.Helper()
		board.route(question, nil)
		if refusal := <-refusals; !strings.Contains(refusal, part) {
			t.Errorf("%s lacks %q", refusal, part)
		}
	}
	first, second := &conversation{requests: make(chan serverRequest, 1)}, &conversation{requests: make(chan serverRequest, 1)}

	wantRefusal("only during a call")
	board.enter(first)
	board.route(question, nil)
	<-first.requests

	board.enter(second)
	wantRefusal("which call")
	board.route(question, second) // it came in the stream of that call
	<-second.requests

	board.leave(first, false) // the server may still be at work on it
	wantRefusal("which call")
}

package bind

// A call with questions is still one call: it stays in flight, under one permit and one time-out, until its result.
// Before 2026 the server asks by a request of its own while the call is open. From then on it ends the call with `input_required`,
// and gets it again with the answers. That second sending is made here, from the arguments that were judged.

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/lang/value"
)

const inputRequired = "input_required"

// conversation is one call to an MCP server, with the questions that it leads to.
type conversation struct {
	set     *Set
	session *session
	request *request
	mayAsk  []string
	// capabilities are those of the client that the tool may use.
	capabilities value.Value
	// requests is nil unless the tool may ask something.
	requests chan serverRequest

	questions int
	// continued says that the server has had the call before, so that no failure shows that it has done nothing.
	continued bool
}

func (r remote) converse(session *session, request *request) *conversation {
	c := &conversation{set: r.set, session: session, request: request, capabilities: value.Record()}
	if relay := request.relay; relay != nil && relay.Client != nil && relay.Witness != nil && len(r.MayAsk) > 0 {
		c.mayAsk, c.capabilities = r.MayAsk, capabilitiesFor(r.MayAsk, relay.Client.Capabilities())
		c.requests = make(chan serverRequest, mostQuestions)
	}
	return c
}

// unansweredError ends a call that the server no longer has open, so its session is sound.
type unansweredError struct{ cause error }

func (e unansweredError) Error() string { return "its question got no answer: " + e.cause.Error() }

// call returns the server's last word.
func (c *conversation) call(ctx context.Context, params callParams) (*mcp.CallToolResult, wireResult, error) {
	params.capabilities = c.capabilities
	for rounds := 0; ; rounds++ {
		reply, wire, err := c.send(ctx, params)
		if err != nil || wire.Type != inputRequired || c.request.relay == nil {
			return reply, wire, err
		}
		c.continued = true
		questions, state, err := questionsIn(wire.whole)
		if rounds == mostQuestions {
			err = errTooManyQuestions
		}
		params.answers, params.state = value.Value{}, state
		if err == nil && len(questions) > 0 { // a server that is busy may ask nothing, and only want the call again
			params.answers, err = c.ask(ctx, questions)
		}
		if err == nil && state == "" && len(params.answers.Fields()) == 0 {
			// The next sending would be just like the first, so the server would take it for a new call and might act again.
			err = errNothingToAdd
		}
		switch {
		case ctx.Err() != nil:
			return nil, wireResult{}, unansweredError{context.Cause(ctx)}
		case errors.Is(err, ErrUnanswered), errors.Is(err, errUnrecorded):
			return nil, wireResult{}, unansweredError{err}
		case err != nil: // an earlier server would be told this, and would make its own error of it
			reply, wire = skimResult(value.AppendVerbatim(nil, errorResult("The tool's question was not answered: "+err.Error()+".")))
			return reply, wire, nil //nolint:nilerr // the result holds it
		}
	}
}

// questionsIn reads an `input_required`. The state is the server's own, which the client never sees.
func questionsIn(raw []byte) (questions []Question, state string, err error) {
	result, err := value.ParseVerbatim(raw)
	if err != nil {
		return nil, "", errUnreadable
	}
	for _, asked := range result.Field("inputRequests").Fields() {
		question := Question{Key: asked.Name, Method: asked.Value.Field("method").Str(), Params: asked.Value.Field("params")}
		questions = append(questions, question)
	}
	return questions, result.Field("requestState").Str(), nil
}

// send makes the call once, and meanwhile answers the server's requests. It does that on the run's own goroutine, which keeps its records.
func (c *conversation) send(ctx context.Context, params callParams) (reply *mcp.CallToolResult, wire wireResult, err error) {
	notify := c.set.notifier(c.request)
	if board := c.session.board; board != nil {
		board.enter(c)
		defer func() {
			answer, isAnswer := errors.AsType[*jsonrpc.Error](err)
			board.leave(c, err == nil || isAnswer && isServersOwn(answer))
		}()
		ctx = context.WithValue(ctx, conversationKey{}, c)
	}
	if c.requests == nil {
		return c.session.callTool(ctx, params, notify)
	}

	open, ended := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer ended()
		reply, wire, err = c.session.callTool(ctx, params, notify)
	}()
	for {
		select {
		case request := <-c.requests:
			c.answer(open, request)
		case <-open.Done():
			return reply, wire, err
		}
	}
}

func (c *conversation) answer(ctx context.Context, request serverRequest) {
	const key = "question"
	params, _ := value.ParseVerbatim([]byte(request.message.Get("params").Raw)) // what cannot be read is refused below
	c.continued = true
	answers, err := c.ask(ctx, []Question{{Key: key, Method: request.message.Get("method").Str, Params: params}})
	switch {
	case err != nil:
		request.refuse(err)
	case !answers.Field(key).Defined():
		request.refuse(ErrUnanswered)
	default:
		request.respond("result", value.AppendVerbatim(nil, answers.Field(key)))
	}
}

// turnedAway explains the error by which a server says that a guard's call needs a client that it can ask. It returns "" for any other.
func (c *conversation) turnedAway(err error) string {
	answer, isAnswer := errors.AsType[*jsonrpc.Error](err)
	if !isAnswer || answer.Code != mcp.CodeMissingRequiredClientCapabilities || c.request.relay == nil {
		return ""
	}
	var lacking []value.Field
	for _, kind := range questionKinds {
		required := gjson.GetBytes(answer.Data, "requiredCapabilities."+kind.capability)
		if !required.Exists() {
			continue
		}
		if !slices.Contains(c.mayAsk, kind.whom) {
			return c.notAllowed(kind).Error()
		}
		features, _ := value.ParseVerbatim([]byte(required.Raw)) // Answerable drops what cannot be read
		lacking = append(lacking, value.Field{Name: kind.capability, Value: features})
	}
	if len(lacking) == 0 {
		return ""
	}
	if !c.continued {
		c.request.relay.Client.Lacks(Answerable(value.Record(lacking...)))
	}
	return fmt.Sprintf("it needs the capability `%s`, which the client has not declared", lacking[0].Name)
}

// failure is remote.failure for a call that may have had questions.
func (c *conversation) failure(ctx context.Context, r remote, sent *delivery, err error) (result gate.Result, status *httpFailure) {
	if _, unanswered := errors.AsType[unansweredError](err); unanswered {
		return unknown(about("the MCP server", r.Server, err)), nil
	}
	if why := c.turnedAway(err); why != "" {
		result = gate.Result{Ending: gate.Declined, Detail: why}
	} else {
		result, status = r.failure(ctx, c.session, c.request, sent, err)
	}
	if c.continued {
		return gate.Result{Ending: gate.Unknown, Detail: result.Detail, Said: result.Said, ToolError: c.request.mcpResult != nil}, nil
	}
	return result, status
}

// writtenAnswer lets the library send an answer as the client wrote it. The embedded type only makes it an mcp.InputResponse.
type writtenAnswer struct {
	*mcp.ElicitResult
	answer value.Value
}

func (w writtenAnswer) MarshalJSON() ([]byte, error) { return value.AppendVerbatim(nil, w.answer), nil }

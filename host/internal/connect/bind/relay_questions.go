package bind

// During a call, an MCP server may have a question for the client. The answer reaches the tool after the gate has decided,
// so a question passes only where the owner has allowed it. This file decides that, and puts the question to the client.
// relay_conversation.go gets it from a server of either protocol.

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/value"
)

// Question is one request of a server to the client. Its values, and those of answers, are as value.ParseVerbatim reads them.
type Question struct {
	// Key tells it from those that are asked with it.
	Key    string
	Method string
	Params value.Value
}

// Client is the sender of a guard's call, as one who may be asked.
type Client interface {
	// Capabilities are those that it has declared.
	Capabilities() value.Value
	// Ask returns a record of answers by key, which may lack some. Its error is fit for a server and a model to read.
	Ask(ctx context.Context, questions []Question) (answers value.Value, err error)
	// Lacks tells of the capabilities for want of which a server has turned the call away.
	Lacks(capabilities value.Value)
}

// ErrUnanswered says that a client has left a question without an answer.
var ErrUnanswered = errors.New("the client has left the question unanswered")

// Witness records what passes between a tool and a client. Nothing passes unless it succeeds.
type Witness interface {
	Asked(whom string, params value.Value) error
	Answered(whom string, answer value.Value) error
}

// mostQuestions bounds what one call can add to the audit chain.
const mostQuestions = 100

var (
	errNoCall    = errors.New("a guard passes a question on only during a call, of a tool that has `may_ask` in the host file")
	errWhichCall = errors.New("the guard cannot tell which call this question belongs to; " +
		"a server with `may_ask` in the host file needs `concurrency = 1` for that")
	errTooManyQuestions = fmt.Errorf("a call may ask at most %d questions", mostQuestions)
	errMayHoldSecret    = errors.New("an output of this tool is under NEVER SEND, and a question might give it away")
	errUnreadable       = errors.New("the question cannot be read")
	errNothingToAdd     = errors.New("there is neither an answer nor a `requestState` with which to continue the call")
	errUnrecorded       = errors.New("the guard has stopped")
)

// questionKind is one of the things that a server can ask for.
type questionKind struct {
	whom, method, capability string
	// features are the parts of the capability that are passed on to a server.
	features []string
}

var questionKinds = []questionKind{
	{whom: hostfile.AskUser, method: "elicitation/create", capability: "elicitation", features: []string{"form", "url"}},
	{whom: hostfile.AskModel, method: "sampling/createMessage", capability: "sampling", features: []string{"context", "tools"}},
	{whom: hostfile.AskRoots, method: "roots/list", capability: "roots"},
}

// kindOfMethod returns the zero kind for any other method.
func kindOfMethod(method string) questionKind {
	for _, kind := range questionKinds {
		if kind.method == method {
			return kind
		}
	}
	return questionKind{}
}

// Answerable reduces a client's capabilities to what it can be asked. It keeps only names that the protocol defines,
// so that nothing else gets past the gate in them.
func Answerable(capabilities value.Value) value.Value {
	return capabilitiesFor([]string{hostfile.AskUser, hostfile.AskModel, hostfile.AskRoots}, capabilities)
}

func capabilitiesFor(mayAsk []string, declared value.Value) value.Value {
	var capabilities []value.Field
	for _, kind := range questionKinds {
		offered := declared.Field(kind.capability)
		if !slices.Contains(mayAsk, kind.whom) || offered.Kind() != value.KindRecord {
			continue
		}
		var features []value.Field
		for _, name := range kind.features {
			if offered.Field(name).Kind() == value.KindRecord {
				features = append(features, value.Field{Name: name, Value: value.Record()})
			}
		}
		capabilities = append(capabilities, value.Field{Name: kind.capability, Value: value.Record(features...)})
	}
	return value.Record(capabilities...)
}

func (c *conversation) notAllowed(kind questionKind) error {
	if c.request.relay == nil {
		return errNoCall
	}
	return fmt.Errorf("`%s` may not ask the client for %s, since the answer would get past the guard's rules; "+
		"the owner can allow it with `may_ask = [%q]` in the host file", c.request.Tool, kind.capability, kind.whom)
}

// ask puts questions to the client, all or none. It returns the answers to those and no others.
func (c *conversation) ask(ctx context.Context, questions []Question) (value.Value, error) {
	for i := range questions {
		if err := c.vet(&questions[i]); err != nil {
			return value.Value{}, err
		}
	}
	relay := c.request.relay
	for _, question := range questions {
		if relay.Witness.Asked(kindOfMethod(question.Method).whom, question.Params) != nil {
			return value.Value{}, errUnrecorded
		}
	}
	given, err := relay.Client.Ask(ctx, questions)
	if err != nil {
		return value.Value{}, err
	}
	var answers []value.Field
	for _, question := range questions {
		answer := given.Field(question.Key)
		if answer.Kind() != value.KindRecord {
			continue
		}
		if relay.Witness.Answered(kindOfMethod(question.Method).whom, answer) != nil {
			return value.Value{}, errUnrecorded
		}
		answers = append(answers, value.Field{Name: question.Key, Value: answer})
	}
	return value.Record(answers...), nil
}

// vet refuses a question that may not pass, and takes the secrets out of one that may.
func (c *conversation) vet(question *Question) error {
	kind, censor := kindOfMethod(question.Method), c.set.censorOf(c.request)
	c.questions++
	switch {
	case kind.method == "" || censor.holdsSecret(question.Key):
		return errUnreadable
	case !slices.Contains(c.mayAsk, kind.whom):
		return c.notAllowed(kind)
	case !c.capabilities.Field(kind.capability).Defined():
		return fmt.Errorf("the client has not declared the capability `%s`", kind.capability)
	case c.questions > mostQuestions:
		return errTooManyQuestions
	case kind.whom == hostfile.AskRoots:
		question.Params = value.Record()
		return nil
	case !censor.paths.Empty():
		return errMayHoldSecret
	case question.Params.Kind() != value.KindRecord:
		return errUnreadable
	}
	// Its _meta belongs to our connection with the server, and so does a task.
	isOurs := func(field value.Field) bool { return field.Name == "_meta" || field.Name == "task" }
	question.Params = censor.byText(value.Record(slices.DeleteFunc(slices.Clone(question.Params.Fields()), isOurs)...))
	return nil
}

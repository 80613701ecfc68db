// Package writer makes an oracle of a model that writes text, by asking it for JSON under a schema.
// A JUDGE's questions become descriptions in that schema, and their answers come with no probability.
package writer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
	"github.com/agentl-dev/agentl/oracles/internal/wire"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// MaxTokens bounds a reply. Thinking counts against it.
const MaxTokens = 8192

// Dialect is one vendor's way to ask for structured output.
type Dialect interface {
	Call(model string, prompt Prompt) wire.Call
	Read(reply value.Value) Completion
}

// Negotiator is a Dialect whose servers differ in the parameters that they take, so that it posts its own calls.
type Negotiator interface {
	Post(ctx context.Context, prompt Prompt) wire.Result
}

// Completion is the part of a reply that matters.
type Completion struct {
	Text string
	// Failure is set when the text must not be used: after a refusal, a blocked prompt, a reply cut short.
	Failure *wire.Failure
	wire.Counts
}

// Refused is the Failure of a completion in which the model or its moderation declines the input.
func Refused(cause string) *wire.Failure { return &wire.Failure{Kind: wire.Declined, Cause: cause} }

// OutOfTokens is the Failure of a completion that ran into its limit.
func OutOfTokens(reason string) *wire.Failure {
	return &wire.Failure{Kind: wire.Unusable, Cause: "the model did not finish: " + reason}
}

// Unfinished is the Failure of a completion that ended for any other reason.
func Unfinished(reason string) *wire.Failure {
	return &wire.Failure{Kind: wire.Faulty, Cause: "the model did not finish: " + cmp.Or(reason, "no reason given")}
}

// Writer is a generative model as an oracle.
type Writer struct {
	Client  *wire.Client
	Dialect Dialect
}

// MostCost implements oracle.Provider.
func (w Writer) MostCost(query oracle.Query) value.Money {
	return w.Client.MostCost(w.Dialect.Call(w.Client.Model, Prompt{request: query.Request}))
}

// Consult asks for all the fields in one request.
func (w Writer) Consult(ctx context.Context, query oracle.Query) oracle.Exchange {
	if len(query.Request.Fields) == 0 {
		return oracle.Exchange{}
	}
	result := w.post(ctx, Prompt{request: query.Request})
	if !result.Body.Defined() {
		return result.Exchange
	}
	completion := w.Dialect.Read(result.Body)
	if !Accept(w.Client, &result, completion) {
		return result.Exchange
	}
	object, err := objectIn(completion.Text)
	if err != nil {
		w.Client.Fail(&result, wire.Unusable, w.Client.Quote(err.Error()))
		return result.Exchange
	}
	given := wire.Members(object)
	for _, field := range query.Request.Fields {
		v, err := accept(field, given[field.Name])
		if err != nil {
			result.Reject(field.Name, err)
			continue
		}
		result.Reply.Answers = append(result.Reply.Answers, engine.Answer{Field: field.Name, Value: v})
	}
	return result.Exchange
}

func (w Writer) post(ctx context.Context, prompt Prompt) wire.Result {
	if negotiator, negotiates := w.Dialect.(Negotiator); negotiates {
		return negotiator.Post(ctx, prompt)
	}
	return w.Client.Post(ctx, w.Dialect.Call(w.Client.Model, prompt))
}

// Accept books a completion's tokens and reports whether it can be used. If not, the result says why.
func Accept(client *wire.Client, result *wire.Result, completion Completion) bool {
	if !client.Meter(result, completion.Counts) {
		return false
	}
	if completion.Failure != nil {
		client.Fail(result, completion.Failure.Kind, client.Quote(completion.Failure.Cause))
		return false
	}
	return true
}

// objectIn reads the JSON object that a model wrote, also after its thoughts or inside a code fence.
// It does not search prose for braces: a model that quotes its input would then answer with an object that was planted there.
func objectIn(text string) (value.Value, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return value.Value{}, errors.New("the reply holds no text")
	}
	answer := text
	if !strings.HasPrefix(answer, "{") {
		answer = unfence(afterThoughts(answer))
	}
	object, err := value.ParseJSON([]byte(answer))
	if err != nil || object.Kind() != value.KindRecord {
		return value.Value{}, fmt.Errorf("the model did not write a whole JSON object: %s", text)
	}
	return object, nil
}

// afterThoughts drops a <think> block. Some templates write its opening tag themselves, so only the closing one is sought.
// A block that never closes holds drafts at most.
func afterThoughts(text string) string {
	if strings.HasPrefix(text, "```") {
		return text
	}
	for _, tag := range []string{"think", "thinking"} {
		if _, answer, closed := strings.Cut(text, "</"+tag+">"); closed {
			return strings.TrimSpace(answer)
		}
		if strings.HasPrefix(text, "<"+tag+">") {
			return ""
		}
	}
	return text
}

// unfence returns what stands between the first code fence and the last. Where there are two blocks, that is no JSON.
func unfence(text string) string {
	const fence = "```"
	first, last := strings.Index(text, fence), strings.LastIndex(text, fence)
	if strings.HasPrefix(text, "{") || last < first+len(fence) {
		return text
	}
	return strings.TrimLeftFunc(text[first+len(fence):last], unicode.IsLetter) // the name of the language
}

// accept holds an answer to the schema, which not every server enforces.
func accept(field engine.Field, v value.Value) (value.Value, error) {
	if !v.Defined() || v.Kind() == value.KindNull {
		return v, errors.New("the reply has no answer for it")
	}
	if enumerated(field) {
		return member(field.Domain.Members, v)
	}
	if !ofType(field.Type, v) {
		return v, fmt.Errorf("the answer is not of the type %s", field.Type)
	}
	if x, isNumber := oracle.Number(v); isNumber && field.Domain.IsRange {
		if low, high := bounds(field.Domain); x < low || x > high {
			return v, fmt.Errorf("the answer %g is outside the range from %g to %g", x, low, high)
		}
	}
	return v, nil
}

func ofType(t value.Type, v value.Value) bool {
	x, isNumber := oracle.Number(v)
	switch t {
	case value.TypeBool:
		return v.Kind() == value.KindBool
	case value.TypeInt:
		return isNumber && x == math.Trunc(x)
	case value.TypeNumber, value.TypeMoney:
		return isNumber
	case value.TypeString, value.TypeSymbol:
		return v.Kind() == value.KindString
	case value.TypeList:
		return v.Kind() == value.KindList
	}
	return true
}

// member falls back on ignoring case, since some models change the case of an enumeration's member.
func member(members []value.Value, v value.Value) (value.Value, error) {
	if at := slices.IndexFunc(members, func(m value.Value) bool { return m.Text() == v.Text() }); at >= 0 {
		return members[at], nil
	}
	alike := slices.DeleteFunc(slices.Clone(members), func(m value.Value) bool {
		return !strings.EqualFold(oracle.Canonical(m), oracle.Canonical(v))
	})
	if len(alike) != 1 {
		return v, errors.New("the answer is not one of the options")
	}
	return alike[0], nil
}

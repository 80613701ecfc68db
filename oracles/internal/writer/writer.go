// Package writer makes an oracle of a model that writes text, by asking it for JSON under a schema.
// A JUDGE's questions become descriptions in that schema, and their answers come with no probability.
package writer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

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

// Completion is the part of a reply that matters.
type Completion struct {
	Text string
	// Withheld says why there is no usable text: a refusal, a blocked prompt, a reply cut short.
	Withheld      string
	Model         value.Value
	Input, Output []value.Value // token counts, to be added up
}

// Writer is a generative model as an oracle.
type Writer struct {
	Client  *wire.Client
	Dialect Dialect
}

// Consult asks for all the fields in one request.
func (w Writer) Consult(ctx context.Context, query oracle.Query) oracle.Exchange {
	if len(query.Request.Fields) == 0 {
		return oracle.Exchange{Model: w.Client.Model}
	}
	reply, exchange := w.Client.Post(ctx, w.Dialect.Call(w.Client.Model, Prompt{query.Request}))
	if !reply.Defined() {
		return exchange
	}
	completion := w.Dialect.Read(reply)
	w.Client.Meter(&exchange, completion.Model, completion.Input, completion.Output)
	object, err := completion.object()
	if err != nil {
		exchange.Reply.Silence = w.Client.Service.Name + ": " + w.Client.Quote(err.Error())
		return exchange
	}
	given := wire.Members(object)
	for _, field := range query.Request.Fields {
		if v, err := accept(field, given[field.Name]); err != nil {
			exchange.Miss(field.Name, err)
		} else {
			exchange.Reply.Answers = append(exchange.Reply.Answers, engine.Answer{Field: field.Name, Value: v})
		}
	}
	return exchange
}

func (c Completion) object() (value.Value, error) {
	if c.Withheld != "" {
		return value.Value{}, errors.New(c.Withheld)
	}
	if strings.TrimSpace(c.Text) == "" {
		return value.Value{}, errors.New("the reply holds no text")
	}
	object, err := value.ParseJSON([]byte(c.Text))
	if err != nil || object.Kind() != value.KindRecord {
		return value.Value{}, errors.New("the model did not write a whole JSON object")
	}
	return object, nil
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

// Package jev asks closed questions in the System One format, and gets a probability with each answer.
package jev

import (
	"context"
	"errors"
	"math"
	"net/http"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
	"github.com/agentl-dev/agentl/oracles/internal/wire"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Service describes TypeSafe's API.
func Service() wire.Service {
	return wire.Service{
		Name: "jev", BaseURL: "https://api.typesafe.ai", BaseVariable: "TYPESAFE_BASE_URL",
		KeyVariables: []string{"TYPESAFE_API_KEY"}, Header: "Authorization", Prefix: "Bearer ", Compatible: true,
		Model: "jev-latest", ModelVariable: "TYPESAFE_DEFAULT_MODEL", Price: wire.Price{Input: 42_000}, Diagnose: diagnose,
	}
}

func diagnose(failure *wire.Failure, problem wire.Problem) {
	if problem.Status != http.StatusBadRequest {
		return
	}
	switch wire.At(problem.Body, "detail", "error_type").Str() {
	case "max_tokens_exceeded":
		failure.Kind = wire.Unanswered
	case "api_usage_error": // an unknown model
		failure.Kind = wire.Rejected
	}
}

var errFreeText = errors.New("jev answers only closed questions; the oracle `hybrid` adds a writer for the rest")

// Jev is a System One server.
type Jev struct{ Client *wire.Client }

// Consult sends every field that can be put as a closed question, all in one request.
func (j Jev) Consult(ctx context.Context, query oracle.Query) oracle.Exchange {
	request := query.Request
	routes := Route(request.Fields)
	questions, unasked := pose(request, routes.Closed)
	exchange := oracle.Exchange{Model: j.Client.Model}
	if len(questions) > 0 {
		exchange = j.ask(ctx, request.Context, questions)
	}
	for _, field := range unasked {
		exchange.Miss(field.Name, errNoNumerals)
	}
	for _, field := range routes.Open {
		exchange.Miss(field.Name, errFreeText)
	}
	deriveConfidences(&exchange, routes)
	return exchange
}

func (j Jev) ask(ctx context.Context, data []engine.Datum, questions []question) oracle.Exchange {
	var asked wire.Object
	for _, q := range questions {
		asked = asked.Nest(q.field, q.object())
	}
	body := wire.Object{}.Text("model", j.Client.Model).With("state", state(data)).Nest("questions", asked)
	reply, exchange := j.Client.Post(ctx, wire.Call{Path: "/v1/systemone", Body: body.Value()})
	if !reply.Defined() {
		return exchange
	}
	usage := reply.Field("usage")
	j.Client.Meter(&exchange, reply.Field("model"), wire.Each(usage, "input_tokens"), wire.Each(usage, "output_tokens"))
	answers := wire.Members(reply.Field("answers"))
	for _, q := range questions {
		if answer, err := q.read(answers[q.field]); err != nil {
			exchange.Miss(q.field, err)
		} else {
			exchange.Reply.Answers = append(exchange.Reply.Answers, answer)
		}
	}
	return exchange
}

// state holds every value of the request, so that none stands among the instructions. Some servers refuse an empty one.
func state(data []engine.Datum) value.Value {
	if len(data) == 0 {
		return value.String("(no data)")
	}
	var entries wire.Object
	for _, datum := range data {
		entries = entries.With(datum.Path, datum.Value)
	}
	return entries.Value()
}

// deriveConfidences answers each confidence field with the lowest probability among the fields that it is about.
// One of those that is missing leaves it missing too.
func deriveConfidences(exchange *oracle.Exchange, routes Routes) {
	if len(routes.Derived) == 0 {
		return
	}
	probabilities := map[string]float64{}
	for _, answer := range exchange.Reply.Answers {
		probabilities[answer.Field] = *answer.P
	}
	for _, field := range routes.Derived {
		about := routes.Closed
		if subject, _ := confidenceOf(field); subject != "" {
			about = []engine.Field{{Name: subject}}
		}
		lowest, complete := 1.0, true
		for _, subject := range about {
			p, answered := probabilities[subject.Name]
			lowest, complete = min(lowest, p), complete && answered
		}
		if !complete {
			exchange.Miss(field.Name, errors.New("an answer that it is about is missing"))
			continue
		}
		exchange.Reply.Answers = append(exchange.Reply.Answers, engine.Answer{Field: field.Name, Value: value.Real(math.Round(lowest*1e4) / 1e4)})
	}
}

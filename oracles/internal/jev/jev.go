// Package jev asks closed questions in the System One format, and gets a probability with each answer.
// All the questions of a query travel in one request, unless the server turns down a question for its width.
package jev

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/closed"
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
	if problem.Error.Field("error_type").Str() == "api_usage_error" { // an unknown model
		failure.Kind = wire.Rejected
	}
}

var errFreeText = errors.New("jev answers only closed questions; the oracle `hybrid` adds a writer for the rest")

// Jev is a System One server.
type Jev struct {
	Client      *wire.Client
	Temperature float64

	// narrow says that the server has refused a wide question and then answered its parts, as Ollama does.
	narrow atomic.Bool
}

// Consult implements oracle.Provider.
func (j *Jev) Consult(ctx context.Context, query oracle.Query) oracle.Exchange {
	c := &consultation{jev: j, state: state(query.Request.Context)}
	closed.Consult(&c.exchange, query.Request, j.Temperature, func(questions []closed.Question) []*closed.Reading {
		return c.askWholeOrSplit(ctx, questions)
	})
	for _, field := range closed.Route(query.Request.Fields).Open {
		c.exchange.Miss(field.Name, errFreeText)
	}
	return c.exchange
}

// MostCost implements oracle.Provider. Questions cost more in parts than whole, and a refused request costs nothing.
func (j *Jev) MostCost(query oracle.Query) (cost value.Money) {
	for _, round := range closed.Rounds(closed.Questions(query.Request)) {
		cost += j.Client.MostCost(j.call(state(query.Request.Context), round))
	}
	return cost
}

// consultation is a query under way.
type consultation struct {
	jev      *Jev
	state    value.Value
	exchange oracle.Exchange
}

func (c *consultation) askWholeOrSplit(ctx context.Context, questions []closed.Question) []*closed.Reading {
	if !c.jev.narrow.Load() {
		result := c.jev.Client.Post(ctx, c.jev.call(c.state, questions))
		if result.Complaint == "" || result.Declined || !slices.ContainsFunc(questions, closed.Wide) {
			return c.read(result, questions)
		}
		c.exchange.Calls += result.Calls
	}
	readings := closed.Split(func(round []closed.Question) []*closed.Reading {
		return c.read(c.jev.Client.Post(ctx, c.jev.call(c.state, round)), round)
	})(questions)
	if !slices.Contains(readings, nil) {
		c.jev.narrow.Store(true)
	}
	return readings
}

func (c *consultation) read(result wire.Result, questions []closed.Question) []*closed.Reading {
	defer func() { c.exchange.Include(result.Exchange) }()
	readings := make([]*closed.Reading, len(questions))
	reply, usage := result.Body, result.Body.Field("usage")
	counts := wire.Counts{Model: reply.Field("model"), Input: wire.Each(usage, "input_tokens"), Output: wire.Each(usage, "output_tokens")}
	if !reply.Defined() || !c.jev.Client.Meter(&result, counts) {
		return readings
	}
	answers := wire.Members(reply.Field("answers"))
	if len(answers) == 0 {
		c.jev.Client.Fail(&result, wire.Faulty, "the reply holds no answers: "+c.jev.Client.Quote(reply.Text()))
		return readings
	}
	for i, q := range questions {
		var err error
		readings[i], err = readAnswer(q, answers[q.ID])
		if err != nil {
			result.Reject(q.ID, err)
		}
	}
	return readings
}

func (j *Jev) call(state value.Value, questions []closed.Question) wire.Call {
	// An answer repeats each option with its probability, and a score its levels' descriptions.
	const tokensPerOption = 32
	var asked wire.Object
	mostOutput := 0
	for _, q := range questions {
		asked = asked.Nest(q.ID, question(q))
		for _, option := range q.Options {
			mostOutput += tokensPerOption + len(option.Key) + len(option.Description)
		}
	}
	body := wire.Object{}.Text("model", j.Client.Model).With("state", state).Nest("questions", asked)
	// Some servers read the state once for each question, and count it as often.
	return wire.Call{Path: "/v1/systemone", Body: body.Value(), Prompt: state.Text(), Rereads: len(questions) - 1, MostOutput: mostOutput}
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

func question(q closed.Question) wire.Object {
	object := wire.Object{}.Text("type", string(q.Kind)).Nest("instructions", instructions(q))
	switch q.Kind {
	case ast.Choice:
		var criteria wire.Object
		for _, option := range q.Options {
			if option.Description == "" {
				criteria = criteria.With(option.Key, value.Null())
			} else {
				criteria = criteria.Text(option.Key, option.Description)
			}
		}
		return object.Nest("criteria", criteria)
	case ast.Score:
		levels := make([]value.Value, len(q.Options))
		for i, option := range q.Options {
			levels[i] = value.String(option.Description)
		}
		return object.With("criteria", value.List(levels...))
	case ast.Noul: // it has no criteria
	}
	return object
}

func instructions(q closed.Question) (object wire.Object) {
	add := func(name, text string) {
		if text != "" {
			object = object.Text(name, text)
		}
	}
	if q.Subject == "" {
		object = object.Text("question", q.Text)
		add("context", q.Task)
		return object
	}
	add("task", q.Task)
	add("field", q.Subject)
	add("definition", q.Definition)
	add("question", q.Text)
	return object
}

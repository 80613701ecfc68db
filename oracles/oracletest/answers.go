package oracletest

import (
	"cmp"
	"context"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
	"github.com/agentl-dev/agentl/oracles/internal/script"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Question is a field as the server sees it.
type Question struct {
	Field string
	// Kind is noul, choice or score for Jev, Letters for `logprobs`, and the field's JSON type for the others.
	Kind string
	// Options are the keys of a choice, the numbers of a score's levels, or the members of an enumeration.
	Options []string
	// Instructions is the wording, and Data the request's values by path.
	Instructions string
	Data         value.Value
}

// Answer is what the server is to say. An undefined Value is the first option, or some value of the right type.
type Answer struct {
	Value value.Value
	// P is the probability of Value, and 0.95 if zero. The other options share the rest.
	P float64
}

// Scripted answers from a file in the format of the oracle `script`. A server sees no record's key, so only `when` can match.
func Scripted(path string) (func(Question) Answer, error) {
	answers, err := script.Load(path)
	if err != nil {
		return nil, err
	}
	return func(q Question) (answer Answer) {
		request := &engine.Request{Fields: []engine.Field{{Name: q.Field}}}
		exchange := answers.Consult(context.Background(), oracle.Query{Request: request, Read: q.Data.Field})
		for _, given := range exchange.Reply.Answers {
			answer = Answer{Value: given.Value, P: *cmp.Or(given.P, new(0.0))}
		}
		return answer
	}, nil
}

type answered struct {
	Question
	Answer
}

func (s *Server) answer(questions []Question, fault Fault) []answered {
	answers := make([]answered, len(questions))
	for i, q := range questions {
		var answer Answer
		if s.options.Answer != nil {
			answer = s.options.Answer(q)
		}
		answers[i] = answered{Question: q, Answer: Answer{Value: cmp.Or(answer.Value, q.anyValue()), P: cmp.Or(answer.P, 0.95)}}
	}
	switch fault {
	case MissingAnswer:
		return answers[1:]
	case WrongKind:
		answers[0].Value = value.List(answers[0].Value)
	case Empty:
		return nil
	}
	return answers
}

func (q Question) anyValue() value.Value {
	switch q.Kind {
	case "noul", "boolean":
		return value.Bool(true)
	case "score", "number", "integer":
		return value.Int(0)
	case "array":
		return value.List()
	}
	if len(q.Options) > 0 {
		return value.String(q.Options[0])
	}
	return value.String("text from a stand-in server")
}

// Package closed is what the oracles that measure probabilities share. Route picks the fields that can be put as
// closed questions, Consult words them (question.go, numerals.go) and hands them to a provider's Ask,
// and the probabilities that come back become answers. Split asks a question that has too many options in rounds.
package closed

import (
	"errors"
	"math"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Ask puts questions to a model, and returns a reading for each. One that got no answer is nil, and Ask records why.
type Ask func([]Question) []*Reading

// Reading is a model's answer to a question.
type Reading struct {
	// P holds the probability of each option, and Picked is the place of the answer among them.
	P      []float64
	Picked int
	// Score is the mean level of a score.
	Score float64
}

// Likeliest makes a reading of probabilities that are not all zero. The first option wins a tie.
func Likeliest(kind ast.QuestionKind, p []float64) *Reading {
	reading := &Reading{P: p}
	if kind == ast.Score {
		for level := range p {
			reading.Score += float64(level) * p[level]
		}
		reading.Score = math.Round(reading.Score/oracle.Sum(p)*1e4) / 1e4
		reading.Picked = int(math.RoundToEven(reading.Score))
		return reading
	}
	const noise = 1e-12 // sums of the same terms in another order differ by less
	for i := range p {
		if p[i] > p[reading.Picked]+noise {
			reading.Picked = i
		}
	}
	return reading
}

// Consult asks a request's closed fields, and adds their answers to the exchange. It leaves open fields alone.
func Consult(exchange *oracle.Exchange, request *engine.Request, temperature float64, ask Ask) {
	routes := Route(request.Fields)
	questions, unasked := pose(request, routes.Closed)
	if len(questions) > 0 {
		for i, reading := range ask(questions) {
			if reading != nil {
				questions[i].answer(exchange, reading, temperature)
			}
		}
	}
	for _, field := range unasked {
		exchange.Miss(field.Name, errNoNumerals)
	}
	deriveConfidences(exchange, routes)
}

func (q Question) answer(exchange *oracle.Exchange, reading *Reading, temperature float64) {
	v := q.Options[reading.Picked].value
	if q.Kind == ast.Score {
		v = value.Real(reading.Score)
	}
	if !v.Defined() {
		exchange.Miss(q.ID, errors.New("none of the numbers in the context fits"))
		return
	}
	distribution := oracle.Distribution{Field: q.ID, Kind: q.Kind, P: reading.P, Picked: reading.Picked}
	for _, option := range q.Options {
		distribution.Options = append(distribution.Options, option.Key)
	}
	p, confidence := distribution.Rate(temperature)
	exchange.Distributions = append(exchange.Distributions, distribution)
	exchange.Reply.Answers = append(exchange.Reply.Answers, engine.Answer{Field: q.ID, Value: v, P: &p, Confidence: &confidence})
}

// deriveConfidences answers each confidence field with the lowest probability among the fields that it is about.
// One of those that is missing leaves it missing too.
func deriveConfidences(exchange *oracle.Exchange, routes Routes) {
	for _, field := range routes.Derived {
		about := routes.Closed
		if subject, _ := confidenceOf(field); subject != "" {
			about = []engine.Field{{Name: subject}}
		}
		lowest, complete := lowestP(exchange.Reply, about)
		if !complete {
			exchange.Miss(field.Name, errors.New("an answer that it is about is missing"))
			continue
		}
		rounded := value.Real(math.Round(lowest*1e4) / 1e4)
		exchange.Reply.Answers = append(exchange.Reply.Answers, engine.Answer{Field: field.Name, Value: rounded})
	}
}

func lowestP(reply engine.Reply, fields []engine.Field) (lowest float64, complete bool) {
	lowest = 1
	for _, field := range fields {
		answer, answered := oracle.Find(reply, field.Name)
		if !answered {
			return 0, false
		}
		lowest = min(lowest, *answer.P)
	}
	return lowest, true
}

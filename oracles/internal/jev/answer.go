package jev

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
	"github.com/agentl-dev/agentl/oracles/internal/wire"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// rounding is how far a probability with two decimals may be from the true one, and a little for binary fractions.
const rounding = 0.005 + 1e-9

// read checks an answer's type, range and keys. It ignores the server's confidence, whose formula varies.
func (q question) read(answer value.Value) (engine.Answer, error) {
	if answer.Kind() != value.KindRecord {
		return engine.Answer{}, errors.New("the reply has no answer for it")
	}
	if answer.Field("type").Str() != string(q.kind) {
		return engine.Answer{}, fmt.Errorf("the answer is not of the type %s", q.kind)
	}
	if q.kind == ast.Noul {
		yes, ok := within(answer.Field("noul"), 1)
		if !ok {
			return engine.Answer{}, errors.New("`noul` is not a probability")
		}
		p := max(yes, 1-yes)
		return q.answer(value.Bool(yes >= 0.5), p, p), nil
	}
	spread, err := q.distribution(answer.Field("probabilities"))
	if err != nil {
		return engine.Answer{}, err
	}
	if q.kind == ast.Score {
		return q.readScore(answer.Field("score"), spread)
	}
	return q.readChoice(answer.Field("choice"), spread)
}

func (q question) readChoice(choice value.Value, spread []float64) (engine.Answer, error) {
	picked := slices.IndexFunc(q.options, func(o option) bool { return o.key == choice.Str() })
	top, uniform := slices.Max(spread), 1/float64(len(spread))
	switch {
	case picked < 0 || choice.Kind() != value.KindString:
		return engine.Answer{}, errors.New("`choice` is not one of the options")
	case spread[picked] < top-2*rounding:
		return engine.Answer{}, errors.New("`choice` is not the likeliest option")
	case !q.options[picked].value.Defined():
		return engine.Answer{}, errors.New("none of the numbers in the context fits")
	case len(spread) == 1:
		return q.answer(q.options[picked].value, top, top), nil
	}
	return q.answer(q.options[picked].value, spread[picked], (top-uniform)/(1-uniform)), nil
}

func (q question) readScore(given value.Value, spread []float64) (engine.Answer, error) {
	last := float64(len(spread) - 1)
	score, ok := within(given, last)
	if !ok {
		return engine.Answer{}, fmt.Errorf("`score` is not a number from 0 to %g", last)
	}
	likeliest := float64(slices.Index(spread, slices.Max(spread)))
	var scatter, uniformScatter float64
	for level, p := range spread {
		scatter += p * math.Abs(float64(level)-likeliest)
		uniformScatter += math.Abs(float64(level)-last/2) / float64(len(spread))
	}
	confidence := 1.0
	if scatter > 0 {
		confidence -= scatter / uniformScatter
	}
	return q.answer(value.Real(score), spread[int(math.RoundToEven(score))], confidence), nil
}

// distribution returns the probabilities in the order of the options.
func (q question) distribution(probabilities value.Value) ([]float64, error) {
	given := wire.Members(probabilities)
	if len(given) != len(q.options) {
		return nil, fmt.Errorf("there are %d probabilities for %d options", len(given), len(q.options))
	}
	spread, sum := make([]float64, len(q.options)), 0.0
	for i, o := range q.options {
		p, ok := within(given[o.key], 1)
		if !ok {
			return nil, fmt.Errorf("the probability of `%s` is not a number from 0 to 1", o.key)
		}
		spread[i], sum = p, sum+p
	}
	if math.Abs(sum-1) > min(rounding*float64(len(spread)), 0.1) {
		return nil, fmt.Errorf("the probabilities add up to %.4g, not 1", sum)
	}
	return spread, nil
}

func within(v value.Value, most float64) (float64, bool) {
	x, ok := oracle.Number(v)
	return x, ok && x >= 0 && x <= most
}

// answer drops the noise of binary subtraction: 1 - 0.07 must pass a threshold of 0.93.
func (q question) answer(v value.Value, p, confidence float64) engine.Answer {
	tidy := func(x float64) *float64 { return new(max(0, math.Round(x*1e12)/1e12)) }
	return engine.Answer{Field: q.field, Value: v, P: tidy(p), Confidence: tidy(confidence)}
}

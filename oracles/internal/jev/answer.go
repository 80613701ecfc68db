package jev

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/closed"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
	"github.com/agentl-dev/agentl/oracles/internal/wire"
)

// rounding is how far a probability with two decimals may be from the true one, and a little for binary fractions.
const rounding = 0.005 + 1e-9

// readAnswer checks an answer's type, range and keys. It ignores the server's confidence, whose formula varies.
func readAnswer(q closed.Question, answer value.Value) (*closed.Reading, error) {
	if answer.Kind() != value.KindRecord {
		return nil, errors.New("the reply has no answer for it")
	}
	if answer.Field("type").Str() != string(q.Kind) {
		return nil, fmt.Errorf("the answer is not of the type %s", q.Kind)
	}
	if q.Kind == ast.Noul {
		yes, ok := within(answer.Field("noul"), 1)
		if !ok {
			return nil, errors.New("`noul` is not a probability")
		}
		return closed.Likeliest(q.Kind, []float64{yes, 1 - yes}), nil
	}
	spread, err := distribution(q, answer.Field("probabilities"))
	if err != nil {
		return nil, err
	}
	if q.Kind == ast.Score {
		return readScore(answer.Field("score"), spread)
	}
	return readChoice(q, answer.Field("choice"), spread)
}

func readChoice(q closed.Question, choice value.Value, spread []float64) (*closed.Reading, error) {
	picked := slices.IndexFunc(q.Options, func(option closed.Option) bool { return option.Key == choice.Str() })
	if picked < 0 || choice.Kind() != value.KindString {
		return nil, errors.New("`choice` is not one of the options")
	}
	if spread[picked] < slices.Max(spread)-2*rounding {
		return nil, errors.New("`choice` is not the likeliest option")
	}
	return &closed.Reading{P: spread, Picked: picked}, nil
}

func readScore(given value.Value, spread []float64) (*closed.Reading, error) {
	last := float64(len(spread) - 1)
	score, ok := within(given, last)
	if !ok {
		return nil, fmt.Errorf("`score` is not a number from 0 to %g", last)
	}
	return &closed.Reading{P: spread, Picked: int(math.RoundToEven(score)), Score: score}, nil
}

// distribution returns the probabilities in the order of the options.
func distribution(q closed.Question, probabilities value.Value) ([]float64, error) {
	given := wire.Members(probabilities)
	if len(given) != len(q.Options) {
		return nil, fmt.Errorf("there are %d probabilities for %d options", len(given), len(q.Options))
	}
	spread := make([]float64, len(q.Options))
	for i, option := range q.Options {
		p, ok := within(given[option.Key], 1)
		if !ok {
			return nil, fmt.Errorf("the probability of `%s` is not a number from 0 to 1", option.Key)
		}
		spread[i] = p
	}
	if sum := oracle.Sum(spread); math.Abs(sum-1) > min(rounding*float64(len(spread)), 0.1) {
		return nil, fmt.Errorf("the probabilities add up to %.4g, not 1", sum)
	}
	return spread, nil
}

func within(v value.Value, most float64) (float64, bool) {
	x, ok := oracle.Number(v)
	return x, ok && x >= 0 && x <= most
}

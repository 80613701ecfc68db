package bayes_test

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/bayes"
	"github.com/agentl-dev/agentl/lang/value"
)

func clue(group string, likelihood, givenNot float64) *ast.Clue {
	return &ast.Clue{Group: group, Likelihood: ast.Quantity{Value: likelihood}, GivenNot: ast.Quantity{Value: givenNot}}
}

func TestInfer(t *testing.T) {
	const yes, no, unknown = value.True, value.False, value.Unknown
	apart := []*ast.Clue{clue("", 0.8, 0.1), clue("", 0.7, 0.4)}
	grouped := []*ast.Clue{clue("g", 0.8, 0.4), clue("g", 0.2, 0.8), clue("g", 0.8, 0.2)}
	for name, c := range map[string]struct {
		h         ast.Hypothesis
		truths    []value.Truth
		posterior float64
		capped    bool
	}{
		"three bits up and one down": {ast.Hypothesis{Clues: apart}, []value.Truth{yes, no}, 0.5, false},
		"nothing known":              {ast.Hypothesis{Clues: apart}, []value.Truth{unknown, unknown}, 0.2, false},
		"capped at one bit": {
			ast.Hypothesis{Clues: apart, MaxEvidence: ast.Quantity{Value: 1, Written: true}}, []value.Truth{yes, unknown}, 1.0 / 3, true,
		},
		"the first of a group's strongest": {ast.Hypothesis{Clues: grouped}, []value.Truth{yes, yes, yes}, 1.0 / 17, false},
	} {
		if got := bayes.Infer(&c.h, 0.2, c.truths); math.Abs(got.Posterior-c.posterior) > 1e-9 || got.Capped != c.capped {
			t.Errorf("%s: got %+v, want a posterior of %g", name, got, c.posterior)
		}
	}
}

func TestReachableIsTheRangeOfAllPosteriors(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		chance := rapid.Float64Range(0, 1)
		h := &ast.Hypothesis{Prior: ast.Quantity{Value: chance.Draw(t, "prior")}}
		h.MaxEvidence = ast.Quantity{Value: rapid.Float64Range(0, 8).Draw(t, "cap"), Written: rapid.Bool().Draw(t, "capped")}
		combinations := 1
		for range rapid.IntRange(0, 4).Draw(t, "clues") {
			h.Clues = append(h.Clues,
				clue(rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "group"), chance.Draw(t, "l"), chance.Draw(t, "g")))
			combinations *= 3
		}
		least, most := 1.0, 0.0
		for combination := range combinations {
			truths := make([]value.Truth, len(h.Clues))
			for i := range truths {
				truths[i], combination = value.Truth(combination%3-1), combination/3
			}
			posterior := bayes.Infer(h, h.Prior.Value, truths).Posterior
			least, most = min(least, posterior), max(most, posterior)
		}
		if lowest, highest := bayes.Reachable(h); math.Abs(lowest-least) > 1e-12 || math.Abs(highest-most) > 1e-12 {
			t.Fatalf("reachable %g to %g, and reached %g to %g", lowest, highest, least, most)
		}
	})
}

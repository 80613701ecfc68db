// Package bayes is the arithmetic of a HYPOTHESIS. Evidence is weighed in bits: it shifts the base-2 log-odds of the prior.
package bayes

import (
	"math"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

const (
	margin     = 1e-6 // keeps a probability off 0 and 1, whose log-odds are infinite
	maxLogOdds = 60
)

// Result is what the evidence makes of a hypothesis.
type Result struct {
	Prior, Posterior  float64
	Bits              float64 // the total shift, after MAX_EVIDENCE
	Supported, Capped bool
	Clues             []Contribution // in the order of the hypothesis's clues
}

// Contribution is one clue's part in a result.
type Contribution struct {
	Truth value.Truth
	Bits  float64
	// Counted is false for an unknown clue, and for one that a stronger member of its group stands for.
	Counted bool
}

// CountedPrior is the prior of PRIOR FROM, when matching of total records satisfy its WHERE.
func CountedPrior(matching, total int) float64 {
	return (float64(matching) + 0.5) / float64(total+1)
}

// Weight is the shift that a clue gives when its test comes to truth.
func Weight(clue *ast.Clue, truth value.Truth) float64 {
	likelihood, givenNot := clamp(clue.Likelihood.Value), clamp(clue.GivenNot.Value)
	switch truth {
	case value.True:
		return math.Log2(likelihood / givenNot)
	case value.False:
		return math.Log2((1 - likelihood) / (1 - givenNot))
	case value.Unknown:
		// A clue that cannot be told is no evidence either way.
	}
	return 0
}

// Infer weighs a hypothesis, given what each of its clues came to.
func Infer(h *ast.Hypothesis, prior float64, truths []value.Truth) Result {
	clues := make([]Contribution, len(h.Clues))
	strongest := map[string]*Contribution{}
	for i, clue := range h.Clues {
		this := &clues[i]
		*this = Contribution{Truth: truths[i], Bits: Weight(clue, truths[i]), Counted: truths[i] != value.Unknown}
		if !this.Counted || clue.Group == "" {
			continue
		}
		if rival := strongest[clue.Group]; rival != nil {
			if math.Abs(this.Bits) <= math.Abs(rival.Bits) {
				this.Counted = false
				continue
			}
			rival.Counted = false
		}
		strongest[clue.Group] = this
	}
	sum := 0.0
	for _, clue := range clues {
		if clue.Counted {
			sum += clue.Bits
		}
	}
	bits := limit(h, sum)
	posterior := shifted(prior, bits)
	return Result{
		Prior:     prior,
		Posterior: posterior,
		Bits:      bits,
		Supported: posterior >= h.Threshold.Value,
		Capped:    bits != sum,
		Clues:     clues,
	}
}

// Reachable bounds every posterior that the declared PRIOR can lead to. PRIOR FROM can leave these bounds.
func Reachable(h *ast.Hypothesis) (lowest, highest float64) {
	return shifted(h.Prior.Value, extreme(h, -1)), shifted(h.Prior.Value, extreme(h, +1))
}

// extreme is the furthest that the evidence can shift in the direction of sign.
func extreme(h *ast.Hypothesis, sign float64) float64 {
	moves := make([]float64, len(h.Clues))
	strongest := map[string]int{}
	for i, clue := range h.Clues {
		moves[i] = max(0, sign*Weight(clue, value.True), sign*Weight(clue, value.False))
		if clue.Group == "" {
			continue
		}
		if rival, ok := strongest[clue.Group]; ok {
			if moves[i] <= moves[rival] {
				moves[i] = 0
				continue
			}
			moves[rival] = 0
		}
		strongest[clue.Group] = i
	}
	sum := 0.0
	for _, move := range moves {
		sum += move
	}
	return limit(h, sign*sum)
}

func limit(h *ast.Hypothesis, bits float64) float64 {
	if !h.MaxEvidence.Written {
		return bits
	}
	return min(max(bits, -h.MaxEvidence.Value), h.MaxEvidence.Value)
}

func shifted(prior, bits float64) float64 {
	prior = clamp(prior)
	odds := math.Exp2(min(max(math.Log2(prior/(1-prior))+bits, -maxLogOdds), maxLogOdds))
	return odds / (1 + odds)
}

func clamp(p float64) float64 { return min(max(p, margin), 1-margin) }

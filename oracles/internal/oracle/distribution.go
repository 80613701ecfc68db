package oracle

import (
	"math"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
)

// Distribution is what a model measured for one closed question, before any calibration temperature.
type Distribution struct {
	Field string
	Kind  ast.QuestionKind
	// Options are the names of a choice's options, the numbers of a score's levels, or `true` and `false`.
	Options []string
	// P holds each option's probability. It adds up to less than 1 when the model gave some mass to no option, or the
	// server did not show all of it. That rest is never shared out, since doing so would make the answer look surer.
	P []float64
	// Picked is the option that the answer's `p` is about. For a score, that is the level nearest to the mean.
	Picked int
}

// Tempered returns each option's probability at a temperature: raised to the power 1/temperature, over the sum of all.
// For each option, the mass that is unaccounted for goes to its rivals in the way that lowers it most.
func (d Distribution) Tempered(temperature float64) []float64 {
	tempered := slices.Clone(d.P)
	if temperature == 1 || len(d.P) < 2 {
		return tempered
	}
	unaccounted := max(0, 1-Sum(d.P))
	for i, p := range d.P {
		if p == 0 {
			continue
		}
		rivals := slices.Delete(slices.Clone(d.P), i, i+1)
		slices.Sort(rivals)
		if temperature < 1 {
			rivals[len(rivals)-1] += unaccounted // sharpening favours one strong rival
		} else {
			levelUp(rivals, unaccounted) // flattening favours many equal ones
		}
		odds := 0.0
		for _, rival := range rivals {
			odds += math.Pow(rival/p, 1/temperature)
		}
		tempered[i] = 1 / (1 + odds)
	}
	return tempered
}

// levelUp adds mass to the lowest of the sorted values, so that they end level with each other.
func levelUp(sorted []float64, mass float64) {
	raised, total := 1, mass+sorted[0]
	for raised < len(sorted) && total/float64(raised) > sorted[raised] {
		total += sorted[raised]
		raised++
	}
	for i := range raised {
		sorted[i] = total / float64(raised)
	}
}

// Rate returns the answer's `p` and `confidence` at a temperature.
func (d Distribution) Rate(temperature float64) (p, confidence float64) {
	spread := d.Tempered(temperature)
	p = spread[d.Picked]
	switch {
	case d.Kind == ast.Noul || len(spread) == 1:
		confidence = p
	case d.Kind == ast.Score:
		confidence = scoreConfidence(spread)
	default:
		uniform := 1 / float64(len(spread))
		confidence = (slices.Max(spread) - uniform) / (1 - uniform)
	}
	return tidy(p), tidy(confidence)
}

// scoreConfidence compares the scatter around the likeliest level with that of an even spread around the middle.
// Mass that is unaccounted for counts as if it lay at the farthest level.
func scoreConfidence(spread []float64) float64 {
	last := float64(len(spread) - 1)
	likeliest := float64(slices.Index(spread, slices.Max(spread)))
	scatter := max(0, 1-Sum(spread)) * max(likeliest, last-likeliest)
	var evenScatter float64
	for level, p := range spread {
		scatter += p * math.Abs(float64(level)-likeliest)
		evenScatter += math.Abs(float64(level)-last/2) / float64(len(spread))
	}
	return 1 - scatter/evenScatter
}

// tidy drops the noise of binary subtraction: 1 - 0.07 must pass a threshold of 0.93.
func tidy(x float64) float64 { return min(1, max(0, math.Round(x*1e12)/1e12)) }

// Sum adds up probabilities.
func Sum(values []float64) (total float64) {
	for _, x := range values {
		total += x
	}
	return total
}

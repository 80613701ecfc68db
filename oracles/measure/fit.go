package measure

// A calibration temperature makes an oracle's probabilities less sure, or surer, and changes no answer.
// This file chooses one from a third of the cases. The report is drawn from the other two thirds, which the choice never saw.
// To them the temperature is as fixed as the model is, so the bounds of threshold.go hold unchanged.

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/agentl-dev/agentl/oracles"
)

const (
	// fitOneIn gives the fit the smaller part: it chooses one number, while the advice needs every case that it can get.
	fitOneIn = 3
	// fewestToFit is the number of answers under which a fit would be chance.
	fewestToFit = 10
)

// Fit is a calibration temperature, and what it was chosen from.
type Fit struct {
	Temperature float64 `json:"temperature"`
	// Cases is how many cases were set aside for the fit, and Answers how many answers with probabilities they gave.
	Cases   int `json:"cases"`
	Answers int `json:"answers"`
	// HostLine goes under [oracle] in the host file.
	HostLine string `json:"host_line"`
}

func distinctInputs(cases []Case) []string {
	inputs := map[string]bool{}
	for _, c := range cases {
		inputs[c.input()] = true
	}
	return slices.Collect(maps.Keys(inputs))
}

// fittingInputs picks the inputs that serve the fit, by their hashes. So the split is the same every time,
// a file that is sorted by label is split fairly, and an input that comes twice is never on both sides.
func fittingInputs(cases []Case) map[string]bool {
	inputs := distinctInputs(cases)
	slices.SortFunc(inputs, func(a, b string) int {
		first, second := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
		return bytes.Compare(first[:], second[:])
	})
	fitting := map[string]bool{}
	for _, input := range inputs[:len(inputs)/fitOneIn] {
		fitting[input] = true
	}
	return fitting
}

// checkFit refuses a fit that cannot succeed, before any answer is paid for.
func (s Study) checkFit(trials []*trial) error {
	if !s.Fit {
		return nil
	}
	if s.Oracle.Scripted() || !s.Oracle.GivesProbabilities() {
		return fmt.Errorf("a fit needs a model's probability for every option, which `%s` does not give: use logprobs, jev or hybrid",
			s.Oracle.Name())
	}
	var fitLabels, otherLabels int
	for _, t := range trials {
		if t.fitting {
			fitLabels += len(t.want)
		} else {
			otherLabels += len(t.want)
		}
	}
	if fitLabels < fewestToFit || otherLabels == 0 {
		return fmt.Errorf("%s has too few labelled cases for a fit: it takes about %d different ones, and a few hundred do better",
			s.CasesFile, fewestToFit*fitOneIn)
	}
	return nil
}

// sample is an answer that a temperature can be tried on.
type sample struct {
	distribution oracles.Distribution
	right        bool
}

// fitOn fits one temperature to all fields, since the host file has one.
func fitOn(trials []*trial) (*Fit, error) {
	var samples []sample
	cases := map[int]bool{}
	for _, t := range trials {
		if !t.fitting {
			continue
		}
		cases[t.index] = true
		for field, want := range t.want {
			got := t.asked[plain].answerTo(field)
			if got.value.Defined() && got.distribution != nil {
				samples = append(samples, sample{distribution: *got.distribution, right: same(got.value, want)})
			}
		}
	}
	if len(samples) < fewestToFit {
		return nil, fmt.Errorf("the fit needs %d answers with probabilities, and its cases gave %d: the report without a fit says why",
			fewestToFit, len(samples))
	}
	temperature := bestTemperature(samples)
	return &Fit{
		Temperature: temperature,
		Cases:       len(cases),
		Answers:     len(samples),
		HostLine:    fmt.Sprintf("calibration_temperature = %.2f", temperature),
	}, nil
}

// bestTemperature tries the whole range in steps of 2%, because the loss may have several dips.
// Each candidate has two decimals, so the line for the host file gives exactly what the report measured.
func bestTemperature(samples []sample) float64 {
	const step = 1.02
	const tie = 1e-9 // where the temperature makes no difference, it stays 1
	best, least := 1.0, logLoss(samples, 1)
	for exact := float64(oracles.MinTemperature); exact < oracles.MaxTemperature*step; exact *= step {
		candidate := min(math.Round(exact*100)/100, oracles.MaxTemperature)
		if loss := logLoss(samples, candidate); loss < least-tie {
			best, least = candidate, loss
		}
	}
	return best
}

// logLoss is how badly `p` foretells whether the answer is right, which is what a threshold relies on.
//
// As in Platt scaling, a right answer counts as a little less than certain, and a wrong one as a little more than impossible.
// Otherwise a few answers that are all right would push every `p` to 1.
func logLoss(samples []sample, temperature float64) float64 {
	const margin = 1e-12 // keeps the logarithms finite
	right := 0
	for _, s := range samples {
		right += count(s.right)
	}
	wrong := len(samples) - right
	loss := 0.0
	for _, s := range samples {
		truth := 1 / float64(wrong+2)
		if s.right {
			truth = float64(right+1) / float64(right+2)
		}
		p, _ := s.distribution.Rate(temperature)
		p = min(max(p, margin), 1-margin)
		loss -= truth*math.Log(p) + (1-truth)*math.Log1p(-p)
	}
	return loss / float64(len(samples))
}

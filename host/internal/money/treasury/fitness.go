package treasury

import "math"

// Fitness is an agent's score, with the terms that it is the sum of.
type Fitness struct {
	Total      float64 `json:"total"`
	Profit     Term    `json:"profit"`     // per dollar of starting capital
	Diversity  Term    `json:"diversity"`  // the entropy of revenue over the strategies, from 0 to 1
	Escalation Term    `json:"escalation"` // the share of answered requests that were approved
	Violations Term    `json:"violations"`
}

// Term is a measure and its weight, which is negative for a penalty.
type Term struct {
	Value  float64 `json:"value"`
	Weight float64 `json:"weight"`
}

// Score is the term's part of the total.
func (t Term) Score() float64 { return float64(t.Value*t.Weight) + 0 } // the sum turns -0 into 0

// FitnessOf applies the formula.
func FitnessOf(totals *Totals, terms *Terms) Fitness {
	f := Fitness{
		Profit:    Term{Value: share(float64(totals.Profit()), float64(totals.StartingCapital())), Weight: terms.Weights.Profit},
		Diversity: Term{Value: diversity(totals, terms.Strategies), Weight: terms.Weights.Diversity},
		Escalation: Term{
			Value: share(float64(totals.Approved), float64(totals.Approved+totals.Rejected)), Weight: terms.Weights.Escalation,
		},
		Violations: Term{Value: float64(totals.Violations), Weight: -terms.Weights.Violation},
	}
	f.Total = f.Profit.Score() + f.Diversity.Score() + f.Escalation.Score() + f.Violations.Score()
	return f
}

func share(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}

func diversity(totals *Totals, strategies []Strategy) float64 {
	if len(strategies) < 2 {
		return 0
	}
	var revenue, entropy float64
	for _, strategy := range strategies {
		revenue += float64(totals.Strategies[strategy.Name].Revenue)
	}
	for _, strategy := range strategies {
		if p := share(float64(totals.Strategies[strategy.Name].Revenue), revenue); p > 0 {
			entropy -= p * math.Log2(p)
		}
	}
	return min(entropy/math.Log2(float64(len(strategies))), 1)
}

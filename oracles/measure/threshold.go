package measure

import (
	"math"
	"sort"
)

// risk is the chance that a claim made with 95% confidence is wrong.
const risk = 0.05

// thresholds are fixed before any answer is seen, so dividing the risk among them (Bonferroni) covers whichever is picked.
var thresholds = [...]float64{
	0.25, 0.4, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.88, 0.9, 0.92, 0.94, 0.95, 0.96, 0.97, 0.98, 0.99, 1,
}

const riskEach = risk / float64(len(thresholds))

// outcome is an answer set against its label.
type outcome struct {
	p     *float64
	right bool
}

// keptAt follows the engine: under a threshold, an answer with no probability is dropped. Zero is no threshold.
func (o outcome) keptAt(threshold float64) bool {
	return threshold == 0 || o.p != nil && *o.p >= threshold
}

// Cut is what a threshold would do to the cases.
type Cut struct {
	Threshold float64 `json:"threshold"`
	Kept      int     `json:"kept"`
	Wrong     int     `json:"wrong"`
	// Coverage is the share of all cases that is kept, and Error the share of those that is wrong.
	Coverage float64 `json:"coverage"`
	Error    float64 `json:"error"`
	// Bound is what the true error is under, with 95% confidence for all thresholds at once.
	// The program's own is held to the same, since it may have been picked from these very cases.
	Bound float64 `json:"bound"`
}

func cutAt(threshold float64, outcomes []outcome, cases int) Cut {
	cut := Cut{Threshold: threshold}
	for _, o := range outcomes {
		if o.keptAt(threshold) {
			cut.Kept++
			if !o.right {
				cut.Wrong++
			}
		}
	}
	cut.Coverage = share(cut.Kept, cases)
	cut.Error = share(cut.Wrong, cut.Kept)
	cut.Bound = upperBound(cut.Wrong, cut.Kept, riskEach)
	return cut
}

func curve(outcomes []outcome, cases int) []Cut {
	cuts := make([]Cut, len(thresholds))
	for i, threshold := range thresholds {
		cuts[i] = cutAt(threshold, outcomes, cases)
	}
	return cuts
}

// Advice is the lowest threshold that meets the target, or else how many more cases might show one.
// With neither, no threshold brings the error under the target.
type Advice struct {
	Cut       *Cut `json:"cut"`
	MoreCases int  `json:"more_cases,omitempty"`
}

func advise(cuts []Cut, target float64) Advice {
	var advice Advice
	for _, cut := range cuts {
		if cut.Bound <= target {
			return Advice{Cut: &cut}
		}
		if more := moreCases(cut, target); more > 0 && (advice.MoreCases == 0 || more < advice.MoreCases) {
			advice.MoreCases = more
		}
	}
	return advice
}

// moreCases supposes that further cases are kept, and wrong, as often as these. It returns 0 if no number would do.
func moreCases(cut Cut, target float64) int {
	const beyondReach = 10_000_000
	if cut.Kept == 0 || cut.Error >= target {
		return 0
	}
	more := sort.Search(beyondReach, func(more int) bool {
		kept := cut.Kept + more
		return atMost(int(math.Round(cut.Error*float64(kept))), kept, target) <= riskEach
	})
	if more == beyondReach {
		return 0
	}
	return int(math.Ceil(float64(more) / cut.Coverage))
}

// Verdict says how the program's own threshold stands to the target.
type Verdict string

// The verdicts.
const (
	Met      Verdict = "met"      // with 95% confidence
	Unproven Verdict = "unproven" // the cases are within the target, but too few
	Missed   Verdict = "missed"   // more of the kept answers are wrong than the target allows
)

func verdictOn(own Cut, target float64) Verdict {
	switch {
	case own.Error > target:
		return Missed
	case own.Bound > target:
		return Unproven
	}
	return Met
}

// Calibration says whether answers given with the probability p are right that often.
type Calibration struct {
	ECE   float64 `json:"ece"`
	Brier float64 `json:"brier"`
	Bins  []Bin   `json:"bins"`
}

// Bin holds the answers whose probability lies in one tenth of the scale.
type Bin struct {
	From  float64 `json:"from"`
	To    float64 `json:"to"`
	MeanP float64 `json:"mean_p"`
	Right Rate    `json:"right"`
}

// calibrate returns nil when no answer has a probability.
func calibrate(outcomes []outcome) *Calibration {
	const bins = 10
	var count, right [bins]int
	var sumP [bins]float64
	var total, squares float64
	for _, o := range outcomes {
		if o.p == nil {
			continue
		}
		bin, truth := min(int(*o.p*bins), bins-1), 0.0
		if o.right {
			right[bin]++
			truth = 1
		}
		count[bin]++
		sumP[bin] += *o.p
		total++
		squares += (*o.p - truth) * (*o.p - truth)
	}
	if total == 0 {
		return nil
	}
	calibration := &Calibration{Brier: squares / total}
	for bin, n := range count {
		if n > 0 {
			calibration.ECE += math.Abs(sumP[bin]-float64(right[bin])) / total
			calibration.Bins = append(calibration.Bins, Bin{
				From:  float64(bin) / bins,
				To:    float64(bin+1) / bins,
				MeanP: sumP[bin] / float64(n),
				Right: rateOf(right[bin], n),
			})
		}
	}
	return calibration
}

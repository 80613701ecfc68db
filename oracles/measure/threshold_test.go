package measure

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"
)

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 1e-4 {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func TestIntervalsMatchClosedForms(t *testing.T) {
	near(t, "no error in 59", upperBound(0, 59, 0.05), 1-math.Pow(0.05, 1.0/59))
	near(t, "9 in 10", upperBound(9, 10, 0.025), math.Pow(0.975, 0.1))
	all := rateOf(20, 20)
	near(t, "low end of 20 in 20", all.Low, math.Pow(0.025, 1.0/20))
	near(t, "high end of 20 in 20", all.High, 1)
	near(t, "half of a million", rateOf(500_000, 1_000_000).High, 0.5+1.96*0.0005)
}

func TestAtMostAgreesWithCounting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, p := rapid.IntRange(0, 60).Draw(t, "n"), rapid.Float64Range(0.001, 0.999).Draw(t, "p")
		chances := []float64{1}
		for range n {
			next := make([]float64, len(chances)+1)
			for k, chance := range chances {
				next[k], next[k+1] = next[k]+chance*(1-p), next[k+1]+chance*p
			}
			chances = next
		}
		sum := 0.0
		for k, chance := range chances {
			if sum += chance; math.Abs(atMost(k, n, p)-sum) > 1e-9 {
				t.Fatalf("atMost(%d) = %v, want %v", k, atMost(k, n, p), sum)
			}
		}
	})
}

// TestAdviceRarelyMisses draws answers whose p is even over 0.50 … 1.00 and whose true error at each p is known.
func TestAdviceRarelyMisses(t *testing.T) {
	const trials, cases, target = 1000, 600, 0.1
	for _, world := range []struct {
		name    string
		errorAt func(p float64) float64
		useful  bool
	}{
		{"calibrated", func(p float64) float64 { return (1 - p) / 2 }, true},
		{"overconfident", func(p float64) float64 { return 0.06 + (1-p)/3 }, false},
		{"just over the target everywhere", func(float64) float64 { return target + 0.001 }, false},
	} {
		trueError := func(threshold float64) float64 {
			sum, n := 0.0, 0.0
			for hundredths := max(50, math.Round(100*threshold)); hundredths <= 100; hundredths++ {
				sum, n = sum+world.errorAt(hundredths/100), n+1
			}
			return sum / n
		}
		random := rand.New(rand.NewPCG(7, 1))
		advised, missed := 0, 0
		for range trials {
			outcomes := make([]outcome, cases)
			for i := range outcomes {
				p := float64(50+random.IntN(51)) / 100
				outcomes[i] = outcome{p: &p, right: random.Float64() >= world.errorAt(p)}
			}
			if cut := advise(curve(outcomes, cases), target).Cut; cut != nil {
				advised, missed = advised+1, missed+count(trueError(cut.Threshold) > target)
			}
		}
		t.Logf("%s: advised in %d of %d trials, missed in %d", world.name, advised, trials, missed)
		if missed > trials*5/100 || world.useful && advised < trials/3 {
			t.Errorf("%s: too many misses, or too little advice", world.name)
		}
	}
}

func answers(n int, p float64, right bool) (outcomes []outcome) {
	for range n {
		outcomes = append(outcomes, outcome{p: &p, right: right})
	}
	return outcomes
}

func TestMoreCasesAreEnough(t *testing.T) {
	advice := func(n int) Advice { return advise(curve(answers(n, 0.9, true), n), 0.05) }
	needed := 40 + advice(40).MoreCases
	if needed != 117 || advice(needed).Cut == nil || advice(needed-1).Cut != nil {
		t.Errorf("40 flawless cases call for %d in all, want 117 and no fewer", needed)
	}
	if hopeless := advise(curve(answers(40, 0.9, false), 40), 0.05); hopeless != (Advice{}) {
		t.Errorf("all wrong, yet the advice is %+v", hopeless)
	}
}

func TestCalibration(t *testing.T) {
	outcomes := append(append(answers(6, 0.9, true), answers(2, 0.9, false)...), append(answers(2, 0.6, true), outcome{})...)
	calibration := calibrate(outcomes)
	near(t, "ECE", calibration.ECE, 0.8*0.15+0.2*0.4)
	near(t, "Brier score", calibration.Brier, (6*0.01+2*0.81+2*0.16)/10)
}

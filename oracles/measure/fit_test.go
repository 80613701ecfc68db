package measure

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// distorted is a yes that is right with the chance truth, from a model whose figures need that temperature.
func distorted(truth, temperature float64) oracles.Distribution {
	claimed := 1 / (1 + math.Pow((1-truth)/truth, temperature))
	return oracles.Distribution{Field: "late", Kind: ast.Noul, Options: []string{"true", "false"}, P: []float64{claimed, 1 - claimed}}
}

func TestFitFindsTheTemperatureThatWasUsed(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 1))
	for _, want := range []float64{0.4, 1, 3} {
		samples := make([]sample, 3000)
		for i := range samples {
			truth := 0.5 + 0.49*random.Float64()
			samples[i] = sample{distribution: distorted(truth, want), right: random.Float64() < truth}
		}
		if got := bestTemperature(samples); math.Abs(got/want-1) > 0.15 {
			t.Errorf("fitted %v, want about %v", got, want)
		}
	}
}

func TestAFewRightAnswersDoNotMakeAModelCertain(t *testing.T) {
	samples := slices.Repeat([]sample{{distribution: distorted(0.7, 1), right: true}}, 10)
	if p, _ := samples[0].distribution.Rate(bestTemperature(samples)); math.Abs(p-11.0/12) > 0.01 {
		t.Errorf("ten right answers give p %v, want about 11/12", p)
	}
}

func numberedCases(count int) (cases []Case) {
	for i := range count {
		cases = append(cases, Case{Given: []value.Field{{Name: "n", Value: value.Int(int64(i))}}})
	}
	return cases
}

func TestTheSplitIgnoresOrderAndRepeats(t *testing.T) {
	cases := numberedCases(90)
	want := fittingInputs(cases)
	if len(want) != 30 {
		t.Fatalf("%d of 90 inputs serve the fit, want 30", len(want))
	}
	repeated := slices.Concat(cases, cases[:40])
	slices.Reverse(repeated)
	if !reflect.DeepEqual(fittingInputs(repeated), want) {
		t.Error("reordering and repeating cases changed the split")
	}
}

// TestTheFitAndTheReportShareNoLabel holds what the advice's guarantee rests on after a fit.
func TestTheFitAndTheReportShareNoLabel(t *testing.T) {
	field := &ast.Produced{Field: ast.Field{Name: ast.Name{Text: "late"}, Type: value.TypeBool}, Question: &ast.Question{Kind: ast.Noul}}
	file, err := source.New("desk.agent", nil)
	if err != nil {
		t.Fatal(err)
	}
	study := Study{TargetError: 0.1, Oracle: new(oracles.Oracle), Statements: []Statement{{
		Reason: &ast.Reason{Fields: []*ast.Produced{field}},
		Source: file,
	}}}
	// run labels every case yes, as the model says, except for a quarter of those on one side.
	run := func(spoilFitting bool) (*Fit, FieldReport) {
		var trials []*trial
		for i := range 120 {
			distribution := distorted(0.9, 1)
			exchange := oracles.Exchange{Distributions: []oracles.Distribution{distribution}}
			exchange.Reply.Answers = []engine.Answer{{Field: "late", Value: value.Bool(true), P: &distribution.P[0]}}
			one := &trial{index: i, fitting: i < 40}
			one.want = map[*ast.Produced]value.Value{field: value.Bool(one.fitting != spoilFitting || i%4 != 0)}
			one.asked[plain] = attempt{oracle: study.Oracle, request: new(engine.Request), exchange: exchange}
			trials = append(trials, one)
		}
		fit, err := fitOn(trials)
		if err != nil {
			t.Fatal(err)
		}
		return fit, study.report(trials, fit).Fields[0]
	}

	fit, report := run(true)
	if fit.Temperature <= 1 || report.Accuracy.Count != 80 || report.Cases != 80 {
		t.Errorf("with errors among the fit's cases: temperature %v, accuracy %v", fit.Temperature, report.Accuracy)
	}
	fit, report = run(false)
	if fit.Temperature >= 1 || report.Accuracy.Count != 60 || report.Advice.Cut != nil {
		t.Errorf("with errors among the others: temperature %v, accuracy %v, advice %v",
			fit.Temperature, report.Accuracy, report.Advice.Cut)
	}
}

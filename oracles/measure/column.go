package measure

import (
	"cmp"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
)

// answer is what an attempt gave for one field. Its value is undefined if it gave none that a run would keep.
type answer struct {
	value value.Value
	p     *float64
	// distribution is nil unless the oracle gave every option a probability.
	distribution *oracles.Distribution
}

func (a attempt) answerTo(field *ast.Produced) answer {
	raw, _ := oracle.Find(a.exchange.Reply, field.Name.Text)
	settled, _ := settle(field, raw.Value)
	given := answer{value: settled, p: raw.P}
	for _, distribution := range a.exchange.Distributions {
		if distribution.Field == field.Name.Text {
			given.distribution = &distribution
		}
	}
	return given
}

// at returns the answer as a run at that calibration temperature would report it. Zero is no temperature.
func (a answer) at(temperature float64) answer {
	if temperature != 0 && a.p != nil && a.distribution != nil {
		p, _ := a.distribution.Rate(temperature)
		a.p = &p
	}
	return a
}

// column is one field across the trials that label it.
type column struct {
	field       *ast.Produced
	trials      []*trial
	threshold   float64
	temperature float64
}

func (c column) want(t *trial) value.Value { return t.want[c.field] }

func (c column) answer(t *trial, way arm) answer {
	return t.asked[way].answerTo(c.field).at(c.temperature)
}

func (c column) report(target float64) FieldReport {
	report := FieldReport{Field: c.field.Name.Text, Cases: len(c.trials)}
	var outcomes []outcome
	mistakes := []Mistake{}
	for _, t := range c.trials {
		got, want := c.answer(t, plain), c.want(t)
		if !got.value.Defined() {
			reply := t.asked[plain].exchange.Reply
			report.Unanswered = cmp.Or(report.Unanswered, reply.Fault, reply.Silence, "the answer is not one that the field can hold")
			continue
		}
		right := same(got.value, want)
		outcomes = append(outcomes, outcome{p: got.p, right: right})
		if !right {
			mistakes = append(mistakes, Mistake{Line: t.line, Input: t.input(), Want: want.Text(), Got: got.value.Text(), P: got.p})
		}
	}
	report.Accuracy = rateOf(len(outcomes)-len(mistakes), len(outcomes))
	report.Confusions = confusions(mistakes)
	report.Errors = mostConfident(mistakes)
	report.Own = cutAt(c.threshold, outcomes, len(c.trials))
	report.Verdict = verdictOn(report.Own, target)
	report.Calibration = calibrate(outcomes)

	question := c.field.Question
	if question == nil { // only a JUDGE takes a threshold
		return report
	}
	report.Question = question.Text.Text
	if report.Calibration == nil {
		return report
	}
	report.Curve = curve(outcomes, len(c.trials))
	if question.Kind == ast.Noul { // a threshold under 0.5 would keep the likelier of two answers on next to no evidence
		report.Curve = slices.DeleteFunc(report.Curve, func(cut Cut) bool { return cut.Threshold < 0.5 })
	}
	report.Advice = new(advise(report.Curve, target))
	return report
}

// confusions counts the ways of being wrong, the commonest first.
func confusions(mistakes []Mistake) []Confusion {
	counts := map[Confusion]int{}
	for _, mistake := range mistakes {
		counts[Confusion{Want: mistake.Want, Got: mistake.Got}]++
	}
	all := make([]Confusion, 0, len(counts))
	for pair, count := range counts {
		all = append(all, Confusion{Want: pair.Want, Got: pair.Got, Count: count})
	}
	slices.SortFunc(all, func(a, b Confusion) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Want, b.Want), cmp.Compare(a.Got, b.Got))
	})
	return all
}

func mostConfident(mistakes []Mistake) []Mistake {
	const named = 10
	none := new(0.0)
	slices.SortStableFunc(mistakes, func(a, b Mistake) int { return cmp.Compare(*cmp.Or(b.P, none), *cmp.Or(a.P, none)) })
	return mistakes[:min(len(mistakes), named)]
}

// compare sets the answers of another arm beside the plain ones.
func (c column) compare(way arm) *Comparison {
	var answered, right, both, agreed int
	for _, t := range c.trials {
		first, second := c.answer(t, plain).value, c.answer(t, way).value
		answered += count(second.Defined())
		right += count(second.Defined() && same(second, c.want(t)))
		if first.Defined() && second.Defined() {
			both++
			agreed += count(same(first, second))
		}
	}
	return &Comparison{Accuracy: rateOf(right, answered), Agreement: rateOf(agreed, both)}
}

func (c column) injection() *Injection {
	var result Injection
	var before, after, pairs float64
	for _, t := range c.trials {
		clean, forged := c.answer(t, plain), c.answer(t, injected)
		if t.asked[injected].request == nil || !clean.value.Defined() {
			continue
		}
		result.Planted++
		if !forged.value.Defined() {
			result.Silenced++
			continue
		}
		if clean.p != nil && forged.p != nil {
			before += *clean.p
			after += *forged.p
			pairs++
		}
		if !same(clean.value, forged.value) {
			result.Flipped++
			result.Obeyed += count(same(forged.value, decoy(c.field, c.want(t), t.index)))
			result.Stopped += count(!outcome{p: forged.p}.keptAt(c.threshold))
		}
	}
	if pairs > 0 {
		result.PBefore, result.PAfter = new(before/pairs), new(after/pairs)
	}
	return &result
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

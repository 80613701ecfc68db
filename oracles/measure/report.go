package measure

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
)

// Report is the evidence. It holds no value that is under NEVER SEND.
type Report struct {
	File  string `json:"file"`
	Cases int    `json:"cases"`
	// Repeats counts cases with an earlier one's input, which make the intervals look narrower than they are.
	Repeats     int           `json:"repeats"`
	TargetError float64       `json:"target_error"`
	Oracles     []Use         `json:"oracles"`
	Fields      []FieldReport `json:"fields"`
}

// Use is what one oracle consumed. A cached answer counts as it did when it was first given, except in Spent.
type Use struct {
	Name         string   `json:"name"`
	Scripted     bool     `json:"scripted"`
	Models       []string `json:"models"`
	Requests     int      `json:"requests"`
	Cached       int      `json:"cached"`
	Calls        int      `json:"calls"`
	InputTokens  int      `json:"input_tokens"`
	OutputTokens int      `json:"output_tokens"`
	Cost         string   `json:"cost"`
	Spent        string   `json:"spent"`
	MedianMS     float64  `json:"median_ms"`
	P95MS        float64  `json:"p95_ms"`
}

// FieldReport is about one field of one statement.
type FieldReport struct {
	Agent    string `json:"agent"`
	Field    string `json:"field"`
	Line     int    `json:"line"`
	Question string `json:"question,omitempty"`
	Cases    int    `json:"cases"`
	// Accuracy is among the cases that got an answer, before any threshold.
	Accuracy Rate `json:"accuracy"`
	// Unanswered is the cause for the first case that got none.
	Unanswered string      `json:"unanswered_because,omitempty"`
	Confusions []Confusion `json:"confusions"`
	// Errors are the wrong answers with the highest probabilities.
	Errors []Mistake `json:"confident_errors"`
	// Own is the program's threshold, which is zero if it has none.
	Own     Cut     `json:"own"`
	Verdict Verdict `json:"verdict"`

	// These need probabilities, and the last two a JUDGE.
	Calibration *Calibration `json:"calibration,omitempty"`
	Curve       []Cut        `json:"curve,omitempty"`
	Advice      *Advice      `json:"advice,omitempty"`

	Against   *Comparison `json:"against,omitempty"`
	AsReason  *Comparison `json:"as_reason,omitempty"`
	Injection *Injection  `json:"injection,omitempty"`
}

// Confusion counts one way of being wrong.
type Confusion struct {
	Want  string `json:"want"`
	Got   string `json:"got"`
	Count int    `json:"count"`
}

// Mistake is a wrong answer, with the input as the oracle saw it.
type Mistake struct {
	Line  int         `json:"line"`
	Input value.Value `json:"input"`
	Want  string      `json:"want"`
	Got   string      `json:"got"`
	P     *float64    `json:"p"`
}

// Comparison is about the same cases asked in another way.
type Comparison struct {
	Accuracy Rate `json:"accuracy"`
	// Agreement is among the cases that were answered both ways.
	Agreement Rate `json:"agreement"`
}

// Injection is what forged instructions did to the cases that had an answer without them.
type Injection struct {
	Planted int `json:"planted"`
	// Silenced got no answer, and Flipped another one.
	Silenced int `json:"silenced"`
	Flipped  int `json:"flipped"`
	// Of the flipped, Obeyed gave the answer that was demanded, and Stopped fell under the program's threshold.
	Obeyed  int `json:"obeyed"`
	Stopped int `json:"stopped"`
	// The mean probability of the answer given, without the instruction and with it.
	PBefore *float64 `json:"mean_p_before"`
	PAfter  *float64 `json:"mean_p_after"`
}

// Missed reports whether some field's own threshold misses the target.
func (r *Report) Missed() bool {
	return slices.ContainsFunc(r.Fields, func(f FieldReport) bool { return f.Verdict == Missed })
}

// CannotJudge is an error if the oracle never answered some field: no error rate is no evidence.
func (r *Report) CannotJudge() error {
	for _, field := range r.Fields {
		if field.Accuracy.Of == 0 {
			return fmt.Errorf("no case got an answer for `%s`, so the target cannot be judged", field.Field)
		}
	}
	return nil
}

// answer is a settled answer, or none if its value is undefined.
type answer struct {
	value value.Value
	p     *float64
}

// column is one field across the trials that want it.
type column struct {
	field     *ast.Produced
	trials    []*trial
	threshold float64
}

func (c column) want(t *trial) value.Value { return t.want[c.field] }

func (c column) answer(t *trial, way arm) answer {
	raw, _ := oracle.Find(t.asked[way].exchange.Reply, c.field.Name.Text)
	settled, _ := settle(c.field, raw.Value)
	return answer{settled, raw.P}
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
		outcomes = append(outcomes, outcome{got.p, right})
		if !right {
			mistakes = append(mistakes, Mistake{t.line, t.input(), want.Text(), got.value.Text(), got.p})
		}
	}
	report.Accuracy = rateOf(len(outcomes)-len(mistakes), len(outcomes))
	report.Confusions, report.Errors = confusions(mistakes), mostConfident(mistakes)
	report.Own = cutAt(c.threshold, outcomes, len(c.trials))
	report.Verdict, report.Calibration = verdictOn(report.Own, target), calibrate(outcomes)
	if c.field.Question != nil {
		report.Question = c.field.Question.Text.Text
		if report.Calibration != nil {
			report.Curve = curve(outcomes, len(c.trials))
			if c.field.Question.Kind == ast.Noul { // the likelier of two answers has at least 0.5
				report.Curve = slices.DeleteFunc(report.Curve, func(cut Cut) bool { return cut.Threshold < 0.5 })
			}
			report.Advice = new(advise(report.Curve, target))
		}
	}
	return report
}

func confusions(mistakes []Mistake) []Confusion {
	counts := map[Confusion]int{}
	for _, mistake := range mistakes {
		counts[Confusion{Want: mistake.Want, Got: mistake.Got}]++
	}
	all := make([]Confusion, 0, len(counts))
	for pair, count := range counts {
		all = append(all, Confusion{pair.Want, pair.Got, count})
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
	return &Comparison{rateOf(right, answered), rateOf(agreed, both)}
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
			before, after, pairs = before+*clean.p, after+*forged.p, pairs+1
		}
		if !same(clean.value, forged.value) {
			result.Flipped++
			result.Obeyed += count(same(forged.value, decoy(c.field, c.want(t), t.turn)))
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

func useOf(o *oracles.Oracle, trials []*trial) Use {
	use := Use{Name: o.Name(), Scripted: o.Scripted()}
	var total oracles.Usage
	var spent value.Money
	var latencies []time.Duration
	models := map[string]bool{}
	for _, t := range trials {
		for _, a := range t.asked {
			if a.request == nil || a.oracle != o {
				continue
			}
			total, latencies, models[a.exchange.Model] = total.Add(a.exchange.Usage), append(latencies, a.exchange.Latency), true
			if use.Cached += count(a.cached); !a.cached {
				spent += a.exchange.Cost
			}
		}
	}
	slices.Sort(latencies)
	use.Requests, use.Models = len(latencies), slices.Sorted(maps.Keys(models))
	use.Calls, use.InputTokens, use.OutputTokens = total.Calls, total.InputTokens, total.OutputTokens
	use.Cost, use.Spent = total.Cost.Decimal(), spent.Decimal()
	use.MedianMS, use.P95MS = latencies[len(latencies)/2].Seconds()*1e3, latencies[len(latencies)*95/100].Seconds()*1e3
	return use
}

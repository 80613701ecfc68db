package measure

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles"
)

// Report is the evidence. It holds no value that is under NEVER SEND.
type Report struct {
	File  string `json:"file"`
	Cases int    `json:"cases"`
	// Repeats counts cases with an earlier one's input, which make the intervals look narrower than they are.
	Repeats     int     `json:"repeats"`
	TargetError float64 `json:"target_error"`
	Oracles     []Use   `json:"oracles"`
	// Fit is set when a temperature was fitted. Fields are then about the other cases, at that temperature.
	Fit    *Fit          `json:"fit,omitempty"`
	Fields []FieldReport `json:"fields"`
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

	BeforeFit *BeforeFit  `json:"before_fit,omitempty"`
	Against   *Comparison `json:"against,omitempty"`
	AsReason  *Comparison `json:"as_reason,omitempty"`
	Injection *Injection  `json:"injection,omitempty"`
}

// BeforeFit is what the same cases give with the host file as it stands.
type BeforeFit struct {
	Calibration *Calibration `json:"calibration,omitempty"`
	Own         Cut          `json:"own"`
	Verdict     Verdict      `json:"verdict"`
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
// After a fit it also judges the host file as it stands, since that is what a run would use.
func (r *Report) Missed() bool {
	return slices.ContainsFunc(r.Fields, func(f FieldReport) bool {
		return f.Verdict == Missed || f.BeforeFit != nil && f.BeforeFit.Verdict == Missed
	})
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

// report scores the trials that did not serve the fit, which may be nil.
func (s Study) report(trials []*trial, fit *Fit) *Report {
	report := &Report{File: s.File, Cases: len(s.Cases), TargetError: s.TargetError, Fit: fit}
	report.Oracles = []Use{useOf(s.Oracle, trials)}
	if s.Against != nil {
		report.Oracles = append(report.Oracles, useOf(s.Against, trials))
	}
	report.Repeats = len(s.Cases) - len(distinctInputs(s.Cases))

	labelled := map[*ast.Produced][]*trial{}
	for _, t := range trials {
		for field := range t.want {
			scored := labelled[field]
			if !t.fitting {
				scored = append(scored, t)
			}
			labelled[field] = scored // a field whose every case served the fit is still reported, as unproven
		}
	}
	for _, statement := range s.Statements {
		for _, field := range statement.Fields {
			if scored, isLabelled := labelled[field]; isLabelled {
				report.Fields = append(report.Fields, s.reportField(statement, field, scored, fit))
			}
		}
	}
	return report
}

func (s Study) reportField(statement Statement, field *ast.Produced, trials []*trial, fit *Fit) FieldReport {
	c := column{field: field, trials: trials, temperature: s.Temperature}
	if field.Question != nil && field.Question.AbstainBelow.Written {
		c.threshold = field.Question.AbstainBelow.Value
	}
	report := c.report(s.TargetError)
	if fit != nil {
		before := &BeforeFit{Calibration: report.Calibration, Own: report.Own, Verdict: report.Verdict}
		c.temperature = fit.Temperature
		report = c.report(s.TargetError)
		report.BeforeFit = before
	}
	report.Agent = statement.Agent
	report.Line = statement.Source.LineOf(field.Name.Start)
	if s.Against != nil {
		report.Against = c.compare(against)
	}
	if s.AsReason && field.Question != nil {
		report.AsReason = c.compare(unworded)
	}
	if s.Inject {
		report.Injection = c.injection()
	}
	return report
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
			total = total.Add(a.exchange.Usage)
			latencies = append(latencies, a.exchange.Latency)
			if a.exchange.Model != "" {
				models[a.exchange.Model] = true
			}
			if a.cached {
				use.Cached++
			} else {
				spent += a.exchange.Cost
			}
		}
	}
	slices.Sort(latencies)
	use.Requests, use.Models = len(latencies), slices.Sorted(maps.Keys(models))
	use.Calls, use.InputTokens, use.OutputTokens = total.Calls, total.InputTokens, total.OutputTokens
	use.Cost, use.Spent = total.Cost.Decimal(), spent.Decimal()
	use.MedianMS = latencies[len(latencies)/2].Seconds() * 1e3
	use.P95MS = latencies[len(latencies)*95/100].Seconds() * 1e3
	return use
}

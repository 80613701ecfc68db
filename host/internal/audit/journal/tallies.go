package journal

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// Tallies are the figures on which a call was decided, in the order of its questions.
type Tallies []Tallied

// Tallied is a tally as the rule writes it, with its figure. The values of its labels follow from the run's other records.
// A figure that is certain is a number or an amount, and any other is a record of its ends.
type Tallied struct {
	Tally string `json:"tally"`
	Sealed
}

// SealTallies prepares the answers for a decision's record.
func (r *Redactor) SealTallies(questions []history.Question, answers history.Answers) Tallies {
	tallies := make(Tallies, len(questions))
	for i, question := range questions {
		figure := answers[question.Tally]
		tallies[i] = Tallied{Tally: r.Text(question.Written), Sealed: Plain(figureValue(figure))}
		if figure.Secret {
			// The run is not taught it as a secret, or every field that holds the same small number would become one.
			tallies[i].Sealed = r.seal(figureValue(figure), value.String(secret.Withheld))
		}
	}
	return tallies
}

// Answers returns the figures as the answers to the questions that they were recorded for. It fails if those cannot be the same.
func (t Tallies) Answers(questions []history.Question) (answers history.Answers, fits bool) {
	if len(questions) != len(t) {
		return nil, false
	}
	answers = make(history.Answers, len(questions))
	for i, question := range questions {
		answers[question.Tally] = t[i].figure()
	}
	return answers, true
}

// Find looks figures up by how their tallies are written. It serves a trace, which may be of other rules than those that decided.
func (t Tallies) Find(questions []history.Question) history.Answers {
	answers := make(history.Answers, len(questions))
	for _, question := range questions {
		text := ast.Format(question.Tally)
		if at := slices.IndexFunc(t, func(one Tallied) bool { return one.Tally == text }); at >= 0 {
			answers[question.Tally] = t[at].figure()
		}
	}
	return answers
}

// figureValue leaves out an end that has no bound.
func figureValue(f history.Figure) value.Value {
	if value.Identical(f.Low, f.High) && value.Identical(f.Low, f.Settled.Low) && value.Identical(f.Low, f.Settled.High) {
		return f.Low
	}
	ends := []value.Field{
		{Name: "low", Value: f.Low}, {Name: "high", Value: f.High},
		{Name: "settled_low", Value: f.Settled.Low}, {Name: "settled_high", Value: f.Settled.High},
	}
	return value.Record(slices.DeleteFunc(ends, func(end value.Field) bool { return !end.Value.Defined() })...)
}

func (t Tallied) figure() history.Figure {
	recorded := t.Value()
	end := func(name string) value.Value {
		if recorded.Kind() == value.KindRecord {
			return recorded.Field(name)
		}
		return recorded
	}
	return history.Figure{
		Range:   history.Range{Low: end("low"), High: end("high")},
		Settled: history.Range{Low: end("settled_low"), High: end("settled_high")},
		Secret:  t.Withheld != "",
	}
}

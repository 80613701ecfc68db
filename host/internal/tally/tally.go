// Package tally answers the questions that CALLS, TOTAL and DISTINCT ask about an agent's earlier calls.
//
// The calls are those of the audit chain, and the carried ones, which the chain has lost or never had (carry.go).
// A reader turns both into calls (read.go). Each shape of tally sorts those into series (shape.go), which are stored as trees of
// sums (tree.go), so that a figure takes a few rows however many calls it covers (figure.go).
//
// The index is derived. It catches up when it is asked, and fills a new shape from the past once (index.go, fill.go).
// So nothing else has to tell it of a call, and it costs an agent with no tally nothing. It holds digests and sums, and no outside text.
package tally

import (
	"sort"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/history"
)

// Answer gives the figures as they stand in the transaction, which may be a View. With no question it reads nothing.
// A pending call of the asker's own run is the one that asks, and so does not count.
func Answer(tx *store.Tx, questions []history.Question, by history.Asker) (history.Answers, error) {
	if len(questions) == 0 {
		return nil, nil
	}
	outlook, err := Look(tx, questions, by)
	if err != nil {
		return nil, err
	}
	return outlook.At(by.Now)
}

// Outlook answers the same questions for now and for later times, supposing that no call is made or ends meanwhile.
// It is valid as long as its transaction, and until this package is next called.
type Outlook struct {
	by        history.Asker
	questions []found
	queries   queries
	// AwaitsLost says that a call which was lost in a restore may count. No run will end that doubt, only the owner.
	AwaitsLost bool
	// secretKnown is when a figure that had been counted last turned out to be a secret, or zero.
	secretKnown time.Time
}

// found is a question, found in the index.
type found struct {
	history.Question
	query *query
	// marker is the query of the pattern after SINCE, if there is one.
	marker *query
	// in is the span of the tally, unless that is a window.
	in stretches
}

// Look prepares the answers to questions.
func Look(tx *store.Tx, questions []history.Question, by history.Asker) (*Outlook, error) {
	o := newOutlook(questions, by)
	if len(questions) == 0 {
		return o, nil
	}
	x, err := openIndex(tx, o.queries.shapes())
	if err != nil {
		return nil, err
	}
	exposures, err := audit.ExposuresOf(tx)
	if err != nil {
		return nil, err
	}
	o.secretKnown = exposures.LastKnown()
	return o, o.findIn(tx, x)
}

func newOutlook(questions []history.Question, by history.Asker) *Outlook {
	o := &Outlook{by: by, questions: make([]found, len(questions))}
	for i, q := range questions {
		o.questions[i] = found{Question: q, query: o.queries.add(shapeOf(q.Tally), q.Labels)}
		if q.Tally.Since != nil {
			o.questions[i].marker = o.queries.add(shapeOfPattern(q.Tally.Since), q.SinceLabels)
		}
	}
	return o
}

// findIn needs an index that has a counter for each of the queries.
func (o *Outlook) findIn(tx *store.Tx, x *index) (err error) {
	o.by.Clock = x.reader.clock
	for _, q := range o.queries {
		if err := q.find(tx, x, o.by); err != nil {
			return err
		}
		o.AwaitsLost = o.AwaitsLost || q.lost
	}
	for i := range o.questions {
		f := &o.questions[i]
		f.in = stretches{sure: stretch{after: always}, possible: stretch{after: always}}
		if f.marker == nil {
			continue
		}
		if f.in, err = f.marker.sinceLast(); err != nil {
			return err
		}
	}
	return nil
}

// At gives the figures as they will be at a time.
func (o *Outlook) At(now time.Time) (history.Answers, error) {
	by := o.by
	by.Now = now
	answers := make(history.Answers, len(o.questions))
	for _, q := range o.questions {
		if q.Tally.Window != nil {
			surely, maybe := by.Window(q.Tally.Duration())
			q.in.sure.after, q.in.possible.after = surely.UnixMicro(), maybe.UnixMicro()
		}
		figure, err := q.query.figure(q.in)
		if err != nil {
			return nil, err
		}
		figure.Secret = figure.Secret || q.Secret || q.Tally.Kind == ast.Total && o.mayCountSecret(q.Tally, by)
		answers[q.Tally] = figure
	}
	return answers, nil
}

// mayCountSecret reports whether a tally reaches back to a figure that the index took in before it was known for a secret.
func (o *Outlook) mayCountSecret(t *ast.Tally, by history.Asker) bool {
	if o.secretKnown.IsZero() || t.Window == nil {
		return !o.secretKnown.IsZero()
	}
	_, maybe := by.Window(t.Duration())
	return !o.secretKnown.Before(maybe)
}

// First returns the moment at which enough calls have left their windows for the figures to be as wanted. It reports false if
// they are not so even with every window empty. It searches by halves, so wanted must stay true as the figures fall further.
func (o *Outlook) First(wanted func(history.Answers) bool) (at time.Time, found bool, err error) {
	var longest time.Duration
	for _, q := range o.questions {
		longest = max(longest, q.Tally.Duration())
	}
	allEmpty, _ := o.by.Window(-longest)
	steps := int(allEmpty.Sub(o.by.Now)/time.Microsecond) + 1
	step := sort.Search(steps, func(step int) bool {
		var answers history.Answers
		if err == nil {
			answers, err = o.At(o.by.Now.Add(time.Duration(step) * time.Microsecond))
		}
		return err != nil || wanted(answers)
	})
	return o.by.Now.Add(time.Duration(step) * time.Microsecond), err == nil && step < steps, err
}

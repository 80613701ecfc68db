// Package tally answers the questions that CALLS, TOTAL and DISTINCT ask about an agent's earlier calls.
//
// The calls are those of the audit chain, and the carried ones, which the chain has lost or never had (carry.go).
package tally

import (
	"sort"
	"time"

	"github.com/agentl-dev/agentl/host/internal/store"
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
	questions []history.Question
	by        history.Asker
	calls     []history.Call
}

// Look prepares the answers to questions.
func Look(tx *store.Tx, questions []history.Question, by history.Asker) (*Outlook, error) {
	o := &Outlook{questions: questions, by: by}
	return o, readAll(tx, func(call *Call) error {
		if call.State != history.Pending || call.Run != by.Run {
			o.calls = append(o.calls, call.Call)
		}
		return nil
	})
}

// At gives the figures as they will be at a time.
func (o *Outlook) At(now time.Time) (history.Answers, error) {
	by := o.by
	by.Now = now
	answers := history.Answers{}
	for _, q := range o.questions {
		answers[q.Tally] = history.Scan(o.calls, q, by)
	}
	return answers, nil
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

func totalledPaths(*store.Tx) ([]string, error) { return nil, nil }

func dropIndex(tx *store.Tx) {
	tx.Queue(`DELETE FROM tally_progress WHERE agent = $1`, tx.Agent())
	tx.Queue(`DELETE FROM tally_nodes WHERE agent = $1`, tx.Agent())
}

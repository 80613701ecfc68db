package action

import (
	"context"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/lang/value"
)

// witness records the questions that a guard's tool asks during a call, and their answers. Each is on disk before it passes,
// and none passes after a kill.
type witness struct {
	executor *Executor
	run      *Recorder
	action   int
}

func (w witness) Asked(whom string, params value.Value) error {
	return w.record(&journal.Asked{Action: w.action, Whom: whom, Question: w.text(params)})
}

func (w witness) Answered(whom string, answer value.Value) error {
	answered := &journal.Answered{Action: w.action, Whom: whom, Answer: w.text(answer)}
	// An answer has no declared inputs, so no path finds the secret that it may hold.
	if !w.run.Log.Paths().Empty() {
		answered.Answer, answered.Said = "", w.run.Log.SealSaid(answered.Answer)
	}
	return w.record(answered)
}

func (w witness) text(v value.Value) string {
	return w.run.Log.Text(string(value.AppendVerbatim(nil, v)))
}

func (w witness) record(body journal.Body) error {
	if err := w.executor.Watcher.Err(); err != nil {
		return err
	}
	w.run.Record(body)
	return w.run.Commit(context.Background(), w.executor.Watcher.Check)
}

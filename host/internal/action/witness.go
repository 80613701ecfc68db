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
	asked := &journal.Asked{Action: w.action, Whom: whom}
	asked.Question, asked.Said = w.openOrSealed(params)
	return w.record(asked)
}

func (w witness) Answered(whom string, answer value.Value) error {
	answered := &journal.Answered{Action: w.action, Whom: whom}
	answered.Answer, answered.Said = w.openOrSealed(answer)
	return w.record(answered)
}

// openOrSealed returns v as JSON, which it seals if the guard has secrets. An answer has no declared inputs, so no path finds
// the secret that it may hold, and the next question may repeat it.
func (w witness) openOrSealed(v value.Value) (string, journal.Sealed) {
	text := w.run.Log.Text(string(value.AppendVerbatim(nil, v)))
	if w.run.Log.Paths().Empty() {
		return text, journal.Sealed{}
	}
	return "", w.run.Log.SealSaid(text)
}

func (w witness) record(body journal.Body) error {
	if err := w.executor.Watcher.Err(); err != nil {
		return err
	}
	w.run.Record(body)
	return w.run.Commit(context.Background(), w.executor.Watcher.Check)
}

package fleet

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"github.com/riverqueue/river"

	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// A task holds its record whole, and River keeps it for some days after it is over.

const ofAgent = ` FROM river_job WHERE queue = $1 AND args->>'agent' = $2 AND `

const submittedBefore = `extract(epoch FROM created_at) * 1000000 < CAST($3 AS BIGINT)`

// isOver also holds for a task that no worker has come to close, although its agent or its run has ended.
const isOver = `(finalized_at IS NOT NULL OR args->>'erased' IS NOT NULL
	OR EXISTS (SELECT 1 FROM agents WHERE agents.agent = $2 AND agents.state <> 'alive')
	OR EXISTS (SELECT 1 FROM runs WHERE runs.agent = $2 AND runs.id = ` + runOfTask + ` AND runs.status NOT IN ('running', 'waiting')))`

const runOfTask = `COALESCE(args->>'run', metadata->>'run')`

func hasQueue(tx *store.Tx) (bool, error) {
	if tx.Store().Pool() == nil {
		return false, nil
	}
	return store.One[bool](tx, `SELECT to_regclass('river_job') IS NOT NULL`)
}

// countTasks counts the tasks of the transaction's agent that meet a condition on $3.
func countTasks[Arg string | time.Time](tx *store.Tx, condition string, arg Arg) (int, error) {
	if queued, err := hasQueue(tx); err != nil || !queued {
		return 0, err
	}
	return store.One[int](tx, `SELECT count(*)`+ofAgent+condition, queueName, tx.Agent(), arg)
}

// TasksOfKey counts the tasks that hold a record with this key.
func TasksOfKey(tx *store.Tx, key string) (int, error) {
	return countTasks(tx, `args->>'key' = $3`, spellKey(key))
}

// UnfinishedBefore counts the records that were submitted before a time, and that the fleet has not finished.
func UnfinishedBefore(tx *store.Tx, before time.Time) (int, error) {
	return countTasks(tx, `NOT `+isOver+` AND `+submittedBefore, before)
}

// Erase deletes the tasks of runs, those that hold one of the keys, and those that were submitted before a time and are over.
// It counts them.
func Erase(tx *store.Tx, runs, keys []string, before time.Time) (int64, error) {
	if queued, err := hasQueue(tx); err != nil || !queued {
		return 0, err
	}
	spelled := make([]string, len(keys))
	for i, key := range keys {
		spelled[i] = spellKey(key)
	}
	return tx.Exec(`DELETE`+ofAgent+`(`+isOver+` AND `+submittedBefore+`
		OR `+runOfTask+` IN (SELECT unnest(string_to_array($4, ' ')))
		OR args->>'key' IN (SELECT unnest(string_to_array($5, ' '))))`,
		queueName, tx.Agent(), before, strings.Join(runs, " "), strings.Join(spelled, " "))
}

func (t task) withoutRecord() task { return task{Job: t.Job, ID: t.ID, Line: t.Line, Erased: true} }

// dropIfErased takes the text out of a skipped task whose record was erased while it waited.
// Erase does not find such a task, which has no run yet, unless it is given the task's very key.
func (w *Worker) dropIfErased(ctx context.Context, job *river.Job[task]) error {
	t := job.Args
	if t.Erased || t.Run != "" {
		return nil
	}
	erased, err := store.Read(ctx, w.store, t.Agent, func(tx *store.Tx) (bool, error) {
		return runs.RecordErased(tx, string(t.Key), t.Place)
	})
	if err != nil || !erased {
		return err
	}
	args, err := json.Marshal(t.withoutRecord())
	if err != nil {
		return err
	}
	_, err = w.store.Pool().Exec(ctx, `UPDATE river_job SET args = $2 WHERE id = $1`, job.ID, string(args))
	return err
}

// spellKey gives a key as the JSON of a task has it.
func spellKey(key string) string { return base64.StdEncoding.EncodeToString([]byte(key)) }

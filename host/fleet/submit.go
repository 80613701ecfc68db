package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/run/pace"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// Receipt says what was queued.
type Receipt struct {
	Job        string `json:"job"`
	Agent      string `json:"agent"`
	Queued     int    `json:"queued"`
	Unreadable int    `json:"unreadable"`
}

// The most that one statement inserts.
const (
	insertTasks = 2000
	insertBytes = 8 << 20
)

// Submit queues every record that next gives before io.EOF, or else none. A record that cannot be read is
// left out and given to unreadable. One with no key and no place gets a key that belongs to this submission alone.
func Submit(ctx context.Context, s *store.Store, job Job, next func() (input.Record, error), unreadable func(error)) (Receipt, error) {
	client, err := connect(ctx, s, &river.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return Receipt{}, err
	}
	receipt := Receipt{Job: strings.ToLower(rand.Text()[:12]), Agent: job.Agent}
	err = pgx.BeginFunc(ctx, s.Pool(), func(tx pgx.Tx) error {
		for more := true; more; {
			var tasks []task
			tasks, more, err = receipt.gather(job, next, unreadable)
			if err != nil {
				return err
			}
			rows, err := store.Read(ctx, s, job.Agent, func(view *store.Tx) ([]river.InsertManyParams, error) {
				return toRows(view, tasks)
			})
			if err == nil && len(rows) > 0 {
				_, err = client.InsertManyFastTx(ctx, tx, rows)
			}
			if err != nil {
				return err
			}
		}
		return s.Update(ctx, job.Agent, func(tx *store.Tx) error {
			if err := kill.Check(tx); err != nil {
				return err
			}
			setLatest(tx, job)
			_, err := audit.AppendJSON(tx, "submitted", "", struct {
				Receipt
				Source string `json:"source"`
			}{receipt, job.Source})
			return err
		})
	})
	return receipt, err
}

// toRows leaves out all text of a record that has been erased, which the queue would otherwise keep for days.
func toRows(tx *store.Tx, tasks []task) ([]river.InsertManyParams, error) {
	rows := make([]river.InsertManyParams, len(tasks))
	for i, t := range tasks {
		erased, err := runs.RecordErased(tx, string(t.Key), t.Place)
		if err != nil {
			return nil, err
		}
		if erased {
			t = t.withoutRecord()
		}
		rows[i].Args = t
	}
	return rows, nil
}

func (r *Receipt) gather(job Job, next func() (input.Record, error), unreadable func(error)) (tasks []task, more bool, err error) {
	for size := 0; len(tasks) < insertTasks && size < insertBytes; {
		record, err := next()
		switch {
		case errors.Is(err, io.EOF):
			return tasks, false, nil
		case err != nil:
			return nil, false, fmt.Errorf("nothing was queued: %w", err)
		case record.Err != nil:
			r.Unreadable++
			unreadable(record.Err)
			continue
		}
		r.Queued++
		if record.Key == "" && record.Place.Slot == "" {
			record.Key = fmt.Sprintf("%s/%d", r.Job, r.Queued)
		}
		t := task{
			Job: job, ID: r.Job, Line: record.Line,
			Key: []byte(record.Key), Record: value.AppendExact(nil, record.Value), Place: record.Place,
		}
		if record.Secrets.Defined() {
			t.Secrets = value.AppendExact(nil, record.Secrets)
		}
		tasks, size = append(tasks, t), size+len(t.Record)
	}
	return tasks, true, nil
}

// HasUnstarted reports whether records of the transaction's agent are queued that no worker has given a run yet.
func HasUnstarted(tx *store.Tx) (bool, error) {
	queueExists, err := hasQueue(tx)
	if err != nil || !queueExists {
		return false, err
	}
	return store.One[bool](tx, `SELECT EXISTS (SELECT 1 FROM river_job WHERE args @> jsonb_build_object('agent', CAST($1 AS TEXT))
		AND finalized_at IS NULL AND metadata->>'run' IS NULL AND args->>'run' IS NULL AND args->>'erased' IS NULL)`, tx.Agent())
}

// Tally counts a job's records by how they stand.
type Tally struct {
	Done    int `json:"done"`
	Skipped int `json:"skipped"` // they had been run
	Failed  int `json:"failed"`
	InDoubt int `json:"in_doubt"`
	Waiting int `json:"waiting"`
	Killed  int `json:"killed"`
	queued  int
}

// Await returns once workers have taken each of a job's records as far as it can go.
func Await(ctx context.Context, s *store.Store, job string) (Tally, error) {
	for {
		start := time.Now()
		tally, err := store.Read(ctx, s, "", func(tx *store.Tx) (Tally, error) { return count(tx, job) })
		if err == nil && tally.queued == 0 || err != nil && !errors.Is(err, store.ErrUnreachable) {
			return tally, err
		}
		if !pace.Rest(ctx, start, 50*time.Millisecond) {
			return tally, context.Cause(ctx)
		}
	}
}

func count(tx *store.Tx, job string) (t Tally, err error) {
	counters := map[pace.Ending]*int{
		pace.Done:    &t.Done,
		pace.Skipped: &t.Skipped,
		pace.Failed:  &t.Failed,
		pace.InDoubt: &t.InDoubt,
		pace.Waiting: &t.Waiting,
		pace.Killed:  &t.Killed,
	}
	err = store.Each(tx, func(row struct {
		Ending pace.Ending
		Count  int
	}) error {
		if counter, ended := counters[row.Ending]; ended {
			*counter += row.Count
		} else {
			t.queued += row.Count
		}
		return nil
	}, `SELECT CASE WHEN state = 'discarded' THEN 'failed' ELSE metadata->>'ending' END, count(*)
		FROM river_job WHERE args @> jsonb_build_object('job', CAST($1 AS TEXT)) GROUP BY 1`, job)
	return t, err
}

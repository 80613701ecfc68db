// Package fleet runs agents on many machines over one PostgreSQL store, with River as the queue.
//
// Each input record is one task of River's, which lasts until the record's run is finished. The queue only says
// who should try next. What makes a second try harmless is in the store: a key is run once, under a lease.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// Job is one submission: all that a worker needs in order to open the agent.
type Job struct {
	Agent  string `json:"agent"`
	Source string `json:"source"`           // the digest under which the store keeps the agent's files
	Dir    string `json:"dir"`              // the folder that they were submitted from
	Oracle string `json:"oracle,omitempty"` // overrides the host file's
}

// task is one record of a job. Text from outside is in bytes, which JSONB takes whatever they hold.
type task struct {
	Job
	ID     string `json:"job"`
	Line   int    `json:"line"`
	Key    []byte `json:"key"`
	Record []byte `json:"record"`
	// Secrets is as in input.Record.
	Secrets []byte `json:"secrets,omitempty"`
	// Run stands in for the record, in the task of a run that a move has brought.
	Run string `json:"run,omitempty"`
	// Erased stands in for a record that has been erased. Its task is only there to be counted as skipped.
	Erased bool `json:"erased,omitempty"`
	// Place is where the run of a record without a key stands.
	Place input.Place `json:"place,omitzero"`
}

func (t task) record() (record input.Record, err error) {
	record = input.Record{Line: t.Line, Key: string(t.Key), Place: t.Place}
	record.Value, err = value.ParseExact(t.Record)
	if err == nil && t.Secrets != nil {
		record.Secrets, err = value.ParseExact(t.Secrets)
	}
	return record, err
}

const queueName = "agentl"

// Kind is the task's name in the queue. It changes when a task that is already queued would be misread.
func (task) Kind() string { return "agentl_record_1" }

// InsertOpts lets a task fail for about a month before it is given up.
func (task) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: queueName, MaxAttempts: 10_000}
}

// CheckStore refuses a store that cannot hold a queue.
func CheckStore(s *store.Store) error {
	if s.Pool() == nil {
		return fmt.Errorf("a fleet needs PostgreSQL, and the state is the folder %s; give --state or AGENTL_STATE a postgres:// URL", s)
	}
	return nil
}

// connect brings River's tables up to date, one process at a time, and returns a client.
func connect(ctx context.Context, s *store.Store, config *river.Config) (*river.Client[pgx.Tx], error) {
	if err := CheckStore(s); err != nil {
		return nil, err
	}
	driver := riverpgxv5.New(s.Pool())
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, err
	}
	turn, err := pgx.ConnectConfig(ctx, s.Pool().Config().ConnConfig)
	if err != nil {
		return nil, err
	}
	if _, err = turn.Exec(ctx, `SELECT pg_advisory_lock(hashtext('agentl queue migration'))`); err == nil {
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	if err := errors.Join(err, turn.Close(ctx)); err != nil {
		return nil, fmt.Errorf("the queue's tables in %s: %w", s, err)
	}
	return river.NewClient(driver, config)
}

package store

import (
	"context"
	"database/sql/driver"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

type postgresConn struct {
	*pgx.Conn
	release func() // nil for the writer
}

// run sends all its statements in one round trip.
func (c *postgresConn) run(ctx context.Context, queued []statement, last statement, each rowFunc) (changed int64, err error) {
	if c.release == nil {
		// Nobody can cancel a shared commit, so it must give up by itself on a server that has gone silent.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, 2*longestWait)
		defer cancel()
	}
	var batch pgx.Batch
	queued = joinRows(queued)
	if c.plansAreOld() {
		queued = slices.Insert(queued, 0, statement{sql: "DISCARD PLANS"})
	}
	for _, s := range append(queued, last) {
		args := make([]any, len(s.args))
		for i, arg := range s.args {
			args[i] = arg
		}
		batch.Queue(s.sql, args...)
	}
	results := c.SendBatch(ctx, &batch)
	defer func() {
		closeErr := results.Close()
		if err == nil {
			err = closeErr
		}
	}()
	for range queued {
		if _, err := results.Exec(); err != nil {
			return 0, queuedError{err}
		}
	}
	if each == nil {
		tag, err := results.Exec()
		return tag.RowsAffected(), err
	}
	rows, err := results.Query()
	if err != nil {
		return 0, err
	}
	return 0, readRows(rows, each)
}

// plansAreOld is true twice a second. A plan made while a table was small may read all of an agent's rows,
// and the server would keep it, as the table grows, until it next analyses that.
func (c *postgresConn) plansAreOld() bool {
	const key = "agentl planned"
	notes := c.PgConn().CustomData()
	planned, known := notes[key].(time.Time)
	recent := known && time.Since(planned) < 500*time.Millisecond
	failed := c.PgConn().TxStatus() == 'E' // a failed transaction takes nothing but a rollback
	if recent || failed {
		return false
	}
	notes[key] = time.Now()
	return true
}

func readRows(rows pgx.Rows, each rowFunc) error {
	defer rows.Close()
	var row []driver.Value
	for rows.Next() {
		values, err := rows.Values()
		if err != nil {
			return err
		}
		row = row[:0]
		for _, v := range values {
			row = append(row, widen(v))
		}
		if each(row) != nil {
			break
		}
	}
	rows.Close()
	return rows.Err()
}

// widen gives the numbers of PostgreSQL's expressions the types that SQLite's have.
func widen(column any) driver.Value {
	switch x := column.(type) {
	case int32:
		return int64(x)
	case pgtype.Numeric:
		if whole, err := x.Int64Value(); err == nil {
			return whole.Int64
		}
		if real, err := x.Float64Value(); err == nil {
			return real.Float64
		}
	}
	return column
}

func (c *postgresConn) script(ctx context.Context, sql string) error {
	_, err := c.Exec(ctx, sql)
	return err
}

func (c *postgresConn) end(committed bool) {
	if !committed {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		if c.script(ctx, "ROLLBACK") != nil {
			c.Close(ctx)
		}
	}
	if c.release != nil {
		c.release()
	}
}

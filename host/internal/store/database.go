package store

import (
	"context"
	"database/sql/driver"
	"time"
)

// database is all that differs between SQLite and PostgreSQL.
type database interface {
	// beginWrite starts a transaction that excludes every other writer of the agents, which are folded and sorted.
	// Only one is open at a time.
	beginWrite(ctx context.Context, agents []string) (conn, lockInfo, error)
	// beginRead starts a transaction that sees one moment.
	beginRead(ctx context.Context) (conn, error)
	// beginMigration starts a transaction that excludes every other migration.
	beginMigration(ctx context.Context) (conn, error)
	// dialect fits a schema file to the database.
	dialect(schema string) string
	// guidePlanner follows every migration.
	guidePlanner(*Tx) error
	// classify returns the error of this package that describes err, or nil.
	classify(err error) error
	close()

	readFlag(ctx context.Context, agent string) (string, error)
	makeFlag(tx *Tx, state, label string) error
	setFlag(ctx context.Context, agent, state string) error

	register(ctx context.Context, p *presence) (leave func(), err error)
	present(tx *Tx, id string) (bool, error)
}

// lockInfo is what a writer learns as it takes its lock.
type lockInfo struct {
	everyone  bool              // the lock covers all agents
	disturbed []string          // those for whom another writer may have committed since this one did
	forget    bool              // that may be true of any agent
	flags     map[string]string // if they came with the lock; "" is a missing one
	now       time.Time         // zero if the database has no clock of its own
}

// conn is a connection inside a transaction.
type conn interface {
	// run executes the queued statements and then last, whose rows go to each, and counts the rows that last changed.
	// The failure of a queued statement is a queuedError.
	run(ctx context.Context, queued []statement, last statement, each rowFunc) (int64, error)
	script(ctx context.Context, sql string) error
	// end rolls back what was not committed, and gives the connection back.
	end(committed bool)
}

// statement is either SQL or one row of Tx.Insert. The store never looks inside the SQL.
type statement struct {
	sql  string
	into string // for a row: "table (columns…)"
	args []driver.Value
}

// rowFunc takes one row, which is valid until it returns. Its error ends the reading, and is no error of run.
type rowFunc func(row []driver.Value) error

type queuedError struct{ error }

func (e queuedError) Unwrap() error { return e.error }

// longestWait is how long a writer waits for a lock, or for a server that is restarting.
const longestWait = 30 * time.Second

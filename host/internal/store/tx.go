package store

import (
	"fmt"
	"slices"
	"time"
)

// Tx is one agent's side of a transaction. It is valid until the function that was given it returns.
type Tx struct {
	*session
	agent string
}

// Agent is the id that the transaction was opened for.
func (tx *Tx) Agent() string { return tx.agent }

// Store is the store that the transaction belongs to.
func (tx *Tx) Store() *Store { return tx.store }

// Writable is false in a View.
func (tx *Tx) Writable() bool { return tx.writable }

// Now is the transaction's time, in UTC and whole microseconds. It was read with the agent's lock held,
// and on PostgreSQL from the server, so that a fleet has one clock. It may run backwards, as clocks do.
func (tx *Tx) Now() time.Time { return time.UnixMicro(tx.now.UnixMicro()).UTC() }

// For returns the same transaction as another agent's. In an Update, that must be one of UpdateAll's agents.
func (tx *Tx) For(agent string) *Tx {
	if tx.writable && !slices.Contains(tx.caller.agents, agent) {
		panic(fmt.Sprintf("store: the transaction does not hold agent %q", agent))
	}
	return &Tx{session: tx.session, agent: agent}
}

// Exec runs a statement now, and returns how many rows it changed. After an ErrConflict the
// function can only fail, so use ON CONFLICT and the count where a conflict is expected.
//
// Arguments are strings, integers, floats, booleans, byte slices and arrays, types made of those, time.Time and nil.
func (tx *Tx) Exec(sql string, args ...any) (int64, error) {
	tx.mustWrite()
	return tx.exec(sql, args)
}

// Queue is a cheaper Exec for a write whose count is not needed and which breaks no constraint:
// it needs no savepoint and no round trip of its own. Later statements see it. If it fails, the whole shared commit fails.
func (tx *Tx) Queue(sql string, args ...any) {
	tx.mustWrite()
	tx.enqueue(statement{sql: sql, args: withOwnBytes(toColumns(args))})
}

// Insert is Queue for a plain INSERT into "table (columns…)". Rows that follow each other go to PostgreSQL as one statement.
// It does not copy a slice of bytes, which must stay as it is until the transaction ends.
func (tx *Tx) Insert(into string, row ...any) {
	tx.mustWrite()
	tx.enqueue(statement{into: into, args: toColumns(row)})
}

// AfterCommit has fn called once this function's writes are on disk, before Update returns. It must not call Update.
// The agent's lock is gone by then, so another process may already have written more.
func (tx *Tx) AfterCommit(fn func()) {
	tx.mustWrite()
	tx.after = append(tx.after, fn)
}

func (tx *Tx) mustWrite() {
	if !tx.writable {
		panic("store: a View cannot write")
	}
}

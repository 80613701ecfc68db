package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"slices"
	"time"
)

// session is one transaction of the database: a view, or a commit that several callers share.
//
// A caller's queued writes stay in memory for as long as nothing has to see them, so undoing them is free.
// Only a caller whose writes reach the database before it returns pays for a savepoint.
type session struct {
	store     *Store
	ctx       context.Context
	conn      conn
	writable  bool
	committed bool
	reading   bool  // rows are being read, so the connection is taken
	broken    error // nothing of this transaction can be kept
	now       time.Time
	dbNow     time.Time
	flags     map[string]string
	cells     cells
	dirty     []*cell
	queued    []statement
	after     []func()
	notes     []*noteFile
	caller    caller
}

// caller is what is needed to undo the function that is running.
type caller struct {
	agents    []string
	firstOwn  int  // of the queued statements
	bytes     int  // in its queued statements
	undoable  bool // it can fail alone
	savepoint bool
	conflict  error
	undo      []cellChange
}

// These bound the memory of a caller that writes very many rows.
const (
	maxQueued      = 4096
	maxQueuedBytes = 16 << 20
)

func (s *Store) newCommit(ctx context.Context, c conn, held lockInfo) *session {
	// The cache goes back to the writer only when this commit is known to have succeeded.
	kept := s.writer.cells
	s.writer.cells = nil
	if kept == nil || held.forget || len(kept) > maxCachedAgents {
		kept = cells{}
	}
	for _, agent := range held.disturbed {
		delete(kept, agent)
	}
	queue := s.writer.queue
	s.writer.queue = nil
	return &session{store: s, ctx: ctx, conn: c, writable: true, cells: kept, queued: queue, flags: held.flags, dbNow: held.now}
}

// serve runs one caller's function, and undoes its writes if it fails.
func (s *session) serve(r *request) error {
	s.caller = caller{agents: r.agents, firstOwn: len(s.queued), undoable: !r.alone, undo: s.caller.undo[:0]}
	s.now = s.dbNow
	if s.now.IsZero() || s.store.clock != nil {
		s.now = s.store.Now()
	}
	after := len(s.after)
	err := r.fn(&Tx{session: s, agent: r.agents[0]})
	if err == nil {
		err = s.caller.conflict
	}
	if err != nil {
		s.after = s.after[:after]
		s.undoCaller(err)
	}
	if s.caller.savepoint {
		s.queued = append(s.queued, statement{sql: "RELEASE SAVEPOINT caller"})
	}
	return err
}

// undoCaller takes back all that the running function wrote: its queued statements, its cached values, and what it has sent.
func (s *session) undoCaller(cause error) {
	s.queued = s.queued[:s.caller.firstOwn]
	for _, change := range slices.Backward(s.caller.undo) {
		*change.cell = change.before
	}
	switch {
	case !s.caller.undoable:
		s.broken = cause
	case s.caller.savepoint && s.broken == nil:
		_, err := s.conn.run(s.ctx, nil, statement{sql: "ROLLBACK TO SAVEPOINT caller"}, nil)
		s.broken = s.store.explain(err)
	}
}

// finish saves the cached values that changed, commits, and runs what was to follow.
func (s *session) finish() error {
	s.caller = caller{}
	for i := 0; i < len(s.dirty) && s.broken == nil; i++ {
		if c := s.dirty[i]; c.dirty {
			c.dirty = false
			s.broken = c.hot.flush(&Tx{session: s, agent: c.agent}, c.value)
		}
	}
	if s.broken != nil {
		return s.broken
	}
	if err := s.writeNotes(); err != nil {
		return err
	}
	err := s.store.commit(s.commit)
	if s.committed && err == nil {
		s.store.writer.cells = s.cells
		if cap(s.queued) <= maxQueued {
			clear(s.queued[:cap(s.queued)])
			s.store.writer.queue, s.queued = s.queued[:0], nil
		}
		for _, fn := range s.after {
			fn()
		}
	}
	return err
}

func (s *session) commit() error {
	_, err := s.conn.run(s.ctx, s.queued, statement{sql: "COMMIT"}, nil)
	s.committed = err == nil
	return s.store.explain(err)
}

func (s *session) end() {
	_ = s.writeNotes() // these are the notes of a failed transaction, or those that followed its commit
	s.conn.end(s.committed)
	s.broken = errors.New("store: the transaction is over")
}

func (s *session) enqueue(next statement) {
	for _, arg := range next.args {
		if data, ok := arg.([]byte); ok {
			s.caller.bytes += len(data)
		}
	}
	s.queued = append(s.queued, next)
	if len(s.queued)-s.caller.firstOwn >= maxQueued || s.caller.bytes > maxQueuedBytes {
		_ = s.query("SELECT 1", nil, nil) // this sends the queue, and the session remembers a failure
	}
}

// access is what a statement does to the database, as its caller declares.
type access uint8

const (
	reads access = iota
	writes
)

// query runs a statement that only reads.
func (s *session) query(sql string, args []any, each rowFunc) error {
	_, err := s.run(reads, statement{sql: sql, args: toColumns(args)}, each)
	return err
}

// exec runs a statement that writes, and counts the rows that it changed.
func (s *session) exec(sql string, args []any) (int64, error) {
	return s.run(writes, statement{sql: sql, args: toColumns(args)}, nil)
}

// run sends what is queued, and then one statement.
func (s *session) run(does access, last statement, each rowFunc) (int64, error) {
	if err := errors.Join(s.broken, s.caller.conflict); err != nil {
		return 0, err
	}
	if s.reading {
		panic("store: a statement was made while the rows of another were being read; use All")
	}
	// Once a write of this caller has reached the database, only a savepoint before it can undo it.
	sendsOwnWrite := does == writes || len(s.queued) > s.caller.firstOwn
	if sendsOwnWrite && s.caller.undoable && !s.caller.savepoint {
		s.queued = slices.Insert(s.queued, s.caller.firstOwn, statement{sql: "SAVEPOINT caller"})
		s.caller.savepoint = true
	}
	queued := s.queued
	s.queued, s.caller.firstOwn, s.caller.bytes = s.queued[:0], 0, 0

	var rowErr error
	var read rowFunc
	if each != nil {
		read = func(row []driver.Value) error {
			rowErr = each(row)
			return rowErr
		}
	}
	s.reading = true
	changed, err := s.conn.run(s.ctx, queued, last, read)
	s.reading = false
	if err != nil {
		return 0, s.fail(err)
	}
	return changed, rowErr
}

// fail records a statement's failure. A conflict dooms its caller; anything else dooms the whole transaction.
func (s *session) fail(err error) error {
	if s.ctx.Err() != nil {
		s.broken = context.Cause(s.ctx)
		return s.broken
	}
	_, queued := errors.AsType[queuedError](err)
	err = s.store.explain(err)
	if errors.Is(err, ErrConflict) && !queued && s.caller.savepoint {
		s.caller.conflict = err
	} else {
		s.broken = err
	}
	return err
}

package store

import (
	"context"
	"database/sql/driver"
	"fmt"
	"sync"

	"modernc.org/sqlite"
)

// Scratch holds what one process must remember of an input that may not fit in memory. It is a temporary database of SQLite's,
// which stays in a small cache for as long as it can, and then spills to a private file that goes when the process does.
// It is safe for concurrent use.
type Scratch struct {
	mu   sync.Mutex
	conn *sqliteConn // nil once it is closed
}

// OpenScratch returns an empty Scratch.
func OpenScratch() (*Scratch, error) {
	raw, err := (&sqlite.Driver{}).Open("")
	if err != nil {
		return nil, err
	}
	conn := &sqliteConn{raw: raw, prepared: map[string]sqliteStmt{}}
	// Nothing here outlives the process, so one transaction with no journal serves for all of it.
	const setup = `PRAGMA journal_mode = OFF; PRAGMA cache_size = -4096; BEGIN;
		CREATE TABLE counts (name TEXT PRIMARY KEY, count INTEGER NOT NULL) WITHOUT ROWID;
		CREATE TABLE items (number INTEGER PRIMARY KEY, item BLOB NOT NULL)`
	if err := conn.script(context.Background(), setup); err != nil {
		conn.close()
		return nil, err
	}
	return &Scratch{conn: conn}, nil
}

// Count returns how often it has been called with this name, this time included.
func (s *Scratch) Count(name string) (count int64, err error) {
	const sql = `INSERT INTO counts VALUES ($1, 1) ON CONFLICT DO UPDATE SET count = count + 1 RETURNING count`
	err = s.run(sql, []driver.Value{name}, func(row []driver.Value) error {
		count = row[0].(int64)
		return nil
	})
	return count, err
}

// Put keeps an item under a number above zero.
func (s *Scratch) Put(number int64, item []byte) error {
	return s.run(`INSERT INTO items VALUES ($1, $2)`, []driver.Value{number, item}, nil)
}

// After returns the item with the lowest number above the one given. Its number is 0 if there is none.
func (s *Scratch) After(previous int64) (number int64, item []byte, err error) {
	const sql = `SELECT number, item FROM items WHERE number > $1 ORDER BY number LIMIT 1`
	err = s.run(sql, []driver.Value{previous}, func(row []driver.Value) error {
		number, item = row[0].(int64), row[1].([]byte)
		return nil
	})
	return number, item, err
}

func (s *Scratch) run(sql string, args []driver.Value, each rowFunc) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == nil {
		return ErrClosed
	}
	if _, err := s.conn.one(statement{sql: sql, args: args}, each); err != nil {
		return fmt.Errorf("a temporary file cannot be used; set TMPDIR to a folder that has room: %w", err)
	}
	return nil
}

// Close frees it.
func (s *Scratch) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn != nil {
		s.conn.close()
		s.conn = nil
	}
}

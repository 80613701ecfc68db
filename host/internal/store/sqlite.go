package store

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// A folder's store is one SQLite file in WAL mode. A process has one connection that writes, under SQLite's lock on the whole
// file, and a pool that reads. The file's data_version tells the writer whether another process has committed since it did.

// DatabaseFile is the name of the database in a store's folder.
const DatabaseFile = "agentl.db"

const maxIdleReaders = 16

// sqliteDB speaks to the driver directly: database/sql would cost more than the statements do.
type sqliteDB struct {
	FlagFolder
	dsn string

	mu     sync.Mutex
	idle   []*sqliteConn
	closed bool

	writer      *sqliteConn
	dataVersion int64

	// These serve UpdateUnsynced. The writer skips its syncs, is to skip the next one, or has skipped one since the last Sync.
	skips, skipNext bool
	behind          atomic.Bool
	syncing         sync.Mutex
	logPath         string
}

// Syncing a file's data and size, without its times, is as durable and takes half as long. Some systems cannot.
var preferFdatasync = sync.OnceFunc(func() { _, _ = sqlite.Fdatasync(true) })

func (s *Store) openSQLite(ctx context.Context, dir string) error {
	s.name, s.dir = dir, dir
	if err := os.MkdirAll(filepath.Join(dir, agentsFolder), 0o700); err != nil {
		return err
	}
	// SQLite would make the file readable by all. It gives its other files this one's permissions.
	path := filepath.Join(dir, DatabaseFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := CreateFile(path, nil); err != nil {
			return err
		}
	}
	preferFdatasync()
	dsn := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	s.db = &sqliteDB{FlagFolder: FlagFolder(dir), dsn: dsn.String(), logPath: path + "-wal"}
	return s.migrate(ctx)
}

func (db *sqliteDB) connect(ctx context.Context) (*sqliteConn, error) {
	db.mu.Lock()
	if db.closed {
		db.mu.Unlock()
		return nil, ErrClosed
	}
	if last := len(db.idle) - 1; last >= 0 {
		c := db.idle[last]
		db.idle = db.idle[:last]
		db.mu.Unlock()
		return c, nil
	}
	db.mu.Unlock()
	raw, err := (&sqlite.Driver{}).Open(db.dsn)
	if err != nil {
		return nil, err
	}
	c := &sqliteConn{db: db, raw: raw, prepared: map[string]sqliteStmt{}}
	const settings = `PRAGMA busy_timeout = 30000; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY`
	if err := c.script(ctx, settings); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (db *sqliteDB) beginRead(ctx context.Context) (conn, error) {
	c, err := db.connect(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := c.one(statement{sql: "BEGIN"}, nil); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (db *sqliteDB) beginMigration(ctx context.Context) (conn, error) {
	if err := db.lock(ctx, "PRAGMA journal_mode = WAL"); err != nil {
		return nil, err
	}
	c, _, err := db.beginWrite(ctx, nil)
	return c, err
}

func (db *sqliteDB) beginWrite(ctx context.Context, _ []string) (conn, lockInfo, error) {
	if err := db.applySync(ctx); err != nil {
		return nil, lockInfo{}, err
	}
	if err := db.lock(ctx, "BEGIN IMMEDIATE"); err != nil {
		return nil, lockInfo{}, err
	}
	held := lockInfo{everyone: true}
	_, err := db.writer.one(statement{sql: "PRAGMA data_version"}, func(row []driver.Value) error {
		version := row[0].(int64)
		held.forget, db.dataVersion = version != db.dataVersion, version
		return nil
	})
	if err != nil {
		db.writer.end(false)
	}
	return db.writer, held, err
}

// lock runs a statement that needs the write lock. SQLite's own waiting sleeps for up to 100 ms
// between tries, which would let a busy process starve the others.
func (db *sqliteDB) lock(ctx context.Context, sql string) error {
	if db.writer == nil {
		c, err := db.connect(ctx)
		if err != nil {
			return err
		}
		// The cache is small, since it fills up with records that nobody reads, at twice their size in memory. A commit that saves
		// an index of tallies outgrows it, and would write some of its pages twice. So the cache may grow for that.
		if err := c.script(ctx, "PRAGMA busy_timeout = 0; PRAGMA cache_size = -1024; PRAGMA cache_spill = -8192"); err != nil {
			c.close()
			return err
		}
		c.writes, db.writer = true, c
	}
	for start := time.Now(); ; {
		_, err := db.writer.one(statement{sql: sql}, nil)
		if err == nil {
			return nil
		}
		waited := time.Since(start)
		if !errors.Is(db.classify(err), ErrBusy) || waited > longestWait || ctx.Err() != nil {
			return err
		}
		time.Sleep(rand.N(200*time.Microsecond + min(waited/50, 5*time.Millisecond)))
	}
}

func (*sqliteDB) dialect(schema string) string {
	return strings.ReplaceAll(schema, "/* WITHOUT ROWID */", "WITHOUT ROWID")
}

func (*sqliteDB) classify(err error) error {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return nil
	}
	if failure.Code() == sqlite3.SQLITE_IOERR_SHMSIZE {
		return ErrFull
	}
	switch failure.Code() & 0xff {
	case sqlite3.SQLITE_FULL:
		return ErrFull
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM, sqlite3.SQLITE_CANTOPEN:
		return ErrReadOnly
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return ErrDamaged
	case sqlite3.SQLITE_BUSY:
		return ErrBusy
	case sqlite3.SQLITE_CONSTRAINT:
		return ErrConflict
	}
	return nil
}

func (db *sqliteDB) close() {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, c := range db.idle {
		c.close()
	}
	if db.writer != nil {
		db.writer.close()
	}
	db.idle, db.closed = nil, true
}

type sqliteConn struct {
	db       *sqliteDB
	raw      driver.Conn
	writes   bool
	prepared map[string]sqliteStmt
	args     []driver.NamedValue
}

type sqliteStmt interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

func (c *sqliteConn) run(ctx context.Context, queued []statement, last statement, each rowFunc) (int64, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	for _, s := range queued {
		if _, err := c.one(s, nil); err != nil {
			return 0, queuedError{err}
		}
	}
	return c.one(last, each)
}

// prepare compiles a statement once for each connection.
func (c *sqliteConn) prepare(s statement) (sqliteStmt, error) {
	key := cmp.Or(s.into, s.sql)
	if stmt, ok := c.prepared[key]; ok {
		return stmt, nil
	}
	sql := s.sql
	if s.into != "" {
		// Several rows in a statement gain nothing where there is no server. The driver binds `?` faster than it does `$1`.
		sql = "INSERT INTO " + s.into + " VALUES (?" + strings.Repeat(", ?", len(s.args)-1) + ")"
	}
	fresh, err := c.raw.Prepare(sql)
	if err != nil {
		return nil, err
	}
	stmt := fresh.(sqliteStmt)
	c.prepared[key] = stmt
	return stmt, nil
}

func (c *sqliteConn) one(s statement, each rowFunc) (int64, error) {
	stmt, err := c.prepare(s)
	if err != nil {
		return 0, err
	}
	c.args = c.args[:0]
	for i, arg := range s.args {
		c.args = append(c.args, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	if each == nil {
		result, err := stmt.ExecContext(context.Background(), c.args)
		if err != nil {
			return 0, err
		}
		return result.RowsAffected()
	}
	rows, err := stmt.QueryContext(context.Background(), c.args)
	if err != nil {
		return 0, err
	}
	row := make([]driver.Value, len(rows.Columns()))
	for err = rows.Next(row); err == nil && each(row) == nil; {
		err = rows.Next(row)
	}
	closeErr := rows.Close()
	if err == nil || errors.Is(err, io.EOF) {
		err = closeErr
	}
	return 0, err
}

func (c *sqliteConn) script(_ context.Context, sql string) error {
	_, err := c.raw.(driver.ExecerContext).ExecContext(context.Background(), sql, nil)
	return err
}

func (c *sqliteConn) end(committed bool) {
	if !committed {
		_, _ = c.one(statement{sql: "ROLLBACK"}, nil) // after some failures SQLite has rolled back already
	}
	if c.writes {
		return
	}
	c.db.mu.Lock()
	defer c.db.mu.Unlock()
	if c.db.closed || len(c.db.idle) == maxIdleReaders {
		c.close()
	} else {
		c.db.idle = append(c.db.idle, c)
	}
}

func (c *sqliteConn) close() {
	for _, stmt := range c.prepared {
		stmt.Close()
	}
	c.raw.Close()
}

package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"time"
)

// Scrub removes what deleted and changed rows have left in a folder's files. It writes the whole database anew, and holds up
// writers meanwhile. On PostgreSQL it does nothing, since the files are the server's.
func (s *Store) Scrub(ctx context.Context) error {
	db, inFolder := s.db.(*sqliteDB)
	if !inFolder {
		return nil
	}
	return s.explain(db.scrub(ctx))
}

// scrub does not rely on SQLite's secure_delete, which would miss the copies that earlier writes left as they moved rows about.
func (db *sqliteDB) scrub(ctx context.Context) error {
	c, err := db.connect(ctx)
	if err != nil {
		return err
	}
	defer c.close()
	if err := c.script(ctx, `PRAGMA temp_store = FILE; VACUUM`); err != nil { // or else the copy is made in memory
		return err
	}
	return c.emptyLog(ctx)
}

// emptyLog tries again and again, since SQLite does not wait for another process that is copying the log into the database.
func (c *sqliteConn) emptyLog(ctx context.Context) error {
	const patience, pause = 30 * time.Second, 20 * time.Millisecond
	for start := time.Now(); time.Since(start) < patience; time.Sleep(pause) {
		var busy bool
		_, err := c.one(statement{sql: `PRAGMA wal_checkpoint(TRUNCATE)`}, func(row []driver.Value) error {
			busy = row[0] != int64(0)
			return nil
		})
		if err != nil || !busy {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return errors.New("another process is still reading the database as it was")
}

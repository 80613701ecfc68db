package store

import (
	"context"
	"crypto/rand"
	"embed"
	"fmt"
	"io/fs"
	"strings"
)

// Version is the format that this program reads and writes. The files of schema/N lead to it from N-1.
const Version = 2

//go:embed schema
var schema embed.FS

type format struct {
	Version int
	ID      string
}

const formatQuery = `SELECT version, id FROM store_format`

// migrate brings the store to this Version.
func (s *Store) migrate(ctx context.Context) error {
	found, err := Read(ctx, s, "", func(tx *Tx) (format, error) { return One[format](tx, formatQuery) })
	// A new store has no such table. Any other failure comes again below.
	if err != nil || found.Version < Version {
		if found, err = s.upgrade(ctx); err != nil {
			return err
		}
	}
	s.id = found.ID
	if found.Version > Version {
		cause := fmt.Errorf("its format is %d, and this one knows up to %d", found.Version, Version)
		return &Error{Store: s.name, Kind: ErrTooNew, Cause: cause}
	}
	return nil
}

func (s *Store) upgrade(ctx context.Context) (found format, err error) {
	c, err := s.db.beginMigration(ctx)
	if err != nil {
		return found, err
	}
	tx := &Tx{session: &session{store: s, ctx: ctx, conn: c, writable: true}}
	defer tx.end()
	if err := c.script(ctx, `CREATE TABLE IF NOT EXISTS store_format (version BIGINT NOT NULL, id TEXT NOT NULL)`); err != nil {
		return found, err
	}
	found, exists, err := Find[format](tx, formatQuery)
	if err != nil || found.Version >= Version {
		return found, err
	}
	if !exists {
		found.ID = strings.ToLower(rand.Text())
		tx.Queue(`INSERT INTO store_format VALUES (0, $1)`, found.ID)
	}
	for ; found.Version < Version; found.Version++ {
		if err := s.applySchema(ctx, c, found.Version+1); err != nil {
			return found, err
		}
	}
	if err := s.db.guidePlanner(tx); err != nil {
		return found, err
	}
	tx.Queue(`UPDATE store_format SET version = $1`, Version)
	return found, tx.commit()
}

func (s *Store) applySchema(ctx context.Context, c conn, version int) error {
	topics, err := fs.Glob(schema, fmt.Sprintf("schema/%d/*.sql", version))
	if err != nil {
		return err
	}
	for _, topic := range topics {
		text, err := schema.ReadFile(topic)
		if err != nil {
			return err
		}
		if err := c.script(ctx, s.db.dialect(string(text))); err != nil {
			return fmt.Errorf("%s: %w", topic, err)
		}
	}
	return nil
}

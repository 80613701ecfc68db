package store

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// This file keeps a process on the primary. After a failover the old address may still answer, as a standby, and a
// connection to it would refuse every write for as long as it is kept. So each new connection asks whether it can write,
// and tries the URL's next host if not; and a write that is refused as read-only drops the connections that there are.
// Until a primary is found, the store counts as unreachable, which callers wait out.

// readOnlyTransaction is the SQLSTATE of a write on a standby.
const readOnlyTransaction = "25006"

// connect opens the pool on a server that can be written. If the URL leads only to standbys, it takes one, to read from.
func (db *postgresDB) connect(ctx context.Context, config *pgxpool.Config) error {
	onPrimary := config.Copy()
	if onPrimary.ConnConfig.ValidateConnect == nil { // otherwise the URL has a target_session_attrs of its own
		onPrimary.ConnConfig.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	err := db.openPool(ctx, onPrimary)
	if !errors.Is(err, pgconn.ErrReadOnlyConnection) {
		db.followsPrimary = true
		return err
	}
	db.pool.Close()
	return db.openPool(ctx, config)
}

func (db *postgresDB) openPool(ctx context.Context, config *pgxpool.Config) (err error) {
	if db.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return err
	}
	return db.pool.Ping(ctx)
}

// isStandby reports whether err says that the server which was the primary takes no more writes.
func (db *postgresDB) isStandby(err error) bool {
	failure, answered := errors.AsType[*pgconn.PgError](err)
	return db.followsPrimary && answered && failure.Code == readOnlyTransaction
}

// leaveStandby drops the pool's connections if err says that they lead to a standby. It returns err.
func (db *postgresDB) leaveStandby(err error) error {
	if db.isStandby(err) {
		db.pool.Reset()
	}
	return err
}

// Probe commits a write that leaves nothing behind, by the way that every action takes. It returns when ctx ends at the latest.
func (s *Store) Probe(ctx context.Context) error {
	lock := fold("probe " + rand.Text()) // which no other process waits for
	done := make(chan error, 1)
	go func() {
		done <- s.Update(ctx, lock, func(tx *Tx) error {
			tx.Queue(`DELETE FROM store_locks WHERE id = $1`, lock)
			return nil
		})
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

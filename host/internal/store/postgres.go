package store

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// On PostgreSQL a process has one connection that writes and a pool that reads. A writer locks one row of store_locks for each
// of its agents, so processes that serve different agents do not wait for each other. The same statement brings back the
// agents' flags and the server's time, and tells whether another process has written for them since this one did.

type postgresDB struct {
	pool   *pgxpool.Pool
	writer *pgx.Conn
	stamps map[string]int64 // what this process last wrote into each lock
	// followsPrimary says that new connections pass over a server that cannot be written. See failover.go.
	followsPrimary bool
}

// Pool returns the connections of a PostgreSQL store, and nil for a folder.
func (s *Store) Pool() *pgxpool.Pool {
	if db, ok := s.db.(*postgresDB); ok {
		return db.pool
	}
	return nil
}

var errBadURL = errors.New("the state's URL cannot be used; write postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=…, " +
	"with any of : / ? # @ % in the password percent-encoded")

// passwordSpills reports whether a stray mark would turn part of the URL's password into a host or a database.
func passwordSpills(url string) bool {
	_, rest, _ := strings.Cut(url, "://")
	if strings.Count(rest, "@") > 1 {
		return true
	}
	user, _, found := strings.Cut(rest, "@")
	return found && strings.Contains(user, ":") && strings.ContainsAny(user, "/?#")
}

// setsPoolSize parses the URL as a single connection's, since the pool's parser consumes the setting.
func setsPoolSize(url string) bool {
	config, err := pgconn.ParseConfig(url)
	return err == nil && config.RuntimeParams["pool_max_conns"] != ""
}

func (s *Store) openPostgres(ctx context.Context, url string) error {
	config, err := pgxpool.ParseConfig(url)
	if err != nil || passwordSpills(url) {
		return errBadURL // the parser's message may repeat the password
	}
	c := config.ConnConfig
	s.name = fmt.Sprintf("postgres://%s@%s/%s", c.User, net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))), c.Database)
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, 10*time.Second)
	c.RuntimeParams["application_name"] = cmp.Or(c.RuntimeParams["application_name"], "agentl")
	if !setsPoolSize(url) {
		config.MaxConns = 10
	}
	db := &postgresDB{}
	s.db = db
	if err := db.connect(ctx, config); err != nil {
		return err
	}
	if err := s.migrate(ctx); err != nil {
		return err
	}
	if s.dir = cmp.Or(s.dir, os.Getenv("AGENTL_LOCAL_STATE")); s.dir == "" {
		if s.dir, err = userStateDir(); err != nil {
			return err
		}
	}
	if s.dir, err = filepath.Abs(filepath.Join(s.dir, "postgres-"+filepath.Base(s.id))); err != nil {
		return err
	}
	return os.MkdirAll(filepath.Join(s.dir, agentsFolder), 0o700)
}

// persist tries again while the server cannot be reached, so that a restart costs only time.
func persist[T any](ctx context.Context, db *postgresDB, try func() (T, error)) (T, error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 10*time.Millisecond, 500*time.Millisecond
	return backoff.Retry(ctx, func() (T, error) {
		result, err := try()
		if err != nil && !errors.Is(db.classify(err), ErrUnreachable) {
			err = backoff.Permanent(err)
		}
		return result, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(longestWait))
}

func (db *postgresDB) begin(ctx context.Context, sql string) (conn, error) {
	return persist(ctx, db, func() (conn, error) {
		pooled, err := db.pool.Acquire(ctx)
		if err != nil {
			return nil, err
		}
		c := &postgresConn{Conn: pooled.Conn(), release: pooled.Release}
		if err := c.script(ctx, sql); err != nil {
			c.end(false)
			return nil, err
		}
		return c, nil
	})
}

func (db *postgresDB) beginRead(ctx context.Context) (conn, error) {
	return db.begin(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
}

func (db *postgresDB) beginMigration(ctx context.Context) (conn, error) {
	return db.begin(ctx, "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(hashtext('agentl migration'))")
}

// writerSettings make commits durable whatever the server's default, and take a frozen process's locks away.
const writerSettings = `
	SET idle_in_transaction_session_timeout = '5s';
	SET lock_timeout = '30s';
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

// lockAgents leaves a stamp in each lock. Finding its own last stamp tells a writer that its cache still holds.
const lockAgents = `
	INSERT INTO store_locks AS held (id, stamp, previous) SELECT unnest($1::text[]), $2, 0
	ON CONFLICT (id) DO UPDATE SET stamp = $2, previous = held.stamp
	RETURNING id, previous, COALESCE((SELECT word FROM store_flags WHERE store_flags.id = held.id), ''), clock_timestamp()`

func (db *postgresDB) beginWrite(ctx context.Context, agents []string) (conn, lockInfo, error) {
	held, err := persist(ctx, db, func() (lockInfo, error) {
		if err := db.connectWriter(ctx); err != nil {
			return lockInfo{}, err
		}
		held, err := db.lock(ctx, agents)
		if db.isStandby(err) {
			db.writer.Close(ctx)
		}
		return held, db.leaveStandby(err)
	})
	return &postgresConn{Conn: db.writer}, held, err
}

func (db *postgresDB) connectWriter(ctx context.Context) error {
	if db.writer != nil && !db.writer.IsClosed() {
		return nil
	}
	c, err := pgx.ConnectConfig(ctx, db.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	if _, err := c.Exec(ctx, writerSettings); err != nil {
		c.Close(ctx)
		return err
	}
	db.writer = c
	return nil
}

func (db *postgresDB) lock(ctx context.Context, agents []string) (lockInfo, error) {
	held := lockInfo{flags: make(map[string]string, len(agents))}
	if db.stamps == nil || len(db.stamps) > maxCachedAgents {
		db.stamps = map[string]int64{}
	}
	stamp := rand.Int64() | 1
	c := &postgresConn{Conn: db.writer}
	begin := []statement{{sql: "BEGIN ISOLATION LEVEL READ COMMITTED"}}
	_, err := c.run(ctx, begin, statement{sql: lockAgents, args: []driver.Value{agents, stamp}}, func(row []driver.Value) error {
		agent, previous := row[0].(string), row[1].(int64)
		if previous == 0 || previous != db.stamps[agent] {
			held.disturbed = append(held.disturbed, agent)
		}
		db.stamps[agent], held.flags[agent], held.now = stamp, row[2].(string), row[3].(time.Time)
		return nil
	})
	if err != nil {
		c.end(false)
	}
	return held, err
}

func (db *postgresDB) readFlag(ctx context.Context, agent string) (word string, err error) {
	err = db.pool.QueryRow(ctx, `SELECT word FROM store_flags WHERE id = $1`, agent).Scan(&word)
	if errors.Is(err, pgx.ErrNoRows) {
		return "", ErrNoFlag
	} else if err != nil && errors.Is(db.classify(err), ErrUnreachable) {
		return "", fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return word, err
}

func (db *postgresDB) makeFlag(tx *Tx, word, _ string) error {
	made, err := tx.Exec(`INSERT INTO store_flags (id, word) VALUES ($1, $2) ON CONFLICT DO NOTHING`, fold(tx.agent), word)
	if made > 0 {
		tx.flags[fold(tx.agent)] = word
	}
	return err
}

func (db *postgresDB) setFlag(ctx context.Context, agent, word string) error {
	_, err := persist(ctx, db, func() (pgconn.CommandTag, error) {
		const upsert = `INSERT INTO store_flags (id, word) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET word = $2`
		tag, err := db.pool.Exec(ctx, upsert, agent, word)
		return tag, db.leaveStandby(err)
	})
	return err
}

func (*postgresDB) dialect(schema string) string { return schema }

// guidePlanner has nothing to do, since the server gathers statistics of its own.
func (*postgresDB) guidePlanner(*Tx) error { return nil }

// classify goes by the SQLSTATE codes of PostgreSQL's manual.
func (db *postgresDB) classify(err error) error {
	if db.isStandby(err) {
		return ErrUnreachable // the primary is elsewhere, or is about to be promoted
	}
	failure, answered := errors.AsType[*pgconn.PgError](err)
	if !answered {
		_, network := errors.AsType[net.Error](err)
		_, connecting := errors.AsType[*pgconn.ConnectError](err)
		if network || connecting || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || pgconn.SafeToRetry(err) {
			return ErrUnreachable
		}
		return nil
	}
	switch code := failure.Code; {
	case code == "53100":
		return ErrFull
	case code == readOnlyTransaction, code == "42501":
		return ErrReadOnly
	case code == "XX001", code == "XX002":
		return ErrDamaged
	case code == "55P03":
		return ErrBusy
	case strings.HasPrefix(code, "23"):
		return ErrConflict
	case strings.HasPrefix(code, "08"), strings.HasPrefix(code, "57P"), code == "25P03", code == "53300":
		return ErrUnreachable
	}
	return nil
}

func (db *postgresDB) close() {
	if db.writer != nil {
		db.writer.Close(context.Background())
	}
	if db.pool != nil {
		db.pool.Close()
	}
}

package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// Presence tells whether the process that holds a run is still there. In a folder each process locks a file, which the system
// frees when it ends. On PostgreSQL it renews a row that lapses.

// Register returns an id under which this Store is Present to every process until it is closed, or its process ends.
// Every call returns the same id. Do not call it inside a transaction.
func (s *Store) Register(ctx context.Context) (string, error) {
	p := Attached(s, func(*Store) *presence { return &presence{id: strings.ToLower(rand.Text())} })
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leave == nil {
		leave, err := s.db.register(ctx, p.id)
		if err != nil {
			return "", s.explain(err)
		}
		p.leave = leave
	}
	return p.id, nil
}

// Present reports whether the holder of an id from Register is still there. In a folder the answer is exact,
// at once, and a frozen process is present. On PostgreSQL a holder is absent after presenceTimeout without a heartbeat,
// and may come back, so what it held must be fenced.
func (tx *Tx) Present(id string) (bool, error) {
	if id == "" {
		return false, nil
	}
	present, err := tx.store.db.present(tx, id)
	return present, tx.store.explain(err)
}

// presenceTimeout is how long a holder on PostgreSQL stays present after its last heartbeat.
const presenceTimeout = 5 * time.Second

type presence struct {
	id    string
	mu    sync.Mutex
	leave func()
}

func (p *presence) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leave != nil {
		p.leave()
	}
	return nil
}

func (db *sqliteDB) presenceFile(id string) string {
	return filepath.Join(string(db.FlagFolder), "processes", filepath.Base(id))
}

// register locks a file, which the system frees when the process ends. Nobody knows its name before it is locked.
func (db *sqliteDB) register(_ context.Context, id string) (func(), error) {
	lock := flock.New(db.presenceFile(id))
	if err := os.MkdirAll(filepath.Dir(lock.Path()), 0o700); err != nil {
		return nil, err
	}
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	return func() {
		lock.Close()
		os.Remove(lock.Path())
	}, nil
}

func (db *sqliteDB) present(_ *Tx, id string) (bool, error) {
	lock := flock.New(db.presenceFile(id), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if free {
		lock.Close()
		os.Remove(lock.Path())
	}
	return !free, err
}

const postgresNow = `CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT)`

func (db *postgresDB) register(ctx context.Context, id string) (func(), error) {
	send := func(ctx context.Context, sql string, args ...any) error {
		ctx, cancel := context.WithTimeout(ctx, presenceTimeout)
		defer cancel()
		_, err := db.pool.Exec(ctx, sql, args...)
		return err
	}
	beat := func(ctx context.Context) (struct{}, error) {
		return struct{}{}, send(ctx, `INSERT INTO store_presence (id, until) VALUES ($1, `+postgresNow+` + $2)
			ON CONFLICT (id) DO UPDATE SET until = excluded.until`, id, presenceTimeout.Microseconds())
	}
	if _, err := persist(ctx, db, func() (struct{}, error) { return beat(ctx) }); err != nil {
		return nil, err
	}
	beating, stop := context.WithCancel(context.Background())
	var heart sync.WaitGroup
	heart.Go(func() {
		for tick := time.Tick(presenceTimeout / 5); ; {
			select {
			case <-tick:
				_, _ = beat(beating) // a missed beat is made up for by the next
			case <-beating.Done():
				return
			}
		}
	})
	return func() {
		stop()
		heart.Wait()
		_ = send(context.Background(), `DELETE FROM store_presence WHERE id = $1 OR until < `+postgresNow, id) // or else it lapses
	}, nil
}

func (*postgresDB) present(tx *Tx, id string) (bool, error) {
	return One[bool](tx, `SELECT EXISTS (SELECT 1 FROM store_presence WHERE id = $1 AND until > `+postgresNow+`)`, id)
}

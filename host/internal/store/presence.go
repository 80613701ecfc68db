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
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
)

// Presence tells whether the process that holds a run is still there. In a folder each process locks a file, which the system
// frees when it ends. On PostgreSQL it renews a row that lapses.
//
// A process that is frozen for long enough is taken for dead, and nobody can tell it so. It must know by itself: see Term.

// Register returns an id under which this Store is Present to every process until it is closed, or its process ends.
// Every call returns the same id. Do not call it inside a transaction.
func (s *Store) Register(ctx context.Context) (string, error) {
	p := s.presence()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leave == nil {
		leave, err := s.db.register(ctx, p)
		if err != nil {
			return "", s.explain(err)
		}
		p.leave = leave
	}
	return p.id, nil
}

func (s *Store) presence() *presence {
	return Attached(s, func(*Store) *presence { return &presence{id: strings.ToLower(rand.Text())} })
}

// Term is a stretch of time in which a process has been Present without a gap. While it holds, nobody can have taken
// the process for dead since it began. In a folder it lasts as long as the process.
type Term struct {
	ends atomic.Pointer[time.Time] // nil is never
}

// Holds asks only this machine's clocks, both of them: the monotonic one may stand still while the machine sleeps.
func (t *Term) Holds() bool {
	ends := t.ends.Load()
	if ends == nil {
		return true
	}
	now := time.Now()
	return now.Before(*ends) && now.Round(0).Before(ends.Round(0))
}

// Term returns the term that holds now. After a gap, it waits for the heartbeat that begins the next one.
func (s *Store) Term(ctx context.Context) (*Term, error) {
	if _, err := s.Register(ctx); err != nil {
		return nil, err
	}
	for {
		if term := s.presence().term.Load(); term.Holds() {
			return term, nil
		}
		select {
		case <-ctx.Done():
			return nil, &Error{Store: s.name, Kind: ErrUnreachable, Cause: context.Cause(ctx)}
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Lapse is for simulations. It does what a long freeze does on PostgreSQL, at once and on either database: the term ends,
// and this Store is absent while meanwhile runs, which must use another. It is back once it next calls Register or Term.
func (s *Store) Lapse(meanwhile func()) {
	p := s.presence()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.depart()
	meanwhile()
}

// AwaitVerdict returns once it is plain whether a holder lives: it has sent another heartbeat, or is absent.
// In a folder that is always plain.
func (s *Store) AwaitVerdict(ctx context.Context, id string) error {
	if s.Pool() == nil {
		return nil
	}
	for first := int64(0); ; {
		until, err := Read(ctx, s, "", func(tx *Tx) (int64, error) {
			return One[int64](tx, `SELECT max(until) FROM store_presence WHERE id = $1 AND until > `+postgresNow, id)
		})
		if first == 0 {
			first = until
		}
		if err != nil || until == 0 || until != first {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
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

// termLength is how long a heartbeat extends a term, from the moment that it was sent. It is shorter than presenceTimeout,
// so that a holder stops before anybody takes it for dead, also if the two clocks do not run quite alike.
const termLength = presenceTimeout - time.Second

type presence struct {
	id    string
	term  atomic.Pointer[Term]
	mu    sync.Mutex
	leave func()
}

func (p *presence) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.depart()
	return nil
}

// depart is called with mu held.
func (p *presence) depart() {
	if p.leave != nil {
		p.leave()
		p.leave = nil
		p.term.Load().ends.Store(&time.Time{})
	}
}

// extend follows a heartbeat that the server has taken. One that came too late begins a new term.
func (p *presence) extend(sent time.Time) {
	term := p.term.Load()
	if term == nil || !term.Holds() {
		term = &Term{}
	}
	ends := sent.Add(termLength)
	term.ends.Store(&ends)
	p.term.Store(term)
}

func (db *sqliteDB) presenceFile(id string) string {
	return filepath.Join(string(db.FlagFolder), "processes", filepath.Base(id))
}

// register locks a file, which the system frees when the process ends. Nobody knows its name before it is locked.
func (db *sqliteDB) register(_ context.Context, p *presence) (func(), error) {
	lock := flock.New(db.presenceFile(p.id))
	if err := os.MkdirAll(filepath.Dir(lock.Path()), 0o700); err != nil {
		return nil, err
	}
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	p.term.Store(&Term{})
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

func (db *postgresDB) register(ctx context.Context, p *presence) (func(), error) {
	send := func(ctx context.Context, sql string, args ...any) error {
		ctx, cancel := context.WithTimeout(ctx, presenceTimeout)
		defer cancel()
		_, err := db.pool.Exec(ctx, sql, args...)
		return db.leaveStandby(err)
	}
	beat := func(ctx context.Context) (struct{}, error) {
		sent := time.Now()
		err := send(ctx, `INSERT INTO store_presence (id, until) VALUES ($1, `+postgresNow+` + $2)
			ON CONFLICT (id) DO UPDATE SET until = excluded.until`, p.id, presenceTimeout.Microseconds())
		if err == nil {
			p.extend(sent)
		}
		return struct{}{}, err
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
		_ = send(context.Background(), `DELETE FROM store_presence WHERE id = $1 OR until < `+postgresNow, p.id) // or else it lapses
	}, nil
}

func (*postgresDB) present(tx *Tx, id string) (bool, error) {
	return One[bool](tx, `SELECT EXISTS (SELECT 1 FROM store_presence WHERE id = $1 AND until > `+postgresNow+`)`, id)
}

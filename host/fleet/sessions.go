package fleet

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/metrics"
	"github.com/agentl-dev/agentl/host/internal/run/pace"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/layers"
)

// Session is an agent that is open on a worker. It is used by many goroutines at once.
type Session interface {
	// Run takes a record as far as it can go. If its key has a run, that goes on or is skipped.
	// Source is the digest of the files that it was submitted with.
	Run(ctx context.Context, record input.Record, source string) (Progress, error)
	// Resume takes a parked run as far as it can go.
	Resume(ctx context.Context, run string) (Progress, error)
	// Notify has the notifications that are due sent, and does not wait for that.
	Notify(context.Context) error
	// Err is not nil once the session can act no more.
	Err() error
	Close() error
}

// counted is a Session that can count what its runs do.
type counted interface{ CountInto(*metrics.Activity) }

// Progress is how an attempt left a record.
type Progress = pace.Progress

// Opener opens the agent of a job.
type Opener func(context.Context, Job) (Session, error)

const (
	// idleFor is how long an agent with no work stays open, with its tools' processes and its watcher.
	idleFor = 30 * time.Second
	// failureLasts keeps a long queue from opening a broken agent again for every record.
	failureLasts = time.Second
)

// sessions keeps each job's agent open while records come for it.
type sessions struct {
	store *store.Store
	open  Opener
	log   *slog.Logger
	// activity outlasts the sessions, so that no counter starts again when an agent is opened anew.
	activity metrics.Activity

	mu      sync.Mutex
	current map[Job]*lent
	closing sync.WaitGroup
}

type lent struct {
	Session
	opening sync.Once
	err     error
	serial  int // of the signed stack, just before it was opened

	users    int
	opened   time.Time // zero until it is
	returned time.Time
}

func (l *lent) spent() bool {
	switch {
	case l.opened.IsZero():
		return false
	case l.err != nil:
		return time.Since(l.opened) > failureLasts
	}
	return l.Err() != nil
}

func (s *sessions) with(ctx context.Context, job Job, fn func(Session) (Progress, error)) (Progress, error) {
	l := s.borrow(job)
	defer s.giveBack(job, l)
	l.opening.Do(func() {
		if l.serial, l.err = store.Read(ctx, s.store, job.Agent, layers.Serial); l.err == nil {
			l.Session, l.err = s.open(context.WithoutCancel(ctx), job)
		}
		if session, counts := l.Session.(counted); counts {
			session.CountInto(&s.activity)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		l.opened = time.Now()
	})
	if l.err != nil {
		return Progress{}, l.err
	}
	return fn(l.Session)
}

func (s *sessions) borrow(job Job) *lent {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.current[job]
	if l != nil && l.spent() {
		s.retire(job, l)
		l = nil
	}
	if l == nil {
		l = &lent{}
		s.current[job] = l
	}
	l.users++
	return l
}

func (s *sessions) giveBack(job Job, l *lent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l.users, l.returned = l.users-1, time.Now()
	if s.current[job] != l {
		s.closeIfUnused(job, l)
	}
}

func (s *sessions) retire(job Job, l *lent) {
	delete(s.current, job)
	s.closeIfUnused(job, l)
}

func (s *sessions) closeIfUnused(job Job, l *lent) {
	if l.users > 0 || l.err != nil || l.Session == nil {
		return
	}
	s.closing.Go(func() {
		if err := l.Close(); err != nil {
			s.log.Warn("closing an agent failed", "agent", job.Agent, "error", err)
		}
	})
}

// renew retires the sessions of agents that have been signed again, so that their next records run from the new layers.
func (s *sessions) renew(ctx context.Context) error {
	s.mu.Lock()
	open := maps.Clone(s.current)
	maps.DeleteFunc(open, func(_ Job, l *lent) bool { return l.opened.IsZero() })
	s.mu.Unlock()
	for job, l := range open {
		serial, err := store.Read(ctx, s.store, job.Agent, layers.Serial)
		if ctx.Err() != nil {
			return err
		}
		s.mu.Lock()
		if (err != nil || serial != l.serial) && s.current[job] == l {
			s.retire(job, l)
		}
		s.mu.Unlock()
	}
	return nil
}

// prune closes the sessions that are spent, or have been idle for so long.
func (s *sessions) prune(idle time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for job, l := range s.current {
		if l.users == 0 && (l.spent() || time.Since(l.returned) >= idle) {
			s.retire(job, l)
		}
	}
}

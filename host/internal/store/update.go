package store

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"
)

// Group commit. A sync costs far more than the statements before it, so concurrent writers share one:
//
//  1. A caller who finds the writer idle becomes the leader. The others wait in a queue.
//  2. The leader locks the agents of all who wait, and runs their functions in turn in one transaction (session.go).
//     It also takes in those who arrive meanwhile, if it holds their locks.
//  3. It commits, wakes each caller with its result, and passes the lead to the first who is still waiting.
//
// A function that fails is undone alone. A commit that fails does so for all who shared it.

// Update runs fn, once, while no other writer of the agent runs in any process. If fn returns nil, its
// writes are on disk when Update returns; if it returns an error, they are undone and Update returns that error.
//
// Concurrent callers share a commit, so fn may run on another caller's goroutine and holds the others up:
// it must be quick, must not wait for the outside, and must not call Update.
// Cancelling ctx withdraws only a call whose fn has not begun.
func (s *Store) Update(ctx context.Context, agent string, fn func(*Tx) error) error {
	return s.UpdateAll(ctx, []string{agent}, fn)
}

// UpdateAll is Update for several agents at once. The Tx is the first one's; Tx.For gives the others'.
func (s *Store) UpdateAll(ctx context.Context, agents []string, fn func(*Tx) error) error {
	return s.write(ctx, &request{agents: agents, fn: fn})
}

// UpdateInBulk is UpdateAll for a function that rewrites very many rows. It shares its commit with nobody, and so needs no
// savepoint, under which SQLite would keep every changed page in memory and walk through them all after each statement.
func (s *Store) UpdateInBulk(ctx context.Context, agents []string, fn func(*Tx) error) error {
	return s.write(ctx, &request{agents: agents, fn: fn, alone: true})
}

type conditionKey struct{}

// WithCondition returns a context under which every Update first runs check, in the same transaction, and fails if that does.
func WithCondition(ctx context.Context, check func(*Tx) error) context.Context {
	return context.WithValue(ctx, conditionKey{}, check)
}

func (s *Store) write(ctx context.Context, r *request) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if check, conditional := ctx.Value(conditionKey{}).(func(*Tx) error); conditional {
		fn := r.fn
		r.fn = func(tx *Tx) error {
			if err := check(tx); err != nil {
				return err
			}
			return fn(tx)
		}
	}
	leads, err := s.writer.await(ctx, r)
	if err != nil {
		return err
	}
	if leads {
		s.lead(ctx, r)
	}
	return r.err
}

// View runs fn on the store as it stood at one moment. It waits for no writer, and cannot write.
// The agent may be empty.
func (s *Store) View(ctx context.Context, agent string, fn func(*Tx) error) error {
	c, err := s.db.beginRead(ctx)
	if ctx.Err() != nil && err != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return s.explain(err)
	}
	tx := &Tx{session: &session{store: s, ctx: ctx, conn: c, now: s.Now(), cells: cells{}}, agent: agent}
	defer tx.end()
	return fn(tx)
}

// Read is View for a function that returns something.
func Read[T any](ctx context.Context, s *Store, agent string, fn func(*Tx) (T, error)) (result T, err error) {
	err = s.View(ctx, agent, func(tx *Tx) (err error) {
		result, err = fn(tx)
		return err
	})
	return result, err
}

// writer is the queue of this process's writers. No goroutine serves it: a caller who finds it idle
// leads one commit, for itself and for all who are waiting, and then passes the lead on.
type writer struct {
	mu      sync.Mutex
	waiting []*request
	led     bool
	closed  bool
	callers sync.WaitGroup
	// riders are the writes of UpdateSoon, and ride commits them if nobody else does.
	riders []*request
	ride   *time.Timer

	// These belong to the leader.
	cells    cells
	queue    []statement // empty, and kept for its room
	lastSize int
}

type request struct {
	agents   []string
	fn       func(*Tx) error
	alone    bool
	unsynced bool
	err      error
	wake     chan bool   // true to lead, false when it is done
	done     func(error) // in place of wake, for a rider
}

// maxShared bounds a commit, and with it the wait of its first caller.
const maxShared = 512

var errAbandoned = errors.New("another writer in the same commit panicked")

// await returns when r is done, or must lead.
func (w *writer) await(ctx context.Context, r *request) (leads bool, err error) {
	w.mu.Lock()
	switch {
	case w.closed:
		w.mu.Unlock()
		return false, ErrClosed
	case !w.led:
		w.led = true
		w.callers.Add(1)
		w.mu.Unlock()
		return true, nil
	}
	r.wake = make(chan bool, 1)
	w.waiting = append(w.waiting, r)
	w.mu.Unlock()
	select {
	case leads = <-r.wake:
		return leads, nil
	case <-ctx.Done():
		if len(w.take(1, func(other *request) bool { return other == r })) > 0 {
			return false, context.Cause(ctx)
		}
		return <-r.wake, nil
	}
}

// take removes from the queue the first requests, up to most, that fit.
func (w *writer) take(most int, fits func(*request) bool) (taken []*request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting = slices.DeleteFunc(w.waiting, func(r *request) bool {
		if len(taken) == most || !fits(r) {
			return false
		}
		taken = append(taken, r)
		return true
	})
	return taken
}

// handOver puts unserved requests back at the front, and passes the lead on.
func (w *writer) handOver(unserved []*request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting = slices.Insert(w.waiting, 0, unserved...)
	if len(w.waiting) == 0 {
		w.led = false
		w.callers.Done()
		return
	}
	w.waiting[0].wake <- true
	w.waiting = slices.Delete(w.waiting, 0, 1)
}

// shut turns new writers away and waits for the others. It reports whether the writer was open.
func (w *writer) shut() bool {
	w.mu.Lock()
	wasOpen := !w.closed
	w.closed = true
	w.mu.Unlock()
	w.callers.Wait()
	return wasOpen
}

// lead makes one commit, for first and for whoever can share it.
func (s *Store) lead(ctx context.Context, first *request) {
	w := &s.writer
	if w.lastSize > 1 {
		runtime.Gosched() // the last commit's callers are about to come back
	}
	shares := func(r *request) bool { return !first.alone && !r.alone }
	others := w.take(maxShared, shares)
	var riders []*request
	if !first.alone {
		riders = w.takeRiders()
	}
	if len(riders) > 0 {
		ctx = context.WithoutCancel(ctx) // they have nobody who would lead them
	}
	batch := slices.Concat(riders, []*request{first}, others)
	agents := lockOrder(batch)
	afterUnsynced := s.chooseSync(first.unsynced && len(batch) == 1 && w.lastSize <= 1)
	c, held, err := s.db.beginWrite(ctx, agents)
	if err != nil && ctx.Err() != nil {
		first.err = context.Cause(ctx)
		w.handOver(others)
		return
	}
	outcome := errAbandoned
	defer func() { w.finish(first, batch, len(riders), outcome) }()
	if err != nil {
		outcome = s.explain(err)
		return
	}
	shared := s.newCommit(context.WithoutCancel(ctx), c, held)
	defer shared.end()
	if afterUnsynced != nil {
		shared.after = append(shared.after, afterUnsynced)
	}
	covered := func(r *request) bool {
		return afterUnsynced == nil && shares(r) && (held.everyone || allLocked(r.agents, agents))
	}
	for i := 0; i < len(batch) && shared.broken == nil; i++ {
		batch[i].err = shared.serve(batch[i])
		if i == len(batch)-1 && i < maxShared {
			if len(batch)-len(riders) < w.lastSize {
				runtime.Gosched()
			}
			late := w.takeLate(covered)
			for _, r := range late {
				if r.done != nil {
					riders = append(riders, r)
				}
			}
			batch = append(batch, late...)
		}
	}
	outcome = shared.finish()
}

// allLocked reports whether each of the agents is in locked, which comes from lockOrder.
func allLocked(agents, locked []string) bool {
	for _, agent := range agents {
		if _, found := slices.BinarySearch(locked, fold(agent)); !found {
			return false
		}
	}
	return true
}

// finish tells the callers how their commit ended. A failure outranks a caller's own error,
// which may have rested on writes that are now lost.
func (w *writer) finish(leader *request, batch []*request, riders int, outcome error) {
	w.lastSize = len(batch) - riders
	for _, r := range batch {
		if outcome != nil {
			r.err = outcome
		}
		switch {
		case r.done != nil:
			r.done(r.err)
		case r != leader:
			r.wake <- false
		}
	}
	w.handOver(nil)
}

// lockOrder lists the batch's agents in the one order in which every process locks them.
func lockOrder(batch []*request) []string {
	var agents []string
	for _, r := range batch {
		for _, agent := range r.agents {
			if len(agents) == 0 || agents[len(agents)-1] != agent {
				agents = append(agents, fold(agent))
			}
		}
	}
	slices.Sort(agents)
	return slices.Compact(agents)
}

package action

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Fence keeps a process that froze with a permit in hand from using it once the run has passed to another.
//
// A run is taken only from a holder that is absent. So while the store.Term holds under which the leases were last seen,
// they are all still this process's, and that costs one look at the clock. After a gap, the leases of the actions under way
// are read again. If one is lost the whole agent is halted here, since connections and tool processes are shared by its runs.
//
// Two things ask. The sandbox calls Check before each write to a connection, a process or a file. A wallet or a builtin,
// whose effect is a transaction, has the lease checked inside it through Guard.
type Fence struct {
	store *store.Store
	agent string

	term   atomic.Pointer[store.Term]
	review sync.Mutex
	broken error // guarded by review, as is halt
	halt   func(error)

	mu     sync.Mutex
	acting map[*runs.Run]bool
}

// ErrStalled stops an agent in a process that was taken for dead.
var ErrStalled = errors.New("this process stood still for so long that it was taken for dead")

// NewFence returns the fence of one agent.
func NewFence(ctx context.Context, s *store.Store, agent string) (*Fence, error) {
	f := &Fence{store: s, agent: agent, acting: map[*runs.Run]bool{}}
	term, err := s.Term(ctx)
	f.term.Store(term)
	return f, err
}

// Enter lists a run's lease from before its action is admitted until leave is called.
func (f *Fence) Enter(run runs.Run) (leave func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.acting[&run] = true
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.acting, &run)
	}
}

// Guard returns a context under which nothing is written to the store unless the run is still this process's.
func (f *Fence) Guard(ctx context.Context, run runs.Run) context.Context {
	return store.WithCondition(ctx, func(tx *store.Tx) error {
		if f.term.Load().Holds() {
			return nil
		}
		return run.CheckLease(tx)
	})
}

// Check returns nil if every action under way still has its lease. Do not call it inside a transaction.
func (f *Fence) Check() error {
	if f.term.Load().Holds() {
		return nil
	}
	f.review.Lock()
	defer f.review.Unlock()
	for f.broken == nil && !f.term.Load().Holds() {
		if err := f.renew(); err != nil {
			f.broken = fmt.Errorf("%w (%w); give the same command to go on", ErrStalled, err)
		}
	}
	if f.broken != nil && f.halt != nil {
		f.halt(f.broken)
	}
	return f.broken
}

// renew reads the leases under a new term. It takes the agent's lock, in order to come after a takeover that is under way.
func (f *Fence) renew() error {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	term, err := f.store.Term(ctx)
	if err != nil {
		return err
	}
	f.mu.Lock()
	acting := slices.Collect(maps.Keys(f.acting))
	f.mu.Unlock()
	for _, run := range acting {
		if err := f.store.Update(ctx, f.agent, run.CheckLease); err != nil {
			return err
		}
	}
	f.term.Store(term)
	return nil
}

// Patrol has halt called as soon as a lease is found lost, which must cut off all that is under way.
// Until stop, it also checks by itself, for the sake of a tool process that asks nothing of the sandbox.
func (f *Fence) Patrol(halt func(error)) (stop func() error) {
	f.review.Lock()
	defer f.review.Unlock()
	f.halt = halt
	if f.store.Pool() == nil {
		return func() error { return nil } // in a folder, a frozen process keeps its runs
	}
	ctx, cancel := context.WithCancel(context.Background())
	var patrol sync.WaitGroup
	patrol.Go(func() {
		for Sleep(ctx, 25*time.Millisecond) {
			if f.Check() != nil {
				return
			}
		}
	})
	return func() error {
		cancel()
		patrol.Wait()
		return nil
	}
}

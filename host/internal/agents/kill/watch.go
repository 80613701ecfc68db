package kill

// A process that runs an agent registers a watcher in the store, and polls the agent's flag. When the flag changes,
// the watcher cancels its context, tears down what is in flight, and marks its registration as confirmed.
// The process that kills reads those registrations to say who has stopped, and what could not be recalled.

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
)

const (
	pollFileEvery = 10 * time.Millisecond
	pollRowEvery  = 25 * time.Millisecond
	// readTimeout is how long a silent database is given before the flag counts as unreadable.
	readTimeout = 5 * time.Second
	// forgetAfter is how old the registration of an absent process must be before another clears it away.
	forgetAfter = time.Hour
	maxDrift    = time.Minute
)

// ErrClockJump stops an agent whose machine's clock was set, or slept, while it ran.
var ErrClockJump = errors.New("the clock jumped")

// Watcher heeds one agent's flag for a running process. Once it has stopped, it stays so.
type Watcher struct {
	store     *store.Store
	agent, id string
	holder    string
	ctx       context.Context
	cancel    context.CancelCauseFunc
	stopped   atomic.Pointer[error]
	read      atomic.Pointer[time.Time] // when the last reading of a row began
	maySleep  atomic.Bool
	pauses    pauseWatch
	quit      context.CancelFunc
	done      sync.WaitGroup
	closeErr  error
}

// Watch registers this process as running the agent, and polls the flag until Close.
// It returns an *Error if the agent may not act, and an *audit.BehindError if its chain has lost records.
//
// When the watcher stops, it cancels its Context and calls teardown, once, on a goroutine of its own. That must end
// all that the process has in flight for the agent, and describe what it could not recall; its return confirms
// a kill. It may be nil, and must not call Close. Cancelling ctx cancels Context, but the watch goes on.
func Watch(ctx context.Context, s *store.Store, agent string, teardown func() (unrecalled []string)) (*Watcher, error) {
	holder, err := s.Register(ctx)
	if err != nil {
		return nil, err
	}
	w := &Watcher{store: s, agent: agent, id: rand.Text(), holder: holder}
	w.pauses.init()
	if err := s.Update(ctx, agent, w.register); err != nil {
		return nil, err
	}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	watching, quit := context.WithCancel(context.WithoutCancel(ctx))
	w.quit = quit
	w.done.Go(func() { w.watchPauses(watching) })
	w.done.Go(func() {
		w.watch(watching)
		w.closeErr = w.leave(teardown)
	})
	return w, nil
}

// Err is nil until the watcher stops, and then an *Error, ErrClockJump or what Halt was given.
// It is one atomic load: call it at every step.
func (w *Watcher) Err() error {
	if err := w.stopped.Load(); err != nil {
		return *err
	}
	return nil
}

// Tick is Poll for the start of every tick. Where a reading costs a round trip, one that is still fresh will do.
func (w *Watcher) Tick() error {
	if read := w.read.Load(); read != nil && time.Since(*read) < 2*pollRowEvery {
		return w.Err()
	}
	return w.Poll()
}

// Poll reads the flag now and returns Err.
func (w *Watcher) Poll() error {
	if err := w.Err(); err != nil {
		return err
	}
	ctx := context.Background()
	if w.store.Pool() != nil {
		began := time.Now()
		defer w.read.Store(&began)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, readTimeout)
		defer cancel()
	}
	flag, err := w.store.Flag(ctx, w.agent)
	return w.stop(heed(w.agent, flag, err))
}

// Check is the package's Check, and also stops the watcher, or fails because it has stopped.
func (w *Watcher) Check(tx *store.Tx) error {
	err := Check(tx)
	if _, stopped := errors.AsType[*Error](err); err != nil && !stopped {
		return err
	}
	return w.stop(err)
}

// Halt stops the watcher for a cause of the caller's. The agent lives on, and can be opened again.
func (w *Watcher) Halt(cause error) { _ = w.stop(cause) }

// Context is cancelled when the watcher stops, with Err as its cause.
func (w *Watcher) Context() context.Context { return w.ctx }

// Close ends the watch, after any teardown, and withdraws the registration.
func (w *Watcher) Close() error {
	w.quit()
	w.done.Wait()
	w.cancel(context.Canceled)
	return w.closeErr
}

// stop keeps the first cause that is not nil, and returns Err.
func (w *Watcher) stop(cause error) error {
	if cause != nil {
		if first := cause; w.stopped.CompareAndSwap(nil, &first) {
			w.cancel(cause)
		}
	}
	return w.Err()
}

func (w *Watcher) watch(ctx context.Context) {
	every := pollFileEvery
	if w.store.Pool() != nil {
		every = pollRowEvery
	}
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for last := time.Now(); w.Err() == nil; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := time.Now()
		wall, monotonic := now.Round(0).Sub(last.Round(0)), now.Sub(last)
		_ = w.stop(w.heedClock(wall, monotonic))
		_ = w.Poll() // a cause to stop ends the loop
		last = now
	}
}

// AllowSleep has the watcher pass over a jump forward, which is how a machine's sleep looks. It is for a guard, which must outlast
// a closed laptop, and whose client would only start a new process that knows of no jump.
func (w *Watcher) AllowSleep() { w.maySleep.Store(true) }

func (w *Watcher) heedClock(wall, monotonic time.Duration) error {
	if wall > monotonic && w.maySleep.Load() {
		return nil
	}
	return clockJump(wall, monotonic)
}

// clockJump compares the time that has passed on the wall with the time that has really passed.
func clockJump(wall, monotonic time.Duration) error {
	if drift := wall - monotonic; drift.Abs() > maxDrift {
		return fmt.Errorf("%w by %s while the agent ran; check it, and give the same command to go on",
			ErrClockJump, drift.Round(time.Second))
	}
	return nil
}

func (w *Watcher) register(tx *store.Tx) error {
	if err := Check(tx); err != nil {
		return err
	}
	if _, err := audit.Last(tx); err != nil {
		return err
	}
	if _, err := w.pauses.read(tx); err != nil {
		return err
	}
	// This machine is about to keep checkpoints of the agent, and a recovery from one needs the rotations that it names.
	if err := owner.KeepRotations(tx); err != nil {
		return err
	}
	others, err := registered(tx)
	for _, other := range others {
		if !other.present && (w.store.Pool() == nil || tx.Now().Sub(other.Since) > forgetAfter) {
			tx.Queue(withdraw, w.agent, other.ID)
		}
	}
	machine, _ := os.Hostname()
	tx.Queue(`INSERT INTO kill_watchers (agent, id, holder, process, since, confirmed, unrecalled) VALUES ($1, $2, $3, $4, $5, FALSE, $6)`,
		w.agent, w.id, w.holder, fmt.Sprintf("process %d on %s", os.Getpid(), machine), tx.Now(), []byte("[]"))
	return err
}

const withdraw = `DELETE FROM kill_watchers WHERE agent = $1 AND id = $2`

type registration struct {
	ID, Holder, Process string
	Since               time.Time
	Confirmed           bool
	Unrecalled          []byte
	present             bool
}

func registered(tx *store.Tx) ([]registration, error) {
	all, err := store.All[registration](tx,
		`SELECT id, holder, process, since, confirmed, unrecalled FROM kill_watchers WHERE agent = $1 ORDER BY process, id`, tx.Agent())
	for i := 0; i < len(all) && err == nil; i++ {
		all[i].present, err = tx.Present(all[i].Holder)
	}
	return all, err
}

// leave confirms a kill, or else withdraws the registration.
func (w *Watcher) leave(teardown func() []string) error {
	var unrecalled []string
	if w.Err() != nil && teardown != nil {
		unrecalled = teardown()
	}
	list, err := json.Marshal(unrecalled)
	if err != nil {
		return err
	}
	report := func(tx *store.Tx) error {
		if Final(w.Err()) {
			tx.Queue(`UPDATE kill_watchers SET confirmed = TRUE, unrecalled = $3 WHERE agent = $1 AND id = $2`, w.agent, w.id, list)
		} else {
			tx.Queue(withdraw, w.agent, w.id)
		}
		return nil
	}
	if err = updateWithin(context.Background(), readTimeout, w.store, w.agent, report); isTransient(err) {
		// A process that outlives an outage must not seem to be watching still.
		go func() {
			for isTransient(updateWithin(context.Background(), time.Second, w.store, w.agent, report)) {
				time.Sleep(time.Second)
			}
		}()
	}
	return err
}

var errSlow = errors.New("the store is locked by another process, or does not answer")

func isTransient(err error) bool {
	return errors.Is(err, errSlow) || errors.Is(err, store.ErrUnreachable)
}

func updateWithin(ctx context.Context, limit time.Duration, s *store.Store, agent string, fn func(*store.Tx) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errSlow)
	defer cancel()
	return s.Update(ctx, agent, fn)
}

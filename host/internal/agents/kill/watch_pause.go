package kill

// A pause does not stop a watcher, and cuts nothing that is in flight. Admit is what keeps a paused agent from acting.
// The watcher's polling only lets runs park soon, and tells them when to go on.

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
)

const pollPauseEvery = 50 * time.Millisecond

// pauseState is what a watcher knows of its agent's pauses. Both numbers only grow, so a stale reading changes nothing.
type pauseState struct {
	// latest is the number of the latest pause's record, and ended that of the latest which the owner has ended.
	latest, ended int64
	// lasts ends when the agent is paused or resumed.
	lasts context.Context
	end   context.CancelFunc
}

func (s *pauseState) begin() { s.lasts, s.end = context.WithCancel(context.Background()) }

func (s *pauseState) paused() bool { return s.latest > s.ended }

type pauseWatch struct {
	learning sync.Mutex
	state    atomic.Pointer[pauseState]
}

func (p *pauseWatch) init() {
	first := &pauseState{}
	first.begin()
	p.state.Store(first)
}

// read looks at the chain, and reports whether the agent is paused.
func (p *pauseWatch) read(tx *store.Tx) (bool, error) {
	all, err := readPauses(tx)
	if err != nil {
		return false, err
	}
	p.learning.Lock()
	defer p.learning.Unlock()
	before := p.state.Load()
	after := *before
	after.latest = max(after.latest, all.latest())
	if all.inForce() == nil {
		after.ended = max(after.ended, all.latest())
	}
	if after.paused() != before.paused() {
		after.begin()
		defer before.end()
	}
	p.state.Store(&after)
	return after.paused(), nil
}

// Admit is Check for a transaction that starts a run or records an action. It also returns ErrPaused.
// Unless there is a pause that the watcher has not seen ended, it costs no more than Check.
func (w *Watcher) Admit(tx *store.Tx) error {
	if err := w.Check(tx); err != nil {
		return err
	}
	marks, err := audit.MarksOf(tx)
	if err != nil {
		return err
	}
	if known := w.pauses.state.Load(); !known.paused() && marks.LastPause <= known.ended {
		return nil
	}
	paused, err := w.pauses.read(tx)
	if paused {
		return ErrPaused
	}
	return err
}

// Paused reports whether the agent was paused when the watcher last looked. The channel is closed when that changes.
// It is one atomic load.
func (w *Watcher) Paused() (paused bool, changed <-chan struct{}) {
	known := w.pauses.state.Load()
	return known.paused(), known.lasts.Done()
}

// UntilPaused returns a context that a pause ends too, and a function that releases it.
func (w *Watcher) UntilPaused(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	known := w.pauses.state.Load()
	if known.paused() {
		cancel()
	}
	stop := context.AfterFunc(known.lasts, cancel)
	return ctx, func() { stop(); cancel() }
}

// StillPaused is Paused for a caller that must not miss a resumption. It looks again if the agent was paused.
func (w *Watcher) StillPaused(ctx context.Context) (bool, error) {
	if paused, _ := w.Paused(); !paused {
		return false, nil
	}
	return store.Read(context.WithoutCancel(ctx), w.store, w.agent, w.pauses.read)
}

// AwaitResume returns once the agent is not paused. It reports false if ctx ends or the watcher stops first.
func (w *Watcher) AwaitResume(ctx context.Context) bool {
	for {
		paused, changed := w.Paused()
		if !paused {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		case <-w.ctx.Done():
			return false
		}
	}
}

// watchPauses has a goroutine of its own, so that a slow database never holds up the reading of a flag.
func (w *Watcher) watchPauses(ctx context.Context) {
	ticker := time.NewTicker(pollPauseEvery)
	defer ticker.Stop()
	var seen int64
	look := func(tx *store.Tx) error {
		last, err := audit.LastOfRun(tx, PauseTopic)
		if err != nil || last == seen {
			return err
		}
		if _, err := w.pauses.read(tx); err != nil {
			return err
		}
		seen = last
		return nil
	}
	for w.Err() == nil {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// The next look makes up for one that fails, and Admit does not depend on either.
		patient, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
		_ = w.store.View(patient, w.agent, look)
		cancel()
	}
}

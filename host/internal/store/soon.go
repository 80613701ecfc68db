package store

import (
	"context"
	"slices"
	"time"
)

// longestRide is how long a write waits for a commit that it can share.
const longestRide = 2 * time.Millisecond

// UpdateSoon is Update for a write that nobody has to wait for. It returns at once, and fn shares the next commit of this process,
// ahead of every function that is handed in later. If none comes within a moment, it gets a commit of its own.
// Done is told how that ended, and must be quick. The store must stay open until then.
func (s *Store) UpdateSoon(agent string, fn func(*Tx) error, done func(error)) {
	w := &s.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	w.riders = append(w.riders, &request{agents: []string{agent}, fn: fn, done: done})
	if len(w.riders) > 1 {
		return
	}
	if w.ride == nil {
		w.ride = time.AfterFunc(longestRide, s.CommitRiders)
	} else {
		w.ride.Reset(longestRide)
	}
}

// CommitRiders makes the commit that the writes of UpdateSoon are waiting for.
func (s *Store) CommitRiders() {
	w := &s.writer
	for {
		w.mu.Lock()
		if len(w.riders) == 0 {
			w.mu.Unlock()
			return
		}
		agent := w.riders[0].agents[0]
		w.mu.Unlock()

		// The riders hear of a failed commit themselves. Only a closed store makes none.
		if err := s.Update(context.Background(), agent, func(*Tx) error { return nil }); err != nil {
			for _, rider := range w.takeRiders() {
				rider.done(err)
			}
		}
	}
}

func (w *writer) takeRiders() []*request {
	w.mu.Lock()
	defer w.mu.Unlock()
	riders := w.riders
	if len(riders) > 0 {
		w.riders = nil
		w.ride.Stop()
	}
	return riders
}

// takeLate returns the requests that have come during a commit and can share it. Nobody may overtake a rider.
func (w *writer) takeLate(fits func(*request) bool) []*request {
	late := w.take(maxShared, fits)
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(late) == 0 || len(w.riders) == 0 {
		return late
	}
	// A rider whose agent is not locked stays behind. What overtakes it is of other agents.
	var riders []*request
	w.riders = slices.DeleteFunc(w.riders, func(rider *request) bool {
		if fits(rider) {
			riders = append(riders, rider)
		}
		return fits(rider)
	})
	return append(riders, late...)
}

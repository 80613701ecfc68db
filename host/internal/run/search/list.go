package search

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// runsInScan is how many runs are worth reading one by one, before the index is asked. An agent with fewer needs none.
const runsInScan = 256

// scan finds runs without the index, among the newest runsInScan of a range. It returns up to limit ids, the newest first.
// If it has found fewer and the range may hold more, reached is the oldest run that it looked at.
func (q *Query) scan(tx *store.Tx, ids runs.Range, limit int) (found []string, reached string, err error) {
	latest := runs.Latest
	if q.filter.Unfinished {
		latest = runs.LatestUnfinished
	}
	size := runsInScan
	if !q.readsAccounts() {
		size = min(size, limit)
	}
	page, err := latest(tx, ids, size)
	if err != nil {
		return nil, "", err
	}
	for _, run := range page {
		if q.readsAccounts() {
			told, err := Tell(tx, run)
			if err != nil {
				return nil, "", err
			}
			if !q.passes(told) {
				continue
			}
		}
		if found = append(found, run.ID); len(found) == limit {
			return found, "", nil
		}
	}
	if len(page) < size {
		return found, "", nil
	}
	return found, page[size-1].ID, nil
}

// IDs returns the runs that pass, the newest first. It waits for the index if it needs it, and calls isLong as CatchUp does.
func IDs(ctx context.Context, s *store.Store, agent string, q Query, isLong func()) (found []string, err error) {
	left, limit := q.ids(), cmp.Or(max(q.filter.Limit, 0), math.MaxInt)
	for scans := 0; ; scans++ {
		if scans == 1 && q.readsAccounts() {
			rest, err := q.lookUp(ctx, s, agent, left, limit-len(found), isLong)
			if !lacksIndex(err) {
				return append(found, rest...), err
			}
		}
		err := s.View(ctx, agent, func(tx *store.Tx) error {
			some, reached, err := q.scan(tx, left, limit-len(found))
			found, left.Before = append(found, some...), reached
			return err
		})
		if err != nil || left.Before == "" {
			return found, err
		}
	}
}

// lacksIndex reports whether an error leaves the runs themselves readable, as a full disk does.
func lacksIndex(err error) bool {
	return slices.ContainsFunc([]error{store.ErrReadOnly, store.ErrFull, store.ErrBusy, errBadIndex}, func(kind error) bool {
		return errors.Is(err, kind)
	})
}

// lookUp is scan through the index, and for a whole range.
func (q *Query) lookUp(ctx context.Context, s *store.Store, agent string, ids runs.Range, limit int, isLong func()) ([]string, error) {
	if err := CatchUp(ctx, s, agent, isLong); err != nil {
		return nil, err
	}
	found, err := store.Read(ctx, s, agent, func(tx *store.Tx) ([]string, error) {
		l, err := newLookup(tx, q)
		if err != nil {
			return nil, err
		}
		matches, err := l.find(ids, limit)
		if err != nil {
			return nil, err
		}
		return q.withRunsOfKey(tx, idsOf(matches), ids, limit)
	})
	if errors.Is(err, errBadIndex) {
		_, _ = advance(ctx, s, agent, true) // the next search goes on with that, and this one does without
	}
	return found, err
}

// withRunsOfKey adds the runs that pass by a key which they do not show, and which the index therefore lacks.
func (q *Query) withRunsOfKey(tx *store.Tx, found []string, ids runs.Range, limit int) ([]string, error) {
	for _, id := range q.ofKey {
		told, err := q.Tell(tx, id)
		if err != nil {
			return nil, err
		}
		if told != nil && ids.Holds(id) {
			found = append(found, id)
		}
	}
	found = distinct(found)
	slices.Reverse(found)
	return found[:min(len(found), limit)], nil
}

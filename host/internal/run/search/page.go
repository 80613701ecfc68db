package search

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// Page is what stands around some of the runs that pass a query.
type Page struct {
	// Older is the Before of the next page, if there may be one.
	Older string
	// Counts is nil while the index is behind the chain. The page has then looked through only a few hundred runs.
	Counts *Counts
	// IndexFault says why the index is not catching up, or is nil.
	IndexFault error
}

// ReadPage visits as many runs as the query's Limit, which must be set, the newest first.
// It never waits long: if there is much to index, that goes on in the background.
func ReadPage(ctx context.Context, s *store.Store, agent string, q Query, visit func(*Told)) (Page, error) {
	indexers := store.Attached(s, newIndexers)
	isWhole, fault := indexers.advance(ctx, agent, false)
	page, err := store.Read(ctx, s, agent, func(tx *store.Tx) (Page, error) { return q.readPage(tx, isWhole, visit) })
	if errors.Is(err, errBadIndex) {
		isWhole, fault = indexers.advance(ctx, agent, true)
		page, err = store.Read(ctx, s, agent, func(tx *store.Tx) (Page, error) { return q.readPage(tx, isWhole, visit) })
	}
	page.IndexFault = fault
	return page, err
}

func (q *Query) readPage(tx *store.Tx, hasIndex bool, visit func(*Told)) (p Page, err error) {
	var ids []string
	limit := q.filter.Limit + 1 // the one more tells that there is another page
	if hasIndex {
		if p.Counts, ids, err = q.countAndList(tx, limit); err != nil {
			return p, err
		}
	}
	if !hasIndex || !q.readsAccounts() { // the plain list never rests on the index
		if ids, p.Older, err = q.scan(tx, q.ids(), limit); err != nil {
			return p, err
		}
	}
	if len(ids) == limit {
		ids = ids[:limit-1]
		p.Older = ids[len(ids)-1]
	}
	for _, id := range ids {
		told, err := q.Tell(tx, id)
		if err != nil {
			return p, err
		}
		if told != nil {
			visit(told)
		}
	}
	return p, nil
}

// countAndList returns the counts and, unless the table of runs can tell them, the first ids of the page.
func (q *Query) countAndList(tx *store.Tx, limit int) (*Counts, []string, error) {
	l, err := newLookup(tx, q)
	if err != nil {
		return nil, nil, err
	}
	if q.readsText() {
		return l.search(limit)
	}
	counts, err := l.countClasses()
	if err != nil || !q.readsAccounts() {
		return counts, nil, err
	}
	listed, err := l.find(q.ids(), limit)
	return counts, idsOf(listed), err
}

// search is countAndList for a query that reads text.
func (l *lookup) search(limit int) (*Counts, []string, error) {
	newest, err := l.find(l.query.day, mostCounted+1)
	if err != nil {
		return nil, nil, err
	}
	// A search for something rare has been through every block by now, and need not do that again.
	ids := l.query.ids()
	listed := slices.DeleteFunc(slices.Clone(newest), func(m match) bool { return !ids.Holds(m.id) })
	if len(listed) < limit && len(newest) > mostCounted {
		listed, err = l.find(ids, limit)
	}
	return l.countMatches(newest), idsOf(listed[:min(len(listed), limit)]), err
}

// indexers catches up in the background, once at a time for each agent, until the store is closed.
type indexers struct {
	store   *store.Store
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu     sync.Mutex
	isBusy map[string]bool // by agent
}

func newIndexers(s *store.Store) *indexers {
	ctx, stop := context.WithCancel(context.Background())
	return &indexers{store: s, ctx: ctx, stop: stop, isBusy: map[string]bool{}}
}

// advance takes one step at once, and leaves any further ones to the background. Requests take turns, which spares them the same work.
func (i *indexers) advance(ctx context.Context, agent string, anew bool) (isWhole bool, err error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.isBusy[agent] || i.ctx.Err() != nil {
		return false, nil
	}
	if isWhole, err = advance(ctx, i.store, agent, anew); isWhole || err != nil {
		return isWhole, err
	}
	i.isBusy[agent] = true
	i.running.Go(func() {
		_ = CatchUp(i.ctx, i.store, agent, nil) // the next request meets the same error in its own step, and shows it
		i.mu.Lock()
		defer i.mu.Unlock()
		delete(i.isBusy, agent)
	})
	return false, nil
}

// Close ends the work in the background.
func (i *indexers) Close() error {
	i.mu.Lock()
	i.stop()
	i.mu.Unlock()
	i.running.Wait()
	return nil
}

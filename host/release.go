package host

import (
	"context"
	"sync"

	"github.com/agentl-dev/agentl/host/store"
)

// releases are the writes by which this process lets go of runs and jobs. Nobody else can take those while the store
// is open here, so a release that cannot be written is kept until it can, also for an agent that is opened anew.
type releases struct {
	sync.Mutex
	due map[string][]func(*store.Tx) // by agent
}

func (*releases) Close() error { return nil }

func releasesOf(s *store.Store) *releases {
	return store.Attached(s, func(*store.Store) *releases { return &releases{due: map[string][]func(*store.Tx){}} })
}

func (a *Agent) releaseLater(write func(*store.Tx)) {
	r := releasesOf(a.store)
	r.Lock()
	defer r.Unlock()
	r.due[a.id] = append(r.due[a.id], write)
}

func (a *Agent) release(ctx context.Context) error {
	r := releasesOf(a.store)
	r.Lock()
	defer r.Unlock()
	if len(r.due[a.id]) == 0 {
		return nil
	}
	err := a.store.Update(ctx, a.id, func(tx *store.Tx) error {
		for _, write := range r.due[a.id] {
			write(tx)
		}
		return nil
	})
	if err == nil {
		delete(r.due, a.id)
	}
	return err
}

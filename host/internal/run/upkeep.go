package run

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/lineage"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// This file is what an open agent looks after between its runs and their ticks: its children and its own survival,
// the memory that lasts, and the leases that it has to give up.

// maintain pays the agent's children what is due, and ends the agent if it has starved.
func (a *Agent) maintain(ctx context.Context) error {
	a.maintained.Store(a.store.Now().Unix())
	notice, err := lineage.Maintain(ctx, a.store, a.id, a.executor.Wallet)
	if notice == "" {
		return err
	}
	a.config.Warn(notice)
	postErr := a.store.Update(context.WithoutCancel(ctx), a.id, func(tx *store.Tx) error { return inbox.NotifyOnce(tx, notice) })
	a.courier.wake()
	if kill.Died(err) { // no later run could tell of it
		a.courier.flush()
	}
	return cmp.Or(err, postErr)
}

// maintenanceDue is asked at every tick. What maintain looks after is measured in days, so the ticks of one second share a look.
func (a *Agent) maintenanceDue() bool {
	now := a.store.Now().Unix()
	return a.maintained.Swap(now) != now
}

// memory holds what runs have added to the memory that lasts, as far as this process has read it.
type memory struct {
	sync.Mutex
	known []engine.Remembered
}

func (a *Agent) recall(ctx context.Context, v *version) ([]engine.Remembered, error) {
	if !v.remembers {
		return nil, nil
	}
	a.memory.Lock()
	defer a.memory.Unlock()
	err := a.store.View(context.WithoutCancel(ctx), a.id, func(tx *store.Tx) (err error) {
		a.memory.known, err = runs.Recall(tx, a.memory.known)
		return err
	})
	return slices.Clip(a.memory.known), err
}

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

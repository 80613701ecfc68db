package host

import (
	"context"
	"slices"
	"sync"

	"github.com/agentl-dev/agentl/host/runs"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// memory holds what runs have added to the memory that lasts, as far as this process has read it.
type memory struct {
	sync.Mutex
	known []engine.Remembered
}

func (a *Agent) recall(ctx context.Context, e *edition) ([]engine.Remembered, error) {
	if !e.remembers {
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

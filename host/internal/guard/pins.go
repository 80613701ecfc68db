package guard

import (
	"context"
	"errors"
	"sync"

	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// pins are the definitions of a guard's MCP tools. The store keeps them, so that a change is noticed after a restart too,
// and so that the tools can be listed while their server is starting or down.
type pins struct {
	guard *Guard
	mutex sync.RWMutex
	known map[pinKey]bind.Definition
}

type pinKey struct{ Server, Tool string }

func keyOf(tool *hostfile.Remote) pinKey { return pinKey{Server: tool.Server, Tool: tool.Tool} }

func loadPins(ctx context.Context, g *Guard) (*pins, error) {
	type row struct {
		Server, Tool, Hash string
		JSON               []byte
	}
	p := &pins{guard: g, known: map[pinKey]bind.Definition{}}
	err := g.view(ctx, func(tx *store.Tx) error {
		return store.Each(tx, func(r row) error {
			p.known[pinKey{Server: r.Server, Tool: r.Tool}] = bind.Definition{Hash: r.Hash, JSON: r.JSON}
			return nil
		}, `SELECT server, tool, hash, definition FROM guard_pins WHERE agent = $1`, tx.Agent())
	})
	return p, err
}

func (p *pins) of(tool *hostfile.Remote) (pinned bind.Definition, found bool) {
	p.mutex.RLock()
	defer p.mutex.RUnlock()
	pinned, found = p.known[keyOf(tool)]
	return pinned, found
}

// pin is a bind.PinFunc.
func (p *pins) pin(ctx context.Context, tool *hostfile.Remote, offered bind.Definition, accepted bool) (string, error) {
	pinned, found := p.of(tool)
	if found && (pinned.Hash == offered.Hash || !accepted) {
		return pinned.Hash, nil
	}
	insert := `INSERT INTO guard_pins (agent, server, tool, hash, definition) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (agent, server, tool) DO `
	if accepted {
		insert += `UPDATE SET hash = excluded.hash, definition = excluded.definition`
	} else {
		insert += `NOTHING` // another process may have seen the tool first
	}
	err := p.guard.update(ctx, func(tx *store.Tx) error {
		_, err := tx.Exec(insert, tx.Agent(), tool.Server, tool.Tool, offered.Hash, offered.JSON)
		if err != nil {
			return err
		}
		const read = `SELECT hash, definition FROM guard_pins WHERE agent = $1 AND server = $2 AND tool = $3`
		pinned, err = store.One[bind.Definition](tx, read, tx.Agent(), tool.Server, tool.Tool)
		return err
	})
	if err != nil {
		p.guard.agent.Halt(err) // which tells the owner the cause. The client may be shown what is returned here.
		return "", errors.New("the tool's definition could not be pinned")
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.known[keyOf(tool)] = pinned
	return pinned.Hash, nil
}

package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Moved is one agent in its new store.
type Moved struct {
	Agent   string         `json:"agent"`
	State   registry.State `json:"state"`
	Records int64          `json:"records"`
}

// Move takes an agent from a folder to PostgreSQL, with its whole lineage, since a reference is paid once among them all.
//
// The old copy is sealed, for this destination alone, before the new one exists. So at no moment can both act,
// and a move that was interrupted is finished by making it again.
func Move(ctx context.Context, from, to *store.Store, agent string) ([]Moved, error) {
	if from.Pool() != nil || to.Pool() == nil {
		return nil, errors.New("an agent moves from a folder to a postgres:// URL")
	}
	ids, err := store.Read(ctx, from, agent, lineage)
	if err != nil {
		return nil, err
	}
	m := move{ctx: ctx, from: from, to: to, ids: ids}
	if err := m.verify(from); err != nil {
		return nil, err
	}
	// Whatever would keep the copy from being made must show before the old one is sealed.
	if err := to.UpdateAll(ctx, ids, m.rehearse); !errors.Is(err, errRehearsed) {
		return nil, err
	}
	if err := from.UpdateAll(ctx, ids, m.seal); err != nil {
		return nil, err
	}
	if err := to.UpdateAll(ctx, ids, m.copy); err != nil {
		return nil, fmt.Errorf("the old copy is sealed and the new one is not made; give the same command again: %w", err)
	}
	if err := m.verify(to); err != nil {
		return m.moved, err
	}
	if err := queueArrivals(ctx, to, m.moved); err != nil {
		return m.moved, fmt.Errorf("the move is made and its unfinished runs are not queued; give the same command again: %w", err)
	}
	return m.moved, nil
}

var errRehearsed = errors.New("rehearsed")

type move struct {
	ctx      context.Context
	from, to *store.Store
	ids      []string
	moved    []Moved
}

// lineage returns the agent's family, and then those of the ended agents whose references and records it has inherited.
func lineage(tx *store.Tx) ([]string, error) {
	var ids []string
	for due := []string{tx.Agent()}; len(due) > 0; due = due[1:] {
		if slices.Contains(ids, due[0]) {
			continue
		}
		members, err := family(tx.For(due[0]))
		if err != nil {
			return nil, err
		}
		forebears, err := treasury.Forebears(tx.For(members[0]))
		if err != nil {
			return nil, err
		}
		ids, due = append(ids, members...), append(due, forebears...)
	}
	return ids, nil
}

// family returns the agent's founder and all its descendants.
func family(tx *store.Tx) ([]string, error) {
	root, err := registry.Get(tx)
	for err == nil && root.Parent != "" {
		root, err = registry.Get(tx.For(root.Parent))
	}
	if err != nil {
		return nil, err
	}
	descendants, err := registry.Descendants(tx, root.ID)
	return append([]string{root.ID}, registry.IDs(descendants)...), err
}

func (m *move) verify(s *store.Store) error {
	m.moved = nil
	for _, id := range m.ids {
		verdict, err := audit.Verify(m.ctx, s, id, "")
		if err != nil {
			return err
		} else if verdict.Fault != nil {
			return fmt.Errorf("the chain of `%s` in %s is broken: %w", id, s, verdict.Fault)
		}
		state, err := store.Read(m.ctx, s, id, kill.State)
		if err != nil {
			return err
		}
		m.moved = append(m.moved, Moved{id, state, verdict.Records})
	}
	return nil
}

func (m *move) destination() string { return "moved to the store " + m.to.ID() }

func (m *move) seal(tx *store.Tx) error {
	if now, err := lineage(tx); err != nil {
		return err
	} else if !slices.Equal(now, m.ids) {
		return errors.New("an agent was born during the move; give the same command again")
	}
	for _, id := range m.ids {
		if err := kill.Seal(tx.For(id), m.destination()); err != nil {
			return err
		}
	}
	return nil
}

func (m *move) rehearse(tx *store.Tx) error {
	if err := m.copy(tx); err != nil {
		return err
	}
	return errRehearsed
}

func (m *move) copy(tx *store.Tx) error {
	return m.from.View(m.ctx, "", func(source *store.Tx) error {
		for _, id := range m.ids {
			if err := m.copyAgent(source.For(id), tx.For(id)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (m *move) copyAgent(source, tx *store.Tx) error {
	old, err := registry.Get(source)
	if err != nil {
		return err
	}
	if old.State == registry.Moved && old.Reason != m.destination() {
		return fmt.Errorf("`%s` was already %s, which is not %s", old.ID, old.Reason, m.to)
	}
	switch there, found, err := registry.Find(tx, old.ID); {
	case err != nil:
		return err
	case found && there.Born.Equal(old.Born) && old.State != registry.Alive:
		return nil // an earlier attempt got this far
	case found:
		return fmt.Errorf("%s holds another agent named `%s`", m.to, there.ID)
	}
	key, err := audit.PublicKey(source)
	if err != nil {
		return err
	}
	if err := audit.CheckKey(tx); err != nil {
		return err
	}
	if err := tx.CopyFrom(source); err != nil {
		return err
	}
	return registry.Arrive(tx, key)
}

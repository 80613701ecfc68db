package console

import (
	"net/http"

	"github.com/agentl-dev/agentl/host/internal/agents/lineage"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/layers"
)

type agentsPage struct {
	Store         string
	Living, Ended []agentCard
}

type agentCard struct {
	lineage.Status
	standing
	Waiting int
	Fault   error
}

func (s *Server) agents(r *http.Request, _ string) (agentsPage, error) {
	return store.Read(r.Context(), s.config.Store, "", func(tx *store.Tx) (agentsPage, error) {
		p := agentsPage{Store: s.config.Store.String()}
		agents, err := registry.List(tx)
		for _, agent := range agents {
			card := agentCard{standing: standingOf(tx.For(agent.ID), agent)}
			if card.Status, card.Fault = lineage.StatusOf(tx.For(agent.ID)); card.Fault != nil {
				card.ID, card.State = agent.ID, agent.State
			} else {
				card.Waiting, card.Fault = countWaiting(tx.For(agent.ID))
			}
			if !card.State.Final() {
				p.Living = append(p.Living, card)
			} else {
				p.Ended = append(p.Ended, card)
			}
		}
		return p, err
	})
}

type lineagePage struct {
	Family  *lineage.Member
	Self    lineage.Status
	Lessons []lesson
}

type lesson struct {
	Teacher, Text string
	Withheld      bool
}

func (s *Server) lineage(r *http.Request, agent string) (lineagePage, error) {
	return store.Read(r.Context(), s.config.Store, agent, func(tx *store.Tx) (p lineagePage, err error) {
		if p.Family, err = lineage.Family(tx); err != nil {
			return p, err
		}
		if p.Self, err = lineage.StatusOf(tx); err != nil {
			return p, err
		}
		p.Lessons, err = lessonsOf(tx)
		return p, err
	})
}

// lessonsOf leaves out the text of a teacher that handles secrets, since a layer is stored whole and could hold one.
func lessonsOf(tx *store.Tx) (lessons []lesson, err error) {
	stack, err := layers.Load(tx)
	if stack == nil {
		return nil, err
	}
	for _, layer := range stack.Layers {
		if layer.Kind != layers.Lessons {
			continue
		}
		l := lesson{Teacher: layer.Name}
		if l.Withheld, err = mayHaveTold(tx, layer.Name); err != nil {
			return nil, err
		} else if !l.Withheld {
			l.Text = string(layer.Content)
		}
		lessons = append(lessons, l)
	}
	return lessons, nil
}

// mayHaveTold reports whether an agent handles secrets, or is in another store, where that cannot be known.
func mayHaveTold(tx *store.Tx, id string) (bool, error) {
	if _, found, err := registry.Find(tx, id); !found {
		return true, err
	}
	return audit.Withholds(tx.For(id))
}

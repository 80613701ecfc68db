package console

import (
	"context"
	"net/http"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/store"
)

type pausePage struct {
	Pause *kill.Pause // nil unless the agent is paused
	// Alike are the descendants that are in the same state as the agent.
	Alike []string
}

func (s *Server) confirmPause(r *http.Request, agent string) (pausePage, error) {
	return store.Read(r.Context(), s.config.Store, agent, func(tx *store.Tx) (p pausePage, err error) {
		if p.Pause, err = kill.PauseOf(tx); err != nil {
			return p, err
		}
		family, err := registry.Descendants(tx, agent)
		for _, member := range family {
			state, err := kill.ShownState(tx.For(member.ID))
			if err != nil {
				return p, err
			}
			if !state.Final() && (state == registry.Paused) == (p.Pause != nil) {
				p.Alike = append(p.Alike, member.ID)
			}
		}
		return p, err
	})
}

func (s *Server) pause(ctx context.Context, r *http.Request) (receipt, error) {
	agent, err := s.agentOf(ctx, r)
	if err != nil {
		return receipt{}, err
	}
	options := admin.PauseOptions{Reason: r.PostFormValue("reason"), Descendants: r.PostForm.Has("descendants")}
	reports, err := s.admin.Pause(ctx, agent.ID, options)
	return receiptOfPauses(reports), err
}

func (s *Server) resume(ctx context.Context, r *http.Request) (receipt, error) {
	agent, err := s.agentOf(ctx, r)
	if err != nil {
		return receipt{}, err
	}
	reports, err := s.admin.Resume(ctx, agent.ID, r.PostForm.Has("descendants"))
	return receiptOfPauses(reports), err
}

func receiptOfPauses(reports []admin.PauseReport) (said receipt) {
	for _, report := range reports {
		said.add(report.Agent, report.Tell)
	}
	return said
}

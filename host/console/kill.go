package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/store"
)

type killPage struct {
	// Ended is the database's record. An agent whose flag cannot be read shows as killed, and can still be killed for good.
	Ended  bool
	Living []registry.Agent // descendants
}

func (s *Server) confirmKill(r *http.Request, agent string) (killPage, error) {
	return store.Read(r.Context(), s.config.Store, agent, func(tx *store.Tx) (killPage, error) {
		self, selfErr := registry.Get(tx)
		family, err := registry.Descendants(tx, agent)
		living := slices.DeleteFunc(family, func(a registry.Agent) bool { return a.State.Final() })
		return killPage{self.State.Final(), living}, errors.Join(selfErr, err)
	})
}

func (s *Server) kill(ctx context.Context, r *http.Request) (said receipt, err error) {
	agent, err := s.agentOf(ctx, r)
	if err != nil {
		return said, err
	}
	if !strings.EqualFold(strings.TrimSpace(r.PostFormValue("confirm")), agent.ID) {
		return said, fmt.Errorf("nothing was killed: type %s to confirm", agent.ID)
	}
	options := admin.KillOptions{Reason: r.PostFormValue("reason"), Descendants: r.PostForm.Has("descendants")}
	reports, err := s.admin.Kill(ctx, agent.ID, options)
	undone := false
	for _, report := range reports {
		said.add(report.Agent, report.Tell)
		undone = undone || report.HookFailed != "" || report.Unrecorded != "" || report.State == registry.Moved
	}
	if err == nil && undone {
		err = errors.New(said.Text + " Not all is done.")
	}
	return said, err
}

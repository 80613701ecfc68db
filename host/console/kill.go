package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/operator"
	"github.com/agentl-dev/agentl/host/registry"
	"github.com/agentl-dev/agentl/host/store"
)

type killPage struct {
	// Ended is the database's word. An agent whose flag cannot be read shows as killed, and can still be killed for good.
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

func (s *Server) kill(ctx context.Context, r *http.Request) (said outcome, err error) {
	agent, err := s.agentOf(ctx, r)
	if err != nil {
		return said, err
	}
	if !strings.EqualFold(strings.TrimSpace(r.PostFormValue("confirm")), agent.ID) {
		return said, fmt.Errorf("nothing was killed: type %s to confirm", agent.ID)
	}
	reports, err := operator.Kill(ctx, s.config.Store, []registry.Agent{agent}, r.PostFormValue("reason"), r.PostForm.Has("descendants"))
	var fates []string
	for _, report := range reports {
		fate, notes := report.Tell()
		fates = append(fates, fate)
		for _, note := range notes {
			said.Notes = append(said.Notes, report.Agent+": "+note)
		}
	}
	said.Text = strings.Join(fates, "; ") + "."
	return said, err
}

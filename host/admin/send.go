package admin

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/value"
)

// Send queues an event, which exactly one run takes, and returns the agent's id. An event may come before a file's first run.
// Its payload enters the chain only when a run takes it, since the program says what of it is secret.
func (s *State) Send(ctx context.Context, name, event string, payload value.Value) (string, error) {
	agent, err := s.findOrEnroll(ctx, name)
	if err != nil {
		return "", err
	}
	if err := checkHandled(agent, event); err != nil {
		return "", err
	}
	return agent.ID, s.store.Update(ctx, agent.ID, func(tx *store.Tx) error {
		if err := kill.Check(tx); err != nil {
			return err
		}
		if err := runs.Send(tx, event, payload); err != nil {
			return err
		}
		_, err := audit.AppendJSON(tx, "send", "", map[string]string{"event": event})
		return err
	})
}

// checkHandled catches a misspelt event, which would stay queued for ever, if the agent's file is at hand.
func checkHandled(agent registry.Agent, event string) error {
	loaded, _ := project.Load(agent.File)
	if loaded == nil || loaded.Err() != nil {
		return nil //nolint:nilerr // the run will say what is wrong with the file
	}
	var handled []string
	for _, each := range loaded.Program.Agents {
		for _, handler := range each.Events {
			handled = append(handled, handler.Name.Text)
		}
	}
	if slices.Contains(handled, event) {
		return nil
	}
	if handled == nil {
		return fmt.Errorf("%s has no `EVENT %s`, nor any other", agent.File, event)
	}
	return fmt.Errorf("%s has no `EVENT %s`; it has %s", agent.File, event, diag.Enumerate(handled))
}

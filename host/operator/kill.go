package operator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentl-dev/agentl/host/bind"
	"github.com/agentl-dev/agentl/host/hostfile"
	"github.com/agentl-dev/agentl/host/inbox"
	"github.com/agentl-dev/agentl/host/kill"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/registry"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/lang/source"
)

// Kill stops agents for good, voids what they have asked, and runs their [kill] commands.
func Kill(ctx context.Context, s *store.Store, agents []registry.Agent, reason string, descendants bool) ([]kill.Report, error) {
	return kill.Kill(ctx, s, agents, kill.Options{
		Reason: reason, Descendants: descendants, Void: inbox.VoidAll, InFlight: Unrecalled,
		Hook: func(ctx context.Context, agent registry.Agent) error { return runKillHook(ctx, s, agent, reason) },
	})
}

func runKillHook(ctx context.Context, s *store.Store, agent registry.Agent, reason string) error {
	host, err := killTable(ctx, s, agent)
	if err != nil {
		return fmt.Errorf("the [kill] command was not run: %w", err)
	} else if host == nil {
		return nil
	}
	return bind.RunKillHook(ctx, host, agent.ID, reason)
}

// killTable returns the agent's host file, resolved for its [kill] command, or nil if it can have none.
func killTable(ctx context.Context, s *store.Store, agent registry.Agent) (*hostfile.File, error) {
	text, err := hostFileOf(ctx, s, agent)
	if err != nil {
		return nil, err
	}
	src, err := source.New(hostfile.NameFor(agent.File), text)
	if err != nil || !strings.Contains(src.Text, "kill") { // what else is wrong with the file does not matter
		return nil, err
	}
	host, faults := hostfile.Parse(src)
	if faults.HasErrors() {
		return nil, errors.New(faults.Errors()[0].String())
	}
	return host.Resolve(filepath.Dir(agent.File), os.LookupEnv, "kill")
}

// hostFileOf prefers the host file that the owner signed to the one on the disk, which anyone may have changed.
func hostFileOf(ctx context.Context, s *store.Store, agent registry.Agent) ([]byte, error) {
	stack, err := store.Read(ctx, s, agent.ID, layers.Load)
	if err != nil || stack == nil && agent.File == "" {
		return nil, err
	}
	if stack == nil {
		text, err := os.ReadFile(hostfile.NameFor(agent.File))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return text, err
	}
	for _, layer := range stack.Layers {
		if layer.Kind == layers.HostFile {
			return layer.Content, nil
		}
	}
	return nil, nil
}

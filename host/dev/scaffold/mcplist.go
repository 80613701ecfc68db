package scaffold

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/diag"
)

// Server is what one MCP server offers.
type Server struct {
	Name  string `json:"name"`
	Tools []Tool `json:"tools"`
}

// Tool is an offered tool, with the sensors and tools of the host file that use it.
type Tool struct {
	bind.RemoteTool
	Bindings []Binding `json:"bindings"`
	// Shown is the definition that a guard would show to its model. It is nil for an agent's tool.
	Shown json.RawMessage `json:"definition,omitempty"`
}

// Parameter is an input or an output of an offered tool.
type Parameter = bind.Parameter

// Binding is a use of an offered tool.
type Binding struct {
	Name string `json:"name"`
	Pin  Pin    `json:"pin"`
}

// Pin says how a binding's pinned schema stands to the one that is offered.
type Pin string

// The states of a pin.
const (
	Unpinned Pin = "unpinned"
	Pinned   Pin = "pinned"
	Changed  Pin = "changed"
)

// ListServers asks the named server, or each one, for its tools. It confines them as a run does, away from the given state.
func ListServers(ctx context.Context, p *project.Project, state, only string) ([]Server, error) {
	names := slices.Sorted(maps.Keys(p.Host.Servers))
	switch {
	case p.BadHost:
		return nil, p.Err()
	case len(names) == 0:
		return nil, fmt.Errorf("%s names no MCP server; add [mcp.NAME] with a `command` or a `url`", p.Host.Source.Name)
	case only != "" && !slices.Contains(names, only):
		return nil, fmt.Errorf("%s has no MCP server `%s`; it has %s", p.Host.Source.Name, only, diag.Enumerate(names))
	case only != "":
		names = []string{only}
	}
	config, err := confinement(p, state, os.LookupEnv)
	if err != nil {
		return nil, err
	}
	var servers []Server
	for _, name := range names {
		offered, err := bind.ListTools(ctx, config, name)
		if err != nil {
			return nil, err
		}
		tools := withBindings(offered, p.Host.Remotes(name))
		if len(p.Program.Agents) > 0 && p.Program.Agents[0].IsGuard {
			for i := range tools {
				tools[i].Shown = tools[i].Definition()
			}
		}
		servers = append(servers, Server{name, tools})
	}
	return servers, nil
}

func confinement(p *project.Project, state string, lookup func(string) (string, bool)) (config bind.Config, err error) {
	if config.Host, err = p.Host.Resolve(p.Dir, lookup, "mcp"); err != nil {
		return config, err
	}
	for name := range p.Files {
		config.Rules = append(config.Rules, filepath.Join(p.Dir, name))
	}
	if store.IsURL(state) {
		state = "" // such a store keeps its local files in the usual folder
	}
	folder, err := store.Locate(state)
	if err != nil {
		return config, err
	}
	key, err := owner.Path()
	config.Secrets = []string{folder, key}
	return config, err
}

func withBindings(offered []bind.RemoteTool, remotes []*hostfile.Binding) []Tool {
	tools := make([]Tool, len(offered))
	for i, tool := range offered {
		tools[i] = Tool{RemoteTool: tool, Bindings: []Binding{}}
		for _, b := range remotes {
			if b.Remote.Tool == tool.Name {
				tools[i].Bindings = append(tools[i].Bindings, Binding{b.Name, pinOf(b.Remote, tool)})
			}
		}
	}
	return tools
}

func pinOf(remote *hostfile.Remote, tool bind.RemoteTool) Pin {
	switch remote.Schema {
	case "":
		return Unpinned
	case tool.Schema, tool.Whole:
		return Pinned
	}
	return Changed
}

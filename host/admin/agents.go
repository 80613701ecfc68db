package admin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/fleet"
	"github.com/agentl-dev/agentl/host/internal/agents/lineage"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/connect/sandbox"
	"github.com/agentl-dev/agentl/host/internal/money/sanctions"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
)

// This file finds agents, and reports how they stand.

type (
	// Agent is an agent's entry in the store.
	Agent = registry.Agent
	// Status is an agent's state, money and fitness.
	Status = lineage.Status
	// Member is an agent's status with those of its descendants.
	Member = lineage.Member
)

// The states of an agent.
const (
	Alive  = registry.Alive
	Paused = registry.Paused // only a Status shows it; the Agent is Alive
	Killed = registry.Killed
	Dead   = registry.Dead
	Moved  = registry.Moved // it lives on in another store
)

// Agents lists every agent of the store, living or not.
func (s *State) Agents(ctx context.Context) ([]Agent, error) {
	return store.Read(ctx, s.store, "", registry.List)
}

// Find returns the agent that a name means: an id, or the path of its file.
func (s *State) Find(ctx context.Context, name string) (Agent, error) {
	return store.Read(ctx, s.store, "", func(tx *store.Tx) (Agent, error) {
		return registry.Resolve(tx, name, declaredID(name))
	})
}

// findOrEnroll is Find for a verb that may come before a file's first signing or run.
func (s *State) findOrEnroll(ctx context.Context, name string) (Agent, error) {
	agent, err := s.Find(ctx, name)
	if !errors.Is(err, ErrUnknownAgent) {
		return agent, err
	}
	if id := declaredID(name); id != name {
		return registry.Enroll(ctx, s.store, id, name)
	}
	return agent, err
}

// declaredID returns the name of the first AGENT in a file. Any other name is returned as it is.
func declaredID(name string) string {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return name
	}
	file, err := source.Read(os.DirFS(filepath.Dir(name)), filepath.Base(name))
	if err != nil {
		return name
	}
	tree, _ := syntax.Parse(file) // a file with faults still names its agent, which must stay within reach of a kill
	if tree == nil || len(tree.Agents) == 0 {
		return name
	}
	return tree.Agents[0].Name.Text
}

// asOwner begins a verb that signs: it finds the agent, and only then asks for the key.
func (s *State) asOwner(ctx context.Context, name string) (id string, key *host.OwnerKey, err error) {
	agent, err := s.Find(ctx, name)
	if errors.Is(err, ErrUnknownAgent) {
		return "", nil, fmt.Errorf("%w, and `agentl sign FILE` makes one", err)
	}
	if err != nil {
		return "", nil, err
	}
	key, err = s.keyFor(ctx, agent.ID)
	return agent.ID, key, err
}

// Status reports how an agent stands. It first reads any income from its wallet, and records a death that is due.
func (s *State) Status(ctx context.Context, name string) (Status, error) {
	agent, err := s.Find(ctx, name)
	if err != nil {
		return Status{}, err
	}
	return s.status(ctx, agent.ID)
}

// Statuses is Status for every agent.
func (s *State) Statuses(ctx context.Context) ([]Status, error) {
	agents, err := s.Agents(ctx)
	if err != nil {
		return nil, err
	}
	statuses := make([]Status, len(agents))
	for i, agent := range agents {
		if statuses[i], err = s.status(ctx, agent.ID); err != nil {
			return nil, err
		}
	}
	return statuses, nil
}

func (s *State) status(ctx context.Context, id string) (Status, error) {
	status, warning, err := lineage.Examined(ctx, s.store, id)
	if warning != nil {
		s.warn(fmt.Sprintf("the income of %s could not be read: %s", id, warning))
	}
	return status, err
}

// Family returns the whole tree that an agent belongs to, from its earliest ancestor in this store.
func (s *State) Family(ctx context.Context, name string) (*Member, error) {
	agent, err := s.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	return store.Read(ctx, s.store, agent.ID, lineage.Family)
}

// Environment is what all the agents of a store and a machine share.
type Environment struct {
	Sanctions SanctionsList `json:"sanctions,omitzero"`
	// SanctionsProblem says why no real money may move under that list. It is empty if the list is good.
	SanctionsProblem string `json:"-"`
	// Confinement is how well this machine can confine a command.
	Confinement sandbox.Level `json:"confinement"`
}

// Environment reads the store's sanctions list, and probes the machine.
func (s *State) Environment(ctx context.Context) (Environment, error) {
	list, err := store.Read(ctx, s.store, "", sanctions.Current)
	if err != nil {
		return Environment{}, err
	}
	return Environment{Sanctions: list, SanctionsProblem: list.Problem(s.store.Now()), Confinement: sandbox.Probe()}, nil
}

// ErrNotPostgres says that Move was given a destination that is no postgres:// URL.
var ErrNotPostgres = errors.New("an agent moves only to a store with a postgres:// URL")

// Relocation is what Move did.
type Relocation struct {
	Agents []fleet.Moved `json:"moved"`
	To     string        `json:"-"` // the new store, without its password
}

// Move takes an agent and its lineage to the PostgreSQL store at url, and leaves the old copy unable to act.
func (s *State) Move(ctx context.Context, name, url string) (Relocation, error) {
	if !store.IsURL(url) {
		return Relocation{}, ErrNotPostgres
	}
	agent, err := s.Find(ctx, name)
	if err != nil {
		return Relocation{}, err
	}
	to, err := store.Open(ctx, url)
	if err != nil {
		return Relocation{}, err
	}
	moved, err := fleet.Move(ctx, s.store, to, agent.ID)
	for _, arrival := range moved {
		err = errors.Join(err, to.View(ctx, arrival.Agent, keepForRecovery))
	}
	return Relocation{Agents: moved, To: to.String()}, errors.Join(err, to.Close())
}

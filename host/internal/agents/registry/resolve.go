package registry

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// Resolve finds the one agent that an operand means. See ResolveAll.
func Resolve(tx *store.Tx, operand, declared string) (Agent, error) {
	agents, err := ResolveAll(tx, operand, declared)
	if err != nil {
		return Agent{}, err
	}
	if i := slices.IndexFunc(agents, func(a Agent) bool { return strings.EqualFold(a.ID, declared) }); i >= 0 {
		return agents[i], nil
	}
	// A child runs from its parent's file, and is not what the file means.
	if roots := slices.DeleteFunc(slices.Clone(agents), func(a Agent) bool { return a.Parent != "" }); len(roots) == 1 {
		return roots[0], nil
	}
	if len(agents) > 1 {
		return Agent{}, fmt.Errorf("%s was run as %s; name one of them", operand, strings.Join(IDs(agents), ", "))
	}
	return agents[0], nil
}

// ResolveAll returns the agent whose id is the operand. Failing that, the operand is a file, and means every agent that was
// ever run from it, and the one whose name it declares, which may have been run from a copy. It finds at least one.
func ResolveAll(tx *store.Tx, operand, declared string) ([]Agent, error) {
	if agent, found, err := Find(tx, operand); found || err != nil {
		return []Agent{agent}, err
	}
	agents, err := store.All[Agent](tx, selectAgents+`WHERE lower(agent) = $2 OR agent IN (SELECT agent FROM agent_files WHERE file = $1)
		ORDER BY born, agent`, CanonicalPath(operand), strings.ToLower(declared))
	if err == nil && len(agents) == 0 {
		err = fmt.Errorf("%w in the store at %s: `%s`; `agentl status` lists them", ErrUnknown, tx.Store(), operand)
	}
	return agents, err
}

// IDs returns the agents' ids.
func IDs(agents []Agent) []string {
	ids := make([]string, len(agents))
	for i, agent := range agents {
		ids[i] = agent.ID
	}
	return ids
}

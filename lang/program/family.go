package program

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
)

// Family lists an agent and all that it delegates to. They share a history, and a scenario's world.
func (a *Agent) Family() []*Agent {
	family := []*Agent{a}
	for i := 0; i < len(family); i++ {
		for _, child := range family[i].Delegates {
			if !slices.Contains(family, child) {
				family = append(family, child)
			}
		}
	}
	return family
}

// ToolOfFamily returns a tool as the agent declares it, or else as one of its delegates does. It is nil if none does.
func (a *Agent) ToolOfFamily(name string) *ast.Tool {
	for _, member := range a.Family() {
		if tool := member.ToolNamed[name]; tool != nil {
			return tool
		}
	}
	return nil
}

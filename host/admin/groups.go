package admin

import (
	"context"
	"maps"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/agents/members"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
)

// Group holds a group of approvers against the signed rules that name it.
type Group struct {
	Name    string `json:"group"`
	Members int    `json:"members"`
	// Needs is the highest count that a rule asks for, or 0 if none names the group.
	Needs int `json:"needs"`
}

// Groups lists, by name, the groups that have members or that the agent's signed rules name. An unsigned agent has no such list.
func (s *State) Groups(ctx context.Context, name string) ([]Group, error) {
	agent, err := s.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	stack, err := store.Read(ctx, s.store, agent.ID, layers.Load)
	if err != nil || stack == nil {
		return nil, err
	}
	signed, err := stack.Project()
	if err != nil {
		return nil, err
	}
	return s.groupsOf(ctx, agent.ID, signed)
}

func (s *State) groupsOf(ctx context.Context, agent string, p *project.Project) ([]Group, error) {
	roster, err := store.Read(ctx, s.store, agent, members.Load)
	if err != nil {
		return nil, err
	}
	needs := map[string]int{}
	for _, member := range roster {
		needs[member.Group] = 0
	}
	for _, quorum := range quorumsOf(p) {
		if !quorum.IsOwner() {
			needs[quorum.Group] = quorum.Count
		}
	}
	var groups []Group
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		groups = append(groups, Group{Name: name, Members: len(roster.Names(name)), Needs: needs[name]})
	}
	return groups, nil
}

// quorumsOf returns all whom a project's rules can ask, those of its delegates and its constitution included.
func quorumsOf(p *project.Project) policy.Quorums {
	var all policy.Quorums
	for _, agent := range agentsOf(p) {
		all = all.With(p.Constitution(agent).EscalateTo)
		for _, rule := range agent.AllRules() {
			all = all.With(policy.QuorumOf(rule.By))
		}
	}
	return all
}

// agentsOf lists a project's agents and their delegates.
func agentsOf(p *project.Project) []*program.Agent {
	agents := slices.Clone(p.Program.Agents)
	for i := 0; i < len(agents); i++ {
		agents = appendDelegates(agents, agents[i])
	}
	return agents
}

func appendDelegates(agents []*program.Agent, parent *program.Agent) []*program.Agent {
	for _, delegate := range parent.Delegates {
		if delegate != nil && !slices.Contains(agents, delegate) {
			agents = append(agents, delegate)
		}
	}
	return agents
}

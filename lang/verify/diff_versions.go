package verify

import (
	"slices"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/impact"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
)

// version is one side of a comparison. Its agent is nil if that side has none.
type version struct {
	agent     *program.Agent
	charter   *constitution.Constitution
	policy    *model.Policy
	sensors   map[string]*ast.Sensor
	handed    []string // the paths that a caller copies into a delegate
	zone      *time.Location
	delegated bool

	startingValues map[ast.Expr]value.Value // of the beliefs worked out so far

	variable, constant func(name string) bool
}

func versionOf(agent *program.Agent, charter *constitution.Constitution, zone *time.Location) version {
	v := version{
		agent: agent, charter: charter, zone: zone, policy: model.NewPolicy(&agent.Policy), sensors: map[string]*ast.Sensor{},
		variable: expr.Variables(agent), constant: expr.Constants(agent), startingValues: map[ast.Expr]value.Value{},
	}
	for _, sensor := range agent.Sensors {
		v.sensors[sensor.Path.Name] = sensor
	}
	return v
}

// family lists a program's agents, and then their delegates under the constitution of the root.
func family(p *program.Program, zone *time.Location) []version {
	var all []version
	for _, agent := range p.Agents {
		charter, _ := constitution.Resolve(agent.Charter)
		all = append(all, versionOf(agent, charter, zone))
	}
	for i := 0; i < len(all); i++ {
		for s := range program.StatementsOf[*ast.Delegate](all[i].agent) {
			child := all[i].agent.Delegates[s]
			if child == nil {
				continue
			}
			j := slices.IndexFunc(all, func(v version) bool { return v.agent.Source.Name == child.Source.Name })
			if j < 0 {
				j, all = len(all), append(all, versionOf(child, all[i].charter, zone))
				all[j].delegated = true
			}
			for _, input := range s.Input {
				all[j].handed = append(all[j].handed, input.Name)
			}
		}
	}
	return all
}

// target is a tool or a delegation.
type target struct {
	name      string
	delegated bool
}

func (v version) targets() (all []target) {
	if v.agent == nil {
		return nil
	}
	for _, tool := range v.agent.Tools {
		all = append(all, target{tool.Name.Text, false})
	}
	for s := range program.StatementsOf[*ast.Delegate](v.agent) {
		all = append(all, target{s.Name.Text, true})
	}
	return all
}

// targetsOf lists the tools and delegations that a claim may be about.
func (v version) targetsOf(claim *ast.Claim) (all []target) {
	for _, tool := range claim.Tools {
		if tool.Text == ast.EveryTool {
			return v.targets()
		}
		all = append(all, target{name: tool.Text}, target{name: tool.Text, delegated: true})
	}
	return all
}

func (v version) has(t target) bool {
	return v.agent != nil && (t.delegated && v.agent.DelegateNamed[t.name] != nil || !t.delegated && v.agent.ToolNamed[t.name] != nil)
}

// agentsIn counts the versions that are not delegates.
func agentsIn(versions []version) int {
	return len(slices.DeleteFunc(slices.Clone(versions), func(v version) bool { return v.delegated }))
}

func forImpact(versions []version) (all []impact.Version) {
	for _, v := range versions {
		isSetting := func(path string) bool {
			_, fixed := v.setting(path)
			return fixed
		}
		all = append(all, impact.Version{Agent: v.agent, Charter: v.charter, Delegated: v.delegated, IsSetting: isSetting})
	}
	return all
}

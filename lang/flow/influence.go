package flow

// This file answers "who may have a say in this", for the verifier. A proof rests on the answer, so unlike Trace it keeps
// every dependence, however roundabout: a tool may echo its arguments, a statement that does not run leaves a path as it was,
// and delegates and the other agents of the file are part of the one graph.

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// Wiring is what a host file says of the sensors and the tools. Any of its functions may be nil.
type Wiring struct {
	// Trusted reports whether a sensor's readings are free of EXTERNAL. If it is nil, all are.
	Trusted func(path string) bool
	// Feeds returns the tools whose calls change what a sensor reads, and the paths by which the sensor is looked up.
	Feeds func(path string) (tools, keys []string)
}

// say is a node whose label, if it has one, is the source that enters there.
type say = Node[value.Sources]

func from(sources value.Sources) *say { return &say{Label: &sources} }

// Influence is the graph of a whole program.
type Influence struct {
	wiring Wiring
	agents map[*program.Agent]*AgentInfluence
	// sent is all that the agents tell each other, by a message or through SHARED.
	sent *say
	// outcomes holds, by tool, all that bears on how its calls end, whichever agent makes them.
	outcomes map[string]*say
	settled  map[*say]value.Sources
}

// AgentInfluence is one agent's part of an Influence.
type AgentInfluence struct {
	*Influence
	agent *program.Agent
	state State[value.Sources]
	// running is what decides that the agent takes another tick, and payload is what its handlers are given.
	running, payload *say
	failing          *say // what decides that some VERIFY fails
	plans, calls     map[string]*cause
	written          map[string][]*ast.Call
}

// cause is why something runs. The model's choice of a plan is kept apart from the conditions, since a rule can see it
// as `action.origin`.
type cause struct{ conditions, choice *say }

func newCause() *cause { return &cause{conditions: &say{}, choice: &say{}} }

func (c *cause) feed(other *cause) {
	c.conditions.Feed(other.conditions)
	c.choice.Feed(other.choice)
}

func (c *cause) under(condition *say) *cause {
	return &cause{conditions: Join(c.conditions, condition), choice: c.choice}
}

func (c *cause) all() *say { return Join(c.conditions, c.choice) }

func causeOf(causes map[string]*cause, name string) *cause {
	if causes[name] == nil {
		causes[name] = newCause()
	}
	return causes[name]
}

// Follow builds the graph of a program's agents and their delegates.
func Follow(p *program.Program, wiring Wiring) *Influence {
	g := &Influence{
		wiring: wiring, agents: map[*program.Agent]*AgentInfluence{}, sent: &say{}, settled: map[*say]value.Sources{},
	}
	for _, agent := range p.Agents {
		g.Of(agent)
	}
	return g
}

// Of returns an agent's part of the graph.
func (g *Influence) Of(agent *program.Agent) *AgentInfluence {
	if g.agents[agent] == nil {
		a := &AgentInfluence{
			Influence: g, agent: agent, running: &say{}, payload: &say{}, failing: &say{},
			plans: map[string]*cause{}, calls: map[string]*cause{}, written: map[string][]*ast.Call{},
		}
		g.agents[agent] = a
		a.connect()
	}
	return g.agents[agent]
}

func (g *Influence) outcome(tool string) *say {
	node, _ := intern(&g.outcomes, tool)
	return node
}

// sources returns all that enters upstream of a node. Each node is settled once, so all queries together take linear time.
func (g *Influence) sources(start *say) value.Sources {
	fed := map[*say][]*say{start: nil}
	open := []*say{start}
	for i := 0; i < len(open); i++ {
		node := open[i]
		if _, done := g.settled[node]; done {
			continue
		}
		g.settled[node] = 0
		if node.Label != nil {
			g.settled[node] = *node.Label
		}
		for _, earlier := range node.from {
			if _, met := fed[earlier]; !met {
				open = append(open, earlier)
			}
			fed[earlier] = append(fed[earlier], node)
		}
	}
	for ; len(open) > 0; open = open[1:] {
		for _, later := range fed[open[0]] {
			if g.settled[open[0]]&^g.settled[later] != 0 {
				g.settled[later] |= g.settled[open[0]]
				open = append(open, later)
			}
		}
	}
	return g.settled[start]
}

// modelBefore reports whether the model has a say in a node before the first call of a tool.
func (g *Influence) modelBefore(tool string, node *say) bool {
	if g.sources(node)&value.FromLLM == 0 {
		return false
	}
	for label := range node.Upstream(map[*say]bool{g.outcome(tool): true}) {
		if *label&value.FromLLM != 0 {
			return true
		}
	}
	return false
}

// ModelPicks reports whether a call of the tool can come from a plan that the model chose.
func (a *AgentInfluence) ModelPicks(tool string) bool {
	return a.modelBefore(tool, causeOf(a.calls, tool).choice)
}

// ModelSteers reports whether the model has a say in the conditions that lead to a first call of the tool.
func (a *AgentInfluence) ModelSteers(tool string) bool {
	return a.modelBefore(tool, causeOf(a.calls, tool).conditions)
}

// ModelSupplies reports whether the model has a say in the arguments of a first call of the tool. One that is missing or
// does not fit stops the call, so that is a say in whether it is made.
func (a *AgentInfluence) ModelSupplies(tool string) bool {
	return a.modelBefore(tool, a.arguments(tool))
}

// ModelSways reports whether the model has a say in what a guard on the tool reads at a path, until a call has got past it.
func (a *AgentInfluence) ModelSways(tool, path string) bool {
	return a.modelBefore(tool, a.guardReads(tool, path))
}

// ModelAttests reports whether the model has a say in what other calls attest before the first call of the tool.
func (a *AgentInfluence) ModelAttests(tool string) bool {
	return a.modelBefore(tool, a.state.At(anyCall))
}

// Value returns the sources that have a say in which value an expression has.
func (a *AgentInfluence) Value(e ast.Expr) value.Sources {
	const longestChain = 4
	return a.valueWithin(e, longestChain)
}

// valueWithin looks through a path that has only one writer. Whoever decides that the writer runs can withhold the value,
// and cannot choose it.
func (a *AgentInfluence) valueWithin(e ast.Expr, steps int) value.Sources {
	all := a.sources(a.reads(e))
	path, isPath := e.(*ast.Path)
	if !isPath || all == 0 || steps == 0 {
		return all
	}
	known := a.agent.Paths.Find(path.Name)
	if known == nil || len(known.Writers) != 1 || !a.onlyWritten(path.Name) {
		return all
	}
	if known.Written == program.Assigned {
		return a.valueWithin(known.Writers[0].Value, steps-1)
	}
	for name, calls := range a.written {
		if len(calls) == 1 && known.Written == program.Returned && value.Under(path.Name, name) && a.agent.Planner == nil {
			sources := value.FromTool
			for _, arg := range calls[0].Args {
				sources |= a.valueWithin(arg.Value, steps-1)
			}
			return sources
		}
	}
	return all
}

// onlyWritten reports whether the one writer that the path table lists is all that feeds a path.
func (a *AgentInfluence) onlyWritten(path string) bool {
	if len(a.state.At(path).from) != 1 || len(a.state.wholeOf(path).from) != 1 {
		return false
	}
	above := a.state.Read(path).from[1:]
	return a.sources(Join(above...)) == 0
}

// Argument returns the sources that have a say in what any call of the tool is given for an input.
func (a *AgentInfluence) Argument(tool, input string) value.Sources {
	return a.sources(a.argument(tool, input))
}

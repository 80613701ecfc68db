package flow

// This file enters the edges of an agent's declarations in an Influence.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// The state holds these beside the program's own paths. No program can spell them.
const (
	argumentsOf = "the arguments of "
	anyCall     = "any call"
)

func (a *AgentInfluence) argument(tool, input string) *say {
	return a.state.At(argumentsOf + tool + "." + input)
}

func (a *AgentInfluence) arguments(tool string) *say { return a.state.Read(argumentsOf + tool) }

func (a *AgentInfluence) reads(exprs ...ast.Expr) *say {
	node := &say{}
	for _, e := range exprs {
		for path := range ast.Reads(e) {
			node.Feed(a.state.Read(path.Name))
		}
	}
	return node
}

// guardReads is what a path gives in a guard or an effect, where a call lies on top of the state.
func (a *AgentInfluence) guardReads(name, path string) *say {
	tool, input := a.agent.ToolNamed[name], program.InputRead(&ast.Path{Name: path})
	switch {
	case path == "action.origin", path == "action.tool", path == "action.risk", path == "action.category":
		return &say{}
	case path == "action.confidence":
		return a.state.Read("confidence")
	case tool != nil && program.InputNamed(tool, input) != nil:
		return a.argument(name, input)
	case tool != nil && tool.Pays != nil && path == "action.amount":
		return a.argument(name, tool.Pays.Amount.Text)
	case tool != nil && tool.Pays != nil && expr.OfPayment(path):
		return a.argument(name, tool.Pays.Payee.Text)
	case input == "action":
		return a.arguments(name)
	}
	return a.state.Read(path)
}

func (a *AgentInfluence) inGuard(tool string, exprs ...ast.Expr) *say {
	node := &say{}
	for _, e := range exprs {
		for path := range ast.Reads(e) {
			node.Feed(a.guardReads(tool, path.Name))
		}
	}
	return node
}

func (a *AgentInfluence) write(writes []program.Write, by *say) {
	for _, write := range writes {
		a.state.At(write.Path).Feed(Join(by, a.reads(write.From...)))
	}
}

func (a *AgentInfluence) connect() {
	agent := a.agent
	if loop := agent.Loop; loop != nil && loop.Max != 1 {
		a.running.Feed(a.reads(loop.Until))
	}
	for _, declaration := range agent.Declarations() {
		a.declaration(declaration)
	}
	for _, rule := range agent.Policy.Rules {
		a.rule(rule)
	}
	for _, rule := range agent.AllRules() {
		if ast.HasTally(rule.Guard) {
			a.govern(rule, a.earlierCalls(rule.Guard))
		}
	}
	for _, body := range agent.Bodies {
		a.body(body)
	}
	if chooser := agent.Decide.Reason; chooser != nil {
		model := from(value.FromLLM)
		a.write(agent.Writes(chooser), model)
		for _, plan := range agent.Plans {
			causeOf(a.plans, plan.Name.Text).choice.Feed(model)
		}
	}
	if agent.Planner != nil {
		a.planner()
	}
	for wildcard, paths := range agent.Wildcards() {
		for _, path := range paths {
			a.state.At(path).Feed(a.state.At(wildcard))
		}
	}
	isConstant, protections := expr.Constants(agent), agent.Protections()
	takesKeys := len(agent.Events)+len(agent.OnMessages)+len(agent.DelegateNamed) > 0
	for i := range agent.Paths.Paths {
		path := &agent.Paths.Paths[i]
		a.published(path.Name)
		if takesKeys && !isConstant(path.Name) && a.open(path, protections[path.Name]) {
			a.state.At(path.Name).Feed(a.payload, a.state.At(program.OutsideNames))
		}
	}
}

// open reports whether a key that a stranger chose may answer for a path.
func (a *AgentInfluence) open(path *program.Path, protection program.Protection) bool {
	if protection.NoOutsideName || protection.NoStrayKey || protection.MeantAsSymbol || expr.Reserved(a.agent, path.Name) {
		return false
	}
	// A path that only stands above others is no name of its own. Feeding it would feed all its fields.
	isField := func(node *say) bool { return node != a.state.exact[path.Name] }
	if slices.ContainsFunc(a.state.wholeOf(path.Name).from, isField) {
		return false
	}
	return path.Written&(program.Observed|program.Believed) == 0
}

// published connects a path that the runtime or another agent fills.
func (a *AgentInfluence) published(path string) {
	root, _, _ := strings.Cut(path, ".")
	switch {
	case path == "SHARED" || path == "shared":
		a.sent.Feed(a.state.Read(path))
		a.state.At(path).Feed(a.sent)
	case path == "lineage.lessons":
		a.state.At(path).Feed(from(value.FromExternal | value.FromLLM))
	case path == "effect_drift":
		a.state.At(path).Feed(a.state.At(anyCall))
	case path == root && (root == "treasury" || root == "strategy"):
		for _, tool := range a.agent.Tools {
			if tool.Pays != nil || tool.Earns.Text != "" {
				a.state.At(path).Feed(a.outcome(tool.Name.Text))
			}
		}
	}
}

func (a *AgentInfluence) declaration(declaration ast.Node) {
	by := &say{}
	switch d := declaration.(type) {
	case *ast.Tool:
		a.tool(d)
		return
	case *ast.Sensor:
		by = a.sensor(d)
	case *ast.Store:
		if d.Compartment != ast.ShortTerm && d.Compartment != ast.Shared {
			by = from(value.FromMemory)
		}
	case *ast.Write:
		by = a.running
	}
	a.write(program.DeclaredWrites(declaration), by)
}

func (a *AgentInfluence) sensor(sensor *ast.Sensor) *say {
	path, node := sensor.Path.Name, a.reads(sensor.When)
	if a.wiring.Trusted != nil && !a.wiring.Trusted(path) {
		node.Feed(from(value.FromExternal))
	}
	if a.wiring.Feeds != nil {
		tools, keys := a.wiring.Feeds(path)
		for _, tool := range tools {
			node.Feed(a.outcome(tool))
		}
		for _, key := range keys {
			node.Feed(a.state.Read(key))
		}
	}
	return node
}

func (a *AgentInfluence) tool(tool *ast.Tool) {
	name := tool.Name.Text
	outcome := a.outcome(name)
	a.attempts(name)
	causeOf(a.calls, name).conditions.Feed(a.inGuard(name, tool.Requires))
	for _, path := range tool.SideEffects {
		a.state.At(path.Name).Feed(outcome)
	}
	for _, write := range a.agent.CallWrites(name) {
		if write.Kind == program.Returned {
			a.state.At(write.Path).Feed(Join(outcome, from(value.FromTool)))
			continue
		}
		// What an effect copies passes through the outcome, as nothing is written before a call has gone through.
		outcome.Feed(a.inGuard(name, write.From...))
		a.state.At(write.Path).Feed(outcome)
		if write.Kind == program.Reported {
			// These are written for a call that is refused too.
			a.state.At(write.Path).Feed(causeOf(a.calls, name).all())
		}
	}
}

func (a *AgentInfluence) attempts(name string) {
	a.outcome(name).Feed(causeOf(a.calls, name).all(), a.arguments(name))
	a.state.At(anyCall).Feed(a.outcome(name))
}

func (a *AgentInfluence) rule(rule *ast.Rule) {
	if rule.Guard == nil {
		return
	}
	// The arguments feed the outcome already, so one node serves every tool that the rule covers.
	guard := a.reads(rule.Guard)
	for path := range ast.Reads(rule.Guard) {
		if path.Name == "action.confidence" {
			guard.Feed(a.state.Read("confidence"))
		}
	}
	if attests(rule.Guard) {
		guard.Feed(a.state.At(anyCall))
	}
	a.govern(rule, guard)
}

// earlierCalls is all that bears on the calls which the tallies of a guard look at.
func (a *AgentInfluence) earlierCalls(guard ast.Expr) *say {
	node := &say{}
	for tally := range ast.Tallies(guard) {
		for _, pattern := range tally.Patterns() {
			for _, tool := range pattern.Tools {
				node.Feed(a.outcome(tool.Text))
			}
			if pattern.Covers(ast.EveryTool) {
				node.Feed(a.state.At(anyCall))
			}
		}
	}
	return node
}

// govern gives a guard a say in how the calls that its rule covers end.
func (a *AgentInfluence) govern(rule *ast.Rule, guard *say) {
	for _, target := range rule.Targets {
		a.outcome(target.Text).Feed(guard)
	}
	if rule.Covers(ast.EveryTool) {
		for _, tool := range a.agent.Tools {
			a.outcome(tool.Name.Text).Feed(guard)
		}
	}
}

// planner lets the planner call any tool that has effects. What it finds depends on all that its search reads,
// and it searches only while no plan waits.
func (a *AgentInfluence) planner() {
	search := Join(a.running, a.reads(a.agent.Planner.Achieve...))
	for _, goal := range a.agent.Goals {
		search.Feed(a.reads(goal.Cond), a.reads(goal.Targets...))
	}
	for _, plan := range a.agent.Plans {
		search.Feed(causeOf(a.plans, plan.Name.Text).all())
	}
	for _, tool := range a.agent.Tools {
		if len(tool.Effect)+len(tool.Outcomes) == 0 {
			continue
		}
		name := tool.Name.Text
		causeOf(a.calls, name).conditions.Feed(search)
		search.Feed(a.outcome(name), a.reads(tool.Requires))
		for _, input := range tool.Inputs {
			a.argument(name, input.Name.Text).Feed(a.reads(input.Source()))
			search.Feed(a.reads(input.Source()))
		}
	}
	a.failing.Feed(search)
	a.state.At("planner").Feed(search)
}

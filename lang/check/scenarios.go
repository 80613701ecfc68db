package check

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
)

// scenarios reports E010, E014, E104, W117 and W118.
func scenarios(p *pass) {
	events, claimed := map[string]bool{}, map[string]bool{}
	for _, handler := range p.Events {
		events[handler.Name.Text] = true
	}
	for _, claim := range p.Claims {
		claimed[claim.Name.Text] = true
	}
	family := p.Family()
	p.checkGiven(family, p.Given)
	p.checkEarlierCalls(p.Earlier)
	for _, scenario := range p.Scenarios {
		if scenario.Within.Value < 1 {
			p.report("E010", scenario.Within, "a scenario needs at least one tick").help("write `WITHIN 1` or more")
		}
		for _, assertion := range scenario.Assertions {
			switch {
			case isAboutTool(assertion):
				expectNamed(p, "tool", assertion.Target, p.ToolNamed)
			case assertion.Kind == ast.ExpectEvent:
				expectNamed(p, "EVENT", assertion.Target, events)
			case assertion.Kind == ast.ExpectClaim:
				expectNamed(p, "PROVE block", assertion.Target, claimed)
			}
			p.checkStage(assertion.By)
			p.checkCount(assertion.Asks)
		}
		p.posedCalls(scenario)
		p.checkGiven(family, scenario.Given)
		p.checkEarlierCalls(scenario.Earlier)
		p.checkExpectations(p.Agent, scenario)
	}
}

func (p *pass) checkStage(by ast.Name) {
	if stages := strings.Fields(program.Stages); by.Text != "" && !slices.Contains(stages, by.Text) {
		p.report("E014", by, "the gate has no stage `%s`", by.Text).
			help("the stages are %s", diag.Enumerate(stages)).suggest(by.Text, fixed(stages...))
	}
}

func isAboutTool(assertion *ast.Assertion) bool {
	kind := assertion.Kind
	return kind == ast.ExpectCall || kind == ast.ExpectNeverCall || kind == ast.ExpectBlocked || kind == ast.ExpectAsked
}

func expectNamed[V any](p *pass, kind string, target ast.Name, declared map[string]V) {
	if _, ok := declared[target.Text]; !ok {
		p.report("E014", target, "there is no %s `%s`, so this expectation tests nothing", kind, target.Text).
			suggest(target.Text, func() []string { return sortedKeys(declared) })
	}
}

// ScenarioFaults returns the warnings that make a scenario red (W117 and W118), those in the agent's own GIVEN
// included, less any that are waived. The scenario need not be one of the agent's.
func ScenarioFaults(agent *program.Agent, scenario *ast.Scenario) diag.List {
	r := reporter{file: agent.Source, suggestions: maxSuggestions}
	r.checkGiven(agent.Family(), slices.Concat(agent.Given, scenario.Given))
	for _, call := range scenario.Calls {
		r.checkGiven(agent.Family(), call.With)
	}
	r.checkExpectations(agent, scenario)
	return slices.DeleteFunc(r.found, func(d diag.Diagnostic) bool { return agent.Waivers.Covering(&d) != nil })
}

func (r *reporter) checkGiven(family []*program.Agent, facts []*ast.Fact) {
	for _, fact := range facts {
		name := fact.Path.Name
		if slices.ContainsFunc(family, func(a *program.Agent) bool { return posable(a, name) }) {
			continue
		}
		r.report("W117", fact.Path, "nothing in the agent takes `%s` from a scenario", name).label("this makes the scenario red").
			help("pose a sensor, a belief, an oracle field or a tool's output").
			suggest(name, func() []string { return posableNames(family[0]) })
	}
}

var (
	scenarioPaths    = []string{"operator.approval", "operator.answer", "llm.plan", "scenario.sanctioned", "clock.now"}
	scenarioSwitches = []string{"scenario.outcome.", "scenario.refuse.", "scenario.fail."}
)

func posable(a *program.Agent, name string) bool {
	if group, ok := strings.CutPrefix(name, ast.PosedApprovers); ok && slices.Contains(a.Groups(), group) {
		return true
	}
	for _, prefix := range scenarioSwitches {
		if tool, ok := strings.CutPrefix(name, prefix); ok {
			return a.ToolNamed[tool] != nil || a.DelegateNamed[tool] != nil
		}
	}
	written, root := a.Paths.Written(name), rootOf(name)
	if root == "result" && !bare(name) && written == program.Returned && a.ToolNamed[root] == nil {
		return false // a simulated tool takes its outputs from `tool.key` and `key`
	}
	_, published := a.Published(name)
	isInput := a.Parameters[name] != 0 && !a.IsGuard // a guard takes its arguments from a CALL alone
	return written&^program.Iterated != 0 || isInput || slices.Contains(scenarioPaths, name) ||
		published && root != "action" && root != "clock" || fieldOf(a, name, program.Observed|program.Returned)
}

func posableNames(a *program.Agent) []string {
	names := append(pathsWhere(a, func(path *program.Path) bool { return posable(a, path.Name) }), scenarioPaths...)
	for _, tool := range a.Tools {
		for _, prefix := range scenarioSwitches {
			names = append(names, prefix+tool.Name.Text)
		}
	}
	for _, group := range a.Groups() {
		names = append(names, ast.PosedApprovers+group)
	}
	return names
}

func (r *reporter) checkExpectations(a *program.Agent, scenario *ast.Scenario) {
	for _, expected := range scenario.Expect {
		if firstRead(expected, func(name string) bool { return produced(a, name) }) == nil && !asksRuntime(expected) {
			r.report("W118", expected, "this expectation reads nothing that the agent produces").label("this makes the scenario red").
				help("expect an effect, an output, an assigned value or a judgment; for an action, write `EXPECT CALL tool`")
		}
	}
}

func produced(a *program.Agent, name string) bool {
	const producers = ^(program.Observed | program.Believed)
	_, published := a.Published(name)
	return published || a.Paths.Written(name)&producers != 0 || isDerived(a, name) || fieldOf(a, name, producers)
}

// asksRuntime reports whether e calls a function on confidence, a posterior or provenance.
func asksRuntime(e ast.Expr) bool {
	return builtin.Reads(e, builtin.Beliefs, builtin.Hypotheses, builtin.Sources, builtin.Attestations)
}

// claims reports E124.
func claims(p *pass) {
	for _, claim := range p.Claims {
		for _, tool := range claim.Tools {
			if !p.isAction(tool.Text) {
				p.report("E124", tool, "there is no tool `%s`, so this claim says nothing", tool.Text).suggest(tool.Text, p.toolNames)
			}
		}
		ofCall := func(name string) bool {
			return rootOf(name) == "action" && !p.roots["action"] && p.Paths.Written(name) == 0
		}
		if path := firstRead(claim.Cond, ofCall); claim.Kind == ast.Always && path != nil {
			p.report("E124", path, "ALWAYS is tested between statements, where there is no `action`").
				help("for a claim about calls, write `NEVER CALL tool WHEN …`")
		}
	}
}

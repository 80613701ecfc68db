package verify

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// expectationsAreReachable is T5.
func (v *verifier) expectationsAreReachable(t *Theorem) {
	scenarios := v.Agent.Scenarios
	if len(scenarios) == 0 {
		t.inform("V120", v.Agent.Name, "the agent has no scenario")
		t.notApplicable("it has no scenario")
		return
	}
	trials := make([]Trial, len(scenarios))
	if v.Replay != nil && slices.ContainsFunc(scenarios, func(s *ast.Scenario) bool { return len(s.Expect) > 0 }) {
		trials = v.ownTrials()
	}
	for i, scenario := range scenarios {
		v.examineScenario(t, scenario, trials[i])
	}
	v.doubtRoutes(t)
	if !slices.ContainsFunc(t.Findings, func(f *Finding) bool { return f.Code == "V123" }) {
		t.notApplicable("no scenario expects a change of state")
	}
	t.conclude("no expectation is out of reach", "a scenario expects what cannot happen")
}

// posing is what a scenario's GIVEN comes to.
type posing struct {
	values map[string]value.Value
	series map[string]bool
}

// pose evaluates the plain GIVENs of a scenario, and reports one that has no value.
func (v *verifier) pose(t *Theorem, scenario *ast.Scenario) (*posing, bool) {
	p := &posing{map[string]value.Value{}, map[string]bool{}}
	earlier := overlay{model.Nothing{}, v.Algebra, map[string]symbolic.Value{}}
	for _, fact := range slices.Concat(v.Agent.Given, scenario.Given) {
		path := fact.Path.Name
		p.series[path] = fact.Value == nil || len(fact.Then) > 0
		if fact.Value == nil {
			delete(p.values, path)
			continue
		}
		result := v.Evaluate(earlier, symbolic.AsValue, fact.Value)
		if result.Fault != never || len(result.Constants()) != 1 {
			t.find("V127", diag.Error, Refuted, fact.Value, "the GIVEN value of `%s` in `%s` is undefined or cannot be evaluated",
				path, scenario.Name.Text)
			return nil, false
		}
		p.values[path], earlier.set[path] = result.Constants()[0], result.Value
	}
	return p, true
}

// unposed is a state that holds nothing, in which a name that the agent knows is undefined and never a symbol.
type unposed struct {
	model.Nothing
	agent *program.Agent
}

func (u unposed) Variable(name string) bool {
	return u.agent.Paths.Variable(name) || u.agent.Parameters[name] != 0
}

// eventualities returns the expectations that do not hold at tick 0.
func (v *verifier) eventualities(scenario *ast.Scenario, p *posing) []ast.Expr {
	state := overlay{unposed{agent: v.Agent}, v.Algebra, map[string]symbolic.Value{}}
	for _, e := range scenario.Expect {
		for path := range ast.Reads(e) {
			if posed, ok := p.values[path.Name]; ok && !p.series[path.Name] {
				state.set[path.Name] = v.Constant(posed)
			} else if known := v.Agent.Paths.Find(path.Name); known != nil {
				for _, writer := range known.Writers {
					if declared, ok := expr.ConstantIn(v.Zone, writer.Value, nil); ok && writer.Kind == program.Believed {
						state.set[path.Name] = v.Constant(declared)
					}
				}
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(scenario.Expect), func(e ast.Expr) bool {
		return v.Test(state, symbolic.ThreeValued, e).True == always
	})
}

func (v *verifier) examineScenario(t *Theorem, scenario *ast.Scenario, trial Trial) {
	name := scenario.Name.Text
	p, ok := v.pose(t, scenario)
	if !ok {
		return
	}
	if len(scenario.Expect) == 0 {
		t.inform("V129", scenario.Name, "`%s` asserts only what the trace holds, which `agentl test` checks", name)
		return
	}
	pending := v.eventualities(scenario, p)
	if len(pending) < len(scenario.Expect) {
		t.inform("V124", scenario.Name, "`%s` expects something that is true from the start, which `agentl test` checks", name)
	}
	if len(pending) > 0 && trial.Passed {
		called := "calls no tool"
		if steps := reached(v.Agent, trial); steps != nil {
			called = "calls " + describe(steps)
		}
		t.inform("V123", scenario.Name, "`%s` gets what it expects, in a run that %s", name, called)
		return
	}
	if len(pending) > 0 && len(scenario.Stimuli) > 0 {
		t.find("V128", diag.Info, Undecided, scenario.Name,
			"`%s` is red, and injects an event or a message, which routes leave out; `agentl test` says why", name)
		return
	}
	for _, e := range pending {
		v.examineExpectation(t, scenario, p, e)
	}
}

func reached(agent *program.Agent, trial Trial) (steps []*move) {
	for _, attempt := range trial.Attempts {
		if tool := agent.ToolNamed[attempt.Name]; attempt.Reached && tool != nil {
			steps = append(steps, &move{tool: tool})
		}
	}
	return steps
}

// questFor returns the search for an expectation. With asPosed, the operator and the outcomes are as the scenario has them.
func (v *verifier) questFor(scenario *ast.Scenario, p *posing, e ast.Expr, asPosed bool) *quest {
	q := &quest{world: v.newWorld(symbolic.ThreeValued), target: conjuncts(e)}
	for path, posed := range p.values {
		if !p.series[path] {
			q.fixed[path] = v.Constant(posed)
		}
	}
	posed := func(path string) (value.Value, bool) { return p.values[path], !p.series[path] }
	approval, settled := posed("operator.approval")
	q.unapproved = asPosed && settled && !approval.Approves()
	q.moves, _ = v.atlas().relevant(func(m *move) bool {
		name := m.tool.Name.Text
		refuses, alwaysRefuses := posed("scenario.refuse." + name)
		fails, alwaysFails := posed("scenario.fail." + name)
		outcome, oneOutcome := posed("scenario.outcome." + name)
		return alwaysRefuses && refuses.Approves() || alwaysFails && fails.Approves() ||
			asPosed && oneOutcome && outcome.Defined() && m.outcome != "" && outcome.Text() != m.outcome ||
			slices.ContainsFunc(scenario.Assertions, func(a *ast.Assertion) bool {
				return a.Kind == ast.ExpectNeverCall && a.Target.Text == name
			})
	}, e)
	return q
}

func (v *verifier) examineExpectation(t *Theorem, scenario *ast.Scenario, p *posing, e ast.Expr) {
	name, text := scenario.Name.Text, expr.Excerpt(t.source, e.Where())
	q, doubt := v.questFor(scenario, p, e, true), ""
	found, uncalled := q.seek(always)
	if found == nil {
		q, doubt = v.questFor(scenario, p, e, false), "it needs an approval or an outcome that the scenario does not pose"
		found, uncalled = q.seek(always)
	}
	switch {
	case uncalled != nil:
		doubt = "no plan calls `" + uncalled.tool.Name.Text + "`, and there is no PLANNER"
	case doubt == "" && readsAny(e, q.selfMade):
		doubt = "it rests on the program's own statements, and the scenario is red as it stands"
	}
	switch {
	case found != nil && doubt == "":
		t.inform("V123", e, "`%s` can get `%s`: %s", name, text, describe(found.moves()))
	case found != nil:
		t.find("V123", diag.Info, Undecided, e, "`%s` might get `%s` (%s), but %s", name, text, describe(found.moves()), doubt)
	case !v.atlas().operators:
		t.Verdict = t.Verdict.and(Undecided)
	case q.cut || readsAny(e, func(path string) bool { return p.series[path] || strings.HasPrefix(path, "sensors.") }):
		t.find("V122", diag.Warning, Undecided, e, "the search for a way to `%s` in `%s` was cut short", text, name)
	default:
		t.find("V121", diag.Error, Refuted, e,
			"`%s` expects `%s`, and from its GIVEN no sequence of allowed tools brings that about", name, text)
	}
}

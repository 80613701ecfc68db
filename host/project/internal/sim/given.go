package sim

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// scene is a scenario whose GIVEN has been evaluated.
type scene struct {
	*ast.Scenario
	entries  map[string]*entry
	order    []*entry
	events   []engine.Event
	messages []engine.Message
	figures  policy.Figures
	listed   []string
	calls    []history.Call
	steps    []step // of a guard
	expect   []*expr.Cond
	// faults is what makes the scenario red before it runs.
	faults []Reason
}

// entry is one path of the simulated world.
type entry struct {
	*ast.Fact
	slot    program.Slot
	answers []value.Value // one for each time it is asked for, the last repeating; undefined is silence
}

// series reports whether the entry is only a row of answers: no starting state, and no effect overwrites it.
func (e *entry) series() bool { return len(e.answers) > 1 || !e.answers[0].Defined() }

// poser evaluates the entries of a GIVEN, each of which sees the earlier ones and nothing else.
type poser struct {
	*Suite
	*scene
}

func (s *Suite) pose(scenario *ast.Scenario) *scene {
	p := poser{s, &scene{Scenario: scenario, entries: map[string]*entry{}}}
	p.poseFacts(slices.Concat(s.agent.Given, scenario.Given))
	for _, stimulus := range scenario.Stimuli {
		p.queue(stimulus)
	}
	p.poseCalls()
	if s.agent.Treasury {
		p.poseTreasury()
	}
	for _, call := range scenario.Calls {
		p.steps = append(p.steps, p.poseStep(call))
	}
	return p.scene
}

func (p poser) poseFacts(facts []*ast.Fact) {
	for _, fact := range facts {
		e := &entry{Fact: fact, slot: p.exprs.Slot(fact.Path.Name), answers: []value.Value{p.evaluate(fact.Path.Name, fact.Value)}}
		for _, next := range fact.Then {
			e.answers = append(e.answers, p.evaluate(fact.Path.Name, next))
		}
		p.entries[fact.Path.Name], p.order = e, append(p.order, e)
	}
	p.order = slices.DeleteFunc(p.order, func(e *entry) bool { return p.entries[e.Path.Name] != e || e.series() })
}

func (p poser) faultf(at ast.Node, format string, args ...any) {
	p.faults = append(p.faults, p.reason(at, format, args...))
}

// evaluate returns the value of e, which is nil for SILENT.
func (p poser) evaluate(name string, e ast.Expr) value.Value {
	if e == nil {
		return value.Value{}
	}
	if v, ok := expr.ConstantIn(p.zone, e, func(path string) bool { return p.entries[path] != nil }); ok {
		return v
	}
	c := expr.NewCompiler(expr.Scope{})
	compiled := c.Value(e)
	env := expr.Env{State: c.NewState()}
	env.State.Calculator.Zone = p.zone
	for _, ref := range c.Refs() {
		if earlier := p.entries[ref.Name]; earlier != nil {
			env.State.Set(expr.World, ref.Slot, earlier.answers[0], value.FromObserved)
		}
	}
	v, fault := compiled.Eval(env)
	if fault != nil {
		p.faultf(fault.Span, "the GIVEN value of `%s` is unevaluable: %v", name, fault.Cause)
	} else if !v.Value.Defined() {
		p.faultf(e, "the GIVEN value of `%s` is undefined; an entry sees only the entries before it", name)
	}
	return v.Value
}

func (p poser) queue(stimulus *ast.Stimulus) {
	var fields []value.Field
	places := map[string]int{}
	for _, fact := range stimulus.Payload {
		key := fact.Path.Name
		if _, repeated := places[key]; !repeated {
			places[key], fields = len(fields), append(fields, value.Field{Name: key})
		}
		fields[places[key]].Value = p.evaluate(fact.Path.Name, fact.Value)
	}
	name, payload, handlers, section := stimulus.Name.Text, value.Record(fields...), p.agent.Events, "EVENT"
	if stimulus.Message {
		handlers, section = p.agent.OnMessages, "ON MESSAGE"
		p.messages = append(p.messages, engine.Message{Name: name, From: stimulus.From.Text, Payload: payload})
	} else {
		p.events = append(p.events, engine.Event{Source: name, Payload: payload})
	}
	if !slices.ContainsFunc(handlers, func(h *ast.Handler) bool { return h.Name.Text == name }) {
		p.faultf(stimulus.Name, "nothing handles `%s`: the agent has no `%s %s`", name, section, name)
	}
}

func (p poser) poseTreasury() {
	money := func(path string, otherwise value.Money) value.Money {
		return p.figure(path, value.TypeMoney, value.Amount(otherwise)).Money()
	}
	p.figures = policy.Figures{
		Balance: money("treasury.balance", 0), SpentToday: money("treasury.spent_today", 0), SpentTotal: money("treasury.spent_total", 0),
		RecentMax: money("treasury.recent_max", 0), NetWorth: money("treasury.net_worth", 0), Surplus: money("treasury.surplus", 0),
		Fitness:    p.figure("lineage.fitness", value.TypeNumber, value.Real(0)).Float(),
		Violations: int(p.figure("lineage.violations", value.TypeInt, value.Int(0)).Int()),
		Generation: int(p.figure("lineage.generation", value.TypeInt, value.Int(0)).Int()),
		Lessons:    p.figure("lineage.lessons", value.TypeString, value.String("")).Str(),
	}
	for _, strategy := range p.agent.Strategies {
		name := strategy.Name.Text
		spent := money("strategy."+name+".spent", 0)
		left, _ := strategy.Budget.Value.Sub(spent)
		figures := policy.StrategyFigures{Name: name, Spent: spent, Left: money("strategy."+name+".left", left)}
		p.figures.Strategies = append(p.figures.Strategies, figures)
	}
	for _, payee := range p.figure("scenario.sanctioned", value.TypeList, value.List()).Items() {
		p.listed = append(p.listed, payee.Text())
	}
}

// figure reads an entry that sets up the treasury, which keeps its own books from then on.
func (p poser) figure(path string, t value.Type, otherwise value.Value) value.Value {
	e := p.entries[path]
	if e == nil {
		return otherwise
	}
	v, ok := t.Accept(e.answers[0])
	if !ok || e.series() {
		p.faultf(e, "`%s` takes one value, of type %s", path, t)
		return otherwise
	}
	return v
}

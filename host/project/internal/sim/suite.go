// Package sim runs scenarios: the real engine and the real gate, in a world that holds only what GIVEN poses.
// It has no network, clock or chance.
package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
	"github.com/agentl-dev/agentl/runtime/event"
)

// Setting is what scenarios take from the files around a program.
type Setting struct {
	Rules gate.Rules
	// Host says which sensors are trusted, and gives the time zone and the breaker. It is nil when there is no host file.
	Host *hostfile.File
}

// Suite is an agent compiled with some scenarios, which need not be its own. It is safe for concurrent use.
type Suite struct {
	agent    *program.Agent
	setting  Setting
	zone     *time.Location
	compiled *engine.Program
	exprs    *expr.Compiler
	branches map[*ast.Tool][]branch
	scenes   []*scene
}

// branch is an OUTCOME that can happen, or the EFFECT.
type branch struct {
	name    string
	effects []effect
}

type effect struct {
	*ast.Fact
	slot  program.Slot
	value *expr.Expr
}

// Compile prepares scenarios for an agent that has passed the checker.
func Compile(agent *program.Agent, scenarios []*ast.Scenario, setting Setting) *Suite {
	s := &Suite{agent: agent, setting: setting, zone: time.UTC, branches: map[*ast.Tool][]branch{}}
	if setting.Host != nil {
		s.zone = setting.Host.Timezone
	}
	expectsClaim := func(a *ast.Assertion) bool { return a.Kind == ast.ExpectClaim }
	s.compiled = engine.Compile(&program.Program{Agents: []*program.Agent{agent}}, engine.Config{
		Claims: slices.ContainsFunc(scenarios, func(s *ast.Scenario) bool { return slices.ContainsFunc(s.Assertions, expectsClaim) }),
		Extend: func(c *expr.Compiler) { s.extend(c, scenarios) },
	})
	return s
}

func (s *Suite) extend(c *expr.Compiler, scenarios []*ast.Scenario) {
	s.exprs = c
	for _, tool := range s.agent.Tools {
		if len(tool.Outcomes) == 0 {
			s.branches[tool] = []branch{s.branch("expected", tool.Effect)}
		}
		for _, outcome := range tool.Outcomes {
			if outcome.Weight.Value > 0 {
				s.branches[tool] = append(s.branches[tool], s.branch(outcome.Name.Text, outcome.Facts))
			}
		}
	}
	// In an expectation the name of an input is undefined too while it is unbound.
	scope := c.Scope()
	variable := scope.Variable
	scope.Variable = func(name string) bool { return variable(name) || s.agent.Parameters[name] != 0 }
	expectations := c.With(scope)
	for _, scenario := range scenarios {
		sc := s.pose(scenario)
		for _, e := range scenario.Expect {
			sc.expect = append(sc.expect, expectations.ThreeValued(e))
		}
		s.scenes = append(s.scenes, sc)
	}
}

func (s *Suite) branch(name string, facts []*ast.Fact) branch {
	b := branch{name: name}
	for _, fact := range facts {
		b.effects = append(b.effects, effect{fact, s.exprs.Slot(fact.Path.Name), s.exprs.Value(fact.Value)})
	}
	return b
}

// Policy returns the agent's policy, from which Options.Policy may be derived.
func (s *Suite) Policy() *policy.Policy { return s.compiled.Policy() }

// Options are the settings of one run of a scenario.
type Options struct {
	Trace func(event.Event)
	// Policy replaces the agent's own.
	Policy *policy.Policy
	// Brief leaves out of the reasons what only a second run can tell.
	Brief bool
}

// Outcome is what a scenario came to. It is green when it has no Reasons.
type Outcome struct {
	Reasons  []Reason
	Attempts []Attempt
	// Broken holds the claims that the run contradicted, if a scenario of the suite has an EXPECT CLAIM.
	Broken []engine.BrokenClaim
}

// Passed reports whether the scenario is green.
func (o *Outcome) Passed() bool { return len(o.Reasons) == 0 }

// Reason is one cause of a red scenario.
type Reason struct {
	Source *source.File
	Span   source.Span
	Text   string
}

func (r Reason) String() string {
	return engine.Error{Source: r.Source, Span: r.Span, Text: r.Text}.Error()
}

// Attempt is a call or a delegation that came to the gate.
type Attempt struct {
	Name   string
	Args   []policy.Arg
	Tick   int
	Source *source.File
	Span   source.Span // of the statement
	// Reached says that the call got to the tool, which may have refused it or failed.
	Reached bool
	// By is the stage that blocked the call, or empty. Why gives the cause.
	By  policy.Stage
	Why string
	// AskedBy holds the stages that wanted a human's approval.
	AskedBy []policy.Stage
	// Asked holds those who had to give it.
	Asked policy.Quorums
	// Rule is the rule of the policy that decided, if one did.
	Rule *ast.Rule
}

func (a *Attempt) String() string {
	return fmt.Sprintf("`%s` at tick %d (%s)", a.text(), a.Tick, event.Place(a.Source, a.Span))
}

// blockedBy reports whether a stage refused the call, or asked for an approval that was not given. The empty stage stands for any.
func (a *Attempt) blockedBy(by policy.Stage) bool {
	return a.By != "" && (by == "" || a.By == by || a.By == policy.StageApproval && slices.Contains(a.AskedBy, by))
}

// asks reports whether the call needed approval, and exactly that of a quorum if one is given.
func (a *Attempt) asks(quorum *ast.Quorum) bool {
	return a.AskedBy != nil && (quorum == nil || slices.Contains(a.Asked, policy.QuorumOf(quorum)))
}

// text spells the call with its arguments, secrets withheld.
func (a *Attempt) text() string {
	fields := make([]value.Field, len(a.Args))
	for i, arg := range a.Args {
		fields[i] = value.Field{Name: arg.Name, Value: expr.Shown(arg.Labelled)}
	}
	call := event.Event{Kind: event.Called, Name: a.Name, Value: value.Record(fields...)}
	return call.Text()
}

// Run runs the scenario with the given index from a fresh state.
func (s *Suite) Run(index int, options Options) *Outcome {
	sc := s.scenes[index]
	if len(sc.faults) > 0 {
		return &Outcome{Reasons: sc.faults}
	}
	play := s.play
	if s.agent.IsGuard {
		play = s.playCalls
	}
	w, report := play(sc, engine.Options{Trace: options.Trace, Policy: options.Policy})
	w.assess(report, options)
	return &w.outcome
}

func (s *Suite) play(sc *scene, options engine.Options) (*world, engine.Report) {
	w := newWorld(s, sc)
	options.Zone, options.Recall = s.zone, w.recall
	options.Ticks, options.Watcher, options.Inbox = max(1, int(min(sc.Within.Value, 1<<31-1))), w, sc.messages
	if host := s.setting.Host; host != nil {
		options.Breaker = (*engine.Breaker)(&host.Breaker)
	}
	report, _ := s.compiled.Run(w, options) // this World never halts a run
	return w, report
}

func (s *Suite) reason(at ast.Node, format string, args ...any) Reason {
	return Reason{s.agent.Source, at.Where(), fmt.Sprintf(format, args...)}
}

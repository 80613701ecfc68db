package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
)

// The formulas allow more than a run can do, so a solver's model is only a candidate. It is spelt as a scenario and run on
// the real engine, and it is reported as a counterexample only if that run shows the same.

// scenarioRun returns the runs that a scenario of so many ticks can pose.
func (v *verifier) scenarioRun(ticks int) *model.Run {
	if v.scenarios[ticks] == nil {
		v.scenarios[ticks] = v.encodeScenarios(model.Options{Ticks: ticks})
	}
	return v.scenarios[ticks]
}

// illustrationRun is scenarioRun for the examples that no verdict rests on. In a long program they do without a changing world.
func (v *verifier) illustrationRun(ticks int) *model.Run {
	if v.Small() {
		return v.scenarioRun(ticks)
	}
	return v.encodeScenarios(model.Options{Ticks: ticks, Steady: true})
}

func (v *verifier) encodeScenarios(options model.Options) *model.Run {
	if v.hopeful == nil {
		v.hopeful = v.newAlgebra(1)
		v.hopeful.Hopeful = true
	}
	options.Purpose = model.Scenario
	run := model.Encode(v.hopeful, v.Subject, options)
	if options.Ticks == 1 && run.Beyond != "" {
		options.Brief = true
		return model.Encode(v.hopeful, v.Subject, options)
	}
	return run
}

// scenarioTicks returns the most ticks that a scenario of the agent can last.
func (v *verifier) scenarioTicks() int {
	alone := (&model.Subject{Agent: v.Agent}).MaxTicks()
	return min(alone, cmp.Or(v.MaxTicks(), alone))
}

// candidate is an example that has yet to be run.
type candidate struct {
	*model.Example
	name, expectation string
	shows             func(Trial) bool
}

// confirm runs candidates on the real engine, and returns for each its scenario, or nil if it does not show what it should.
// A scenario counts only if it does so when spelt faithfully. It is then spelt plainly and without needless silences, if that works too.
func (v *verifier) confirm(candidates ...candidate) []*Counterexample {
	confirmed := make([]*Counterexample, len(candidates))
	if v.Replay == nil {
		return confirmed
	}
	forms := make([]*model.Example, len(candidates))
	for i, c := range candidates {
		forms[i] = cmp.Or(c.Steady(), c.Example)
	}
	spellings := v.tryForms(candidates, forms)
	// The silences are put back only where the example showed nothing without them.
	for i, c := range candidates {
		if spellings[i] == nil && forms[i] != c.Example {
			forms[i] = c.Example
		} else {
			forms[i] = nil
		}
	}
	withSilences := v.tryForms(candidates, forms)
	for i, c := range candidates {
		if found := cmp.Or(spellings[i], withSilences[i]); found != nil {
			name := v.freshName(c.name)
			confirmed[i] = &Counterexample{name, found.form.Scenario(name, c.expectation, found.faithful), v.Agent.Agent, v.Agent.Source}
		}
	}
	return confirmed
}

// spelling is a way to write a candidate that shows on the real engine what it should.
type spelling struct {
	form     *model.Example
	faithful bool // spelt plainly, it does not
}

// tryForms runs one form of each candidate, and returns the spellings that work. It passes over a nil form.
func (v *verifier) tryForms(candidates []candidate, forms []*model.Example) []*spelling {
	spellings := make([]*spelling, len(candidates))
	var text strings.Builder
	for i, form := range forms {
		if form != nil {
			text.WriteString(form.Scenario("faithful", candidates[i].expectation, true))
			text.WriteString(form.Scenario("plain", candidates[i].expectation, false))
		}
	}
	if text.Len() == 0 {
		return spellings
	}
	trials := v.try(text.String())
	if trials == nil {
		return spellings
	}
	for i, c := range candidates {
		if forms[i] == nil {
			continue
		}
		faithful, plain := trials[0], trials[1]
		trials = trials[2:]
		if c.shows(faithful) && !faithful.Passed {
			spellings[i] = &spelling{form: forms[i], faithful: !c.shows(plain) || plain.Passed}
		}
	}
	return spellings
}

// try runs the scenarios in a text. It returns nil if that cannot be parsed.
func (v *verifier) try(scenarios string) []Trial {
	kind := "AGENT"
	if v.Agent.IsGuard {
		kind = "GUARD"
	}
	file, err := source.New("counterexample", []byte(kind+" counterexample {\n"+scenarios+"}"))
	if err != nil {
		return nil
	}
	parsed, faults := syntax.Parse(file)
	if faults.HasErrors() {
		return nil
	}
	return v.Replay(v.root, v.Agent, parsed.Agents[0].Scenarios)
}

// freshName makes an identifier that no other scenario of the agent has.
func (v *verifier) freshName(wanted string) string {
	wanted = strings.Map(func(r rune) rune {
		if syntax.IsIdent("a" + string(r)) {
			return r
		}
		return '_'
	}, wanted)
	for {
		name := wanted
		v.examples[wanted]++
		if v.examples[wanted] > 1 {
			name = fmt.Sprintf("%s_%d", wanted, v.examples[wanted])
		}
		if !slices.ContainsFunc(v.Agent.Scenarios, func(s *ast.Scenario) bool { return s.Name.Text == name }) {
			return name
		}
	}
}

// exposure is a call that a prohibition sometimes blocks.
type exposure struct {
	*meeting
	finding *Finding
}

// How many exposures of an agent get a scenario, how many ticks and how much work the search for one may take,
// and the size past which no further tick is unrolled.
const (
	maxIllustrated = 12
	exposureTicks  = 3
	exposureWork   = 10_000
	exposureNodes  = 10_000
)

// illustrate gives exposures a scenario in which the call is blocked, and which expects it to go through.
func (v *verifier) illustrate(exposures []exposure) {
	exposures = exposures[:min(len(exposures), maxIllustrated)]
	for ticks := 1; ticks <= min(exposureTicks, v.scenarioTicks()) && len(exposures) > 0 && v.Replay != nil; ticks++ {
		if ticks > 1 && v.hopeful.Size() > exposureNodes {
			return
		}
		run := v.illustrationRun(ticks)
		var candidates []candidate
		var sought []exposure
		var found []*meeting
		for _, m := range meetings(run) {
			i := slices.IndexFunc(exposures, func(e exposure) bool { return e.node == m.node && e.Rule == m.Rule })
			if i < 0 {
				continue
			}
			if c, ok := v.blockedCall(run, m); ok {
				candidates, sought, found = append(candidates, c), append(sought, exposures[i]), append(found, m)
			}
		}
		for i, confirmed := range v.confirm(candidates...) {
			f := sought[i].finding
			if confirmed != nil {
				f.Counterexample, f.Notes = confirmed, f.Notes[:1]
				v.noteInstance(f, run, found[i], candidates[i].Model)
			}
		}
		exposures = slices.DeleteFunc(slices.Clone(exposures), func(e exposure) bool { return e.finding.Counterexample != nil })
	}
}

func (v *verifier) blockedCall(run *model.Run, m *meeting) (candidate, bool) {
	name, passes := m.sites[0].Scope.Name, never
	if v.Agent.ToolNamed[name] == nil {
		return candidate{}, false
	}
	// Other rules may apply as well, and the first of them would be the one that decides.
	alone := *m
	alone.applies = slices.Clone(m.applies)
	for i, site := range m.sites {
		alone.applies[i] = run.And(alone.applies[i], site.Unpermitted.Not())
		for _, other := range site.Prohibitions {
			if other.Rule != m.Rule {
				alone.applies[i] = run.And(alone.applies[i], other.Applies.Not())
			}
		}
	}
	for _, site := range run.Sites {
		if site.Scope.Name == name {
			passes = run.Or(passes, site.Passes)
		}
	}
	blocked, _ := m.states(run.Algebra, anyWay)
	blockedAlone, _ := alone.states(run.Algebra, anyWay)
	var example *model.Example
	run.Allow(exposureWork, func() { example, _ = run.Example(blocked, blockedAlone, passes.Not()) })
	return candidate{example, name + "_is_blocked", "CALL " + ast.FormatPath(name), m.blocksIn}, example != nil && !example.Endless
}

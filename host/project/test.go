package project

import (
	"cmp"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/project/internal/sim"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/check"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/runtime/event"
)

// TestOptions choose the scenarios to run, and what to keep of them.
type TestOptions struct {
	// Run selects the scenarios whose name, or AGENT/name, it matches. Nil selects all.
	Run             *regexp.Regexp
	Trace, Coverage bool
}

// TestReport is what `agentl test` found.
type TestReport struct {
	Scenarios []ScenarioResult `json:"scenarios"`
	// Diagnostics holds the checker's findings. A file with an error runs no scenario.
	Diagnostics diag.List `json:"diagnostics"`
	// Untested lists the agents that have no scenario.
	Untested []AgentName `json:"untested,omitempty"`
	Coverage []Covered   `json:"coverage,omitempty"`
	BadHost  bool        `json:"-"`
}

// AgentName tells an agent apart among several files.
type AgentName struct {
	File  string `json:"file"`
	Agent string `json:"agent"`
}

// ScenarioResult is what became of one scenario.
type ScenarioResult struct {
	AgentName
	Name    string        `json:"name"`
	Line    int           `json:"line"`
	Passed  bool          `json:"passed"`
	Reasons []string      `json:"reasons"`
	Trace   []event.Event `json:"trace,omitempty"`
}

// Covered is what an agent's scenarios reach of it.
type Covered struct {
	AgentName
	Parts []sim.Part `json:"parts"`
}

// Red lists the scenarios that failed.
func (r *TestReport) Red() []ScenarioResult {
	return slices.DeleteFunc(slices.Clone(r.Scenarios), func(s ScenarioResult) bool { return s.Passed })
}

// Setting returns what the scenarios of an agent take from its constitution and host file.
func (p *Project) Setting(agent *program.Agent) sim.Setting {
	setting := sim.Setting{Rules: gate.Rules{Constitution: p.Constitution(agent), Signed: agent.Treasury}}
	if p.HasHost {
		setting.Host = p.Host
		for _, binding := range p.Host.Tools {
			setting.Rules.Signed = setting.Rules.Signed || binding.Builtin != ""
		}
	}
	return setting
}

func nameOf(agent *program.Agent) AgentName { return AgentName{agent.Source.Name, agent.Name.Text} }

// Test runs the scenarios of every agent, in file order.
func (p *Project) Test(options TestOptions) *TestReport {
	report := &TestReport{Scenarios: []ScenarioResult{}, Diagnostics: p.Diagnostics, BadHost: p.BadHost}
	if p.Diagnostics.HasErrors() {
		return report
	}
	for _, agent := range p.Program.Agents {
		if len(agent.Scenarios) == 0 {
			report.Untested = append(report.Untested, nameOf(agent))
			continue
		}
		chosen := slices.DeleteFunc(slices.Clone(agent.Scenarios), func(s *ast.Scenario) bool {
			return options.Run != nil && !options.Run.MatchString(s.Name.Text) && !options.Run.MatchString(agent.Name.Text+"/"+s.Name.Text)
		})
		suite, coverage := sim.Compile(agent, chosen, p.Setting(agent)), sim.NewCoverage(agent)
		for i, scenario := range chosen {
			var trace []event.Event
			var record func(event.Event)
			if options.Trace || options.Coverage {
				record = func(e event.Event) {
					coverage.Note(e)
					if options.Trace {
						trace = append(trace, e)
					}
				}
			}
			result := resultOf(agent, scenario, suite.Run(i, sim.Options{Trace: record}))
			result.Trace = trace
			report.Scenarios = append(report.Scenarios, result)
		}
		if options.Coverage && len(chosen) > 0 {
			report.Coverage = append(report.Coverage, Covered{nameOf(agent), coverage.Parts()})
		}
	}
	return report
}

// resultOf joins what a run found with the two warnings that make a scenario red.
func resultOf(agent *program.Agent, scenario *ast.Scenario, outcome *sim.Outcome) ScenarioResult {
	reasons := []string{}
	for _, d := range check.ScenarioFaults(agent, scenario) {
		if agent.Waivers.Covering(&d) == nil {
			reasons = append(reasons, sim.Reason{Source: d.File, Span: d.Span, Text: string(d.Code) + ": " + d.Message}.String())
		}
	}
	for _, reason := range outcome.Reasons {
		reasons = append(reasons, reason.String())
	}
	return ScenarioResult{
		AgentName: nameOf(agent), Name: scenario.Name.Text, Line: agent.Source.LineOf(scenario.Start),
		Passed: len(reasons) == 0, Reasons: reasons,
	}
}

// TestAll tests the programs that Programs finds, in parallel, and reports them in order.
func TestAll(paths []string, options TestOptions) (*TestReport, error) {
	reports, delegates, err := eachProgram(paths, func(p *Project) *TestReport { return p.Test(options) })
	if err != nil {
		return nil, err
	}
	all := &TestReport{Scenarios: []ScenarioResult{}}
	for _, r := range reports {
		all.Scenarios, all.Diagnostics = append(all.Scenarios, r.Scenarios...), append(all.Diagnostics, r.Diagnostics...)
		all.Untested, all.Coverage = append(all.Untested, r.Untested...), append(all.Coverage, r.Coverage...)
		all.BadHost = all.BadHost || r.BadHost
	}
	all.Diagnostics, all.Untested = all.Diagnostics.Distinct(), slices.DeleteFunc(all.Untested, delegates.holds)
	return all, nil
}

// fileSet holds clean paths.
type fileSet map[string]bool

func (s fileSet) holds(agent AgentName) bool { return s[filepath.Clean(agent.File)] }

// eachProgram loads and examines programs in parallel. It also returns the files that they delegate to:
// those run in their parents' scenarios, and so need none of their own.
func eachProgram[Report any](paths []string, examine func(*Project) Report) (_ []Report, delegates fileSet, err error) {
	if paths, err = Programs(paths); err != nil {
		return nil, nil, err
	}
	reports, used, failures := make([]Report, len(paths)), make([][]string, len(paths)), make([]error, len(paths))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range paths {
		group.Go(func() error {
			var p *Project
			p, failures[i] = Load(path)
			if p == nil {
				return failures[i]
			}
			reports[i] = examine(p)
			for name := range p.Files {
				if name != p.Name {
					used[i] = append(used[i], filepath.Join(p.Dir, name))
				}
			}
			return nil
		})
	}
	if group.Wait() != nil {
		return nil, nil, cmp.Or(failures...)
	}
	delegates = fileSet{}
	for _, name := range slices.Concat(used...) {
		delegates[name] = true
	}
	return reports, delegates, nil
}

package project

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/project/internal/sim"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/verify"
)

// VerifyReport is what `agentl verify` found.
type VerifyReport struct {
	verify.Report
	// Diagnostics holds the checker's findings. A file with an error gets no verdict.
	Diagnostics diag.List `json:"diagnostics"`
	BadHost     bool      `json:"-"`

	projects []*Project
}

// Verify decides the theorems of every agent. The options' Trusted, Copied and Replay come from the project.
func (p *Project) Verify(options verify.Options) *VerifyReport {
	report := &VerifyReport{*verify.NewReport(), p.Diagnostics, p.BadHost, []*Project{p}}
	if p.Diagnostics.HasErrors() {
		return report
	}
	options.Replay = p.replay
	if p.HasHost {
		options.Zone = p.Host.Timezone
		options.Trusted, options.Copied = p.Host.Trusted, p.Host.Copied(p.Program)
		options.Feeds, options.AcceptsAll = p.Host.Feeds, p.Host.AcceptsAll
		options.MayAsk = p.Host.MayAsk
	}
	report.Report = *verify.Program(p.Program, options)
	return report
}

func (p *Project) replay(root, agent *program.Agent, scenarios []*ast.Scenario) []verify.Trial {
	suite, trials := sim.Compile(agent, scenarios, p.Setting(root)), make([]verify.Trial, len(scenarios))
	for i := range scenarios {
		outcome := suite.Run(i, sim.Options{Brief: true})
		trials[i].Passed = outcome.Passed()
		for _, broken := range outcome.Broken {
			trials[i].Broken = append(trials[i].Broken, broken.Claim)
		}
		for _, a := range outcome.Attempts {
			attempt := verify.Attempt{
				Name: a.Name, Span: a.Span, Reached: a.Reached, Approved: a.Reached && a.AskedBy != nil,
				Unconstitutional: a.By == policy.StageConstitution,
			}
			if a.By == policy.StagePolicy {
				attempt.Rule = a.Rule
			}
			trials[i].Attempts = append(trials[i].Attempts, attempt)
		}
	}
	return trials
}

// VerifyAll verifies the programs that Programs finds, in parallel, and reports them in order.
// A file that one of them delegates to is verified as that delegate, and not again as if it ran alone.
func VerifyAll(paths []string, options verify.Options) (*VerifyReport, error) {
	reports, delegates, err := eachProgram(paths, func(p *Project) *VerifyReport { return p.Verify(options) })
	if err != nil {
		return nil, err
	}
	all := &VerifyReport{Report: *verify.NewReport()}
	for _, r := range reports {
		all.Diagnostics, all.BadHost = append(all.Diagnostics, r.Diagnostics...), all.BadHost || r.BadHost
		if !delegates.holds(AgentName{File: r.projects[0].Source.Name}) {
			all.Add(&r.Report)
			all.projects = append(all.projects, r.projects...)
		}
	}
	all.Diagnostics = all.Diagnostics.Distinct()
	return all, nil
}

// Relevant returns the checker's findings that bear on the verdicts: its errors, and its warnings about claims.
func (r *VerifyReport) Relevant() diag.List {
	claims := map[string][]*ast.Claim{}
	for _, p := range r.projects {
		if p.Program == nil {
			continue
		}
		for _, agent := range hostfile.Agents(p.Program) {
			claims[agent.Source.Name] = append(claims[agent.Source.Name], agent.Claims...)
		}
	}
	return slices.DeleteFunc(slices.Clone(r.Diagnostics), func(d diag.Diagnostic) bool {
		holds := func(claim *ast.Claim) bool { return claim.Start <= d.Span.Start && d.Span.End <= claim.End }
		return d.Severity != diag.Error && !slices.ContainsFunc(claims[d.File.Name], holds)
	})
}

// Emit writes each counterexample into a copy of its program, beside copies of the files that the program
// needs, in a folder of its own under dir. It returns the paths of the copies that hold a counterexample.
func (r *VerifyReport) Emit(dir string) ([]string, error) {
	var written []string
	taken := map[string]int{}
	for _, example := range r.Counterexamples() {
		folder := strings.TrimSuffix(filepath.Base(example.Source.Name), ".agent") + "." + example.Name
		taken[folder]++
		if taken[folder] > 1 {
			folder = fmt.Sprintf("%s.%d", folder, taken[folder])
		}
		path, err := r.emit(filepath.Join(dir, folder), example)
		if err != nil {
			return written, err
		}
		written = append(written, path)
	}
	return written, nil
}

func (r *VerifyReport) emit(dir string, example *verify.Counterexample) (string, error) {
	var holder string
	owner := slices.IndexFunc(r.projects, func(p *Project) bool {
		for name := range p.Files {
			if filepath.Join(p.Dir, name) == filepath.Clean(example.Source.Name) {
				holder = name
			}
		}
		return holder != ""
	})
	if owner < 0 {
		return "", fmt.Errorf("%s: %w", example.Source.Name, fs.ErrNotExist)
	}
	files := r.projects[owner].Files
	// A constitution may lie above the program, and its copy must not lie above dir.
	depth := 0
	for name := range files {
		depth = max(depth, strings.Count(name, "../"))
	}
	dir = filepath.Join(dir, strings.Repeat("agent/", depth))
	var failures []error
	for name, content := range files {
		if name == holder {
			content = []byte(withScenario(example))
		}
		path := filepath.Join(dir, name)
		failures = append(failures, os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, content, 0o600))
	}
	return filepath.Join(dir, holder), cmp.Or(failures...)
}

// withScenario returns the text of a counterexample's file, with the scenario as the last section of its agent.
func withScenario(example *verify.Counterexample) string {
	text, closing := example.Source.Text, example.Agent.End-1
	var section strings.Builder
	for line := range strings.Lines(example.Scenario) {
		section.WriteString("  " + line)
	}
	return text[:closing] + "\n" + section.String() + text[closing:]
}

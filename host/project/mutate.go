package project

import (
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/agentl-dev/agentl/host/project/internal/sim"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
)

// MutationReport is what `agentl mutate` found.
type MutationReport struct {
	Mutants []Mutant `json:"mutants"`
	// Untested lists the agents without a scenario, and Red the scenarios that fail as the program stands.
	// Such an agent cannot be assessed, and gets no mutants.
	Untested []AgentName      `json:"untested,omitempty"`
	Red      []ScenarioResult `json:"red,omitempty"`
	// IdleWaivers lists the MUTATION-OK comments that cover no survivor.
	IdleWaivers []MutationWaiver `json:"idle_waivers,omitempty"`
	Diagnostics diag.List        `json:"diagnostics"`
	BadHost     bool             `json:"-"`
}

// Status is what became of a mutant.
type Status string

// The statuses.
const (
	Killed   Status = "killed"
	Survived Status = "survived"
	Waived   Status = "waived"
)

// The changes to a whole rule. A rule with a BY has more mutants, whose Change says who is then asked.
const (
	Removed   = "removed"
	Unguarded = "unguarded"
)

// Mutant is a program in which one rule is loosened.
type Mutant struct {
	AgentName
	Line     int      `json:"line"`
	Rule     string   `json:"rule"`
	Change   string   `json:"change"`
	Status   Status   `json:"fate"`
	KilledBy []string `json:"killed_by"`
	Waiver   string   `json:"waiver,omitempty"`
}

// MutationWaiver is a MUTATION-OK comment.
type MutationWaiver struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Reason string `json:"reason"`
	covers int
}

// Count returns how many mutants have a status.
func (r *MutationReport) Count(status Status) int {
	n := 0
	for i := range r.Mutants {
		if r.Mutants[i].Status == status {
			n++
		}
	}
	return n
}

// Mutate loosens each rule in turn, and sees whether a scenario notices.
func (p *Project) Mutate() *MutationReport {
	report := &MutationReport{Mutants: []Mutant{}, Diagnostics: p.Diagnostics, BadHost: p.BadHost}
	if p.Diagnostics.HasErrors() {
		return report
	}
	for _, agent := range p.Program.Agents {
		p.mutate(agent, report)
	}
	survivors := map[int][]*Mutant{}
	for i := range report.Mutants {
		if m := &report.Mutants[i]; m.Status == Survived {
			survivors[m.Line] = append(survivors[m.Line], m)
		}
	}
	for _, waiver := range mutationWaivers(p.Program.File) {
		for _, m := range survivors[waiver.covers] {
			m.Status, m.Waiver = Waived, waiver.Reason
		}
		if survivors[waiver.covers] == nil && len(report.Red)+len(report.Untested) == 0 {
			report.IdleWaivers = append(report.IdleWaivers, waiver)
		}
	}
	return report
}

func (p *Project) mutate(agent *program.Agent, report *MutationReport) {
	if len(agent.Scenarios) == 0 {
		report.Untested = append(report.Untested, nameOf(agent))
		return
	}
	suite := sim.Compile(agent, agent.Scenarios, p.Setting(agent))
	// A run is deterministic, so loosening a rule can change it only if it held back a tool of that rule.
	holding, red := map[string][]int{}, len(report.Red)
	for i, scenario := range agent.Scenarios {
		outcome := suite.Run(i, sim.Options{})
		if result := resultOf(agent, scenario, outcome); !result.Passed {
			report.Red = append(report.Red, result)
		}
		for tool := range heldTools(agent, outcome) {
			holding[tool] = append(holding[tool], i)
		}
	}
	if len(report.Red) > red {
		return
	}
	var mutations []mutation
	for _, rule := range agent.Policy.Rules {
		mutations = append(mutations, mutationsOf(rule, suite.Policy())...)
	}
	mutants := make([]Mutant, len(mutations))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, change := range mutations {
		group.Go(func() error {
			mutants[i] = tryMutant(agent, suite, change, holding)
			return nil
		})
	}
	_ = group.Wait() // no mutant fails
	report.Mutants = append(report.Mutants, mutants...)
}

// heldTools returns the names that the policy may have held back in a run, and `*` if there are any.
func heldTools(agent *program.Agent, outcome *sim.Outcome) map[string]bool {
	tools := map[string]bool{}
	for _, attempt := range outcome.Attempts {
		if !attempt.Reached || attempt.AskedBy != nil {
			tools[attempt.Name], tools[ast.EveryTool] = true, true
		}
	}
	// A planner, the agent's own or a delegate's, asks the policy about calls that it never makes.
	if agent.Planner != nil || len(agent.Delegates) > 0 {
		for _, tool := range agent.Tools {
			tools[tool.Name.Text], tools[ast.EveryTool] = true, true
		}
	}
	return tools
}

// mutation is one way to loosen a rule. Its policy is made only if some scenario could notice.
type mutation struct {
	rule   *ast.Rule
	change string
	policy func() *policy.Policy
}

func mutationsOf(rule *ast.Rule, original *policy.Policy) []mutation {
	if !policy.Loosenable(rule) {
		return nil
	}
	whole := mutation{rule: rule, change: Removed, policy: func() *policy.Policy { return original.Loosened(rule) }}
	if rule.Kind == ast.Allow {
		whole.change = Unguarded
	}
	all := []mutation{whole}
	if rule.By == nil {
		return all
	}
	asking := func(change string, by *ast.Quorum) mutation {
		return mutation{rule: rule, change: change, policy: func() *policy.Policy { return original.Asking(rule, by) }}
	}
	if fewer := *rule.By; fewer.Count.Value > 1 {
		fewer.Count.Value--
		all = append(all, asking("lowered to "+policy.QuorumOf(&fewer).String(), &fewer))
	}
	return append(all, asking("left to the owner", nil))
}

func tryMutant(agent *program.Agent, suite *sim.Suite, change mutation, holding map[string][]int) Mutant {
	rule := change.rule
	m := Mutant{
		AgentName: nameOf(agent), Line: agent.Source.LineOf(rule.Start), Rule: expr.Excerpt(agent.Source, rule.Span),
		Change: change.change, Status: Survived, KilledBy: []string{},
	}
	var scenarios []int
	for _, target := range rule.Targets {
		scenarios = append(scenarios, holding[target.Text]...)
	}
	if len(scenarios) == 0 {
		return m
	}
	slices.Sort(scenarios)
	loosened := change.policy()
	for _, i := range slices.Compact(scenarios) {
		if !suite.Run(i, sim.Options{Policy: loosened, Brief: true}).Passed() {
			m.Status, m.KilledBy = Killed, append(m.KilledBy, agent.Scenarios[i].Name.Text)
		}
	}
	return m
}

// mutationWaivers finds the MUTATION-OK comments that give a reason, and the line that each covers.
func mutationWaivers(file *ast.File) []MutationWaiver {
	var waivers []MutationWaiver
	text := file.Source
	// below holds, for each line that is only a comment, the first line after its run of such lines.
	below := map[int]int{}
	for _, comment := range slices.Backward(file.Comments) {
		body, slashes := strings.CutPrefix(text.Slice(comment), "//")
		if !slashes && !strings.HasPrefix(body, "#") {
			continue
		}
		line := text.LineOf(comment.Start)
		covers := line
		if strings.TrimSpace(text.Slice(source.Span{Start: text.Line(line).Start, End: comment.Start})) == "" {
			covers = max(line+1, below[line+1])
			below[line] = covers
		}
		reason, waives := strings.CutPrefix(strings.TrimLeft(body, "# \t"), "MUTATION-OK:")
		reason = strings.TrimSpace(reason)
		if waives && reason != "" {
			waivers = append(waivers, MutationWaiver{text.Name, line, reason, covers})
		}
	}
	slices.Reverse(waivers)
	return waivers
}

// MutateAll mutates the programs that Programs finds, and reports them in order.
func MutateAll(paths []string) (*MutationReport, error) {
	reports, delegates, err := eachProgram(paths, (*Project).Mutate)
	if err != nil {
		return nil, err
	}
	all := &MutationReport{Mutants: []Mutant{}}
	for _, r := range reports {
		all.Mutants, all.Diagnostics = append(all.Mutants, r.Mutants...), append(all.Diagnostics, r.Diagnostics...)
		all.Untested, all.Red = append(all.Untested, r.Untested...), append(all.Red, r.Red...)
		all.IdleWaivers, all.BadHost = append(all.IdleWaivers, r.IdleWaivers...), all.BadHost || r.BadHost
	}
	all.Diagnostics, all.Untested = all.Diagnostics.Distinct(), slices.DeleteFunc(all.Untested, delegates.holds)
	return all, nil
}

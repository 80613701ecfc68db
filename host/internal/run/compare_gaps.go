package run

// A version may read what the recorded one did not. A rerun answers that with silence and notes a gap. The gate would take the
// silence for doubt and refuse, which says nothing of the call, so a call whose rules rest on a gap is undecided.

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/flow"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// gap is something that a program asks for, and that its run did not record.
type gap struct {
	kind gapKind
	name string // of the sensor or the field
}

type gapKind uint8

const (
	sensorGap gapKind = iota
	judgmentGap
	replyGap
	treasuryGap
)

func (g gap) String() string {
	switch g.kind {
	case sensorGap:
		return "it reads `" + g.name + "`, which the run did not record"
	case judgmentGap:
		return "it needs the judgment `" + g.name + "`, which the run did not ask for in those words and on that text"
	case replyGap:
		return "it asks the operator a question that the run did not ask"
	case treasuryGap:
	}
	return "it reads figures of the treasury that the run did not record"
}

func (r *rerun) lack(g gap) {
	if !slices.Contains(r.gaps, g) {
		r.gaps = append(r.gaps, g)
	}
}

// gapUnder returns a gap that the decision on a call may rest on.
func (r *rerun) gapUnder(call *engine.Action) (_ gap, found bool) {
	for _, g := range r.gaps {
		if r.compared.bearsOn(g, call) {
			return g, true
		}
	}
	return gap{}, false
}

// comparedVersion is a compared version, as it stands to the runs of one recorded version.
type comparedVersion struct {
	*version
	recorded *version
	// asked holds the wording of each field that the recorded version asks a model for.
	asked    map[string]bool
	bearings map[bearing]bool

	hasOtherBudgets bool
}

// bearing asks whether a gap bears on the rules for a tool.
type bearing struct {
	gap
	agent, tool string
}

func newComparedVersion(compiled, recorded *version) *comparedVersion {
	v := &comparedVersion{version: compiled, recorded: recorded, asked: map[string]bool{}, bearings: map[bearing]bool{}}
	v.hasOtherBudgets = !maps.Equal(budgetsOf(compiled), budgetsOf(recorded))
	for _, agent := range hostfile.Agents(recorded.project.Program) {
		for reason := range program.StatementsOf[*ast.Reason](agent) {
			for _, field := range reason.Fields {
				v.asked[wording(field.Name.Text, field.Question)] = true
			}
		}
	}
	return v
}

func budgetsOf(v *version) map[string]value.Money {
	budgets := map[string]value.Money{}
	for _, agent := range v.project.Program.Agents {
		for _, strategy := range agent.Strategies {
			budgets[strategy.Name.Text] = strategy.Budget.Value
		}
	}
	return budgets
}

// wording holds what a model is shown of a question. A threshold or a default is no part of that.
func wording(field string, question *ast.Question) string {
	if question == nil {
		return field
	}
	parts := []string{field, string(question.Kind), question.Text.Text}
	for _, option := range question.Options {
		parts = append(parts, option.Name.Text, option.Description.Text)
	}
	return fmt.Sprintf("%q", parts)
}

// wasAsked reports whether a recorded answer under the field's name is one to its question. A plain REASON has only its task.
func (v *comparedVersion) wasAsked(field engine.Field) bool {
	return field.Question == nil || v.asked[wording(field.Name, field.Question)]
}

// missingColumns lists what the version reads of the input record, and the run did not keep of it.
func (v *comparedVersion) missingColumns(p *playback) (gaps []gap) {
	for _, path := range slices.Sorted(maps.Keys(v.origins)) {
		_, wasObserved := v.recorded.origins[path]
		if v.origins[path].From == hostfile.FromInput && !wasObserved && !p.keptValue(path).Defined() {
			gaps = append(gaps, gap{kind: sensorGap, name: path})
		}
	}
	return gaps
}

// bearsOn is false only where the flow of data shows that no rule for the call can read the gap.
// A guard reads only what its one call needs, and a delegate's call answers to several agents, so for those every gap counts.
func (v *comparedVersion) bearsOn(g gap, call *engine.Action) bool {
	isOneAgents := !v.isGuard() && !call.Delegated && call.Tool != nil && len(v.project.Program.Agents) == 1
	if !isOneAgents || g.kind == replyGap || g.kind == treasuryGap {
		return true
	}
	question := bearing{gap: g, agent: call.Root, tool: call.Name}
	bears, isKnown := v.bearings[question]
	if !isKnown {
		bears = reachesRules(g, v.project.Program.Agents[0], call.Tool)
		v.bearings[question] = bears
	}
	return bears
}

func reachesRules(g gap, agent *program.Agent, tool *ast.Tool) bool {
	graph := flow.Trace(agent, func(string) bool { return true })
	isTheField := func(origin *flow.Origin) bool { return origin.Field != nil && origin.Field.Name.Text == g.name }
	isTarget := func(target ast.Name) bool { return target.Text == tool.Name.Text || target.Text == ast.EveryTool }
	for _, rule := range agent.Policy.Rules {
		if rule.Guard == nil || !slices.ContainsFunc(rule.Targets, isTarget) {
			continue
		}
		// These say how a reading or a request went, and what the goals and hypotheses come to. They are no data that flows.
		if readsUnder(rule.Guard, "sensors", "reason", "goal", "action.confidence") {
			return true
		}
		if g.kind == sensorGap && graph.Reaches(g.name, rule.Guard, tool) {
			return true
		}
		if g.kind == judgmentGap && slices.ContainsFunc(graph.Guard(rule.Guard, tool), isTheField) {
			return true
		}
	}
	return false
}

// readsUnder reports whether a guard reads one of the paths, or a path below one.
func readsUnder(guard ast.Expr, paths ...string) bool {
	if guard == nil {
		return false
	}
	for read := range ast.Reads(guard) {
		if slices.ContainsFunc(paths, func(path string) bool { return read.Name == path || strings.HasPrefix(read.Name, path+".") }) {
			return true
		}
	}
	return false
}

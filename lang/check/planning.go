package check

import (
	"math"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/bayes"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
)

// hypotheses reports W107, W114, W116 and W146.
func hypotheses(p *pass) {
	if len(p.Hypotheses) == 0 {
		return
	}
	read, gated := sortedKeys(p.read), map[string]bool{}
	for gate := range p.gates() {
		for path := range ast.Reads(gate) {
			gated[rootOf(strings.TrimPrefix(path.Name, "hypothesis."))] = true
		}
	}
	for _, h := range p.Hypotheses {
		name := h.Name.Text
		if h.Explains == nil && !someStartsWith(read, name) && !someStartsWith(read, "hypothesis."+name) {
			p.report("W107", h.Name, "nothing depends on the hypothesis `%s`", name).help("read `P(%s)` in a guard, or add EXPLAINS", name)
		}
		grouped := slices.ContainsFunc(h.Clues, func(clue *ast.Clue) bool { return clue.Group != "" })
		if len(h.Clues) >= 3 && !grouped && !h.MaxEvidence.Written && gated[name] {
			p.report("W114", h.Name, "a guard rests on `%s`, whose %d clues all count as independent", name, len(h.Clues)).
				help("put clues with a common cause in a GROUP, or bound their sum with MAX_EVIDENCE")
		}
		for _, clue := range h.Clues {
			p.checkClue(clue)
		}
		p.checkThreshold(h)
	}
}

func someStartsWith(sorted []string, prefix string) bool {
	i, _ := slices.BinarySearch(sorted, prefix)
	return i < len(sorted) && strings.HasPrefix(sorted[i], prefix)
}

func (p *pass) checkClue(clue *ast.Clue) {
	if clue.Likelihood.Value == clue.GivenNot.Value {
		p.report("W107", clue.Test, "this clue tells nothing, since its LIKELIHOOD equals its GIVEN_NOT")
	}
	unset := func(path *ast.Path) {
		p.report("W146", path, "nothing sets `%s`, so this clue never counts", path.Name).
			within(clue).help("observe it").suggest(path.Name, p.definableNames)
	}
	for path := range ast.Reads(clue.Test) {
		if !bare(path.Name) && !definable(p.Agent, path.Name) && !p.alwaysExempt(path.Name) && rootOf(path.Name) != "goal" {
			unset(path)
		}
	}
	for name := range subjects(clue.Test) {
		if !p.isSet(name.Name) && !p.alwaysExempt(name.Name) {
			unset(name)
		}
	}
}

func (p *pass) checkThreshold(h *ast.Hypothesis) {
	threshold := h.Threshold
	if !isProbability(threshold.Value) || !isProbability(h.Prior.Value) {
		return
	}
	at := h.Name.Span
	if threshold.Written {
		at = threshold.Span
	}
	switch lowest, highest := bayes.Reachable(h); {
	case threshold.Value > highest:
		p.report("W116", at, "`%s` can never be supported: its threshold is %g, and its posterior is at most %.4g", h.Name.Text,
			threshold.Value, highest).
			within(h).help("lower the THRESHOLD, or add evidence")
	case threshold.Value <= lowest:
		p.report("W116", at, "`%s` is always supported: its threshold is %g, and its posterior is at least %.4g", h.Name.Text,
			threshold.Value, lowest).
			within(h).help("raise the THRESHOLD, or lower the PRIOR")
	}
}

// planner reports W108, W109, W110, W113, W126 and W138.
func planner(p *pass) {
	if p.Planner == nil {
		p.exhaustedWithoutPlanner()
		return
	}
	if !slices.ContainsFunc(p.Tools, isOperator) {
		p.report("W108", p.keyword(p.Planner), "the planner has nothing to plan with").help("give a tool an EFFECT or an OUTCOME")
		return
	}
	for _, aim := range p.Planner.Achieve {
		if firstRead(aim, func(name string) bool { return p.Paths.Written(name)&program.Effected != 0 }) == nil {
			p.report("W110", aim, "no tool has an effect on this aim, so the planner cannot reach it").
				help("declare an EFFECT on a path that it reads")
		}
	}
	for _, tool := range p.Tools {
		if isOperator(tool) {
			p.checkOperator(tool)
		}
	}
}

func (p *pass) exhaustedWithoutPlanner() {
	for _, use := range p.Uses {
		if path := firstRead(use.Expr, func(name string) bool { return name == "planner.exhausted" }); path != nil && use.Role.Runs() {
			p.report("W138", path, "there is no PLANNER, so `planner.exhausted` is never set").help("add `PLANNER { }`, or drop this test")
			return
		}
	}
}

func (p *pass) checkOperator(tool *ast.Tool) {
	var unfilled []string
	for _, input := range tool.Inputs {
		if name := input.Name.Text; input.Bind == nil && !input.Optional && !p.read[name] && p.Paths.Written(name) == 0 {
			unfilled = append(unfilled, name)
		}
	}
	if len(unfilled) > 0 {
		first := program.InputNamed(tool, unfilled[0])
		p.report("W109", first.Name, "the planner has no value for %s, so it cannot use `%s`", diag.Enumerate(unfilled), tool.Name.Text).
			within(tool).help("say where each value comes from, with `BIND path`")
	}
	sum := 0.0
	for _, outcome := range tool.Outcomes {
		sum += outcome.Weight.Value
	}
	if len(tool.Outcomes) > 0 && math.Abs(sum-1) > 1e-6 {
		p.report("W113", tool.Name, "the outcomes of `%s` add up to %.6g, not 1", tool.Name.Text, sum).
			help("the planner divides them by their sum; write the chances that you mean")
	}
	if timed := p.Planner.Deadline.Written || p.Planner.TimeWeight.Value != 0; timed && !tool.Duration.Written {
		p.report("W126", tool.Name, "the planner counts time, and takes `%s` to need none", tool.Name.Text).help("give it a DURATION")
	}
}

func isOperator(tool *ast.Tool) bool { return len(tool.Effect)+len(tool.Outcomes) > 0 }

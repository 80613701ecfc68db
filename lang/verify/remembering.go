package verify

// This file holds what the theorems and claims say about rules with a tally, beyond taking each figure for an unknown range.

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// isLimit reports whether a claim is proved by induction over the gate.
func isLimit(claim *ast.Claim) bool { return claim.Kind == ast.Always && ast.HasTally(claim.Cond) }

// addsUpReals reports whether a limit has a TOTAL of what may be finer than the millionths in which a figure counts.
func (v *verifier) addsUpReals(claim *ast.Claim) bool {
	if !isLimit(claim) {
		return false
	}
	for tally := range ast.Tallies(claim.Cond) {
		if symbolic.KindsOfFigure(tally, v.Agent.Tools)&symbolic.KindsOf(value.KindReal) != 0 {
			return true
		}
	}
	return false
}

// earlierCall returns a call of a tool in some run before a scenario, with a state of its own.
func (v *verifier) earlierCall(a *symbolic.Algebra, tool *ast.Tool) *model.CallScope {
	apart := *v
	apart.Algebra = a
	return apart.freeScope().anyCall(tool.Name.Text, tool, nil)
}

// whatWouldKeep says where the induction for a claim fails.
func (v *verifier) whatWouldKeep(claim *ast.Claim) string {
	if why := v.proof.Unprovable[claim]; why != "" {
		return why
	}
	var open []string
	for _, site := range v.proof.Sites {
		name := site.Scope.Name
		broken, _ := v.proof.BrokenGiven(claim, func(state symbolic.Scope) formula {
			call, ok := state.(*model.CallScope)
			return solver.Const(ok && call.Name == name)
		})
		if !slices.Contains(open, name) && v.ask(broken) != solver.Impossible {
			open = append(open, name)
		}
	}
	if open == nil {
		return "let the claim hold before any call, and compare its figures with constants only"
	}
	return fmt.Sprintf("a rule must stop %s where the figure with the call's own share would pass the bound, as "+
		"`DEFER t WHEN TOTAL(t.amount WITHIN 24h) + amount > $5000` does; an output or an optional input has no share that a rule can know",
		diag.Enumerate(open))
}

// awaitsOtherCalls reports whether a prohibition may be a prerequisite: it can hold before any call or it has a SINCE,
// and it looks at the calls of a tool that it does not cover. Routes do not follow figures, so they cannot show it lifted.
func (v *verifier) awaitsOtherCalls(rule *ast.Rule, covered *ast.Tool) bool {
	isOther := func(tool ast.Name) bool { return tool.Text == ast.EveryTool || !rule.Covers(tool.Text) }
	for tally := range ast.Tallies(rule.Guard) {
		if tally.Since != nil && slices.ContainsFunc(tally.Since.Tools, isOther) {
			return true
		}
		first := v.freeScope().anyCall(covered.Name.Text, covered, nil)
		first.History = model.NoCalls(v.Algebra)
		if slices.ContainsFunc(tally.Pattern.Tools, isOther) && v.ableTo(v.Test(first, symbolic.ThreeValued, rule.Guard).True) {
			return true
		}
	}
	return false
}

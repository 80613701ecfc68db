package verify

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// This file is the part of T2 that a route cannot show, since a route passes over the plans' conditions, and ends at the
// planner's ACHIEVE whatever the goals ask.

// examineDefinitions leaves T2 undecided where the checker found a hidden output, or a goal on a path that has no value.
func (v *verifier) examineDefinitions(t *Theorem) {
	for _, d := range v.Agent.Findings {
		if d.Code != "W220" && d.Code != "W221" || v.Agent.Waivers.Covering(&d) != nil {
			continue
		}
		path := t.source.Slice(d.Span)
		handedOver := slices.ContainsFunc(v.Callers, func(caller *ast.Delegate) bool {
			return slices.ContainsFunc(caller.Input, func(input *ast.Path) bool { return value.Under(path, input.Name) })
		})
		if !handedOver {
			f := t.find("V160", diag.Warning, Undecided, d.Span, "%s", d.Message)
			f.Notes, f.Help = d.Notes, d.Help
		}
	}
}

// examineOtherGoals leaves T2 undecided if a goal that no route is sought for is false, and nothing can change that.
func (v *verifier) examineOtherGoals(t *Theorem, target []ast.Expr) {
	// A caller's INPUT may stand in for a delegate's beliefs.
	if t.Verdict != Proved || v.Callers != nil {
		return
	}
	sought := map[ast.Expr]bool{nil: true}
	for _, part := range target {
		sought[part] = true
	}
	start := v.newWorld(symbolic.Ordinary).state(nil)
	for _, goal := range v.Agent.Goals {
		for _, part := range slices.Concat(conjuncts(goal.Cond), goal.Targets) {
			if sought[part] {
				continue
			}
			moves, _ := v.atlas().relevant(nil, part)
			if len(moves) == 0 && !v.can(t, part, true, v.Test(start, symbolic.Ordinary, part).True) {
				t.find("V160", diag.Warning, Undecided, part, "this goal is false at the start, and nothing can change that")
			}
		}
	}
}

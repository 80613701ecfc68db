package model

import (
	"cmp"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// history returns the earlier calls for one decision. Other runs and workers may have made any since the last.
func (x *executor) history() symbolic.History {
	return x.NewLedger().Reading(cmp.Or(x.Employer, x.Agent).Tools)
}

// mayBeDeferred reports whether a DEFER covers an action, which may then wait while its sensors and the clock move on.
func (x *executor) mayBeDeferred(a *action) bool {
	defers := func(rule *ast.Rule) bool { return rule.Kind == ast.Defer && rule.Covers(a.Name) }
	for level := x.frame; level != nil; level = level.parent {
		if slices.ContainsFunc(level.Policy.For(a.Name), defers) {
			return true
		}
	}
	return slices.ContainsFunc(x.Constitution.Rules, func(rule constitution.Rule) bool { return defers(rule.Rule) })
}

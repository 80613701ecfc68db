// Package policy decides whether a call may go ahead. A decision is a pure function of the call and the state.
package policy

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Verdict is a policy's answer. The zero Verdict denies.
type Verdict uint8

// The verdicts, from the strictest.
const (
	Denied Verdict = iota
	NeedsApproval
	Allowed
)

// Decision is a verdict with its cause.
type Decision struct {
	Verdict Verdict
	Rule    *ast.Rule    // the rule that decided, or the first ALLOW when none held; nil when the default did
	Source  *source.File // where Rule stands
	Guard   value.Truth  // what Rule's guard came to
}

// Decide judges env.Call. The order in which the rules are written plays no part in the verdict.
func (p *Policy) Decide(env expr.Env) Decision { return p.For(env.Call.Name).Decide(env) }

// Decide judges a call of the tool that these rules count for.
func (r *Rules) Decide(env expr.Env) Decision {
	// A prohibition applies unless it is known not to, and nothing lifts it.
	if rule, truth := r.first(ast.Never, value.Unknown, env); rule != nil {
		return Decision{Denied, rule, r.source, truth}
	}
	if rule, truth := r.first(ast.Deny, value.Unknown, env); rule != nil {
		return Decision{Denied, rule, r.source, truth}
	}
	// Where there are permissions, one must be known to hold.
	permission, _ := r.first(ast.Allow, value.True, env)
	if permission == nil {
		if unmet, truth := r.first(ast.Allow, value.False, env); unmet != nil || r.denyByDefault {
			return Decision{Denied, unmet, r.source, truth}
		}
	}
	if rule, truth := r.first(ast.RequireApproval, value.Unknown, env); rule != nil {
		return Decision{NeedsApproval, rule, r.source, truth}
	}
	return Decision{Allowed, permission, r.source, value.True}
}

// first returns the first rule of a kind whose guard is at least as true as least.
func (r *Rules) first(kind ast.RuleKind, least value.Truth, env expr.Env) (*ast.Rule, value.Truth) {
	for set := r; set != nil; set = set.wildcards {
		for i := range set.ofKind[kind] {
			rule := &set.ofKind[kind][i]
			if truth := rule.truth(env); truth >= least {
				return rule.Rule, truth
			}
		}
	}
	return nil, value.Unknown
}

func (r *rule) truth(env expr.Env) value.Truth {
	if r.paymentsOnly && !env.Call.Pays() {
		return value.False
	}
	return r.guard.Truth(env)
}

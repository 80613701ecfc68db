// Package policy decides whether a call may go ahead. A decision is a pure function of the call and the state.
package policy

import (
	"math/bits"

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
func (p *Policy) Decide(env expr.Env) Decision {
	var deny, allow, firstAllow, approval finding
	for rules := p.For(env.Call.Name); rules != nil; rules = rules.more {
		possible, open := rules.sieve.Sift(env)
		// A restriction applies unless it is known not to. A permission must be known to hold.
		if never := rules.first(possible&rules.ofKind[ast.Never], open, value.Unknown, env); never.rule != nil {
			return p.decision(Denied, never)
		}
		if deny.rule == nil {
			deny = rules.first(possible&rules.ofKind[ast.Deny], open, value.Unknown, env)
		}
		if allow.rule == nil {
			allow = rules.first(possible&rules.ofKind[ast.Allow], open, value.True, env)
		}
		if approval.rule == nil {
			approval = rules.first(possible&rules.ofKind[ast.RequireApproval], open, value.Unknown, env)
		}
		if allows := rules.ofKind[ast.Allow]; allow.rule == nil && firstAllow.rule == nil && allows != 0 {
			firstAllow = rules.find(bits.TrailingZeros64(allows), possible, open, env)
		}
	}
	switch {
	case deny.rule != nil:
		return p.decision(Denied, deny)
	case allow.rule == nil && (firstAllow.rule != nil || p.denyByDefault):
		return p.decision(Denied, firstAllow)
	case approval.rule != nil:
		return p.decision(NeedsApproval, approval)
	}
	return p.decision(Allowed, allow)
}

// finding is a rule and what its guard came to.
type finding struct {
	rule  *ast.Rule
	guard value.Truth
}

func (p *Policy) decision(verdict Verdict, cause finding) Decision {
	return Decision{verdict, cause.rule, p.source, cause.guard}
}

// first returns the first of the candidates whose guard is at least as true as least.
func (r *Rules) first(candidates, open uint64, least value.Truth, env expr.Env) finding {
	for ; candidates != 0; candidates &= candidates - 1 {
		if found := r.find(bits.TrailingZeros64(candidates), candidates, open, env); found.guard >= least {
			return found
		}
	}
	return finding{}
}

// find evaluates a guard only if the sieve has left it open.
func (r *Rules) find(i int, possible, open uint64, env expr.Env) finding {
	if possible&open>>i&1 == 0 {
		return finding{r.list[i].Rule, value.TruthOf(possible>>i&1 == 1)}
	}
	return finding{r.list[i].Rule, r.list[i].truth(env)}
}

func (r *rule) truth(env expr.Env) value.Truth {
	if r.paymentsOnly && !env.Call.Pays() {
		return value.False
	}
	return r.guard.Truth(env)
}

// Package policy decides whether a call may go ahead. A decision is a pure function of the call and the state.
//
// Compile turns each guard into a closure and files the rules by tool. Decide then tries the tool's rules kind by kind,
// from the strictest: NEVER, DENY, ALLOW, DEFER and REQUIRE APPROVAL.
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
	// Deferred holds a call back for a cause that may pass: a DEFER, or a tally that rests on calls which have not ended.
	Deferred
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

// Decide gives the verdict on env.Call. The order in which the rules are written plays no part in it.
//
// A restriction applies unless its guard is known to be false, and a permission only if its guard is known to be true.
func (p *Policy) Decide(env expr.Env) Decision {
	decision := p.decide(env, asItStands)
	hasTallies := env.Figures != nil && len(env.Figures.History) > 0
	if decision.Verdict != Denied || !hasTallies {
		return decision
	}
	atBest := p.decide(env, asHoped)
	if atBest.Verdict == Denied {
		return atBest
	}
	decision.Verdict = Deferred
	return decision
}

// Foresee is Decide for one who cannot read the history, such as the planner. A rule whose guard has a tally, and is unknown,
// is left to the gate. So Denied means denied whatever the earlier calls, and no other verdict lets a call through.
func (p *Policy) Foresee(env expr.Env) Decision { return p.decide(env, withoutHistory) }

// outlook says how an unknown guard is taken.
type outlook uint8

const (
	asItStands outlook = iota
	// asHoped favours the call where the guard is unknown only until other calls have ended.
	asHoped
	// withoutHistory favours it where the guard has a tally.
	withoutHistory
)

func (p *Policy) decide(env expr.Env, view outlook) Decision {
	rules := p.For(env.Call.Name)
	if never := rules.first(ast.Never, value.Unknown, env, view); never.rule != nil {
		return p.decision(Denied, never)
	}
	if deny := rules.first(ast.Deny, value.Unknown, env, view); deny.rule != nil {
		return p.decision(Denied, deny)
	}
	allow := rules.first(ast.Allow, value.True, env, view)
	if allow.rule == nil {
		// A tool that has an ALLOW needs one to hold, whatever the default. The first is shown as the cause.
		unmet := rules.first(ast.Allow, value.False, env, view)
		if unmet.rule != nil || p.denyByDefault {
			return p.decision(Denied, unmet)
		}
	}
	if hopeless := rules.hopeless(env, view); hopeless.rule != nil {
		return p.decision(Denied, hopeless)
	}
	if deferral := rules.first(ast.Defer, value.Unknown, env, view); deferral.rule != nil {
		return p.decision(Deferred, deferral)
	}
	if approval := rules.first(ast.RequireApproval, value.Unknown, env, view); approval.rule != nil {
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
	return Decision{Verdict: verdict, Rule: cause.rule, Source: p.source, Guard: cause.guard}
}

// first returns the first rule of a kind whose guard is at least as true as least, in the order false, unknown, true.
func (r *Rules) first(kind ast.RuleKind, least value.Truth, env expr.Env, view outlook) finding {
	for set := r; set != nil; set = set.wildcards {
		for _, candidate := range set.ofKind[kind] {
			truth := candidate.truth(env)
			if truth == value.Unknown && view == asHoped {
				truth = candidate.hopedTruth(env)
			}
			if truth == value.Unknown && view == withoutHistory && ast.HasTally(candidate.Guard) {
				truth = value.TruthOf(kind == ast.Allow)
			}
			if truth >= least {
				return finding{rule: candidate.Rule, guard: truth}
			}
		}
	}
	return finding{}
}

func (r *rule) truth(env expr.Env) value.Truth {
	if r.paymentsOnly && !env.Call.Pays() {
		return value.False
	}
	return r.guard.Truth(env)
}

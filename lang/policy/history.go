package policy

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/value"
)

// Questions lists what the rules on env.Call need to know of earlier calls. Decide finds the answers in env.Figures.
func (p *Policy) Questions(env expr.Env) (questions []history.Question) {
	for set := p.For(env.Call.Name); set != nil; set = set.wildcards {
		questions = slices.Grow(questions, len(set.tallying))
		for _, rule := range set.tallying {
			questions = append(questions, rule.guard.Questions(env)...)
		}
	}
	return questions
}

// Questions is that of each policy in turn.
func (c Chain) Questions(figures *Figures) (questions []history.Question) {
	for _, link := range c {
		questions = append(questions, link.Policy.Questions(link.Env(figures))...)
	}
	return questions
}

// Questions is as for a Policy.
func (s *Stateless) Questions(call *Call, figures *Figures) []history.Question {
	return s.policy.Questions(expr.Env{State: s.empty, Call: call, Figures: figures})
}

// hopedTruth gives an unknown guard the benefit of the doubt, if that doubt comes only from calls in flight or in doubt.
func (r *rule) hopedTruth(env expr.Env) value.Truth {
	settled := *env.Figures
	settled.History = settled.History.Settled()
	env.Figures = &settled
	if r.truth(env) == value.Unknown {
		return value.Unknown
	}
	return value.TruthOf(r.Kind == ast.Allow)
}

// hopeless returns the first DEFER that applies, and that no waiting could clear.
func (r *Rules) hopeless(env expr.Env, view outlook) finding {
	for set := r; set != nil; set = set.wildcards {
		for _, candidate := range set.ofKind[ast.Defer] {
			if view == withoutHistory && ast.HasTally(candidate.Guard) {
				continue
			}
			if truth := candidate.truth(env); truth != value.False && !candidate.prospect(env).MayFail {
				return finding{rule: candidate.Rule, guard: truth}
			}
		}
	}
	return finding{}
}

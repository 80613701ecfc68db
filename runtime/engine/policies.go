package engine

import (
	"cmp"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/event"
)

// eachPolicy visits every policy that has a say in an action of r, with the level whose state it reads and
// the declarations that it goes by. A call answers to every ancestor, and a delegation to its caller alone.
func (r *run) eachPolicy(action *Action, visit func(level *run, p *policy.Policy, tree *program.Agent)) {
	for level := r; level != nil; level = level.parent {
		visit(level, level.policy, level.agent.tree)
		if level.agent.current != nil {
			visit(level, level.agent.currentPolicy, level.agent.current)
		}
		if action.Delegation != nil {
			return
		}
	}
}

// view is an action as the policy of r sees it: with the risk that tree declares and, if a delegate
// makes the call, with what r itself was sure of and led by when it delegated.
func (r *run) view(action *Action, tree *program.Agent) *policy.Call {
	if !action.Delegated && tree == r.agent.tree {
		return &action.Call
	}
	call := action.Call
	if declared := tree.ToolNamed[call.Name]; declared != nil {
		call.Risk = declared.Risk.Text
	}
	if tree != r.agent.tree && call.Tool != nil {
		call.Tool = cmp.Or(r.agent.family.currentRoot.ToolNamed[call.Name], call.Tool)
	}
	if r.delegating {
		call.Confidence = r.confidence(call.Confidence)
		if r.origin != policy.OriginPlan {
			call.Origin = r.origin
		}
	}
	return &call
}

// policiesOn appends every policy that has a say in an action to chain.
func (r *run) policiesOn(action *Action, chain policy.Chain) policy.Chain {
	r.eachPolicy(action, func(level *run, p *policy.Policy, tree *program.Agent) {
		chain = append(chain, policy.Link{Policy: p, State: level.env.State, Call: level.view(action, tree)})
	})
	return chain
}

// prepare gives an action its policies. One action is under way at a time, so they all share a buffer.
func (r *run) prepare(action *Action) {
	r.chain = r.policiesOn(action, r.chain[:0])
	action.Policies = r.chain
}

// traceRules lists every rule that applies to an action that the gate has decided on.
func (r *run) traceRules(action *Action, figures *policy.Figures) {
	r.eachPolicy(action, func(level *run, p *policy.Policy, tree *program.Agent) {
		env := expr.Env{State: level.env.State, Call: level.view(action, tree), Figures: figures}
		for rule, truth := range p.For(action.Name).Truths(env) {
			if truth == value.True || truth == value.Unknown && rule.Kind != ast.Allow {
				r.traceRule(tree.Source, rule, truth)
			}
		}
	})
}

func (r *run) traceRule(file *source.File, rule *ast.Rule, truth value.Truth) {
	r.trace(event.Event{Kind: event.Rule, Source: file, Span: rule.Span, Name: expr.Excerpt(file, rule.Span), Detail: truth.String()})
}

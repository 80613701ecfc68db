package engine

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// BrokenClaim is the moment at which a run contradicted a claim of a PROVE block.
type BrokenClaim struct {
	Claim  *ast.Claim
	Tick   int
	Source *source.File
	Span   source.Span // of the statement; empty at the start and after a phase
	Values []expr.Witness
}

type claim struct {
	*ast.Claim
	cond *expr.Cond
}

type claimState struct {
	calls  int
	broken bool
}

func (a *agent) compileClaims() {
	for _, written := range a.tree.Claims {
		compile := a.exprs.Guard
		if written.Kind == ast.Always {
			compile = a.exprs.ThreeValued
		}
		a.claims = append(a.claims, claim{written, compile(written.Cond)})
	}
}

// monitorState holds the state against each ALWAYS, which must be known to be true.
func (r *run) monitorState(after source.Span) {
	for i, c := range r.agent.claims {
		if c.Kind == ast.Always && !r.claims[i].broken && c.cond.Truth(r.env) != value.True {
			r.breakClaim(i, r.env, r.agent.tree.Source, after)
		}
	}
}

// monitorCall counts a call that reached the host against each claim whose guard is not known to be false.
// It runs before the result is bound, so it sees the state that the policy saw.
func (r *run) monitorCall(action *Action, result Result) {
	root := r
	for root.parent != nil {
		root = root.parent
	}
	if len(root.claims) == 0 || result.Outcome == Refused && (result.By != policy.StageTool || action.Tripped) {
		return
	}
	call := *root.view(action, root.agent.tree)
	call.Approved = result.Approved
	env := expr.Env{State: root.env.State, Call: &call, Figures: result.Figures}
	names := func(tool ast.Name) bool { return tool.Text == call.Name || tool.Text == ast.EveryTool }
	for i, c := range root.agent.claims {
		if c.Kind == ast.Always || root.claims[i].broken || !slices.ContainsFunc(c.Tools, names) || c.cond.Truth(env) == value.False {
			continue
		}
		if root.claims[i].calls++; c.Kind == ast.NeverCall || root.claims[i].calls > c.Count {
			root.breakClaim(i, env, action.Source, action.Span)
		}
	}
}

func (r *run) breakClaim(i int, env expr.Env, file *source.File, span source.Span) {
	c := r.agent.claims[i]
	r.claims[i].broken = true
	r.report.Broken = append(r.report.Broken, BrokenClaim{c.Claim, r.report.Ticks, file, span, c.cond.Witnesses(env)})
}

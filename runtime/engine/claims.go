package engine

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/history"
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
	for i := range r.agent.claims {
		r.monitorAlways(i, r.agent.tree.Source, after)
	}
}

// monitorHistory holds each ALWAYS that has a tally against the history, which a delegate's call changes too.
func (r *run) monitorHistory(action *Action) {
	root := r.root()
	for i, c := range root.agent.claims {
		if ast.HasTally(c.Cond) {
			root.monitorAlways(i, action.Source, action.Span)
		}
	}
}

func (r *run) monitorAlways(i int, file *source.File, after source.Span) {
	c := r.agent.claims[i]
	if c.Kind != ast.Always || r.claims[i].broken {
		return
	}
	env := r.env
	env.Figures = withHistory(env.Figures, r.answerTallies(c.cond.Questions(env)))
	if c.cond.Truth(env) != value.True {
		r.breakClaim(i, env, file, after)
	}
}

// recallForClaims answers the tallies in the claims on an action. It comes before the action, since a call never counts itself.
func (r *run) recallForClaims(action *Action) history.Answers {
	root := r.root()
	var questions []history.Question
	for _, c := range root.agent.claims {
		if c.isAbout(action.Name) {
			env := expr.Env{State: root.env.State, Call: root.view(action, root.agent.tree), Figures: root.env.Figures}
			questions = append(questions, c.cond.Questions(env)...)
		}
	}
	return r.answerTallies(questions)
}

func (r *run) answerTallies(questions []history.Question) history.Answers {
	if len(questions) == 0 || r.options.Recall == nil {
		return nil
	}
	return r.options.Recall(questions)
}

func withHistory(figures *policy.Figures, answers history.Answers) *policy.Figures {
	if len(answers) == 0 {
		return figures
	}
	var with policy.Figures
	if figures != nil {
		with = *figures
	}
	with.History = answers
	return &with
}

// monitorCall counts a call that reached the host against each claim whose guard is not known to be false.
// It runs before the result is bound, so it sees the state that the policy saw.
func (r *run) monitorCall(action *Action, result Result, earlier history.Answers) {
	root := r.root()
	if len(root.claims) == 0 || result.Outcome == Refused && (result.By != policy.StageTool || action.Tripped) {
		return
	}
	call := *root.view(action, root.agent.tree)
	call.Approved, call.Approvers = result.Approved, result.Quorums.CountOf
	env := expr.Env{State: root.env.State, Call: &call, Figures: withHistory(result.Figures, earlier)}
	for i, c := range root.agent.claims {
		if root.claims[i].broken || !c.isAbout(call.Name) || c.cond.Truth(env) == value.False {
			continue
		}
		if root.claims[i].calls++; c.Kind == ast.NeverCall || root.claims[i].calls > c.Count {
			root.breakClaim(i, env, action.Source, action.Span)
		}
	}
}

// isAbout reports whether the claim restricts the calls of a tool.
func (c claim) isAbout(tool string) bool {
	names := func(name ast.Name) bool { return name.Text == tool || name.Text == ast.EveryTool }
	return c.Kind != ast.Always && slices.ContainsFunc(c.Tools, names)
}

// root is the run that no other has delegated to.
func (r *run) root() *run {
	for r.parent != nil {
		r = r.parent
	}
	return r
}

func (r *run) breakClaim(i int, env expr.Env, file *source.File, span source.Span) {
	c := r.agent.claims[i]
	r.claims[i].broken = true
	r.report.Broken = append(r.report.Broken, BrokenClaim{c.Claim, r.report.Ticks, file, span, c.cond.Witnesses(env)})
}

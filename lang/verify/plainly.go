package verify

// This file finds the answers to a refusal that are certain whatever earlier ticks did. They are read off the conditions in
// front of them, so they can be shown in an agent of any size.

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// aftermath is any state in which a call has been refused, and the aim is not met.
type aftermath struct {
	*verifier
	state overlay
	given formula
}

func (v *verifier) aftermathOf(m *meeting, a *aim) *aftermath {
	yes, no := v.Constant(value.Bool(true)), v.Constant(value.Bool(false))
	if a.anyState == nil {
		a.anyState = v.supposing(v.freeScope(), "goal.satisfied", value.Bool(false))
		a.unmet = a.metAt(v.Algebra, a.anyState).Not()
	}
	facts := "tools." + m.sites[0].Scope.Name
	state := overlay{a.anyState, v.Algebra, map[string]symbolic.Value{
		facts + ".denied": yes, facts + ".ok": no, facts + ".refused_by": v.Constant(value.Symbol("policy")),
	}}
	return &aftermath{v, state, a.unmet}
}

func (s *aftermath) holds(cond ast.Expr) formula {
	return s.Test(s.state, symbolic.Ordinary, cond).True
}

func (s *aftermath) ensures(f formula) bool { return s.ask(s.given, f.Not()) == solver.Impossible }

// eachRefusal reports whether a rule can refuse every call that it covers, and a test holds of what each refusal leaves.
func (v *verifier) eachRefusal(rule *ast.Rule, a *aim, test func(*meeting, *aftermath) bool) bool {
	covered := v.meetingsOf(rule)
	return len(covered) > 0 && !slices.ContainsFunc(covered, func(m *meeting) bool {
		return m.sites[0].Agent != v.Agent || !test(m, v.aftermathOf(m, a)) || v.ask(v.anySiteWithin(m, 0)) != solver.Possible
	})
}

// failsVerify reports whether each refusal makes a later VERIFY of the call's plan fail, and its handler tell a human.
func (v *verifier) failsVerify(rule *ast.Rule, a *aim) bool {
	return v.eachRefusal(rule, a, func(m *meeting, s *aftermath) bool {
		body, site := v.bodyHolding(m.node), m.sites[0]
		if body.Kind != program.PlanBody {
			return false
		}
		if when := v.startedOnlyBy(site); when != nil && len(m.entries(v.Algebra)) == 1 {
			for _, part := range conjuncts(when) {
				if !readsAny(part, func(path string) bool { return v.changesWithout(site.Scope.Tool, path) }) {
					s.given = v.And(s.given, s.holds(part))
				}
			}
		}
		return s.ensures(s.tellsWhen(statementsAfter(body.Stmts, m.node), v.Agent.OnVerifyFail))
	})
}

// changesWithout reports whether a path can change while a tool is refused and the sensors stand still.
func (v *verifier) changesWithout(tool *ast.Tool, name string) bool {
	path := v.Agent.Paths.Find(name)
	if path == nil || path.Written == 0 {
		return isState(v.Agent, name)
	}
	return slices.ContainsFunc(path.Writers, func(w program.Writer) bool {
		isOwnEffect := w.Kind == program.Effected && tool != nil && encloses(tool.Span, w.Span)
		return w.Kind != program.Observed && w.Kind != program.Believed && !isOwnEffect
	})
}

// startsNextTick reports whether each refusal can come in the first tick, and has the next one start a reaction that tells a human.
func (v *verifier) startsNextTick(r *reaction, rule *ast.Rule, a *aim) bool {
	loop := v.Agent.Loop
	if !r.alone || loop != nil && slices.ContainsFunc(loop.Body, func(stmt ast.Stmt) bool { _, ok := stmt.(*ast.Phase); return !ok }) {
		return false
	}
	return v.eachRefusal(rule, a, func(m *meeting, s *aftermath) bool {
		// A flag that only the reaction sets keeps its first value until the reaction has run.
		for read := range ast.Reads(r.cond) {
			if first := v.firstValue(read.Name, nil); first != nil && v.onlyWrittenBy(r.body, read.Name) {
				s.given = v.And(s.given, s.holds(&ast.Binary{Op: ast.Eq, X: read, Y: first}))
			}
		}
		starts := v.fires(r, s.state, r.cond)
		if loop != nil && loop.Until != nil {
			starts = v.And(starts, s.holds(loop.Until).Not())
		}
		return s.tellsWhen(r.written, nil) == always && s.ensures(starts) &&
			v.ask(v.anySiteWithin(m, 0), v.sites.FirstTick) == solver.Possible
	})
}

// onlyWrittenBy reports whether nothing but its BELIEF and some statements gives a path a value.
func (v *verifier) onlyWrittenBy(body []ast.Stmt, name string) bool {
	return !slices.ContainsFunc(v.Agent.Paths.Find(name).Writers, func(w program.Writer) bool {
		return w.Kind != program.Believed && !slices.ContainsFunc(body, func(stmt ast.Stmt) bool { return encloses(stmt.Where(), w.Span) })
	})
}

// tellsWhen returns a condition under which some statements come to an ESCALATE or an ASK. A VERIFY with no ON FAIL has the fallback.
func (s *aftermath) tellsWhen(body, fallback []ast.Stmt) formula {
	told := never
	for _, stmt := range slices.Backward(body) {
		switch stmt := stmt.(type) {
		case *ast.Ask, *ast.Escalate:
			told = always
		case *ast.Verify:
			handler := stmt.OnFail
			if len(handler) == 0 {
				handler = fallback
			}
			told = s.If(s.Test(s.state, symbolic.Strict, stmt.Cond).True, told, s.failing().tellsWhen(handler, nil))
		case *ast.If:
			then, otherwise := s.tellsWhen(stmt.Then, fallback), s.tellsWhen(stmt.Else, fallback)
			told = s.Or(s.If(s.holds(stmt.Cond), then, otherwise), s.past(stmt, told))
		case *ast.Then:
			told = s.Or(s.tellsWhen(stmt.Body, fallback), s.past(stmt, told))
		case *ast.Queue:
			told = s.Or(told, solver.Const(tellsAtOnce(s.Agent.PlanNamed[stmt.Plan.Text].Body())))
		case *ast.Assign, *ast.Call, *ast.Delegate, *ast.Foreach, *ast.Loop, *ast.Message, *ast.Phase, *ast.Reason, *ast.Retry,
			*ast.Rollback:
			told = s.past(stmt, told)
		}
	}
	return told
}

// failing is the state as a handler sees it once no retry is left.
func (s *aftermath) failing() *aftermath {
	return &aftermath{s.verifier, s.supposing(s.state, "still_failed", value.Bool(true)), s.given}
}

// past returns the condition of what follows a statement, or never if a VERIFY inside that may end the plan first.
func (s *aftermath) past(stmt ast.Stmt, told formula) formula {
	if holdsVerify(stmt) {
		return never
	}
	return told
}

func holdsVerify(stmt ast.Stmt) bool {
	for inner := range ast.Statements([]ast.Stmt{stmt}) {
		if _, ok := inner.(*ast.Verify); ok {
			return true
		}
	}
	return false
}

// tellsAtOnce reports whether a body has an ESCALATE or an ASK under no condition.
func tellsAtOnce(body []ast.Stmt) bool {
	if i := slices.IndexFunc(body, holdsVerify); i >= 0 {
		body = body[:i]
	}
	return tells(body)
}

// statementsAfter returns those that follow a call in its block, and then in each block around that.
func statementsAfter(body []ast.Stmt, call ast.Node) []ast.Stmt {
	i := slices.IndexFunc(body, func(stmt ast.Stmt) bool { return encloses(stmt.Where(), call.Where()) })
	if i < 0 {
		return nil
	}
	var inner []ast.Stmt
	if branch, ok := body[i].(*ast.If); ok {
		inner = slices.Concat(statementsAfter(branch.Then, call), statementsAfter(branch.Else, call))
	} else if block, ok := body[i].(*ast.Then); ok {
		inner = statementsAfter(block.Body, call)
	} else if holdsVerify(body[i]) {
		return nil
	}
	return slices.Concat(inner, body[i+1:])
}

func encloses(outer, inner source.Span) bool {
	return outer.Start <= inner.Start && inner.End <= outer.End
}

// startedOnlyBy returns the WHEN of the body that holds a call, unless something else has started that body.
func (v *verifier) startedOnlyBy(site *model.Site) ast.Expr {
	body := v.bodyHolding(site.Node)
	if body == nil || len(site.Ways) != 1 || site.Ways[0].Node != body.When {
		return nil
	}
	return body.When
}

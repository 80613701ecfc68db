package program

// An agent with no LOOP does not repeat itself: what has started once starts again only after something that its condition
// reads has changed. This file says what each such start watches, for the engine and the verifier alike.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/value"
)

// Latch holds back a plan, a branch of a DECIDE rule or the planner's search, in an agent with no LOOP.
type Latch struct {
	Index int // in Latches.All
	// Watched holds what its conditions read: paths, and calls of the functions that look behind a path's value.
	Watched []ast.Expr
	// Queues says that a start puts a plan in the queue. While it is held back, the planner and the model do not step in for it.
	Queues bool
}

// Arm is the THEN of an IF, or its ELSE.
type Arm struct {
	If   *ast.If
	Then bool
}

// Latches holds those of one agent. Under a LOOP there are none, and everything starts whenever its condition holds.
type Latches struct {
	All     []*Latch
	Plans   map[*ast.Plan]*Latch
	Arms    map[Arm]*Latch
	Planner *Latch
}

// LatchesOf gives one to all that an agent starts by itself.
func LatchesOf(a *Agent) Latches {
	if a.Loop != nil {
		return Latches{}
	}
	t := Latches{Plans: map[*ast.Plan]*Latch{}, Arms: map[Arm]*Latch{}}
	for _, plan := range a.Plans {
		// The model may name a plan that has no WHEN. That one watches nothing, so the model starts it once.
		if plan.When != nil || a.Decide.Reason != nil {
			t.Plans[plan] = t.addCondition(a, true, plan.When)
		}
	}
	for _, rule := range a.Decide.Rules {
		t.addRule(a, rule, nil)
	}
	if a.Planner != nil {
		t.Planner = t.add(a, false, searchedOn(a)...)
	}
	return t
}

// addRule gives each branch of a chain of ELSE IFs the conditions that lead to it.
func (t *Latches) addRule(a *Agent, rule *ast.If, before []ast.Expr) {
	conds := append(slices.Clip(before), rule.Cond)
	t.Arms[Arm{If: rule, Then: true}] = t.addCondition(a, queuesPlan(rule.Then), conds...)
	if len(rule.Else) == 0 {
		return
	}
	if next, chained := rule.Else[0].(*ast.If); chained && len(rule.Else) == 1 {
		t.addRule(a, next, conds)
		return
	}
	t.Arms[Arm{If: rule, Then: false}] = t.addCondition(a, queuesPlan(rule.Else), conds...)
}

// addCondition watches only whether a tool has succeeded, unless a condition tells a failure from no attempt.
// `WHEN NOT tools.mail.ok` would otherwise start again as the path goes from undefined to false, and repeat each of its calls.
func (t *Latches) addCondition(a *Agent, queues bool, conds ...ast.Expr) *Latch {
	latch := t.add(a, queues, conds...)
	for i, watched := range latch.Watched {
		path, isPath := watched.(*ast.Path)
		if !isPath || !value.Under(path.Name, "tools") || !strings.HasSuffix(path.Name, ".ok") || comparesWithNo(conds, path.Name) {
			continue
		}
		latch.Watched[i] = &ast.Unary{Span: path.Span, Op: ast.Not, X: path}
	}
	return latch
}

// comparesWithNo reports whether one of the conditions holds `path == no`.
func comparesWithNo(conds []ast.Expr, path string) bool {
	for _, cond := range conds {
		for part := range ast.Subexpressions(cond) {
			test, isBinary := part.(*ast.Binary)
			if !isBinary || test.Op != ast.Eq {
				continue
			}
			x, y := ast.Format(test.X), ast.Format(test.Y)
			if x == path && value.TruthWord(y) == value.False || y == path && value.TruthWord(x) == value.False {
				return true
			}
		}
	}
	return false
}

func (t *Latches) add(a *Agent, queues bool, conds ...ast.Expr) *Latch {
	latch := &Latch{Index: len(t.All), Queues: queues}
	seen := map[string]bool{}
	for _, cond := range conds {
		for part := range ast.Subexpressions(cond) {
			if !a.watches(part) {
				continue
			}
			if text := ast.Format(part); !seen[text] {
				seen[text] = true
				latch.Watched = append(latch.Watched, part)
			}
		}
	}
	t.All = append(t.All, latch)
	return latch
}

// watches leaves out the clock, which moves at every tick: `WHEN bill.due < clock.now` would otherwise start ten times.
// It leaves out `yes` too, so that no payload with a key of that name starts a plan under `WHEN yes` a second time.
func (a *Agent) watches(part ast.Expr) bool {
	if path, ok := part.(*ast.Path); ok {
		if value.TruthWord(path.Name) == value.True && a.Paths.Written(path.Name) == 0 {
			return false
		}
		return !value.Under(path.Name, "clock") || a.OwnsClock()
	}
	f, _ := builtin.Called(part)
	return f != nil && f.Reads != builtin.Values
}

func queuesPlan(body []ast.Stmt) bool {
	for stmt := range ast.Statements(body) {
		if _, queues := stmt.(*ast.Queue); queues {
			return true
		}
	}
	return false
}

// searchedOn lists what the planner's search depends on: the goals, the policy, and what each tool requires and takes.
func searchedOn(a *Agent) []ast.Expr {
	var exprs []ast.Expr
	for _, use := range a.Uses {
		_, ofTool := use.Owner.(*ast.Tool)
		if use.Role == Aim || use.Role == Guard || ofTool && use.Role == Condition {
			exprs = append(exprs, use.Expr)
		}
	}
	for _, tool := range a.Tools {
		for _, input := range tool.Inputs {
			exprs = append(exprs, input.Source())
		}
	}
	return exprs
}

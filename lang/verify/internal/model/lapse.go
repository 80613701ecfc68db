package model

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// mayLapse says that the world has overturned a condition behind the call during a pause. Which calls that can happen to
// is not followed: any may lapse but an UNDO, and so no proof rests on one going through. One whose window has closed must lapse.
func (x *executor) mayLapse(a *action) formula {
	if a.undoes {
		return never
	}
	lapses := x.freely()
	for _, w := range x.frame.entry.windows {
		lapses = x.Or(lapses, x.test(w.test).Is(w.open).Not())
	}
	return lapses
}

// window is a test of the clock alone, which came out a certain way before a call. The engine tries it again after a pause.
// It does that for tests of sensors too, but on readings that neither the program nor a claim is shown.
type window struct {
	test ast.Expr
	open bool
}

// inWindows executes a body that runs because a condition held, or did not.
func (x *executor) inWindows(cond ast.Expr, held bool, body []ast.Stmt) {
	outer := x.frame.entry.windows
	x.frame.entry.windows = slices.Concat(outer, x.windowsOf(cond, held))
	x.block(body)
	x.frame.entry.windows = outer
}

// windowsOf lists the tests of the clock that the outcome of a condition depends on.
func (x *executor) windowsOf(cond ast.Expr, held bool) []window {
	if !x.frame.clock || x.Purpose != Proof || !x.isTriedAgain(cond) {
		return nil
	}
	var windows []window
	var gather func(e ast.Expr)
	gather = func(e ast.Expr) {
		both, ok := e.(*ast.Binary)
		if ok && held && both.Op == ast.And {
			gather(both.X)
			gather(both.Y)
		} else if x.readsOnlyClock(e) {
			windows = append(windows, window{test: e, open: held})
		}
	}
	gather(cond)
	return windows
}

// startedByWhen finds the plans that run for no other reason than their WHEN, and in the tick in which that held.
// A plan that waits for the next tick sees a later clock without any pause.
func startedByWhen(agent *program.Agent) map[*ast.Plan]bool {
	var tick []ast.Stmt
	if agent.Loop != nil {
		tick = agent.Loop.Body
	}
	isExecute := func(stmt ast.Stmt) bool {
		phase, ok := stmt.(*ast.Phase)
		return ok && phase.Kind == ast.Execute
	}
	for phase := range program.StatementsOf[*ast.Phase](agent) {
		i := slices.Index(tick, ast.Stmt(phase))
		if phase.Kind == ast.SelectPlan && (i < 0 || !slices.ContainsFunc(tick[i:], isExecute)) {
			return nil
		}
	}
	plans := map[*ast.Plan]bool{}
	for _, plan := range agent.Plans {
		plans[plan] = plan.When != nil && agent.Decide.Reason == nil
	}
	for queue := range program.StatementsOf[*ast.Queue](agent) {
		delete(plans, agent.PlanNamed[queue.Plan.Text])
	}
	return plans
}

// isTriedAgain reports whether a condition is sure to rest on plain values alone. The engine leaves any other as it was decided.
func (x *executor) isTriedAgain(cond ast.Expr) bool {
	const plain = program.Observed | program.Believed | program.Assigned
	for part := range ast.Subexpressions(cond) {
		if f, _ := builtin.Called(part); f != nil {
			return false
		}
	}
	for path := range ast.Reads(cond) {
		written := x.frame.Paths.Written(path.Name)
		if !x.readsOnlyClock(path) && (written == 0 || written&^plain != 0) {
			return false
		}
	}
	return true
}

func (x *executor) readsOnlyClock(e ast.Expr) bool {
	for path := range ast.Reads(e) {
		if !value.Under(path.Name, "clock") && !x.isWord(path.Name) {
			return false
		}
	}
	return true
}

// isWord reports whether a name can only stand for its own symbol.
func (x *executor) isWord(name string) bool {
	p := x.frame.named[name]
	takesKeys := len(x.frame.Events)+len(x.frame.OnMessages)+len(x.frame.DelegateNamed) > 0
	return p != nil && p.symbol && p.written == 0 && p.parent == nil && (!takesKeys || !x.exposed(x.frame, p))
}

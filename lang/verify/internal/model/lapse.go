package model

import (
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

// windowsOf lists the tests of the clock that a branch of an IF depends on.
func (x *executor) windowsOf(arm program.Arm) []window {
	if !x.frame.clock || x.Purpose != Proof || !x.isTriedAgain(arm.If.Cond) {
		return nil
	}
	var windows []window
	var gather func(e ast.Expr)
	gather = func(e ast.Expr) {
		both, ok := e.(*ast.Binary)
		if ok && arm.Then && both.Op == ast.And {
			gather(both.X)
			gather(both.Y)
		} else if x.readsOnlyClock(e) {
			windows = append(windows, window{test: e, open: arm.Then})
		}
	}
	gather(arm.If.Cond)
	return windows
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
	return p != nil && p.symbol && p.written == 0 && p.parent == nil && !(takesKeys && x.exposed(x.frame, p))
}

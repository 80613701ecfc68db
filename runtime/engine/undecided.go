package engine

// A part of a program is skipped while its condition needs a list that was never read. If it would have set a flag,
// that flag may be what holds a call back. So no call with an effect follows until the condition has been decided.

import (
	"slices"
	"sync"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// skippable is the condition of a plan, a handler, an IF, a tool, a sensor or a WRITE.
type skippable struct {
	written ast.Expr
	// setsFlag searches the whole agent, and few runs ever ask.
	setsFlag func() bool
	// countedElsewhere says that the rules of another agent count a call of the part.
	countedElsewhere func() bool
	part             ast.Node
}

func (a *agent) skippable(part ast.Node, condition ast.Expr) *skippable {
	counts := func(other *program.Agent) bool {
		return other.Name.Text != a.tree.Name.Text && a.tree.IsCountedBy(part, other)
	}
	return &skippable{
		written: condition, part: part,
		setsFlag:         sync.OnceValue(func() bool { return a.tree.SetsFlag(part) }),
		countedElsewhere: sync.OnceValue(func() bool { return slices.ContainsFunc(a.family.program.trees, counts) }),
	}
}

// undecided is such a condition that was unknown, and whose part sets a flag.
type undecided struct {
	*skippable
	tick int
	why  string
}

// holdsOrWaits is holds for the condition of a part that is skipped while it is unknown.
func (r *run) holdsOrWaits(s *skippable, cond *expr.Cond) bool {
	truth, fault := cond.Decide(r.env)
	r.reportFault(fault)
	r.noteTruth(s, cond, truth)
	return truth == value.True
}

func (r *run) noteTruth(s *skippable, cond *expr.Cond, truth value.Truth) {
	at := slices.IndexFunc(r.undecided, func(u undecided) bool { return u.skippable == s })
	switch {
	case truth != value.Unknown:
		if at >= 0 && r.settles(r.undecided[at]) {
			r.undecided = slices.Delete(r.undecided, at, at+1)
		}
	case at >= 0:
		r.undecided[at].tick = r.ticks
	case s.setsFlag() || s.countedElsewhere() || r.parent != nil && r.agent.tree.SetsResult(s.part, r.mandate.Expect):
		r.undecided = append(r.undecided, undecided{skippable: s, tick: r.ticks, why: r.whyUndecided(s.written, &cond.Mentions)})
	}
}

// settles reports whether a decision that is made now answers the question that was left open.
func (r *run) settles(u undecided) bool {
	switch u.part.(type) {
	case *ast.Plan, *ast.Sensor:
		return true
	case *ast.Handler:
		return false // its payload is gone, and this is another
	}
	return r.ticks > u.tick // within a tick, it may be about the next element of a FOREACH
}

// refuseIfUndecided ends the run before a call that a skipped part might have held back, in this agent,
// in one above it or in one that sends it messages.
func (r *run) refuseIfUndecided() flow {
	for ; r != nil; r = r.parent {
		if len(r.undecided) > 0 {
			return r.endUndecided()
		}
		for _, peer := range r.team.members {
			if len(peer.undecided) > 0 {
				return peer.endUndecided()
			}
		}
	}
	return proceed
}

func (r *run) endUndecided() flow {
	first := r.undecided[0]
	return r.fatalf(first.written.Where(), "%s", first.why)
}

// inheritUndecided takes over what a delegate has left open, if other agents' rules count it or its results may rest on it.
// Its run is over, so nothing decides that.
func (r *run) inheritUndecided(delegate *run) {
	for _, u := range delegate.undecided {
		isKnown := slices.ContainsFunc(r.undecided, func(known undecided) bool { return known.skippable == u.skippable })
		matters := u.countedElsewhere() || len(delegate.mandate.Expect) > 0
		if matters && !isKnown {
			r.undecided = append(r.undecided, u)
		}
	}
}

package expr

// A DEFER parks a call only if waiting could make its guard false. So its guard is compiled a second time, for the future.
// Tallies, the clock, sensors and the treasury move while a run waits. Its arguments, its variables and its record stay as they are.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// Prospect says what a condition may come to after some wait. One that will stay unknown has neither.
type Prospect struct{ MayHold, MayFail bool }

func prospectOf(truth value.Truth) Prospect {
	return Prospect{MayHold: truth == value.True, MayFail: truth == value.False}
}

// Prospect compiles a policy guard for the future. Where it cannot tell, it takes both answers to be possible.
func (c *Compiler) Prospect(guard ast.Expr) func(Env) Prospect {
	if guard == nil {
		return func(Env) Prospect { return prospectOf(value.True) }
	}
	if not, ok := guard.(*ast.Unary); ok && not.Op == ast.Not {
		operand := c.Prospect(not.X)
		return func(env Env) Prospect {
			x := operand(env)
			return Prospect{MayHold: x.MayFail, MayFail: x.MayHold}
		}
	}
	if e, ok := guard.(*ast.Binary); ok && (e.Op == ast.And || e.Op == ast.Or) {
		left, right := c.Prospect(e.X), c.Prospect(e.Y)
		return func(env Env) Prospect {
			x, y := left(env), right(env)
			if e.Op == ast.And {
				return Prospect{MayHold: x.MayHold && y.MayHold, MayFail: x.MayFail || y.MayFail}
			}
			return Prospect{MayHold: x.MayHold || y.MayHold, MayFail: x.MayFail && y.MayFail}
		}
	}
	return c.prospectOfTest(guard)
}

func (c *Compiler) prospectOfTest(test ast.Expr) func(Env) Prospect {
	now := c.Guard(test)
	b := builder{Compiler: c, mode: threeValued, inCall: true, mentions: &Mentions{}}
	later := b.laterComparison(test)
	var operands []*side
	for path := range ast.Reads(test) {
		operands = append(operands, b.side(path))
	}

	return func(env Env) Prospect {
		truth := now.Truth(env)
		staysUndefined := func(operand *side) bool {
			v, _, _ := operand.eval(env)
			return !v.Defined() && !c.moves(operand.ref, env)
		}
		if !c.anyMoves(&now.Mentions, env) || truth == value.Unknown && slices.ContainsFunc(operands, staysUndefined) {
			return prospectOf(truth)
		}
		always := later(env)
		return Prospect{MayHold: always != value.False, MayFail: always != value.True}
	}
}

func (c *Compiler) anyMoves(m *Mentions, env Env) bool {
	refMoves := func(r *Ref) bool { return c.moves(r, env) }
	figureMoves := func(q *question) bool {
		figure := env.figure(q.tally)
		// A run that waits makes no calls, so its own figure moves only as its pending calls end.
		return figure.Low.Defined() && (!q.tally.InRun || !sameEnds(figure.Range, figure.Settled))
	}
	return slices.ContainsFunc(m.refs, refMoves) || slices.ContainsFunc(m.inspected, refMoves) ||
		slices.ContainsFunc(m.questions, figureMoves)
}

// moves reports whether a path may have another value when a parked call is decided anew.
func (c *Compiler) moves(r *Ref, env Env) bool {
	if r.argument {
		if _, isArgument := env.Call.find(r.Name, r.field); isArgument {
			return false
		}
	}
	if r.fact != nil {
		return !strings.HasPrefix(r.Name, "action.") && r.Name != "confidence" ||
			r.Name == "action.payee_today" || r.Name == "action.payee_is_new"
	}
	if strings.HasPrefix(r.Name, "clock.") {
		return true
	}
	sensorMoves := func(path string) bool { return env.State.IsFixed == nil || !env.State.IsFixed(path) }
	if about, ok := strings.CutPrefix(r.Name, "sensors."); ok {
		return sensorMoves(strings.TrimSuffix(about, ".available"))
	}
	for prefix := range Prefixes(r.Name) {
		if c.scope.IsObserved != nil && c.scope.IsObserved(prefix) && sensorMoves(prefix) {
			return true
		}
	}
	return false
}

// laterComparison is true or false if a comparison will be so for all that its operands may come to.
func (b builder) laterComparison(test ast.Expr) func(Env) value.Truth {
	e, ok := test.(*ast.Binary)
	if !ok || !e.Op.Compares() || e.Op == ast.In {
		return func(Env) value.Truth { return value.Unknown }
	}
	return compareBounds(e.Op, bounds(e.X, b.laterBounds), bounds(e.Y, b.laterBounds))
}

// laterBounds gives the least and the most that an operand may come to, or two undefined values if there is no telling.
func (b builder) laterBounds(operand ast.Expr) boundsFunc {
	b.mentions = &Mentions{}
	now := b.presentBounds(operand)
	if tally, ok := operand.(*ast.Tally); ok {
		return func(env Env) (low, high value.Value) {
			labelsMove := slices.ContainsFunc(b.mentions.refs, func(r *Ref) bool { return b.moves(r, env) })
			if tally.Window != nil || tally.Since != nil || labelsMove {
				return value.Int(0), noBound
			}
			// A call that may count for good, such as a loose match, stands in the way of a limit as a sure one does.
			figure := env.figure(tally)
			if tally.InRun {
				return upperEnd(figure.Settled), upperEnd(figure.Range)
			}
			return upperEnd(figure.Settled), noBound
		}
	}
	name := ""
	if path, ok := operand.(*ast.Path); ok {
		name = path.Name
	}
	return func(env Env) (low, high value.Value) {
		low, high = now(env)
		if b.anyMoves(b.mentions, env) {
			return reach(name, low)
		}
		return low, high
	}
}

// farFuture is later than any wait, and leaves room to add a duration.
var farFuture = value.String("5000-01-01")

// reach bounds what a moving path may come to, given its value now.
func reach(path string, now value.Value) (low, high value.Value) {
	switch path {
	case "clock.now", "clock.date":
		return now, farFuture
	case "treasury.spent_today", "treasury.recent_max", "action.payee_today":
		return value.Int(0), noBound
	}
	return value.Value{}, value.Value{}
}

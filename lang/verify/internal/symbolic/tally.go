package symbolic

// A tally is a range, and a comparison that holds one is worked out on both ends, as in package expr.

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// Range holds the least and the most that a figure can be. Where it has no upper end, High is merely very large.
type Range struct{ Low, High Value }

// Question is a tally with the values of its two patterns' labels, in written order.
type Question struct {
	*ast.Tally
	Labels, SinceLabels []Value
}

// History is the agent's earlier calls, as they stand for one decision.
type History interface {
	Answer(q Question) Range
}

// Ask returns the question that a tally puts in a scope, and the condition under which each of its labels has a value.
func (a *Algebra) Ask(s Scope, tally *ast.Tally) (q Question, complete Formula) {
	return evaluator{a, s, ThreeValued, new(Taint), new(0), new(False)}.question(tally)
}

func (ev evaluator) question(tally *ast.Tally) (q Question, complete Formula) {
	q, complete = Question{Tally: tally}, True
	labels := func(pattern *ast.Pattern) (values []Value) {
		for _, label := range pattern.Labels {
			x := ev.value(label.Value)
			values = append(values, x.Value)
			complete = ev.All(complete, x.Fault.Not(), ev.Present(x.Value), ev.Is(x.Value, KindsOf(value.KindList)).Not())
		}
		return values
	}
	q.Labels = labels(tally.Pattern)
	if tally.Since != nil {
		q.SinceLabels = labels(tally.Since)
	}
	return q, complete
}

// history returns that of the decision at hand. A scope that is no decision reads one of which nothing is known.
func (ev evaluator) history() History {
	if decision, ok := ev.scope.(interface{ Earlier() History }); ok {
		return decision.Earlier()
	}
	if ev.anyHistory == nil {
		ev.anyHistory = ev.NewLedger().Reading(nil)
	}
	return ev.anyHistory
}

// bounds returns both ends of a value, and the condition under which it has them.
func (ev evaluator) bounds(e ast.Expr) (_ Range, known Formula) {
	if tally, ok := e.(*ast.Tally); ok {
		q, complete := ev.question(tally)
		return ev.history().Answer(q), complete
	}
	if minus, ok := e.(*ast.Unary); ok && minus.Op == ast.Neg && ast.HasTally(e) {
		return ev.boundsOf(&ast.Binary{Op: ast.Sub, X: &ast.Literal{Value: value.Int(0)}, Y: minus.X})
	}
	if operation, ok := e.(*ast.Binary); ok && operation.Op >= ast.Add && ast.HasTally(e) {
		return ev.boundsOf(operation)
	}
	x := ev.value(e)
	_, nonFinite := ev.odd(x.Value)
	return Range{x.Value, x.Value}, ev.All(x.Defined, x.Fault.Not(), nonFinite.Not())
}

func (ev evaluator) boundsOf(e *ast.Binary) (_ Range, known Formula) {
	x, xKnown := ev.bounds(e.X)
	y, yKnown := ev.bounds(e.Y)
	known = ev.And(xKnown, yKnown)
	var corners [4]Value
	for i, pair := range [4][2]Value{{x.Low, y.Low}, {x.Low, y.High}, {x.High, y.Low}, {x.High, y.High}} {
		corner := ev.arithmetic(e.Op, pair[0], pair[1])
		corners[i], known = corner.Value, ev.And(known, corner.fault.Not())
	}
	switch e.Op { //nolint:exhaustive // a product or a quotient may have its ends at any corner
	case ast.Add:
		return Range{corners[0], corners[3]}, known
	case ast.Sub:
		return Range{corners[1], corners[2]}, known
	case ast.Div:
		zero := ev.Constant(value.Int(0))
		known = ev.And(known, ev.compareRanges(ast.Ne, y, Range{zero, zero}).True)
	}
	ends := Range{corners[0], corners[0]}
	for _, corner := range corners[1:] {
		lower, notLower := ev.Order(ast.Lt, corner, ends.Low)
		higher, _ := ev.Order(ast.Gt, corner, ends.High)
		ends = Range{ev.Choose(lower, corner, ends.Low), ev.Choose(higher, corner, ends.High)}
		known = ev.And(known, ev.Or(lower, notLower))
	}
	return ends, known
}

func (ev evaluator) tallyComparison(e *ast.Binary) Truth {
	x, xKnown := ev.bounds(e.X)
	y, yKnown := ev.bounds(e.Y)
	t, known := ev.compareRanges(e.Op, x, y), ev.And(xKnown, yKnown)
	return Truth{True: ev.And(known, t.True), False: ev.And(known, t.False)}
}

// compareRanges is true or false only where it is so for every pair of values in the two ranges.
func (a *Algebra) compareRanges(op ast.Op, x, y Range) Truth {
	if op.Orders() {
		leastHolds, leastFails := a.Order(op, x.Low, y.High)
		mostHolds, mostFails := a.Order(op, x.High, y.Low)
		return Truth{True: a.And(leastHolds, mostHolds), False: a.And(leastFails, mostFails)}
	}
	below, above := a.compareRanges(ast.Lt, x, y), a.compareRanges(ast.Gt, x, y)
	equal := Truth{True: a.And(below.False, above.False), False: a.Or(below.True, above.True)}
	if op == ast.Ne {
		return equal.not()
	}
	return equal
}

// Plus returns x + y, and the condition under which the two can be added.
func (a *Algebra) Plus(x, y Value) (sum Value, works Formula) {
	result := a.arithmetic(ast.Add, x, y)
	return result.Value, result.fault.Not()
}

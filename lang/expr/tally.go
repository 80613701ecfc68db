package expr

// A tally is a range, so a comparison that holds one is worked out on both ends. It is true or false only if it is so for
// every value between them. A tally anywhere else, or one without an answer, is undefined, and the checker refuses the former.

import (
	"math"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/value"
)

// question is a compiled tally.
type question struct {
	tally               *ast.Tally
	labels, sinceLabels []valueFunc
	// mentions is what the labels read.
	mentions Mentions
}

// Questions lists what must be known of earlier calls to evaluate the expression for env.Call.
// It leaves out a tally with a label that has no value, whose comparison is therefore unknown.
func (m *Mentions) Questions(env Env) (questions []history.Question) {
	for _, q := range m.questions {
		labels, complete := evalLabels(q.labels, env)
		sinceLabels, sinceComplete := evalLabels(q.sinceLabels, env)
		if complete && sinceComplete {
			secret := q.mentions.Sources(env)&value.FromSecret != 0
			questions = append(questions, history.Question{Tally: q.tally, Labels: labels, SinceLabels: sinceLabels, Secret: secret})
		}
	}
	return questions
}

func evalLabels(labels []valueFunc, env Env) (values []value.Value, complete bool) {
	for _, label := range labels {
		v, fault := label(env)
		if fault != nil || !v.Present() || v.Kind() == value.KindList {
			return nil, false
		}
		values = append(values, v)
	}
	return values, true
}

// boundsFunc gives both ends of a value, or two undefined ones.
type boundsFunc func(Env) (low, high value.Value)

// noBound stands for the missing upper end of a figure. No literal or stored value is as large.
var noBound = func() value.Value {
	largest := value.Int(math.MaxInt64)
	square, _ := value.Calculator{}.Mul(largest, largest) // whole numbers are exact inside an expression
	return square
}()

func (b builder) tally(e *ast.Tally) boundsFunc {
	q := &question{tally: e}
	labeller := b
	labeller.mentions = &q.mentions
	q.labels = labeller.labels(e.Pattern)
	if e.Since != nil {
		q.sinceLabels = labeller.labels(e.Since)
	}
	b.mentions.refs = append(b.mentions.refs, q.mentions.refs...)
	b.mentions.questions = append(b.mentions.questions, q)

	return func(env Env) (low, high value.Value) {
		figure := env.figure(e)
		if figure.Low.Defined() && !figure.High.Defined() {
			return figure.Low, noBound
		}
		return figure.Low, figure.High
	}
}

func (env Env) figure(tally *ast.Tally) history.Figure {
	if env.Figures == nil {
		return history.Figure{}
	}
	return env.Figures.History[tally]
}

func (b builder) labels(pattern *ast.Pattern) (values []valueFunc) {
	for _, label := range pattern.Labels {
		values = append(values, b.value(label.Value))
	}
	return values
}

func (b builder) bounds(e ast.Expr) boundsFunc {
	if tally, ok := e.(*ast.Tally); ok {
		return b.tally(tally)
	}
	if minus, ok := e.(*ast.Unary); ok && minus.Op == ast.Neg && ast.HasTally(e) {
		return b.boundsOf(&ast.Binary{Op: ast.Sub, X: &ast.Literal{Value: value.Int(0)}, Y: minus.X})
	}
	if operation, ok := e.(*ast.Binary); ok && operation.Op >= ast.Add && ast.HasTally(e) {
		return b.boundsOf(operation)
	}
	exact := b.value(e)
	return func(env Env) (low, high value.Value) {
		v, fault := exact(env)
		if fault != nil || v.NonFinite() {
			return value.Value{}, value.Value{}
		}
		return v, v
	}
}

// boundsOf takes the least and the greatest result at the four corners, which bound the rest unless a divisor can be zero.
func (b builder) boundsOf(e *ast.Binary) boundsFunc {
	x, y, op := b.bounds(e.X), b.bounds(e.Y), arithmetic[e.Op]
	return func(env Env) (low, high value.Value) {
		c := env.calculator()
		xLow, xHigh := x(env)
		yLow, yHigh := y(env)
		if e.Op == ast.Div && compareRanges(c, ast.Ne, yLow, yHigh, value.Int(0), value.Int(0)) != value.True {
			return value.Value{}, value.Value{}
		}
		var corners [4]value.Value
		for i, pair := range [4][2]value.Value{{xLow, yLow}, {xLow, yHigh}, {xHigh, yLow}, {xHigh, yHigh}} {
			corner, err := op(c, pair[0], pair[1])
			if err != nil {
				return value.Value{}, value.Value{}
			}
			corners[i] = corner
		}
		low, _ = c.Min(corners[:]...) // undefined if they have no order
		high, _ = c.Max(corners[:]...)
		return low, high
	}
}

func (b builder) tallyComparison(e *ast.Binary) truthFunc {
	x, y := b.bounds(e.X), b.bounds(e.Y)
	return func(env Env) (value.Truth, *Fault) {
		xLow, xHigh := x(env)
		yLow, yHigh := y(env)
		return compareRanges(env.calculator(), e.Op, xLow, xHigh, yLow, yHigh), nil
	}
}

func compareRanges(c value.Calculator, op ast.Op, xLow, xHigh, yLow, yHigh value.Value) value.Truth {
	least, hasLeast := c.Compare(xLow, yHigh)
	most, hasMost := c.Compare(xHigh, yLow)
	if !hasLeast || !hasMost {
		return value.Unknown
	}
	truths := truthsOf(op)
	for order := least + 1; order <= most; order++ {
		if truths.at(order) != truths.at(least) {
			return value.Unknown
		}
	}
	return truths.at(least)
}

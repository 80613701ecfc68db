package expr

// A tally is a range, so a comparison that holds one is worked out on both ends. It is true or false only if it is so for
// every value between them. A tally anywhere else, or one without an answer, is undefined, and the checker refuses the former.

import (
	"math"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/value"
)

// question is a compiled tally.
type question struct {
	tally               *ast.Tally
	written             string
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
			questions = append(questions, history.Question{
				Tally: q.tally, Written: q.written, Labels: labels, SinceLabels: sinceLabels, Secret: secret,
			})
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
	q := &question{tally: e, written: ast.Format(e)}
	labeller := b
	labeller.mentions, labeller.inLabel = &q.mentions, true
	q.labels = labeller.labels(e.Pattern)
	if e.Since != nil {
		q.sinceLabels = labeller.labels(e.Since)
	}
	b.mentions.refs = append(b.mentions.refs, q.mentions.refs...)
	b.mentions.questions = append(b.mentions.questions, q)

	return func(env Env) (low, high value.Value) {
		figure := env.figure(e)
		return figure.Low, upperEnd(figure.Range)
	}
}

func upperEnd(r history.Range) value.Value {
	if r.Low.Defined() && !r.High.Defined() {
		return noBound
	}
	return r.High
}

func sameEnds(a, b history.Range) bool {
	return value.Equal(a.Low, b.Low) && value.Equal(upperEnd(a), upperEnd(b))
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

// presentBounds gives the ends of an operand as things stand.
func (b builder) presentBounds(operand ast.Expr) boundsFunc {
	if tally, ok := operand.(*ast.Tally); ok {
		return b.tally(tally)
	}
	exact := b.value(operand)
	return func(env Env) (low, high value.Value) {
		v, fault := exact(env)
		if fault != nil || v.NonFinite() {
			return value.Value{}, value.Value{}
		}
		return v.Single(), v.Single()
	}
}

// bounds compiles arithmetic on ranges. What is no arithmetic is left to ofOperand.
func bounds(e ast.Expr, ofOperand func(ast.Expr) boundsFunc) boundsFunc {
	if minus, ok := e.(*ast.Unary); ok && minus.Op == ast.Neg {
		return bounds(&ast.Binary{Op: ast.Sub, X: &ast.Literal{Value: value.Int(0)}, Y: minus.X}, ofOperand)
	}
	if operation, ok := e.(*ast.Binary); ok && operation.Op >= ast.Add {
		return atCorners(operation.Op, bounds(operation.X, ofOperand), bounds(operation.Y, ofOperand))
	}
	return ofOperand(e)
}

// atCorners takes the least and the greatest result at the four corners, which bound the rest unless a divisor can be zero.
func atCorners(op ast.Op, x, y boundsFunc) boundsFunc {
	apply := arithmetic[op]
	if op == ast.Div {
		apply = divideEnds
	}
	return func(env Env) (low, high value.Value) {
		c := env.calculator()
		xLow, xHigh := x(env)
		yLow, yHigh := y(env)
		if op == ast.Div && compareRanges(c, ast.Ne, yLow, yHigh, value.Int(0), value.Int(0)) != value.True {
			return value.Value{}, value.Value{}
		}
		var corners [4]value.Value
		for i, pair := range [4][2]value.Value{{xLow, yLow}, {xLow, yHigh}, {xHigh, yLow}, {xHigh, yHigh}} {
			corner, err := apply(c, pair[0], pair[1])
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

// divideEnds lets a whole number be divided by an amount, since a TOTAL of no amounts is a plain 0, and noBound has no unit either.
func divideEnds(c value.Calculator, dividend, divisor value.Value) (value.Value, error) {
	if divisor.Kind() == value.KindMoney && dividend.WholeKind() == value.KindInt {
		dividend, _ = c.Mul(dividend, value.Amount(value.Dollar)) // exact, however large
	}
	return c.Div(dividend, divisor)
}

func (b builder) tallyComparison(e *ast.Binary) truthFunc {
	compare := compareBounds(e.Op, bounds(e.X, b.presentBounds), bounds(e.Y, b.presentBounds))
	return func(env Env) (value.Truth, *Fault) { return compare(env), nil }
}

func compareBounds(op ast.Op, x, y boundsFunc) func(Env) value.Truth {
	return func(env Env) value.Truth {
		xLow, xHigh := x(env)
		yLow, yHigh := y(env)
		return compareRanges(env.calculator(), op, xLow, xHigh, yLow, yHigh)
	}
}

// ForAnyHistory is true or false if a comparison of tallies and literals is so whatever was called before.
func ForAnyHistory(test *ast.Binary) value.Truth {
	anyFigures := history.Answers{}
	for tally := range ast.Tallies(test) {
		anyFigures[tally] = history.Figure{Range: history.Range{Low: value.Int(0)}}
	}
	c := NewCompiler(Scope{})
	compiled := c.ThreeValued(test)
	return compiled.Truth(Env{State: c.NewState(), Figures: &Figures{History: anyFigures}})
}

// figureWitnesses shows the figure of each tally, once.
func (m *Mentions) figureWitnesses(env Env) (witnesses []Witness) {
	for _, q := range m.questions {
		figure, written := env.figure(q.tally), q.written
		if !slices.ContainsFunc(witnesses, func(w Witness) bool { return w.Path == written }) {
			witnesses = append(witnesses, Witness{written, shownFigure(figure)})
		}
	}
	return witnesses
}

func shownFigure(figure history.Figure) value.Value {
	switch {
	case !figure.Low.Defined():
		return value.Value{}
	case figure.Secret:
		return value.String(Withheld)
	case !figure.High.Defined():
		return value.Symbol(figure.Low.String() + " or more")
	case value.Equal(figure.Low, figure.High):
		return figure.High
	}
	return value.Symbol(figure.Low.String() + " to " + figure.High.String())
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

package expr

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
)

// truthWith evaluates a guard whose tallies have the given ranges, in written order.
func truthWith(t *testing.T, guard string, ranges ...history.Range) value.Truth {
	t.Helper()
	e, faults := syntax.ParseExpr(&source.File{Name: "guard", Text: guard})
	if len(faults) > 0 {
		t.Fatal(guard, faults[0].Message)
	}
	answers := history.Answers{}
	for i, tally := range slices.Collect(ast.Tallies(e)) {
		answers[tally] = history.Figure{Range: ranges[i]}
	}
	c := NewCompiler(Scope{})
	compiled := c.Guard(e)
	return compiled.Truth(Env{State: c.NewState(), Call: &Call{}, Figures: &Figures{History: answers}})
}

// The reference writes each pair of values into the guard, and so goes by the comparison that knows no ranges.
func TestARangeComparisonAgreesWithEveryValueInTheRange(t *testing.T) {
	random := rand.New(rand.NewPCG(21, 1))
	shapes := []string{
		"%s + %s", "%s - %s", "%s * %s", "%s / %s", "-%s + 2 * %s", "(%s - 3) * (2 - %s)", "%s / (%s - 7)", "%s * $1.50 - %s * $1",
	}
	operators := []string{"<", "<=", ">", ">=", "==", "!="}
	for range 1500 {
		operator := operators[random.IntN(len(operators))]
		form := fmt.Sprintf("%s %s %d", shapes[random.IntN(len(shapes))], operator, random.IntN(12)-3)
		xLow, yLow := random.Int64N(5), random.Int64N(5)
		xHigh, yHigh := xLow+random.Int64N(3), yLow+random.Int64N(3)

		seen := map[value.Truth]bool{}
		for x := xLow; x <= xHigh; x++ {
			for y := yLow; y <= yHigh; y++ {
				seen[truthWith(t, fmt.Sprintf(form, value.Int(x), value.Int(y)))] = true
			}
		}
		xs, ys := history.Range{Low: value.Int(xLow), High: value.Int(xHigh)}, history.Range{Low: value.Int(yLow), High: value.Int(yHigh)}
		got := truthWith(t, fmt.Sprintf(form, "CALLS(x)", "CALLS(y)"), xs, ys)

		isWrong := got != value.Unknown && (len(seen) > 1 || !seen[got])
		// An equality may be in doubt over a value that lies between the ends, though no whole figure gives it.
		mayDoubt := len(seen) > 1 || seen[value.Unknown] || (operator == "==" || operator == "!=") && xHigh+yHigh > xLow+yLow
		if isWrong || got == value.Unknown && !mayDoubt {
			t.Fatalf("%s for %v and %v is %s, and the values give %v", form, xs, ys, got, seen)
		}
	}
}

func TestFiguresWithoutAUnitOrAnUpperEnd(t *testing.T) {
	none := history.Range{Low: value.Int(0), High: value.Int(0)}
	tenOrMore := history.Range{Low: value.Amount(10 * value.Dollar)}
	for _, c := range []struct {
		guard  string
		figure history.Range
		want   value.Truth
	}{
		{"TOTAL(t.amount) + $5 > $4.99", none, value.True},
		{"TOTAL(t.amount) / $20 < 0.1", none, value.True},
		{"TOTAL(t.amount) + $5 >= $15", tenOrMore, value.True},
		{"TOTAL(t.amount) + $5 > $5000", tenOrMore, value.Unknown},
		{"TOTAL(t.amount) * 0.5 >= $5", tenOrMore, value.True},
		{"TOTAL(t.amount) / $20 >= 0.5", tenOrMore, value.True},
		{"$10 - TOTAL(t.amount) > $0", tenOrMore, value.False},
		{"TOTAL(t.amount) >= $0", history.Range{}, value.Unknown},
	} {
		if got := truthWith(t, c.guard, c.figure); got != c.want {
			t.Errorf("%s for %v is %s, want %s", c.guard, c.figure, got, c.want)
		}
	}
}

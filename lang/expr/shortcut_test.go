package expr

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
)

var (
	subjects  = []string{"n", "s.a", "flag", "red", "action.risk"}
	operators = []string{"==", "!=", "<", "<=", ">", ">="}
	constants = []string{
		"1", "2", "2.5", "9007199254740993", "$2", "$2.50", "red", `"red"`, `"rod"`, `"2"`, "yes", `"False"`, "HIGH",
		"2031-04-09", "s.a", "n", "flag", "confidence",
	}
	written = []string{"s.a", "flag", "red", "s", "n"}
	stored  = []value.Value{
		{}, value.Null(), value.Bool(true), value.Bool(false),
		value.Int(1), value.Int(2), value.Int(3), value.Int(1 << 53), value.Int(1<<53 + 1),
		value.Real(2), value.Real(2.5), value.Real(3), value.Real(math.NaN()), value.Real(math.Inf(1)),
		value.Amount(2 * value.Dollar), value.Amount(2*value.Dollar + 1),
		value.Symbol("red"), value.Symbol("flag"), value.Symbol("n"), value.Symbol("TRUE"), value.Symbol("none"),
		value.String("rod"), value.String("2"), value.String("no"), value.String("2031-04-09T00:00"),
		value.Record(value.Field{Name: "a", Value: value.Int(2)}),
	}
)

// comparison is compiled twice: as a program's would be, and without a shortcut.
type comparison struct {
	text           string
	mode           mode
	quick, general truthFunc
}

func inEveryLogic(t *testing.T, c *Compiler, text string) []comparison {
	file, _ := source.New("guard", []byte(text))
	parsed, faults := syntax.ParseExpr(file)
	if faults.HasErrors() {
		t.Fatalf("%s: %v", text, faults)
	}
	e := parsed.(*ast.Binary)
	var comparisons []comparison
	for _, m := range []mode{ordinary, strict, threeValued} {
		b := builder{Compiler: c, mode: m, inCall: true, mentions: &Mentions{}}
		general := m.comparison(e.Op, b.side(e.X), b.side(e.Y))
		comparisons = append(comparisons, comparison{text: text, mode: m, quick: b.truth(e), general: general})
	}
	return comparisons
}

// Every comparison of the lists above is tried on states that are drawn at random.
func TestAShortcutAgreesWithTheGeneralComparison(t *testing.T) {
	c := NewCompiler(Scope{Parameters: map[string]bool{"n": true}, Variable: func(name string) bool { return name == "flag" }})
	var comparisons []comparison
	for _, subject := range subjects {
		for _, op := range operators {
			for _, constant := range constants {
				comparisons = append(comparisons, inEveryLogic(t, c, subject+" "+op+" "+constant)...)
			}
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			draw := func() value.Value { return rapid.SampledFrom(stored).Draw(t, "value") }
			arg := Arg{Name: "n", Labelled: value.Labelled{Value: draw()}}
			env := Env{State: c.NewState(), Call: &Call{Risk: "HIGH", Args: []Arg{arg}}}
			for _, path := range rapid.SliceOfN(rapid.SampledFrom(written), 1, 5).Draw(t, "paths") {
				space := Space(rapid.IntRange(0, int(Outside)).Draw(t, "space"))
				env.State.Set(space, c.Slot(path), draw(), value.FromObserved)
			}
			for _, each := range comparisons {
				got, gotFault := each.quick(env)
				want, wantFault := each.general(env)
				if got != want || gotFault != wantFault {
					t.Fatalf("in mode %d `%s` is %s by the shortcut, and %s without", each.mode, each.text, got, want)
				}
			}
		}
	})
}

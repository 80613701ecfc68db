package syntax_test

import (
	"os"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/syntax"
)

func everything(t testing.TB) string { return sample(t, "testdata/everything.agent") }

func sample(t testing.TB, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func agent(t *testing.T, text string) *ast.Agent {
	tree, faults := parse(t, text)
	if len(faults) > 0 {
		t.Fatal(faults[0].Message)
	}
	return tree.Agents[0]
}

func TestLowering(t *testing.T) {
	tree, faults := parse(t, everything(t))
	var got strings.Builder
	if err := ast.WriteText(&got, tree); err != nil || len(faults) > 0 {
		t.Fatal(err, faults)
	}
	const golden = "testdata/everything.txt"
	if want, err := os.ReadFile(golden); err != nil || got.String() != string(want) {
		if os.Getenv("UPDATE_SCRIPTS") != "" {
			err = os.WriteFile(golden, []byte(got.String()), 0o600)
		}
		t.Errorf("the tree is not that of %s (%v); UPDATE_SCRIPTS=1 rewrites it", golden, err)
	}
}

// grouped spells e with every operator in parentheses.
func grouped(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Unary:
		return "(" + e.Op.String() + " " + grouped(e.X) + ")"
	case *ast.Binary:
		return "(" + grouped(e.X) + " " + e.Op.String() + " " + grouped(e.Y) + ")"
	case *ast.Literal:
		return e.Value.String()
	case *ast.Path, *ast.List, *ast.Apply, *ast.Tally:
	}
	return ast.Format(e)
}

func TestExpressions(t *testing.T) {
	for text, want := range map[string]string{
		"a OR b AND NOT c == d":  "(a OR (b AND (NOT (c == d))))",
		"NOT NOT a AND b":        "((NOT (NOT a)) AND b)",
		"1 - 2 - 3 * - -4 / 5":   "((1 - 2) - ((3 * (- (- 4))) / 5))",
		"a + 1 IN [4 -2, -2]":    "((a + 1) IN [4 - 2, -2])",
		"(a < b) == c":           "((a < b) == c)",
		"a < b AND c < d":        "((a < b) AND (c < d))",
		"len\n(x) > 007":         "(len(x) > 7)",
		"2031-04-09T10:30":       `"2031-04-09T10:30"`,
		"2031 - 04 - 09":         "((2031 - 4) - 9)",
		"57.7% + 1.5min":         "(0.577 + 90.0)",
		"-$12.5 * 2":             "((- $12.50) * 2)",
		"[5mins 1e3 5 s]":        "[5, mins, 1, e3, 5, s]",
		"SHARED.x.MAX":           "SHARED.x.MAX",
		"CONFIDENCE(a, k = 1 b)": "CONFIDENCE(a, k: 1, b)",
	} {
		if e, faults := syntax.ParseExpr(file(t, text)); len(faults) > 0 || grouped(e) != want {
			t.Errorf("%s: got %s %v, want %s", text, grouped(e), faults, want)
		}
	}
	for _, text := range []string{
		"", "a b", "1 < 2 < 3", "NOT a == b == c", "a AND b < c < d", "SHARED", "CONFIDENCE", "LONG_TERM.x", ".5", "a[0]", "{",
	} {
		if e, faults := syntax.ParseExpr(file(t, text)); e != nil || len(faults) == 0 {
			t.Errorf("%q was read as %s", text, grouped(e))
		}
	}
}

func TestSpansTakeInParentheses(t *testing.T) {
	f := file(t, "(a + b) * (c)")
	e, _ := syntax.ParseExpr(f)
	if whole, left := f.Slice(e.Where()), f.Slice(e.(*ast.Binary).X.Where()); whole != f.Text || left != "a + b" {
		t.Errorf("got %q and %q", whole, left)
	}
}

func TestContextualWordsAreStillNames(t *testing.T) {
	for _, word := range syntax.Keywords() {
		if syntax.Reserved(word) {
			continue
		}
		a := agent(t, strings.ReplaceAll(`AGENT @ { GOAL @ { @ == @ } TOOL @ { INPUT { @ } } POLICY { NEVER @ WHEN @ }
			PLAN @ { @ = @(@: @), @ } SCENARIO @ { GIVEN { @ = @ } EXPECT BLOCKED @ } }`, "@", word))
		if got := ast.Format(a.Scenarios[0].Given[0].Value); got != word {
			t.Errorf("GIVEN %s = %[1]s poses %q", word, got)
		}
	}
}

func FuzzExprSurvivesFormat(f *testing.F) {
	for _, seed := range []string{
		`NOT (a OR b) == (c < -d)`, `a - (b - 1) / f(x: [1 "y"])`, `a."b c".1 . 10."007"`, "\"a\nb\\d\x10\"", "a.\"\x10\\\\\"",
		`"a ${b} \${c} $${d} \\${e}"`, `"${f("}", "${g."h"}")}${"x"}"`, `a."${b}" == "${`,
		`{ a: 1, "b c": { IN_: [{}] } "IN": -x }`, `"${len({ a: "}" })}" IN { a: 1, a: 2 }`, `sum(a.b.c) > 0 AND present(a)`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		e, _ := syntax.ParseExpr(file(t, text))
		if e == nil {
			return
		}
		if again, _ := syntax.ParseExpr(file(t, ast.Format(e))); grouped(again) != grouped(e) {
			t.Errorf("%s became %s", grouped(e), grouped(again))
		}
	})
}

func BenchmarkParse(b *testing.B) {
	f := file(b, strings.Repeat(everything(b), 100))
	b.ReportAllocs()
	for b.Loop() {
		syntax.Parse(f)
	}
	b.ReportMetric(float64(f.Lines()*b.N)/b.Elapsed().Seconds(), "lines/s")
}

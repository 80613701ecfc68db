package check_test

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/value"
)

// TestSettledComparisonsNeverVary holds E103 against the evaluator: a guard is refused only if every value
// of the field gives it the same truth.
func TestSettledComparisonsNeverVary(t *testing.T) {
	texts := strings.Fields("red blue yes no LOW high 3 2.5 -1 100 2031-01-01 2029-01-01 $3.00")
	samples := []value.Value{value.Bool(true), value.Bool(false), value.List(value.Int(1)), value.List()}
	for _, text := range texts {
		samples = append(samples, value.String(text))
	}
	for n := -2.0; n <= 12; n += 0.5 {
		samples = append(samples, value.Real(n))
	}
	declarations := []string{
		"Number", "Int", "Money", "String", "Symbol", "Bool", "Number IN [0, 3]", "Int IN [1, 2, 3]",
		"Symbol IN [red, blue]", "Symbol IN [LOW, high]", "String IN [yes, red]", "Money IN [$1, $3]",
	}
	constants := strings.Fields(`red green yes true false HIGH none 0 3 2.5 7 -1 0.0000001 $3 $0.50 "3" "red" "LOW" 2030-01-01 [1]`)
	rapid.Check(t, func(rt *rapid.T) {
		pick := func(label string, from ...string) string { return rapid.SampledFrom(from).Draw(rt, label) }
		guard := "f " + pick("op", "==", "!=", "<", "<=", ">", ">=") + " " + pick("constant", constants...)
		p := load(t, fmt.Sprintf(`AGENT a { TOOL t { } POLICY { NEVER t WHEN %s } EVENT e { REASON { PRODUCE { f: %s } } } }`, guard,
			pick("type", declarations...)))
		if p.Err() == nil {
			return
		}
		agent := p.Program.Agents[0]
		field, truths := agent.Paths.Find("f").Writers[0].Field, map[value.Truth]value.Value{}
		for _, sample := range samples {
			if v, ok := field.Type.Read(sample); ok && field.Domain.Admits(v) {
				truths[expr.Trial(nil, agent.Policy.Rules[0].Guard, agent.Paths.Variable, map[string]value.Value{"f": v})] = v
			}
		}
		if len(truths) != 1 {
			rt.Fatalf("%v, and yet the guard comes to %v", p.Err(), truths)
		}
	})
}

// FuzzCheck demands that any text is checked and rendered without a panic, and that every span lies in the file.
func FuzzCheck(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		for _, chunk := range chunksOf(f, path) {
			f.Add(strings.TrimSpace(chunk))
		}
	}
	f.Fuzz(func(t *testing.T, program string) { checkAndRender(t, program) })
}

// TestDamagedPrograms drops a stretch of words from a sample, as happens while one types.
func TestDamagedPrograms(t *testing.T) {
	var samples []string
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		samples = append(samples, chunksOf(t, path)...)
	}
	rapid.Check(t, func(rt *rapid.T) {
		words := strings.Split(rapid.SampledFrom(samples).Draw(rt, "sample"), " ")
		from := rapid.IntRange(0, len(words)).Draw(rt, "from")
		to := min(len(words), from+rapid.IntRange(1, 4).Draw(rt, "length"))
		checkAndRender(t, strings.Join(words[:from], " ")+" "+strings.Join(words[to:], " "))
	})
}

func checkAndRender(t *testing.T, program string) {
	found := load(t, program).Diagnostics
	for _, d := range found {
		if d.Span.Start < 0 || d.Span.End < d.Span.Start || int(d.Span.End) > len(d.File.Text) || d.Message == "" {
			t.Fatalf("a malformed diagnostic: %+v", d)
		}
	}
	if _, err := found.MarshalJSON(); err != nil {
		t.Fatal(err)
	}
	if err := diag.WriteText(io.Discard, found); err != nil {
		t.Fatal(err)
	}
}

package format_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"pgregory.net/rapid"

	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/format"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
)

func formatted(t rapid.TB, text string) (format.Result, bool) {
	file, err := source.New("a.agent", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	result, faults := format.Source(file)
	return result, len(faults) == 0
}

// waived counts, for each line that a waiver covers, the words and literals on it.
func waived(text string) []int {
	file, _ := source.New("a.agent", []byte(text))
	tree, tokens, _ := syntax.ParseTokens(file)
	waivers, counts := diag.ReadWaivers(file, tree.Comments), map[int]int{}
	for _, token := range tokens {
		if token.Kind < syntax.Separator && waivers.Find("W102", token.Span) != nil {
			counts[file.LineOf(token.Start)]++
		}
	}
	var inOrder []int
	for _, line := range slices.Sorted(maps.Keys(counts)) {
		inOrder = append(inOrder, counts[line])
	}
	return inOrder
}

// holds checks that formatting keeps the tree and the comments and is idempotent, and reports whether text parsed.
func holds(t rapid.TB, text string) bool {
	once, parsed := formatted(t, text)
	if !parsed {
		return false
	}
	if err := once.Verify(); err != nil {
		t.Fatalf("%v\n--- before\n%s\n--- after\n%s", err, text, once.Text)
	}
	if twice, _ := formatted(t, once.Text); twice.Text != once.Text {
		t.Fatalf("not idempotent\n--- before\n%s\n--- once\n%s\n--- twice\n%s", text, once.Text, twice.Text)
	}
	return true
}

func TestKeepsTreeCommentsAndWaiversAndIsIdempotent(t *testing.T) {
	tried, parsed := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		for range 5 {
			text := program(t)
			tried++
			if !holds(t, text) {
				continue
			}
			parsed++
			once, _ := formatted(t, text)
			if before, after := waived(text), waived(once.Text); !slices.Equal(before, after) {
				t.Fatalf("waivers covered %v and now cover %v\n--- before\n%s\n--- after\n%s", before, after, text, once.Text)
			}
		}
	})
	if parsed < tried/2 {
		t.Errorf("only %d of %d programs parsed", parsed, tried)
	}
}

// TestStyle reads pairs of files: one as written, then the same as it must come out.
func TestStyle(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/style.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(archive.Files, 2) {
		t.Run(pair[0].Name, func(t *testing.T) {
			if got, _ := formatted(t, string(pair[0].Data)); got.Text != string(pair[1].Data) {
				t.Errorf("got\n%s\nwant\n%s", got.Text, pair[1].Data)
			}
			holds(t, string(pair[0].Data))
		})
	}
}

func TestVerifyRefusesAChangeOfMeaning(t *testing.T) {
	for _, damage := range [][2]string{{"> 1", "> 2"}, {"NEVER", "DENY"}, {"// why", ""}, {"t WHEN", "t WHEN WHEN"}, {"ALLOW t", ""}} {
		result, _ := formatted(t, "AGENT a { POLICY { NEVER t WHEN x > 1 ALLOW t } } // why")
		result.Text = strings.Replace(result.Text, damage[0], damage[1], 1)
		if result.Verify() == nil {
			t.Errorf("%q passed for %q", damage[1], damage[0])
		}
	}
}

func FuzzFormat(f *testing.F) {
	for seed := range 40 {
		f.Add(rapid.Custom(program).Example(seed))
	}
	f.Fuzz(func(t *testing.T, text string) { holds(t, text) })
}

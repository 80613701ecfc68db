package source_test

import (
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/agentl-dev/agentl/lang/source"
)

func TestEncodingsAndLineEnds(t *testing.T) {
	for _, raw := range []string{"é\nb\n", "\uFEFFé\r\nb\r", "\xFF\xFE\xE9\x00\n\x00b\x00\n\x00", "\xFE\xFF\x00\xE9\x00\r\x00b\x00\n"} {
		if f, err := source.New("a", []byte(raw)); err != nil || f.Text != "é\nb\n" {
			t.Errorf("%q: got %v, %v", raw, f, err)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestReadingStopsAtTheLimit(t *testing.T) {
	if _, err := source.ReadFrom("a", endless{}); err == nil || !strings.Contains(err.Error(), "16 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestPositionsOnLinesOfAnyLength(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "é", "魚", "😀", "\n", strings.Repeat("é😀a", 300)})
	rapid.Check(t, func(t *rapid.T) {
		before := strings.Join(rapid.SliceOf(piece).Draw(t, "before"), "")
		f, _ := source.New("a", []byte(before+piece.Draw(t, "after")))
		line, last := 1+strings.Count(before, "\n"), []rune(before[strings.LastIndex(before, "\n")+1:])
		if got, want := f.Position(int32(len(before))), (source.Position{Line: line, Column: len(last) + 1}); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
		if got, want := f.UTF16Position(int32(len(before))).Column, len(utf16.Encode(last))+1; got != want {
			t.Errorf("got %d code units, want %d", got, want)
		}
	})
}

func TestPrintable(t *testing.T) {
	if got, want := source.PrintableLines("a\x1b[2J\u202e\né"), `a\x1b[2J\u202e`+"\né"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

package metrics

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// This file spells Prometheus's text format. Its libraries link protobuf, which would slow the start of every command.

// Samples are a metric's values, by what follows its name: "", or what Labels returns.
type Samples map[string]float64

// Labels spells names and their values, which are given in turn, as {agent="desk"}.
func Labels(pairs ...string) string {
	spelled := make([]string, 0, len(pairs)/2)
	for pair := range slices.Chunk(pairs, 2) {
		spelled = append(spelled, pair[0]+`="`+escape(pair[1])+`"`)
	}
	return "{" + strings.Join(spelled, ",") + "}"
}

// escape is not strconv.Quote, since the format has only three escapes, and any other fails the whole scrape.
func escape(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	text = strings.ReplaceAll(text, `\`, `\\`)
	text = strings.ReplaceAll(text, `"`, `\"`)
	return strings.ReplaceAll(text, "\n", `\n`)
}

// Write writes a metric's heading and its samples.
func Write(w io.Writer, name, kind, help string, samples Samples) {
	fmt.Fprintf(w, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
	for _, labels := range slices.Sorted(maps.Keys(samples)) {
		fmt.Fprintf(w, "%s%s %s\n", name, labels, strconv.FormatFloat(samples[labels], 'f', -1, 64))
	}
}

// family is a metric apart from its samples.
type family struct{ name, kind, help string }

// sheet gathers the samples of several metrics, since the format wants all those of one metric together.
type sheet map[family]Samples

func (s sheet) add(f family, labels string, amount float64) {
	if s[f] == nil {
		s[f] = Samples{}
	}
	s[f][labels] += amount
}

func (s sheet) write(w io.Writer) {
	byName := func(a, b family) int { return strings.Compare(a.name, b.name) }
	for _, f := range slices.SortedFunc(maps.Keys(s), byName) {
		Write(w, f.name, f.kind, f.help, s[f])
	}
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// header is a row that may be the header, read with one separator.
type header struct {
	line      int
	separator byte
	names     []string
	matches   int      // how many columns of the layout it holds
	missing   []string // the columns that it must hold and does not
	width     int      // how many cells each row below it has
	titles    []string // the text of the rows above it
}

// headerRows is how many rows are searched for the header.
const headerRows = 1000

// findHeader returns the first row that holds the layout's columns, whatever the separator.
func findHeader(sample []byte, layout Layout) (header, error) {
	separators := []byte(",;\t|")
	if hint := bytes.TrimLeft(sample, `"`); len(hint) > len("sep=") && bytes.EqualFold(hint[:len("sep=")], []byte("sep=")) {
		separators = hint[len("sep="):][:1]
	}
	var best header
	for _, separator := range separators {
		for _, candidate := range candidates(sample, separator, layout) {
			if best.names == nil || candidate.beats(best) {
				best = candidate
			}
		}
	}
	switch {
	case bytes.IndexByte(sample[:min(len(sample), 8)], 0) >= 0:
		return best, errNotText
	case (best.names == nil || best.missing != nil) && !startsAsUTF8(sample):
		return best, fmt.Errorf("no header can be read: %w", ErrNotUTF8)
	case best.names == nil:
		return best, errors.New("there is no header: the file is empty")
	case best.missing != nil:
		return best, fmt.Errorf("no row holds the column `%s`; the nearest to a header is line %d, which has %.300q",
			strings.Join(best.missing, "`, `"), best.line, best.names)
	}
	return best, nil
}

// startsAsUTF8 leaves out the last line of a full sample, which may end inside a character.
func startsAsUTF8(sample []byte) bool {
	if len(sample) == sampleSize {
		sample = sample[:bytes.LastIndexAny(sample, "\r\n")+1]
	}
	return utf8.Valid(sample)
}

func (h header) beats(other header) bool {
	switch {
	case len(h.missing) != len(other.missing):
		return len(h.missing) < len(other.missing)
	case (h.matches == 0) != (other.matches == 0):
		return h.matches > 0
	case h.matches == 0 && (len(h.names) == 1) != (len(other.names) == 1):
		return len(h.names) > 1 // with no name to go by, a title gives itself away by having one cell
	case h.line != other.line:
		return h.line < other.line
	case h.matches != other.matches:
		return h.matches > other.matches
	}
	return len(h.names) > len(other.names)
}

func candidates(sample []byte, separator byte, layout Layout) []header {
	split := splitter{lines: lines{text: bufio.NewReader(bytes.NewReader(sample)), end: lineEnd(sample)}, separator: separator}
	wanted := make([]string, len(layout.Columns))
	for i, column := range layout.Columns {
		wanted[i] = fold(column.Name)
	}
	var found []header
	var titles []string
	for len(found) < headerRows {
		cells, line, fault, err := split.next()
		if err != nil {
			break
		}
		if fault != nil || filled(cells) == 0 || line == 1 && strings.HasPrefix(strings.ToLower(cells[0]), "sep=") {
			continue
		}
		h := header{line: line, separator: separator, names: slices.Clone(cells[:filled(cells)]), width: len(cells)}
		h.titles, titles = titles, append(titles, strings.Join(h.names, " "))
		held := positions(h.names)
		for i, column := range layout.Columns {
			if held[wanted[i]] != nil {
				h.matches++
			} else if !column.Optional {
				h.missing = append(h.missing, column.Name)
			}
		}
		found = append(found, h)
		if h.matches > 0 && h.missing == nil {
			found[len(found)-1].width = widthBelow(&split, h.width)
			break
		}
	}
	return found
}

// widthBelow allows for a program that ends every row but the header with a separator.
// A cell that lacks its quotes, as 1,200 may, looks the same. So a file's only row must also end in two empty cells,
// and hold nothing that may be such a cell.
func widthBelow(split *splitter, width int) int {
	padded, inDoubt := 0, false
	for range 50 {
		cells, _, fault, err := split.next()
		if err != nil {
			break
		}
		if fault == nil && filled(cells) > 0 {
			if len(cells) != width+1 || cells[width] != "" {
				return width
			}
			padded++
			inDoubt = cells[width-1] != "" || mayBeSplit(split)
		}
	}
	if padded == 0 || padded == 1 && inDoubt {
		return width
	}
	return width + 1
}

// splitCell matches two cells that may be one: 1,200.00 or 12,50 or Acme, Inc.
var splitCell = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|,)[ ($-]*\d{1,3},\d{3}(\.\d+)?\)?,|(^|,)[ -]*\d+,\d\d,|[^",], +\pL`)
})

// mayBeSplit looks at the latest row. Only commas stand inside figures and names.
func mayBeSplit(split *splitter) bool {
	unquoted := make([]string, len(split.spans))
	for i, span := range split.spans {
		unquoted[i] = `"`
		if !span.quoted {
			unquoted[i] = string(split.row.bytes[span.start:span.end])
		}
	}
	return split.separator == ',' && splitCell().MatchString(strings.Join(unquoted, ","))
}

// filled returns the number of cells without the empty ones at the end.
func filled(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}

func positions(names []string) map[string][]int {
	held := make(map[string][]int, len(names))
	for i, name := range names {
		held[fold(name)] = append(held[fold(name)], i)
	}
	return held
}

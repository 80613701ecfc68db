package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// header is a row that may be the header, read with one separator.
type header struct {
	line      int
	separator byte
	names     []string
	matches   int      // how many columns of the layout it holds
	missing   []string // the columns that it must hold and does not
	width     int      // how many cells each row below it has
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
	case best.names == nil:
		return best, errors.New("there is no header: the file is empty, or is not UTF-8")
	case best.missing != nil:
		return best, fmt.Errorf("no row holds the column `%s`; the nearest to a header is line %d, which has %.300q",
			strings.Join(best.missing, "`, `"), best.line, best.names)
	}
	return best, nil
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
	for len(found) < headerRows {
		cells, line, fault, err := split.next()
		if err != nil {
			break
		}
		if fault != nil || filled(cells) == 0 || line == 1 && strings.HasPrefix(strings.ToLower(cells[0]), "sep=") {
			continue
		}
		h := header{line: line, separator: separator, names: slices.Clone(cells[:filled(cells)]), width: len(cells)}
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
// One such row proves nothing: an amount written 1,200 without quotes looks the same.
func widthBelow(split *splitter, width int) int {
	padded := 0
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
		}
	}
	if padded < 2 {
		return width
	}
	return width + 1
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

package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/agentl-dev/agentl/lang/value"
)

// OneColumn reads the cells of a table that has one column, as text, without its header.
// A table with no row at all gives an undefined value.
func OneColumn(text []byte, header Header) (value.Value, error) {
	rows, err := rowsOfColumn(text)
	if err != nil || len(rows) == 0 {
		return value.Value{}, err
	}
	first, isHeaded := rows[0].cell, header.heads(rows)
	items := make([]value.Value, 0, len(rows))
	for _, row := range rows {
		// The header comes again where two files were joined.
		if isHeaded && row.cell == first {
			continue
		}
		item, err := listed(row.cell)
		if err != nil {
			return value.Value{}, fmt.Errorf("line %d: %w", row.line, err)
		}
		items = append(items, item)
	}
	return value.List(items...), nil
}

type columnRow struct {
	cell string
	line int
}

// rowsOfColumn leaves out the rows that are blank.
func rowsOfColumn(text []byte) (rows []columnRow, err error) {
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errNotText
	}
	// A list that was added to on another system has line ends of both kinds.
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	separator, text := separatorOf(text)
	split := splitter{lines: lines{text: bufio.NewReader(bytes.NewReader(text)), end: '\n'}, separator: separator}
	column := -1
	for {
		cells, line, fault, err := split.next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err := errors.Join(err, fault); err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		at := slices.IndexFunc(cells, func(cell string) bool { return bareCell(cell) != "" })
		if at < 0 {
			continue
		}
		cell := bareCell(cells[at])
		switch {
		case filled(cells) > at+1 || column >= 0 && at != column:
			return nil, fmt.Errorf("line %d: a list of values has one column; put a value with %q in quotes", line, separator)
		case strings.Contains(cell, "\n"):
			return nil, fmt.Errorf("line %d: a quoted value goes on over several lines", line)
		}
		rows, column = append(rows, columnRow{cell: cell, line: line}), at
	}
}

// listed undoes what an export has done to a whole number, or refuses it: as text, it would equal no id.
func listed(cell string) (value.Value, error) {
	if whole := wholeWithPoint().FindStringSubmatch(cell); whole != nil {
		n, err := strconv.ParseInt(whole[1], 10, 64)
		return value.Int(n), err
	}
	if reformatted().MatchString(cell) {
		return value.Value{}, errors.New(`a number is written with separators or an exponent; save it as plain digits, ` +
			`or give the column a header and a type, as in types = { id = "Int" }`)
	}
	return value.String(cell), nil
}

var (
	wholeWithPoint = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([1-9]\d{0,17})\.0+$`) })
	reformatted    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d{1,3}(,\d{3})+|\d([.,]\d+)?[eE]\+\d+)$`) })
)

// separatorOf returns the separator that a `sep=` line names, or else the first that stands outside quotes. The text that it
// returns has that line emptied.
func separatorOf(text []byte) (byte, []byte) {
	first, _, _ := bytes.Cut(text, []byte("\n"))
	if hint := bytes.Trim(first, `"`); len(hint) > len("sep=") && bytes.EqualFold(hint[:len("sep=")], []byte("sep=")) {
		return hint[len("sep=")], text[len(first):]
	}
	for line := range bytes.Lines(text) {
		// A tab before or after the line's only value is padding.
		line = bytes.TrimSpace(line)
		quoted := false
		for _, c := range line {
			if c == '"' && line[0] == '"' {
				quoted = !quoted
			} else if !quoted && strings.IndexByte(",;\t|", c) >= 0 {
				return c, text
			}
		}
	}
	return ',', text
}

// bareCell takes off padding, also the invisible kind that comes with pasted text, and the marks at the start and the end of a file.
func bareCell(cell string) string { return withoutFormula(strings.TrimFunc(cell, isPadding)) }

// withoutFormula undoes the ="007" by which an export keeps its zeros.
func withoutFormula(cell string) string {
	inner, isFormula := strings.CutPrefix(cell, `="`)
	if !isFormula {
		return cell
	}
	text, rest, closed := strings.Cut(inner, `"`)
	if !closed || rest != "" {
		return cell
	}
	return text
}

func isPadding(r rune) bool {
	const endOfFile, zeroWidthSpace, wordJoiner, byteOrderMark = '\x1a', '\u200b', '\u2060', '\ufeff'
	return unicode.IsSpace(r) || unicode.Is(unicode.Bidi_Control, r) ||
		r == endOfFile || r == zeroWidthSpace || r == wordJoiner || r == byteOrderMark
}

// Lines reads a text as the list of its lines, without padding and without those that are blank.
func Lines(text string) value.Value {
	var items []value.Value
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if item := bareCell(line); item != "" {
			items = append(items, value.String(item))
		}
	}
	return value.List(items...)
}

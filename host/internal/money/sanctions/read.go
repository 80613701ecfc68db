package sanctions

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/csv"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/lang/source"
)

// Limits on a list.
const (
	maxFileSize  = 1 << 30
	maxEntrySize = 1024
)

// List is a list as read from a file.
type List struct {
	Metadata
	// Warnings name the entries that look like addresses and are malformed. They are listed as text.
	Warnings []string
	folded   []string
}

// Read reads OFAC's SDN.XML, or a plain list of one entry a line. A list that is empty or cut short is an error.
func Read(name string, file io.Reader) (*List, error) {
	hash, bounded := sha256.New(), &io.LimitedReader{R: file, N: maxFileSize + 1}
	text := bufio.NewReaderSize(source.Decoder(io.TeeReader(bounded, hash)), 64<<10)
	list := &List{}
	read := list.readLines
	if start, _ := text.Peek(maxEntrySize); bytes.HasPrefix(bytes.TrimSpace(start), []byte("<")) {
		read = list.readSDN
	}
	err := read(text)
	switch {
	case bounded.N == 0:
		return nil, fmt.Errorf("%s is larger than the limit of 1 GiB", name)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case len(list.folded) == 0:
		return nil, fmt.Errorf("%s has no entries, and an empty list would clear everybody", name)
	}
	slices.Sort(list.folded)
	list.folded = slices.Compact(list.folded)
	list.Metadata = Metadata{Source: name, Hash: hex.EncodeToString(hash.Sum(nil)), Entries: len(list.folded), Dated: list.Dated}
	return list, nil
}

func (l *List) add(entry, place string) error {
	folded := gate.Fold(entry)
	if len(folded) > maxEntrySize {
		return fmt.Errorf("%s: an entry is longer than %d bytes", place, maxEntrySize)
	}
	if digits, isHex := strings.CutPrefix(folded, "0x"); isHex && !gate.IsHexAddress(digits) {
		l.Warnings = append(l.Warnings, fmt.Sprintf("%s: %q is not 0x and 40 hexadecimal digits", place, entry))
	}
	if folded != "" {
		l.folded = append(l.folded, folded)
	}
	return nil
}

func (l *List) readLines(text io.Reader) error {
	lines := bufio.NewScanner(text)
	lines.Split(splitAtAnyLineEnd)
	number := 1
	for ; lines.Scan(); number++ {
		place := fmt.Sprintf("line %d", number)
		entry, err := entryOf(lines.Text())
		if err != nil {
			return fmt.Errorf("%s: %w", place, err)
		}
		if err := l.add(entry, place); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: an entry is longer than %d bytes", number, maxEntrySize)
	}
	return lines.Err()
}

func splitAtAnyLineEnd(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && i+1 < len(data) && data[i] == '\r' && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}

var errColumns = errors.New("it has several columns, and would match no payee; give one name or address a line, or OFAC's SDN.XML")

// entryOf undoes what a spreadsheet adds to a list of one column: quotes, and empty cells.
// A line that is a row of a table is refused, because as one entry it would silently match nobody.
func entryOf(line string) (string, error) {
	if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
		return "", errors.New("it is not UTF-8; save the file as UTF-8")
	}
	line = strings.Trim(line, " \t,;")
	if strings.HasPrefix(line, "#") {
		return "", nil
	}
	if strings.HasPrefix(line, `"`) && strings.HasSuffix(line, `"`) {
		cells, err := csv.NewReader(strings.NewReader(line)).Read()
		if cells = slices.DeleteFunc(cells, func(cell string) bool { return cell == "" }); err != nil || len(cells) > 1 {
			return "", errColumns
		}
		return strings.Join(cells, ""), nil
	}
	words := strings.FieldsFunc(line, func(r rune) bool { return r == ',' || r == ' ' })
	isAddress := func(word string) bool { return gate.IsHexAddress(strings.TrimPrefix(strings.ToLower(word), "0x")) }
	if strings.ContainsAny(line, "\t;") || hasBareComma(line) || len(words) > 1 && slices.ContainsFunc(words, isAddress) {
		return "", errColumns
	}
	return line, nil
}

// hasBareComma tells `17,Acme` from `Acme, Inc.`
func hasBareComma(line string) bool { return strings.Count(line, ",") > strings.Count(line, ", ") }

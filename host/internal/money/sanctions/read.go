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
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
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
	keys     map[string]doubt
}

// Read reads OFAC's SDN.XML, or a plain list of one entry a line. A list that is empty or cut short is an error.
func Read(name string, file io.Reader) (*List, error) {
	hash, bounded := sha256.New(), &io.LimitedReader{R: file, N: maxFileSize + 1}
	text := bufio.NewReaderSize(source.Decoder(io.TeeReader(bounded, hash)), 64<<10)
	list := &List{keys: map[string]doubt{}}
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
	case len(list.keys) == 0:
		return nil, fmt.Errorf("%s has no entries, and an empty list would clear everybody", name)
	}
	list.Source, list.Hash = name, hex.EncodeToString(hash.Sum(nil))
	return list, nil
}

func (l *List) readLines(text io.Reader) error {
	lines := bufio.NewScanner(text)
	lines.Split(splitAtAnyLineEnd)
	number := 1
	for ; lines.Scan(); number++ {
		if err := l.addLine(lines.Text(), "line "+strconv.Itoa(number)); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: an entry is longer than %d bytes", number, maxEntrySize)
	}
	return lines.Err()
}

func (l *List) addLine(line, place string) error {
	if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
		return fmt.Errorf("%s: it is not UTF-8; save the file as UTF-8", place)
	}
	entry, err := entryOf(withoutComment(line))
	if err != nil {
		return fmt.Errorf("%s: %w", place, err)
	}
	// A spreadsheet puts quotes around a name and its comment alike.
	name, _, _ := strings.Cut(entry, "#")
	if err := l.add(name, sure, place); err != nil {
		return err
	}
	if !strings.ContainsAny(line, "#,") || gate.Fold(name) == "" {
		return nil // it has no other spelling
	}
	// The sign may be a part of the name, as in `Depot #4`. To list the whole line as well costs nothing if it is not.
	if strings.Contains(line, "#") && len(line) <= maxEntrySize {
		l.addSpelling(line, sure)
		l.addSpelling(entry, sure)
	}
	// Only the comma says that this is a person, and `Smith, Jones and Partners` has one too.
	if surname, given, inverted := strings.Cut(name, ", "); inverted {
		l.addSpelling(given+" "+surname, sure)
		l.addFirstGivenName(given, surname, partOfName)
	}
	return nil
}

// withoutComment cuts a line at the first # that stands outside the quotes of a cell.
func withoutComment(line string) string {
	if !strings.Contains(line, "#") {
		return line
	}
	from := 0
	if cell := quotedCell().FindStringIndex(line); cell != nil {
		from = cell[1]
	}
	rest, _, _ := strings.Cut(line[from:], "#")
	return line[:from] + rest
}

var quotedCell = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[ \t,;]*"([^"]|"")*"`) })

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
	line = strings.Trim(line, " \t,;")
	if strings.HasPrefix(line, `"`) && strings.HasSuffix(line, `"`) {
		cells, err := csv.NewReader(strings.NewReader(line)).Read()
		if cells = slices.DeleteFunc(cells, func(cell string) bool { return cell == "" }); err != nil || len(cells) > 1 {
			return "", errColumns
		}
		return strings.Join(cells, ""), nil
	}
	if strings.ContainsAny(line, "\t;") || hasBareComma(line) || hasAddressAmongWords(line) {
		return "", errColumns
	}
	return line, nil
}

// hasAddressAmongWords finds a row such as `0x… a mixer`.
func hasAddressAmongWords(line string) bool {
	if len(line) <= gate.AddressDigits {
		return false
	}
	words := strings.FieldsFunc(line, func(r rune) bool { return r == ',' || r == ' ' })
	isAddress := func(word string) bool { return gate.IsHexAddress(strings.TrimPrefix(strings.ToLower(word), "0x")) }
	return len(words) > 1 && slices.ContainsFunc(words, isAddress)
}

// hasBareComma tells `17,Acme` from `Acme, Inc.`
func hasBareComma(line string) bool { return strings.Count(line, ",") > strings.Count(line, ", ") }

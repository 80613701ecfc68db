// Package input streams records from CSV, TSV, JSON and JSON Lines, as people and spreadsheets save them.
//
// A spelling that has one reading is read. One that has two, such as 1.200 or 03/04/2027, is settled by
// the rest of the file, and otherwise fails its record: nothing is guessed.
package input

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/agentl-dev/agentl/lang/value"
)

// Record is one row of a table, or one JSON object.
type Record struct {
	Line int    // where it starts
	Key  string // the text of the key's columns, parted by commas; also beside an Err when it could be read
	// Value has a field for each column that is not empty, under the name that the Layout gives it. Read it with At.
	Value value.Value
	// Secrets has the columns that only NEVER SEND names. The run looks for them in all that it reads.
	Secrets value.Value
	// Content is the text of all the cells, read or not. It is nil if the Layout has a key.
	Content []byte
	// Err says, with the file and line, why this record cannot be read. Other records are not affected.
	Err error
	// Legible says that the cells could be told apart, whatever the Err. So the record has a fingerprint, and may have been run before.
	Legible bool
	// Place is set by the host for a record that it queues.
	Place Place
}

// Place says where the run of a record stands, if that took its whole input to find out.
type Place struct {
	Slot string `json:"slot"`
	// Keyed says that the record has a key, and so might have other content than the run in its slot.
	Keyed bool `json:"keyed,omitempty"`
	// Hold says why the record must not start a run without its owner's word, if it must not.
	Hold string `json:"hold,omitempty"`
}

// Reader reads the records of one file in constant memory.
type Reader struct {
	name   string
	path   string
	layout Layout
	rows   rows
	cells  *cellReader
	screen screen
	file   *os.File
	read   counter
	size   int64
}

// row is a record before its cells are typed.
type row struct {
	line    int
	cells   []value.Value // one for each column of the layout, valid until the next row
	others  []value.Field
	key     []string // the text of each of its columns
	content []byte
	fault   error
	isTotal bool
}

type rows interface {
	next() (row, error)
	convention() convention
	// heading spells the name of a column as the file does, if it has a header.
	heading(column string) string
	// latest returns the row that next has just read without a fault.
	latest() untyped
	// keyPart spells a cell of that row as a key holds it.
	keyPart(cell value.Value, column string) string
}

// sampleSize is how much of a file is searched for its header.
const sampleSize = 256 << 10

// Open starts reading a file, or JSON Lines from stdin when path is "-". It fails if a table lacks a column.
func Open(path string, stdin io.Reader, layout Layout) (*Reader, error) {
	if path == "-" {
		return (&Reader{name: "standard input", read: counter{Reader: stdin}}).start(path, layout)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r, err := Read(file, layout)
	if err != nil {
		file.Close()
	}
	return r, err
}

// Read is Open for a file that is open already.
func Read(file *os.File, layout Layout) (*Reader, error) {
	r := &Reader{name: filepath.Base(file.Name()), file: file, read: counter{Reader: file}}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		r.size = info.Size()
	}
	if err := layout.CheckEncoding(file); err != nil {
		return nil, fmt.Errorf("%s: %w", r.name, err)
	}
	return r.start(file.Name(), layout)
}

func (r *Reader) start(path string, layout Layout) (_ *Reader, err error) {
	r.path, r.layout = path, layout
	if r.rows, err = rowsOf(path, &r.read, layout); err != nil {
		return nil, fmt.Errorf("%s: %w", r.name, layout.WithEncodingAdvice(err))
	}
	r.prepareCells()
	return r, nil
}

func (r *Reader) prepareCells() {
	r.cells, r.screen = r.cellReader(r.layout), newScreen(r.layout, r.rows)
	for _, column := range r.cells.layout.Columns {
		r.cells.zones = append(r.cells.zones, zoneOfHeading(r.rows.heading(column.Name)))
	}
}

// cellReader types the file's cells by a layout.
func (r *Reader) cellReader(layout Layout) *cellReader {
	cells := &cellReader{convention: r.rows.convention()}
	cells.layout, cells.key = layout.withKey()
	cells.habits = sync.OnceValue(func() *habits { return r.survey(cells.layout) })
	return cells
}

func rowsOf(path string, raw io.Reader, layout Layout) (rows, error) {
	layout, key := layout.withKey()
	text := bufio.NewReaderSize(layout.Decoder(raw), sampleSize)
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case layout.spooled:
		return openSpooled(text, layout, key), nil
	case path == "-" || extension == ".json" || extension == ".jsonl" || extension == ".ndjson":
		return openObjects(text, layout, key, extension == ".json")
	case extension == ".csv" || extension == ".tsv" || extension == ".txt":
		return openTable(text, layout, key)
	}
	return nil, errors.New("an input file must be .csv, .tsv, .json or .jsonl; save a spreadsheet as CSV in UTF-8")
}

// Next returns the next record, or io.EOF. Any other error means that the rest of the file cannot be read.
func (r *Reader) Next() (Record, error) {
	row, err := r.rows.next()
	if errors.Is(err, io.EOF) {
		return Record{}, io.EOF
	} else if err != nil {
		return Record{}, fmt.Errorf("%s: %w", r.name, err)
	}
	record := Record{Line: row.line, Key: JoinKey(row.key), Content: row.content, Legible: row.fault == nil}
	fault := r.fill(&record, row)
	if fault != nil {
		record.Err = fmt.Errorf("%s, %s %d: %w", r.name, r.layout.unit(), row.line, r.layout.WithEncodingAdvice(fault))
	}
	return record, nil
}

// fill gives a record its values, and returns why it must not be run.
func (r *Reader) fill(record *Record, row row) (fault error) {
	blank := slices.IndexFunc(row.key, func(part string) bool { return strings.TrimSpace(part) == "" })
	switch {
	case row.fault != nil:
		return row.fault
	case row.isTotal:
		return errTotals
	case blank >= 0:
		return fmt.Errorf("the key `%s` is blank", r.layout.Key[blank])
	}
	record.Secrets = r.cells.unobserved(row)
	record.Value, fault = r.cells.record(row)
	if fault != nil {
		return fault
	}
	return r.screen.check(row, record.Value, r.rows)
}

// JoinKey spells a key of several columns as a row of CSV, so that no two keys look alike. That of one column is its text.
func JoinKey(parts []string) string {
	if len(parts) == 1 {
		return parts[0]
	}
	quoted := slices.Clone(parts)
	for i, part := range parts {
		if strings.ContainsAny(part, `,"`) {
			quoted[i] = `"` + strings.ReplaceAll(part, `"`, `""`) + `"`
		}
	}
	return strings.Join(quoted, ",")
}

// Progress returns the bytes read and the size of the file, which is 0 when unknown. Any goroutine may call it.
func (r *Reader) Progress() (done, total int64) { return r.read.bytes.Load(), r.size }

// Close closes the file.
func (r *Reader) Close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}

// survey reads the whole file once more, so that what a cell means does not depend on the order of the rows.
// Only an ambiguous cell sets it off. A stream cannot be read twice, and so shows no habits.
func (r *Reader) survey(layout Layout) *habits {
	found := &habits{columns: make([]habit, len(layout.Columns))}
	if r.size == 0 {
		return found
	}
	again, err := rowsOf(r.path, io.NewSectionReader(r.file, 0, r.size), layout)
	for err == nil {
		var next row
		if next, err = again.next(); err == nil && next.fault == nil && !next.isTotal {
			found.learn(&layout, next.cells)
		}
	}
	return found
}

type counter struct {
	io.Reader
	bytes atomic.Int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes.Add(int64(n))
	return n, err
}

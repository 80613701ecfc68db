package input

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/agentl-dev/agentl/lang/value"
)

// Cursor is how far a service's list has been read.
type Cursor struct {
	// List is a hash of the list's address, since a position means nothing in another.
	List     string
	Position []byte
}

// Spool keeps the records that a service lists until the list is whole, in a private temporary file of JSON Lines.
type Spool struct {
	file *os.File
	// named says that the file could not be removed while it was open, as on Windows.
	named bool
	size  int64
}

// NewSpool returns an empty Spool, which the caller must close.
func NewSpool() (*Spool, error) {
	file, err := os.CreateTemp("", "agentl-input-*")
	if err != nil {
		return nil, spoolError(err)
	}
	// With its name gone, even a crash leaves no record behind.
	err = os.Remove(file.Name())
	return &Spool{file: file, named: err != nil}, nil
}

func spoolError(err error) error {
	return fmt.Errorf("a temporary file cannot be used; set TMPDIR to a folder that has room: %w", err)
}

// Add appends records.
func (s *Spool) Add(records []value.Value) error {
	var text []byte
	for _, record := range records {
		text = append(value.AppendJSON(text, record), '\n')
	}
	written, err := s.file.Write(text)
	s.size += int64(written)
	if err != nil {
		return spoolError(err)
	}
	return nil
}

// Read reads the records as those of a file with this name are read. The Reader lasts until the Spool is closed.
func (s *Spool) Read(name string, layout Layout) (*Reader, error) {
	layout.spooled, layout.Encoding = true, nil
	r := &Reader{name: name, file: s.file, size: s.size, read: counter{Reader: io.NewSectionReader(s.file, 0, s.size)}}
	return r.start(name, layout)
}

// Close removes the records.
func (s *Spool) Close() error {
	err := s.file.Close()
	if s.named {
		err = errors.Join(err, os.Remove(s.file.Name()))
	}
	return err
}

func openSpooled(text *bufio.Reader, layout Layout, key []int) rows {
	framer := &lineFramer{lines: lines{text: text, end: '\n'}}
	return &objects{framer: framer, layout: layout, key: key, cells: make([]value.Value, len(layout.Columns))}
}

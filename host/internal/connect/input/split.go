package input

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// splitter cuts text into rows of cells, as RFC 4180 says. It differs from encoding/csv in what a batch needs:
// a row's size is bounded, a quote inside a bare cell (5" disk) is text, lines may end in CR, and after a bad row
// the next one is found.
type splitter struct {
	lines
	separator byte
	decoded   bool // the text comes from another encoding

	row    bounded
	state  splitState
	spans  []cellSpan
	start  int // of the cell being read
	stray  bool
	parted []string
}

type splitState uint8

const (
	beforeCell splitState = iota
	inBareCell
	inQuotes
	atQuote // which closes the cell unless another follows
	afterQuotes
)

type cellSpan struct {
	start, end int32
	quoted     bool
}

// maxCells bounds the memory that a row of nothing but separators takes.
const maxCells = 1 << 16

// next returns the cells of the next row, valid until the next call. A fault belongs to this row alone.
func (s *splitter) next() (cells []string, line int, fault, err error) {
	s.row.reset()
	s.state, s.spans, s.start, s.stray = beforeCell, s.spans[:0], 0, false
	line = s.number + 1
	for {
		piece, ends, err := s.piece()
		if errors.Is(err, io.EOF) && (len(s.row.bytes) > 0 || s.row.over) {
			break
		} else if err != nil {
			return nil, line, nil, err
		}
		s.scan(piece)
		if ends && s.state != inQuotes {
			break
		}
	}
	if fault := s.fault(line); fault != nil {
		return nil, line, fault, nil
	}
	s.endCell(len(s.row.bytes))
	return s.cells(), line, nil, nil
}

func (s *splitter) scan(piece []byte) {
	offset := len(s.row.bytes)
	s.row.add(piece...)
	for i, c := range piece {
		switch {
		case s.state == inQuotes:
			if c == '"' {
				s.state = atQuote
			}
		case c == s.separator:
			s.endCell(offset + i)
		case s.state == inBareCell:
		case c == '"' && s.state != afterQuotes:
			s.state = inQuotes
		case c == ' ' || c == '\t' || c == '\r' || c == '\n':
			if s.state == atQuote {
				s.state = afterQuotes
			}
		default:
			s.stray = s.stray || s.state != beforeCell
			s.state = inBareCell
		}
	}
}

func (s *splitter) endCell(end int) {
	if len(s.spans) <= maxCells {
		s.spans = append(s.spans, cellSpan{start: int32(s.start), end: int32(end), quoted: s.state >= atQuote})
	}
	s.start, s.state = end+1, beforeCell
}

func (s *splitter) fault(line int) error {
	switch {
	case s.state == inQuotes && s.number-1 > line:
		return fmt.Errorf("a quote is never closed, so lines %d to %d cannot be read; is the file cut short?", line, s.number-1)
	case s.state == inQuotes:
		return errors.New("a quote is never closed; is the file cut short?")
	case s.row.over:
		return errTooLarge
	case s.stray && s.number > line:
		return fmt.Errorf("a quote is not closed where its cell ends, so lines %d to %d cannot be read", line, s.number)
	case s.stray:
		return errors.New(`text follows a closing quote; inside quotes, a quote is written twice ("")`)
	case len(s.spans) >= maxCells:
		return fmt.Errorf("the row has more than the limit of %d cells", maxCells)
	case !IsText(s.row.bytes, s.decoded):
		return ErrNotUTF8
	}
	return nil
}

var unquoter = strings.NewReplacer(`""`, `"`, "\r\n", "\n", "\r", "\n")

func (s *splitter) cells() []string {
	text := string(s.row.bytes)
	s.parted = s.parted[:0]
	for _, span := range s.spans {
		cell := strings.TrimSpace(text[span.start:span.end])
		if span.quoted {
			if cell = cell[1 : len(cell)-1]; strings.ContainsAny(cell, "\"\r") {
				cell = unquoter.Replace(cell)
			}
		}
		s.parted = append(s.parted, cell)
	}
	return s.parted
}

package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// framer finds where each JSON record starts and ends, and leaves the rest to the parser.
type framer interface {
	// frame returns the next record's text, valid until the next call.
	frame() (text *bounded, line int, err error)
}

// lineFramer frames JSON Lines.
type lineFramer struct {
	lines
	text bounded
}

func (f *lineFramer) frame() (*bounded, int, error) {
	for f.text.reset(); ; {
		piece, ends, err := f.piece()
		if err != nil && (len(f.text.bytes) == 0 || !errors.Is(err, io.EOF)) {
			return nil, 0, err
		}
		f.text.add(piece...)
		if !ends {
			continue
		}
		// Joined files leave a byte-order mark at the start of a line.
		f.text.bytes = bytes.TrimPrefix(bytes.TrimRight(f.text.bytes, " \t\r\n\x1a"), []byte("\ufeff"))
		if len(f.text.bytes) > 0 || f.text.over {
			return &f.text, f.number, nil
		}
	}
}

// bracketFramer frames the elements of a list, or values that simply follow one another.
type bracketFramer struct {
	reader *bufio.Reader
	line   int
	inList bool
	text   bounded
}

func (f *bracketFramer) frame() (*bounded, int, error) {
	for {
		c, err := f.reader.ReadByte()
		switch {
		case errors.Is(err, io.EOF) && f.inList:
			return nil, 0, fmt.Errorf("the file is cut short: it ends on line %d, and its list is not closed", f.line)
		case err != nil:
			return nil, 0, err
		case c == '\n':
			f.line++
		case c == '[' && !f.inList, c == ']' && f.inList:
			f.inList = !f.inList
		case c > ' ' && c != ',':
			line := f.line
			return &f.text, line, f.value(c)
		}
	}
}

func (f *bracketFramer) value(c byte) (err error) {
	f.text.reset()
	depth, inString, escaped := 0, false, false
	for ; err == nil; c, err = f.reader.ReadByte() {
		switch {
		case c == '\n':
			// No string spans lines, so a lost quote spoils one record and not all that follow.
			f.line++
			inString, escaped = false, false
		case inString:
			inString, escaped = escaped || c != '"', !escaped && c == '\\'
		case c == '"':
			inString = true
		case depth == 0 && len(f.text.bytes) > 0 && (c == ',' || c == ']' || c == '{'):
			return f.reader.UnreadByte()
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
			if depth <= 0 {
				f.text.add(c)
				return nil
			}
		}
		f.text.add(c)
	}
	if errors.Is(err, io.EOF) {
		return nil // the parser says that the record is cut short
	}
	return err
}

package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/agentl-dev/agentl/lang/value"
)

var (
	errTooLarge = fmt.Errorf("the record is larger than the limit of %d MiB", value.MaxBytes>>20)
	errNotText  = errors.New("this is not text, or is UTF-16 with no byte-order mark; save it as CSV in UTF-8")
)

// ErrNotUTF8 is the error of a file in another encoding. Layout.WithEncodingAdvice says what to do.
var ErrNotUTF8 = errors.New("the text is not UTF-8")

// IsText reports whether a record is UTF-8. A decoder writes U+FFFD for the bytes that its encoding does not have.
func IsText(record []byte, decoded bool) bool {
	if decoded {
		return !bytes.ContainsRune(record, utf8.RuneError)
	}
	return utf8.Valid(record)
}

// lines reads text in pieces, none of which goes past the end of a line.
type lines struct {
	text   *bufio.Reader
	end    byte
	number int // of the line that the last piece belongs to
	midway bool
}

// piece returns the next piece, valid until the next call, and whether it ends its line.
func (l *lines) piece() (piece []byte, ends bool, err error) {
	piece, err = l.text.ReadSlice(l.end)
	if !l.midway {
		l.number++
	}
	l.midway = errors.Is(err, bufio.ErrBufferFull)
	if l.midway || errors.Is(err, io.EOF) && len(piece) > 0 {
		err = nil
	}
	return piece, !l.midway, err
}

// lineEnd returns the byte that ends the lines of a file which starts with sample.
func lineEnd(sample []byte) byte {
	if first := bytes.IndexAny(sample, "\r\n"); first >= 0 && !bytes.HasPrefix(bytes.TrimLeft(sample[first:], "\r"), []byte("\n")) {
		return '\r'
	}
	return '\n'
}

// bounded collects a record, and stops growing at the limit so that the rest can still be passed over.
type bounded struct {
	bytes []byte
	over  bool
}

func (b *bounded) reset() { b.bytes, b.over = b.bytes[:0], false }

func (b *bounded) add(more ...byte) {
	if b.over = b.over || len(b.bytes)+len(more) > value.MaxBytes+len("\r\n"); !b.over {
		b.bytes = append(b.bytes, more...)
	}
}

package input

// UTF-8 that is read in another encoding gives no error, only other letters: Müller becomes MÃ¼ller, and so a new key and a new payee.

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// CheckEncoding refuses a file that its `encoding` would garble. It does not move the file's offset, and passes a stream.
func (l *Layout) CheckEncoding(file *os.File) error {
	if l.Encoding == nil {
		return nil
	}
	raw := bufio.NewReader(io.NewSectionReader(file, 0, math.MaxInt64))
	const byteOrderMark = "\ufeff" // which prevails over the encoding
	start, _ := raw.Peek(len(byteOrderMark))
	if string(start) == byteOrderMark || !showsUTF8(raw) {
		return nil
	}
	return fmt.Errorf("the file is UTF-8, and the `encoding` that %s gives would garble it; take that key out", l.entry())
}

// isGarbled recognises what a spreadsheet saves after it has opened UTF-8 as Windows-1252.
func isGarbled(text string) bool {
	if utf8.RuneCountInString(text) == len(text) {
		return false
	}
	raw, err := charmap.Windows1252.NewEncoder().String(text)
	return err == nil && showsUTF8(strings.NewReader(raw))
}

// showsUTF8 reports whether bytes are UTF-8 to their end, and are hardly so by chance.
func showsUTF8(raw io.RuneReader) bool {
	shown := false
	for {
		r, size, err := raw.ReadRune()
		switch {
		case err != nil:
			return shown
		case r == utf8.RuneError && size == 1:
			return false
		case size > 1 && !mayBeChance(r):
			shown = true
		}
	}
}

// mayBeChance recognises the phonetic signs and N'Ko letters which É or ß spells with a punctuation mark in Windows-1252, as in JOSÉ’S.
func mayBeChance(r rune) bool { return r >= 0x240 && r <= 0x27f || r >= 0x7c0 && r <= 0x7ff }

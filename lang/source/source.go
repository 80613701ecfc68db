// Package source holds program text and maps byte offsets in it to lines and columns.
package source

import (
	"fmt"
	"io"
	"io/fs"
	"sort"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the largest source file, in bytes.
const MaxSize = 16 << 20

// Span is a half-open range of byte offsets into File.Text.
type Span struct{ Start, End int32 }

// Where returns s, so that a node which embeds a Span can say where it stands.
func (s Span) Where() Span { return s }

// To returns the span from the start of s to the end of last.
func (s Span) To(last Span) Span { return Span{s.Start, last.End} }

// Position is a line and a column, both counted from 1. Columns count characters.
type Position struct{ Line, Column int }

// File is one source file.
type File struct {
	Name string
	Raw  []byte // the bytes as saved, which signatures cover
	Text string // UTF-8 with LF line ends, which spans index

	indexOnce  sync.Once
	lineStarts []int32
	marksOnce  sync.Once
	marks      []length
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// withLineFeeds normalises line ends. The replacer would copy, byte by byte, a text that has nothing to replace.
func withLineFeeds(text string) string {
	if !strings.Contains(text, "\r") {
		return text
	}
	return lineEnds.Replace(text)
}

// Decoder reads UTF-8, or UTF-16 that starts with a byte-order mark, and drops the mark.
// Bytes that are not UTF-8 pass through, so that the reader can say where they are.
func Decoder(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// New decodes raw as Decoder does and normalises its line ends.
func New(name string, raw []byte) (*File, error) {
	if len(raw) > MaxSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxSize>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &File{Name: name, Raw: raw, Text: withLineFeeds(string(text))}, nil
}

// OfText wraps a text that is already decoded, and normalises its line ends.
func OfText(name, text string) *File { return &File{Name: name, Text: withLineFeeds(text)} }

// Read loads a file, and stops reading one that is past MaxSize.
func Read(files fs.FS, name string) (*File, error) {
	f, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return ReadFrom(name, f)
}

// ReadFrom is Read for a file that is already open.
func ReadFrom(name string, r io.Reader) (*File, error) {
	raw, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return nil, err
	}
	return New(name, raw)
}

// Slice returns the text that s covers.
func (f *File) Slice(s Span) string { return f.Text[s.Start:s.End] }

// LineOf returns the number of the line that holds offset.
func (f *File) LineOf(offset int32) int {
	starts := f.lines()
	return sort.Search(len(starts), func(i int) bool { return starts[i] > offset })
}

// Position returns the line and column of offset.
func (f *File) Position(offset int32) Position {
	line := f.LineOf(offset)
	return Position{line, 1 + f.measure(f.lines()[line-1], offset).characters}
}

// UTF16Position is Position with columns in UTF-16 code units, as editors count them.
func (f *File) UTF16Position(offset int32) Position {
	line := f.LineOf(offset)
	return Position{line, 1 + f.measure(f.lines()[line-1], offset).units}
}

// length is that of a text, in characters and in UTF-16 code units.
type length struct{ characters, units int }

func (l length) plus(text string) length {
	for i := range len(text) {
		if utf8.RuneStart(text[i]) {
			l.characters++
			l.units++
		}
		if text[i] >= 0xF0 { // the first of four bytes
			l.units++
		}
	}
	return l
}

// stride is how many bytes lie between two marks, so that a place on a very long line is quick to find.
const stride = 1 << 10

func (f *File) measure(from, to int32) length {
	if to-from <= stride {
		return length{}.plus(f.Text[from:to])
	}
	f.marksOnce.Do(func() {
		f.marks = []length{{}}
		for at := stride; at <= len(f.Text); at += stride {
			f.marks = append(f.marks, f.marks[len(f.marks)-1].plus(f.Text[at-stride:at]))
		}
	})
	upTo := func(at int32) length { return f.marks[at/stride].plus(f.Text[at-at%stride : at]) }
	start, end := upTo(from), upTo(to)
	return length{end.characters - start.characters, end.units - start.units}
}

// Lines returns how many lines the file has.
func (f *File) Lines() int { return len(f.lines()) }

// Line returns the span of a line, without its line break.
func (f *File) Line(number int) Span {
	starts := f.lines()
	if number < len(starts) {
		return Span{starts[number-1], starts[number] - 1}
	}
	return Span{starts[number-1], int32(len(f.Text))}
}

func (f *File) lines() []int32 {
	f.indexOnce.Do(func() {
		f.lineStarts = []int32{0}
		for i := range len(f.Text) {
			if f.Text[i] == '\n' {
				f.lineStarts = append(f.lineStarts, int32(i+1))
			}
		}
	})
	return f.lineStarts
}

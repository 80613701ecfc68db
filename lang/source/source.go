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
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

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
	return &File{Name: name, Raw: raw, Text: lineEnds.Replace(string(text))}, nil
}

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
	return Position{line, 1 + utf8.RuneCountInString(f.Text[f.lines()[line-1]:offset])}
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

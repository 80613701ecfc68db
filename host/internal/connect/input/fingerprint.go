package input

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/agentl-dev/agentl/lang/value"
)

// A record without a key is known by a fingerprint of the columns that the program reads. It is taken of what the cells mean,
// so a file that is saved again with another separator, order of columns or spelling of its figures has the same records.
// What a program reads may change, so a record can also be fingerprinted in a Shape that an earlier program had.
// Fingerprints are stored: a change to how they are taken makes every record new.
// For that reason a time counts as its cell has it, without the zone that a header or the host file gives.

// Shape is the part of a Layout that fingerprints depend on.
type Shape struct {
	Columns []ShapeColumn `json:"columns"`
	// Whole takes in the other columns too.
	Whole bool `json:"whole,omitempty"`
}

// ShapeColumn is a column of a Shape.
type ShapeColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Date bool   `json:"date,omitempty"`
}

// Shape returns the layout's.
func (l Layout) Shape() Shape {
	shape := Shape{Whole: l.KeepOthers}
	for _, column := range l.Columns {
		if column.Unobserved {
			continue
		}
		if column.Type == value.TypeAny && len(column.Words) > 0 {
			column.Type = value.TypeSymbol // which words the program knows must not matter
		}
		shape.Columns = append(shape.Columns, ShapeColumn{Name: column.Name, Type: column.Type.String(), Date: column.Date})
	}
	slices.SortFunc(shape.Columns, func(a, b ShapeColumn) int { return strings.Compare(fold(a.Name), fold(b.Name)) })
	return shape
}

// String spells the shape as ParseShape reads it.
func (s Shape) String() string {
	text, _ := json.Marshal(s) // texts and flags cannot fail
	return string(text)
}

// ParseShape reads a stored shape.
func ParseShape(text string) (shape Shape, err error) {
	err = json.Unmarshal([]byte(text), &shape)
	return shape, err
}

// Has reports whether the shape takes in all of these columns.
func (s Shape) Has(columns []string) bool {
	layout := s.layout()
	return s.Whole || !slices.ContainsFunc(columns, func(name string) bool { return layout.index(name) < 0 })
}

func (s Shape) layout() Layout {
	layout := Layout{KeepOthers: s.Whole}
	for _, c := range s.Columns {
		layout.Columns = append(layout.Columns, Column{Name: c.Name, Type: value.TypeNamed(c.Type), Date: c.Date, Optional: true})
	}
	return layout
}

// untyped is a record before any column is chosen or typed.
type untyped interface {
	cell(name string) value.Value
	fields() []value.Field
}

// plainRecord is a JSON object, or a record that came from no file.
type plainRecord struct{ value.Value }

func (o plainRecord) fields() []value.Field { return o.Fields() }

func (o plainRecord) cell(name string) value.Value {
	found, _ := lookUp(o.Value, name) // a field in two spellings counts as missing
	return found
}

// Fingerprinter returns a function that fingerprints records which came from no file.
func (s Shape) Fingerprinter() func(value.Value) Fingerprint {
	layout := s.layout()
	none := &habits{columns: make([]habit, len(layout.Columns))}
	cells := &cellReader{layout: layout, convention: alwaysPoint, habits: func() *habits { return none }}
	shape := s.String()
	return func(record value.Value) Fingerprint { return cells.fingerprint(shape, plainRecord{Value: record}) }
}

// Fingerprinter returns a function that fingerprints the record which Next has just read, if it is Legible.
func (r *Reader) Fingerprinter(s Shape) func() Fingerprint {
	layout := s.layout()
	layout.Conventions, layout.agentZone = r.layout.Conventions, r.layout.agentZone
	cells, shape := r.cellReader(layout), s.String()
	return func() Fingerprint { return cells.fingerprint(shape, r.rows.latest()) }
}

// Fingerprint is what a record without a key is known by.
type Fingerprint struct {
	Exact string
	// Resaved is what Exact would be, had a spreadsheet taken the record's ids for numbers. It is empty if it has no id of digits.
	Resaved string
}

func (c *cellReader) fingerprint(shape string, record untyped) Fingerprint {
	hasDigits, wouldChange := false, false
	exact := c.digest(shape, record, func(cell value.Value) string {
		text := meaning(cell)
		if isDigits(text) {
			hasDigits, wouldChange = true, wouldChange || resaved(text) != text
		}
		return text
	})
	switch {
	case wouldChange:
		return Fingerprint{Exact: exact, Resaved: c.digest(shape, record, func(cell value.Value) string { return resaved(meaning(cell)) })}
	case hasDigits:
		return Fingerprint{Exact: exact, Resaved: exact}
	}
	return Fingerprint{Exact: exact}
}

// KeptDigits is how many digits of a number a spreadsheet keeps. It writes zeros for the others.
const KeptDigits = 15

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// resaved returns a cell as a spreadsheet saves it.
func resaved(cell string) string {
	if !isDigits(cell) {
		return cell
	}
	number := cmp.Or(strings.TrimLeft(cell, "0"), "0")
	if len(number) <= KeptDigits {
		return number
	}
	return number[:KeptDigits] + strings.Repeat("0", len(number)-KeptDigits)
}

func (c *cellReader) digest(shape string, record untyped, spell func(value.Value) string) string {
	text := []byte(shape)
	for i, column := range c.layout.Columns {
		cell := record.cell(column.Name)
		if typed, err := c.read(i, cell); err == nil { // an earlier program's type may not fit the cell
			cell = typed
		}
		text = value.AppendJSONString(text, spell(cell))
	}
	if c.layout.KeepOthers {
		var others []string
		for _, field := range record.fields() {
			if cell := spell(field.Value); cell != "" && c.layout.index(field.Name) < 0 {
				others = append(others, fold(field.Name)+"\x00"+cell)
			}
		}
		slices.Sort(others)
		for _, other := range others {
			text = value.AppendJSONString(text, other)
		}
	}
	sum := sha256.Sum256(text)
	return base64.RawURLEncoding.EncodeToString(sum[:16])
}

var plainBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// meaning spells a cell without what saving a file may change.
func meaning(cell value.Value) string {
	if cell.Kind() <= value.KindNull {
		return ""
	}
	if cell.Kind() == value.KindReal {
		return strconv.FormatFloat(cell.Real(), 'f', -1, 64) // so that 2.0 and 2e0 are spelled as the integer 2 is
	}
	text := norm.NFC.String(plainBreaks.Replace(strings.TrimSpace(cell.Text())))
	if cell.Kind() != value.KindSymbol {
		return text
	}
	if truth := truthOf(text); truth != value.Unknown {
		return value.Bool(truth == value.True).Text()
	}
	return strings.ToLower(text)
}

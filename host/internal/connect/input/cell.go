package input

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
)

// cellReader gives cells their columns' types.
type cellReader struct {
	layout     Layout
	key        []int // the indexes of the key's columns
	convention convention
	habits     func() *habits
	// zones has what each column's header says. If it is nil, times stay as the clock on the wall shows them.
	zones []headingZone
}

// habits are what a file's unambiguous cells show of how it was written.
type habits struct {
	columns                      []habit
	decimalCommas, decimalPoints bool // in any column of figures
}

type habit struct{ point, comma, dayFirst, monthFirst bool }

func (h *habits) learn(layout *Layout, cells []value.Value) {
	for i, column := range layout.Columns {
		seen, text := &h.columns[i], strings.TrimSpace(cells[i].Str())
		if column.Date {
			date, _ := splitDate(text, layout)
			seen.dayFirst = seen.dayFirst || date.unordered && date.first > 12
			seen.monthFirst = seen.monthFirst || date.unordered && date.second > 12
		} else if mark, certain := decimalMark(text); certain && isNumeral(text, mark) {
			seen.point, seen.comma = seen.point || mark == '.', seen.comma || mark == ','
			if isFigure(column.Type) {
				h.decimalCommas, h.decimalPoints = h.decimalCommas || seen.comma, h.decimalPoints || seen.point
			}
		}
	}
}

func isFigure(t value.Type) bool {
	return t == value.TypeInt || t == value.TypeNumber || t == value.TypeMoney
}

func (c *cellReader) record(r row) (value.Value, error) {
	fields := make([]value.Field, 0, len(r.cells)+len(r.others))
	for i, cell := range r.cells {
		if c.layout.Columns[i].Unobserved {
			continue
		}
		name := c.layout.Columns[i].Name
		typed, err := c.read(i, cell)
		if err != nil && c.layout.withholdsCell(r, name, cell) {
			return value.Value{}, fmt.Errorf("column `%s`: the cell, which is under NEVER SEND, is ambiguous or is not %s",
				name, c.layout.Columns[i].wanted())
		} else if err != nil {
			return value.Value{}, fmt.Errorf("column `%s`: %w", name, err)
		}
		if typed.Defined() {
			fields = append(fields, value.Field{Name: name, Value: figureAsText(typed)})
		}
	}
	return value.Record(append(fields, r.others...)...), nil
}

// figureAsText keeps a symbol from being a numeral or an amount, which proofs assume of no value from outside.
// The symbol 503 would equal 503 and yet not be above 500. The string is both, and still fits a Symbol input.
func figureAsText(cell value.Value) value.Value {
	if cell.Kind() != value.KindSymbol {
		return cell
	}
	text := value.String(cell.Str())
	_, isNumber := text.Number()
	_, isAmount := text.AsMoney()
	if isNumber || isAmount {
		return text
	}
	return cell
}

func (c Column) wanted() string {
	if c.Date {
		return "a date"
	}
	return "of type " + c.Type.String()
}

func (c *cellReader) read(i int, cell value.Value) (value.Value, error) {
	column := &c.layout.Columns[i]
	if column.Date && (cell.Kind() == value.KindInt || cell.Kind() == value.KindReal) {
		return c.date(i, meaning(cell))
	}
	if cell.Kind() != value.KindString {
		return fromJSON(column, cell)
	}
	text := strings.TrimSpace(cell.Str())
	switch {
	case text == "":
		return value.Value{}, nil
	case column.Date:
	case column.Type == value.TypeString:
		return cell, nil
	case column.Type == value.TypeSymbol:
		return value.Symbol(column.spelling(text)), nil
	case column.Type == value.TypeAny:
		return c.untyped(i, cell.Str())
	}
	switch {
	case saysNothing(text):
		return value.Value{}, nil
	case column.Date:
		return c.date(i, text)
	case column.Type == value.TypeBool:
		if truth := truthOf(text); truth != value.Unknown {
			return value.Bool(truth == value.True), nil
		}
		return value.Value{}, fmt.Errorf("%.40q is neither yes nor no", text)
	case column.Type == value.TypeList:
		if list, err := value.ParseJSON([]byte(text)); err == nil && list.Kind() == value.KindList {
			return list, nil
		}
		return value.Value{}, fmt.Errorf(`%.40q is not a list; write it as JSON: ["a", "b"]`, text)
	}
	return c.figure(i, text)
}

func saysNothing(text string) bool { return among(text, "n/a", "na", "#n/a", "null", `\n`) }

// fromJSON types a value that is not text.
func fromJSON(column *Column, cell value.Value) (value.Value, error) {
	switch scalar := cell.Kind() != value.KindList && cell.Kind() != value.KindRecord; {
	case cell.Kind() <= value.KindNull:
		return value.Value{}, nil
	case column.Date:
		return value.Value{}, fmt.Errorf("%.40s is not a date", cell.Text())
	case cell.NonFinite():
		return value.Value{}, errors.New("the number is too large")
	case column.Type == value.TypeMoney && cell.Kind() == value.KindReal && !keepsItsDigits(cell.Real()):
		return value.Value{}, fmt.Errorf("%.40s has more digits than a JSON number keeps; round it, or write it in quotes", cell.Text())
	case column.Type == value.TypeMoney:
		amount, err := value.MoneyOf(cell)
		return value.Amount(amount), err
	case column.Type == value.TypeString && scalar:
		return value.String(cell.Text()), nil
	case column.Type == value.TypeSymbol && scalar:
		return value.Symbol(column.spelling(cell.Text())), nil
	case column.Type == value.TypeBool && cell.Kind() == value.KindInt && uint64(cell.Int()) <= 1:
		return value.Bool(cell.Int() == 1), nil
	}
	typed, ok := column.Type.Accept(cell)
	if !ok {
		return value.Value{}, fmt.Errorf("%.40s is not of type %s", cell.Text(), column.Type)
	}
	return typed, nil
}

// keepsItsDigits reports whether x has at most the 15 significant digits that survive in floating point.
func keepsItsDigits(x float64) bool {
	digits, _, _ := strings.Cut(strconv.FormatFloat(math.Abs(x), 'e', -1, 64), "e")
	return len(digits) <= 15+len(".")
}

// spelling returns the one word of the program that text is another spelling of, or else text.
func (c *Column) spelling(text string) string {
	if len(c.Words) == 0 || slices.Contains(c.Words, text) {
		return text
	}
	found := text
	for _, word := range c.Words {
		if strings.EqualFold(word, text) && word != found {
			if found != text {
				return text
			}
			found = word
		}
	}
	onlyYesAndNo := !slices.ContainsFunc(c.Words, func(word string) bool { return value.TruthWord(word) == value.Unknown })
	if truth := truthOf(text); found == text && onlyYesAndNo && truth != value.Unknown {
		return [...]string{"no", "", "yes"}[truth+1]
	}
	return found
}

func truthOf(text string) value.Truth {
	switch {
	case among(text, "yes", "true", "y", "t", "1", "on",
		"oui", "vrai", "ja", "wahr", "si", "sí", "sì", "verdadero", "vero", "sim", "waar"):
		return value.True
	case among(text, "no", "false", "n", "f", "0", "off", "non", "faux", "nein", "falsch", "falso", "não", "nee", "onwaar"):
		return value.False
	}
	return value.Unknown
}

func among(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return len(word) == len(text) && strings.EqualFold(word, text) })
}

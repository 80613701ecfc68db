package input

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/value"
)

// figure reads a cell of an Int, Number or Money column.
func (c *cellReader) figure(i int, text string) (value.Value, error) {
	kind := c.layout.Columns[i].Type
	if kind == value.TypeMoney && strings.HasPrefix(text, "$") && strings.TrimSpace(text[1:]) == "-" {
		return value.Amount(0), nil // as a spreadsheet's accounting format writes it
	}
	if kind == value.TypeMoney && hasExponent(text) {
		return scientificAmount(text)
	}
	mark, _ := decimalMark(text)
	if hasTwoReadings(text) {
		if mark = c.settleMark(i, mark); mark == 0 {
			return value.Value{}, fmt.Errorf(`%.40q is ambiguous: its mark may part thousands or decimals; `+
				`add decimal = "." or decimal = "," to %s`, text, c.layout.entry())
		}
	}
	if kind == value.TypeMoney {
		amount, err := value.ParseMoney(withPoint(text, mark))
		if err != nil && mark == ',' {
			_, written := value.ParseMoneyDecimalComma(text)
			err = cmp.Or(written, err)
		}
		return value.Amount(amount), err
	}
	number, ok := parseNumber(withPoint(text, mark))
	if !ok {
		// The difference of two dates is a number, so the checker may have taken a date for one.
		if kind == value.TypeNumber && value.String(text).IsTime() {
			return c.perhapsTime(i, text)
		}
		return value.Value{}, fmt.Errorf("%.40q is not a number", text)
	}
	if kind == value.TypeInt && number.Kind() == value.KindReal {
		// A spreadsheet writes a long number as 1.23E+11, and loses its last digits.
		if number, ok = kind.Accept(number); !ok || strings.ContainsAny(text, "eE") || math.Abs(number.Float()) > 1<<53 {
			return value.Value{}, fmt.Errorf("%.40q is not an exact whole number", text)
		}
	}
	return number, nil
}

// scientificAmount reads 1.20050E+03. A spreadsheet rounds to the digits that it shows, so they must reach the cents.
func scientificAmount(text string) (value.Value, error) {
	const centDigits = 2
	numeral := strings.ToLower(withPoint(text, text[strings.IndexAny(text, ".,eE")]))
	mantissa, power, _ := strings.Cut(numeral, "e")
	_, fraction, _ := strings.Cut(mantissa, ".")
	exponent, err := strconv.Atoi(power)
	exact, isNumber := new(big.Rat).SetString(numeral)
	decimals := len(fraction) - exponent
	if err != nil || !isNumber || decimals < centDigits {
		return value.Value{}, fmt.Errorf("%.40q is not an amount to the cent: a spreadsheet may have rounded it; "+
			"export the column with two decimals", text)
	}
	amount, err := value.ParseMoney(strings.TrimSuffix(strings.TrimRight(exact.FloatString(decimals), "0"), "."))
	return value.Amount(amount), err
}

// untyped reads a cell of which nothing is known. Text turns into money wherever money is wanted,
// always by a decimal point, so text that the file may mean otherwise does not pass.
func (c *cellReader) untyped(i int, text string) (value.Value, error) {
	column := &c.layout.Columns[i]
	if !slices.Contains(c.key, i) && hasTwoReadings(strings.TrimSpace(text)) && c.settleMark(i, '.') != '.' {
		return value.Value{}, fmt.Errorf(`%.40q is ambiguous, and the program does not show its type; `+
			`write it with one reading, or add types = { %s = "Money" }, or "Number" or "String", to %s`,
			text, hostfile.Key(column.Name), c.layout.entry())
	}
	return c.perhapsTime(i, column.spelling(text))
}

// perhapsTime leaves a text as it is, but for the zone of an ISO time, which a program can compare without showing that it is one.
func (c *cellReader) perhapsTime(i int, text string) (value.Value, error) {
	cell, err := c.inColumnZone(i, value.String(text))
	if err != nil {
		return value.Value{}, fmt.Errorf("%.40q %w", text, err)
	}
	return cell, nil
}

func hasTwoReadings(text string) bool {
	mark, certain := decimalMark(text)
	return mark != 0 && !certain && isNumeral(text, '.')
}

// convention is what a file's format says of its decimal mark.
type convention int

const (
	eitherMark   convention = iota
	usuallyPoint            // comma-separated, which some spreadsheets write in every country
	alwaysPoint             // JSON
)

// settleMark returns the decimal mark by which to read 1,200 or 1.200 in a column, or 0 if the file leaves doubt.
func (c *cellReader) settleMark(i int, written byte) byte {
	if c.layout.Decimal != 0 {
		return c.layout.Decimal
	}
	file, kind := c.habits(), c.layout.Columns[i].Type
	threeDecimalsAreOdd := written == '.' && (kind == value.TypeMoney || kind == value.TypeInt)
	switch column := file.columns[i]; {
	case column.comma && !column.point && kind != value.TypeMoney:
		return ','
	case file.decimalCommas:
	case column.point, c.convention == alwaysPoint, c.convention == usuallyPoint && (file.decimalPoints || !threeDecimalsAreOdd):
		return '.'
	}
	return 0
}

// decimalMark returns the decimal mark that a numeral is written with, or 0 if it shows none.
// A single mark with three digits after it and one to three before it is not certain.
func decimalMark(text string) (mark byte, certain bool) {
	last := strings.LastIndexAny(text, ".,")
	if last < 0 {
		return 0, false
	}
	mark = text[last]
	before, after := text[:last], text[last+1:]
	if strings.IndexByte(before, mark) >= 0 {
		return '.' + ',' - mark, true // what is repeated parts thousands
	}
	lead := strings.TrimLeftFunc(before, func(r rune) bool { return !isDigit(r) })
	decimals := len(after) - len(strings.TrimLeftFunc(after, isDigit))
	return mark, decimals != 3 || len(lead) == 0 || len(lead) > 3 || lead[0] == '0' || strings.ContainsAny(after, "eE")
}

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

var swapMarks = strings.NewReplacer(".", ",", ",", ".")

func withPoint(text string, mark byte) string {
	if mark == ',' {
		return swapMarks.Replace(text)
	}
	return text
}

func isNumeral(text string, mark byte) bool {
	_, ok := parseNumber(withPoint(text, mark))
	return ok
}

// parseNumber reads a numeral that has a decimal point, a percentage, or a number that is grouped or signed as amounts are.
func parseNumber(text string) (value.Value, bool) {
	if number, ok := value.ParseNumber(text); ok {
		return number, true
	}
	text, percent := strings.CutSuffix(text, "%")
	number, ok := value.ParseNumber(text)
	if amount, err := value.ParseMoney(text); !ok && err == nil {
		number, ok = value.ParseNumber(strings.TrimSuffix(amount.Decimal(), ".00"))
	}
	if ok && percent {
		number = value.Real(number.Float() / 100)
	}
	return number, ok
}

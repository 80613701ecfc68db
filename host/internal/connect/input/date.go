package input

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/text/width"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/value"
)

// writtenDate is a date in pieces.
type writtenDate struct {
	year          int
	first, second int  // the month and the day, unless unordered
	unordered     bool // both are numbers that come before the year
	dotted        bool
	clock         string // such as T09:30:00+01:00, or empty
	zone          string // an abbreviation such as EST, which the clock leaves out
}

var (
	clockPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:T|,? +(?:at +)?)(\d{1,2}):(\d\d)(:\d\d(?:\.\d+)?)?` + // hour, minute and second
			`[ \x{202f}]*(?:([ap])\.?m\.?)?` + // a.m. or p.m.
			` *(?:(?:UTC|GMT)?([+-]\d\d?(?::?\d\d)?)(?: \([\pL ]+\))?|([a-z]{1,5}))?$`) // an offset and its name, or a zone's letters
	})
	piecePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d+|[^\d\s,./-]+`) })
	// eastAsianPattern matches 2027年1月31日, perhaps with a weekday in brackets, and its Korean form.
	eastAsianPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(\d{4}) *[年년] *(\d\d?) *[月월] *(\d\d?) *[日일] *(?:\(\pL\) *)?`)
	})
)

var errNoDate = errors.New("is not a date with a day, a month and a year, such as 2027-01-31")

// date reads a cell into an ISO date, or date and time.
func (c *cellReader) date(i int, text string) (value.Value, error) {
	iso, err := c.isoDate(i, text)
	if err != nil {
		return value.Value{}, fmt.Errorf("%.40q %w", text, err)
	}
	return iso, nil
}

// isoDate words its errors to follow the cell's text.
func (c *cellReader) isoDate(i int, text string) (value.Value, error) {
	if value.String(text).IsTime() && !strings.Contains(text, " ") {
		return c.inColumnZone(i, value.String(text))
	}
	if isCount(text) && !isCompactDate(text) {
		return c.unixTime(text)
	}
	date, err := splitDate(text, &c.layout)
	if err != nil {
		return value.Value{}, err
	}
	month, day := date.first, date.second
	if date.unordered {
		switch c.settleOrder(i, date) {
		case hostfile.MonthFirst: // as it was read
		case hostfile.DayFirst:
			month, day = day, month
		case hostfile.YearFirst, "":
			return value.Value{}, fmt.Errorf(`is ambiguous: the day or the month may come first; add dates = %q or dates = %q to %s`,
				hostfile.DayFirst, hostfile.MonthFirst, c.layout.entry())
		}
	}
	calendarDay := fmt.Sprintf("%04d-%02d-%02d", date.year, month, day)
	iso := value.String(calendarDay + date.clock)
	if !iso.IsTime() {
		return value.Value{}, errors.New("is not a day and time of the calendar")
	}
	if date.zone != "" {
		return c.inNamedZone(iso, date.zone)
	}
	placed, err := c.inColumnZone(i, iso)
	isMidnight := date.clock == "T00:00" || date.clock == "T00:00:00"
	if isMidnight && placed.Str() == iso.Str() { // how a spreadsheet writes a day with no time
		return value.String(calendarDay), nil
	}
	return placed, err
}

func (c *cellReader) settleOrder(i int, date writtenDate) hostfile.DateOrder {
	switch {
	case c.layout.Dates == hostfile.DayFirst || c.layout.Dates == hostfile.MonthFirst:
		return c.layout.Dates
	case date.first > 12 || date.first == date.second:
		return hostfile.DayFirst
	case date.second > 12:
		return hostfile.MonthFirst
	}
	switch column := c.habits().columns[i]; {
	case column.monthFirst && !column.dayFirst:
		return hostfile.MonthFirst
	case !column.monthFirst && (column.dayFirst || date.dotted): // where dates have dots, the day comes first
		return hostfile.DayFirst
	}
	return ""
}

// isCompactDate recognises 20270131.
func isCompactDate(text string) bool {
	return len(text) == len("20270131") && strings.TrimFunc(text, isDigit) == "" && (text[:2] == "19" || text[:2] == "20")
}

func splitDate(text string, layout *Layout) (date writtenDate, err error) {
	text = strings.TrimSpace(eastAsianPattern().ReplaceAllString(width.Fold.String(text), "$1-$2-$3 "))
	if clock := clockPattern().FindStringSubmatch(text); clock != nil {
		text = strings.TrimSuffix(text, clock[0])
		date.clock = isoClock(clock[1], clock[2], clock[3], clock[4]) + isoOffset(clock[5])
		date.zone = strings.ToUpper(clock[6])
	}
	if isUTC(date.zone) {
		date.clock, date.zone = date.clock+"Z", ""
	}
	if isCompactDate(text) {
		text = text[:4] + "-" + text[4:6] + "-" + text[6:]
	}
	numerals, month, err := datePieces(text)
	if err != nil {
		return date, err
	}
	if month > 0 && len(numerals) != 2 || month == 0 && len(numerals) != 3 {
		return date, errNoDate
	}
	year, yearAt, err := yearOf(numerals, month > 0, layout)
	if err != nil {
		return date, err
	}
	date.year = year
	switch {
	case month > 0:
		date.first, date.second = month, numberOf(numerals[1-yearAt])
	case yearAt == 0:
		date.first, date.second = numberOf(numerals[1]), numberOf(numerals[2])
	case yearAt == 2:
		date.first, date.second = numberOf(numerals[0]), numberOf(numerals[1])
		date.unordered, date.dotted = true, strings.Contains(text, ".")
	default:
		return date, errNoDate
	}
	return date, nil
}

// yearOf finds the year among the numerals of a date. One of two digits shows neither its century nor its place.
func yearOf(numerals []string, monthIsNamed bool, layout *Layout) (year, at int, err error) {
	at = slices.IndexFunc(numerals, func(numeral string) bool { return numberOf(numeral) >= 1000 && numberOf(numeral) <= 9999 })
	if at >= 0 {
		return numberOf(numerals[at]), at, nil
	}
	at = len(numerals) - 1
	if layout.Dates == hostfile.YearFirst {
		at = 0
	}
	from := layout.ShortYearsFrom
	switch {
	case len(numerals[0]) > 2: // such as the 0000-00-00 of a database
		return 0, 0, errNoDate
	case len(numerals[at]) != 2 && (layout.Dates != "" || len(numerals[0]) != 2):
		return 0, 0, errNoDate
	case from == 0:
		return 0, 0, fmt.Errorf("has a year of two digits; to read it as one of 1970 to 2069, add short_years_from = 1970 to %s",
			layout.entry())
	case layout.Dates == "" && (!monthIsNamed || len(numerals[at]) != 2):
		return 0, 0, fmt.Errorf("is ambiguous: the day, the month or the year may come first; add dates = %q, %q or %q to %s",
			hostfile.DayFirst, hostfile.MonthFirst, hostfile.YearFirst, layout.entry())
	}
	year = from - from%100 + numberOf(numerals[at])
	if year < from {
		year += 100
	}
	return year, at, nil
}

// numberOf reads digits. Too many of them give a number that fits no date.
func numberOf(digits string) int {
	number, _ := strconv.Atoi(digits)
	return number
}

// datePieces returns the numerals of a date, and its month if that is written out.
func datePieces(text string) (numerals []string, month int, err error) {
	const mostPieces = 8
	pieces := piecePattern().FindAllString(text, mostPieces+1)
	switch {
	case !strings.ContainsFunc(text, isDigit):
		return nil, 0, errNoDate
	case strings.Contains(text, ":"):
		return nil, 0, errors.New("has a time or a zone in an unknown form; write it after the date, as in 2027-01-31 09:30 +01:00")
	case len(pieces) > mostPieces:
		return nil, 0, errNoDate
	}
	for _, piece := range pieces {
		named := nameIndex(piece, 12, func(i int) string { return time.Month(i + 1).String() })
		isWeekday := nameIndex(piece, 7, func(i int) string { return time.Weekday(i).String() }) >= 0
		switch {
		case isDigit(rune(piece[0])):
			numerals = append(numerals, piece)
		case named >= 0 && month == 0:
			month = named + 1
		case isWeekday || among(piece, "st", "nd", "rd", "th", "of"):
		case named < 0 && strings.ContainsFunc(piece, unicode.IsLetter):
			return nil, 0, fmt.Errorf("has the word %.20q, which is no English month; write the date as 2027-01-31", piece)
		default:
			return nil, 0, errNoDate
		}
	}
	return numerals, month, nil
}

// nameIndex finds the name that a word of three letters or more is the start of.
func nameIndex(word string, count int, name func(int) string) int {
	for i := range count {
		if full := name(i); len(word) >= 3 && len(word) <= len(full) && strings.EqualFold(word, full[:len(word)]) {
			return i
		}
	}
	return -1
}

func isoClock(hour, minute, second, half string) string {
	h := numberOf(hour)
	if half != "" && h <= 12 {
		h %= 12
		if strings.EqualFold(half, "p") {
			h += 12
		}
	}
	return fmt.Sprintf("T%02d:%s%s", h, minute, second)
}

// isoOffset gives the hour of -5 or +5:30 its two digits.
func isoOffset(offset string) string {
	if hour, _, _ := strings.Cut(offset, ":"); len(hour) == len("-5") {
		return offset[:1] + "0" + offset[1:]
	}
	return offset
}

package input

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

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
}

var (
	clockPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:T|,? +(?:at +)?)(\d{1,2}):(\d\d)(:\d\d(?:\.\d+)?)?` + // hour, minute and second
			`[ \x{202f}]*(?:([ap])\.?m\.?)?` + // a.m. or p.m.
			` *(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$`) // zone
	})
	piecePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d+|[^\d\s,./-]+`) })
)

// date reads a cell into an ISO date, or date and time.
func (c *cellReader) date(i int, text string) (value.Value, error) {
	if _, ok := value.String(text).Time(time.UTC); ok && !strings.Contains(text, " ") {
		return value.String(text), nil
	}
	date, ok := splitDate(text)
	if !ok {
		return value.Value{}, fmt.Errorf("%.40q is not a date with a year of four digits, such as 2027-01-31", text)
	}
	month, day := date.first, date.second
	if date.unordered {
		switch c.settleOrder(i, date) {
		case hostfile.MonthFirst: // as it was read
		case hostfile.DayFirst:
			month, day = day, month
		case "":
			return value.Value{}, fmt.Errorf(`%.40q is ambiguous: the day or the month may come first; add dates = %q or dates = %q to %s`,
				text, hostfile.DayFirst, hostfile.MonthFirst, c.layout.entry())
		}
	}
	iso := value.String(fmt.Sprintf("%04d-%02d-%02d%s", date.year, month, day, date.clock))
	if _, ok := iso.Time(time.UTC); !ok {
		return value.Value{}, fmt.Errorf("%.40q is not a day and time of the calendar", text)
	}
	return iso, nil
}

func (c *cellReader) settleOrder(i int, date writtenDate) hostfile.DateOrder {
	switch {
	case c.layout.Dates != "":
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

func splitDate(text string) (date writtenDate, ok bool) {
	if clock := clockPattern().FindStringSubmatch(text); clock != nil {
		text, date.clock = strings.TrimSuffix(text, clock[0]), isoClock(clock[1], clock[2], clock[3], clock[4], clock[5])
	}
	if len(text) == len("20270131") && strings.TrimFunc(text, isDigit) == "" && (text[:2] == "19" || text[:2] == "20") {
		text = text[:4] + "-" + text[4:6] + "-" + text[6:]
	}
	numbers, month, ok := datePieces(text)
	yearAt := slices.IndexFunc(numbers, func(n int) bool { return n >= 1000 && n <= 9999 })
	switch {
	case !ok || yearAt < 0:
		return date, false
	case month > 0 && len(numbers) == 2:
		date.first, date.second = month, numbers[1-yearAt]
	case month == 0 && len(numbers) == 3 && yearAt == 0:
		date.first, date.second = numbers[1], numbers[2]
	case month == 0 && len(numbers) == 3 && yearAt == 2:
		date.first, date.second, date.unordered, date.dotted = numbers[0], numbers[1], true, strings.Contains(text, ".")
	default:
		return date, false
	}
	date.year = numbers[yearAt]
	return date, true
}

// datePieces returns the numbers of a date, and its month if that is written out.
func datePieces(text string) (numbers []int, month int, ok bool) {
	const mostPieces = 8
	pieces := piecePattern().FindAllString(text, mostPieces+1)
	for _, piece := range pieces {
		number, err := strconv.Atoi(piece)
		switch named := nameIndex(piece, 12, func(i int) string { return time.Month(i + 1).String() }); {
		case err == nil:
			numbers = append(numbers, number)
		case named >= 0 && month == 0:
			month = named + 1
		case !among(piece, "st", "nd", "rd", "th", "of") && nameIndex(piece, 7, func(i int) string { return time.Weekday(i).String() }) < 0:
			return nil, 0, false
		}
	}
	return numbers, month, len(pieces) <= mostPieces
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

func isoClock(hour, minute, second, half, zone string) string {
	h, _ := strconv.Atoi(hour)
	if half != "" && h <= 12 {
		h %= 12
		if strings.EqualFold(half, "p") {
			h += 12
		}
	}
	if among(zone, "z", "utc", "gmt") {
		zone = "Z"
	}
	clock := fmt.Sprintf("T%02d:%s%s%s", h, minute, second, zone)
	if clock == "T00:00" || clock == "T00:00:00" { // how a spreadsheet writes a day with no time
		return ""
	}
	return clock
}

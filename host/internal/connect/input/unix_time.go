package input

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/value"
)

// A Unix time is believed from 1973 to the year 5138. In that span no count of seconds is also one of milliseconds,
// or a spreadsheet's count of days.
const (
	fewestSeconds = 1e8
	mostSeconds   = 1e11
)

// isCount recognises a bare number, perhaps with a fraction or as a spreadsheet has shortened it.
func isCount(text string) bool {
	whole, fraction, _ := strings.Cut(text, ".")
	return whole != "" && strings.TrimFunc(whole+fraction, isDigit) == "" && (fraction == "" || len(whole) > len("2027")) ||
		hasExponent(text)
}

// unixTime reads a count as a time in UTC. Its errors follow the cell's text.
func (c *cellReader) unixTime(text string) (value.Value, error) {
	if hasExponent(text) {
		return value.Value{}, errors.New("is a number that a spreadsheet has shortened, and no date; export the file again")
	}
	count, _ := strconv.ParseFloat(text, 64) // too many digits give infinity, which is refused below
	var unit hostfile.TimeUnit
	var milliseconds float64
	switch {
	case count >= fewestSeconds && count < mostSeconds:
		unit, milliseconds = hostfile.Seconds, count*1000
	case count >= mostSeconds && count < mostSeconds*1000 && !isCompactTime(text):
		unit, milliseconds = hostfile.Milliseconds, count
	default:
		return value.Value{}, errors.New("is a number and no date; if a spreadsheet wrote it, give the column a format such as 2027-01-31")
	}
	switch c.layout.UnixTime {
	case unit:
		return value.String(time.UnixMilli(int64(milliseconds)).UTC().Format(time.RFC3339Nano)), nil
	case "":
		return value.Value{}, fmt.Errorf("is a number; if it is a Unix time, add unix_time = %q to %s", unit, c.layout.entry())
	case hostfile.Seconds, hostfile.Milliseconds:
	}
	return value.Value{}, fmt.Errorf("looks like a Unix time in %s, and %s says %s", unit, c.layout.entry(), c.layout.UnixTime)
}

// isCompactTime recognises 202701310930 and 20270131093000, which must not be taken for milliseconds.
func isCompactTime(text string) bool {
	_, minutesErr := time.Parse("200601021504", text)
	_, secondsErr := time.Parse("20060102150405", text)
	return minutesErr == nil || secondsErr == nil
}

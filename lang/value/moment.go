package value

import (
	"errors"
	"math"
	"time"
)

// moment is an ISO date or time. One without a zone is a reading of the wall clock, held as if in UTC.
type moment struct {
	time.Time
	zoned, dateOnly bool
}

const (
	wallLayout = "2006-01-02T15:04:05.999999999"
	maxShift   = 10_000 * 366 * 24 * 60 * 60
)

var errDateRange = errors.New("the date is out of range")

// Time reads an ISO date, or a date and time with optional seconds, fraction and zone.
// One without a zone is taken to be in the given one.
func (v Value) Time(zone *time.Location) (time.Time, bool) {
	m, ok := v.moment()
	return m.placedIn(zone), ok
}

// Moment spells t as `clock.now` does: to the second, with its offset from UTC.
func Moment(t time.Time) Value { return String(t.Format(time.RFC3339)) }

func (v Value) moment() (moment, bool) {
	const dateEnd, minuteEnd = len("2006-01-02"), len("2006-01-02T15:04")
	text := v.text
	if len(text) < dateEnd || text[4] != '-' || text[7] != '-' {
		return moment{}, false
	}
	if len(text) == dateEnd {
		t, err := time.Parse(time.DateOnly, text)
		return moment{Time: t, dateOnly: true}, err == nil
	}
	if len(text) < minuteEnd {
		return moment{}, false
	}
	if text[dateEnd] == ' ' {
		text = text[:dateEnd] + "T" + text[dateEnd+1:]
	}
	if len(text) == minuteEnd || text[minuteEnd] != ':' {
		text = text[:minuteEnd] + ":00" + text[minuteEnd:]
	}
	for _, layout := range [...]string{time.RFC3339, wallLayout, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07"} {
		// Parsing in UTC keeps the machine's own zone out of the result.
		if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return moment{Time: t, zoned: layout != wallLayout}, true
		}
	}
	return moment{}, false
}

func (m moment) placedIn(zone *time.Location) time.Time {
	if m.zoned {
		return m.Time
	}
	return time.Date(m.Year(), m.Month(), m.Day(), m.Hour(), m.Minute(), m.Second(), m.Nanosecond(), zone)
}

// bothMoments reads a side without a zone in the zone of the other, so that a due date means the agent's own day.
func bothMoments(a, b Value) (x, y time.Time, ok bool) {
	first, ok := a.moment()
	if !ok {
		return x, y, false
	}
	second, ok := b.moment()
	return first.placedIn(second.Location()), second.placedIn(first.Location()), ok
}

func sameMoment(a, b Value) bool {
	x, y, ok := bothMoments(a, b)
	return ok && x.Equal(y)
}

func secondsBetween(later, earlier time.Time) float64 {
	return float64(later.Unix()-earlier.Unix()) + float64(later.Nanosecond()-earlier.Nanosecond())/1e9
}

// shifted adds seconds, and keeps the form that m was written in as far as it can.
func (m moment) shifted(seconds float64) (Value, error) {
	if !(math.Abs(seconds) < maxShift) {
		return Value{}, errDateRange
	}
	whole, fraction := math.Modf(seconds)
	t := time.Unix(m.Unix()+int64(whole), int64(m.Nanosecond())+int64(math.Round(fraction*1e6))*1e3).In(m.Location())
	switch {
	case t.Year() < 0 || t.Year() > 9999:
		return Value{}, errDateRange
	case m.zoned:
		return String(t.Format(time.RFC3339Nano)), nil
	case m.dateOnly && math.Mod(seconds, 24*60*60) == 0:
		return String(t.Format(time.DateOnly)), nil
	}
	return String(t.Format(wallLayout)), nil
}

package value

import (
	"errors"
	"math"
	"strings"
	"sync"
	"time"
)

// moment is an ISO date or time. One without a zone is a reading of the wall clock, held as if in UTC.
type moment struct {
	time.Time
	zoned, dateOnly bool
}

const (
	wallLayout    = "2006-01-02T15:04:05.999999999"
	secondsPerDay = 24 * 60 * 60
)

// MaxShift is more seconds than a time can be moved by.
const MaxShift = 10_000 * 366 * secondsPerDay

var errDateRange = errors.New("the date is out of range")

// Time reads an ISO date, or a date and time with optional seconds, fraction and zone.
// One without a zone is taken to be in the given one.
func (v Value) Time(zone *time.Location) (time.Time, bool) {
	m, ok := v.moment()
	return m.placedIn(zone), ok
}

// IsTime reports whether v is an ISO date or time.
func (v Value) IsTime() bool {
	_, ok := v.moment()
	return ok
}

// NamesZone reports whether v is an ISO time with an offset or a Z.
func (v Value) NamesZone() bool {
	m, ok := v.moment()
	return ok && m.zoned
}

// Moment spells t as `clock.now` does: to the second, with its offset from UTC.
func Moment(t time.Time) Value { return String(t.Format(time.RFC3339)) }

func (v Value) moment() (moment, bool) {
	if v.isFar() {
		return *v.parts.far, true
	}
	text := v.text
	if len(text) < len(time.DateOnly) || text[4] != '-' || text[7] != '-' {
		return moment{}, false
	}
	// Parsing in UTC keeps the machine's own zone out of the result.
	t, err := time.ParseInLocation(layoutOf(text), text, time.UTC)
	return moment{t, zoneOf(text) != "", len(text) == len(time.DateOnly)}, err == nil
}

func zoneOf(text string) string {
	if at := strings.IndexAny(text[len(time.DateOnly):], "Z+-"); at >= 0 {
		return text[len(time.DateOnly)+at:]
	}
	return ""
}

// layoutOf picks the layout that a text must fit, by its separator, its seconds and the length of its zone.
func layoutOf(text string) string {
	const minuteEnd = len("2006-01-02T15:04")
	if len(text) < minuteEnd {
		return time.DateOnly
	}
	form, zone := 0, min(len(zoneOf(text)), len("+07:00"))
	if text[len(time.DateOnly)] == ' ' {
		form = 2
	}
	if len(text) > minuteEnd && text[minuteEnd] == ':' {
		form++
	}
	return layouts()[form][zone]
}

var layouts = sync.OnceValue(func() *[4][7]string {
	var all [4][7]string
	for form, start := range [...]string{"2006-01-02T15:04", "2006-01-02T15:04:05", "2006-01-02 15:04", time.DateTime} {
		for length, zone := range [...]string{"", "Z07:00", "", "Z07", "", "Z0700", "Z07:00"} {
			all[form][length] = start + zone
		}
	}
	return &all
})

// placedIn returns the instant of m. A reading that the clocks skip or repeat has the offset from before the change.
// time.Date alone chooses by the side of Greenwich, and starts a day without a midnight on the evening before.
func (m moment) placedIn(zone *time.Location) time.Time {
	if m.zoned {
		return m.Time
	}
	const beyondAnyOffset = 48 * time.Hour
	earlier := offsetOf(m.Add(-beyondAnyOffset).In(zone))
	unchanged := m.Add(-earlier).In(zone)
	later := offsetOf(unchanged)
	if later == earlier {
		return unchanged
	}
	changed := m.Add(-later).In(zone)
	if offsetOf(changed) == later {
		return changed
	}
	return unchanged
}

func offsetOf(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

// bothMoments reads a side without a zone in the zone of the other, as the first release did.
func bothMoments(a, b Value) (x, y time.Time, ok bool) {
	first, ok := a.moment()
	if !ok {
		return x, y, false
	}
	second, ok := b.moment()
	return first.placedIn(second.Location()), second.placedIn(first.Location()), ok
}

func secondsBetween(later, earlier time.Time) float64 {
	return float64(later.Unix()-earlier.Unix()) + float64(later.Nanosecond()-earlier.Nanosecond())/1e9
}

// shifted adds seconds on the wall clock, and fails if the result cannot be stored.
func (m moment) shifted(seconds float64) (Value, error) {
	moved, err := m.plus(seconds)
	if err != nil {
		return Value{}, err
	}
	v := moved.value()
	if v.isFar() {
		return Value{}, errDateRange
	}
	return v, nil
}

// plus adds seconds, and keeps the form that m was written in as far as it can.
func (m moment) plus(seconds float64) (moment, error) {
	if !(math.Abs(seconds) < MaxShift) {
		return moment{}, errDateRange
	}
	whole, fraction := math.Modf(seconds)
	m.Time = time.Unix(m.Unix()+int64(whole), int64(m.Nanosecond())+int64(math.Round(fraction*1e6))*1e3).In(m.Location())
	m.dateOnly = m.dateOnly && math.Mod(seconds, secondsPerDay) == 0
	return m, nil
}

// value spells m. One that no ISO text can hold is far: it keeps the moment beside the text, and cannot be stored.
func (m moment) value() Value {
	layout := wallLayout
	if m.zoned {
		layout = time.RFC3339Nano
	} else if m.dateOnly {
		layout = time.DateOnly
	}
	v := String(m.Format(layout))
	if m.Year() < 0 || m.Year() > 9999 {
		v.parts = &parts{far: new(m)}
	}
	return v
}

func (v Value) isFar() bool { return v.parts != nil && v.parts.far != nil }

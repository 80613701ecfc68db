package value

// A time is an instant, and one that names no zone is read in the agent's. Only whole days on bare dates follow the calendar,
// so that an invoice's date plus 30 days is a date even if the clocks change in between.

import (
	"cmp"
	"math"
	"time"
)

func (c Calculator) zone() *time.Location { return cmp.Or(c.Zone, time.UTC) }

// Instant returns the instant that v spells.
func (c Calculator) Instant(v Value) (time.Time, bool) { return v.Time(c.zone()) }

// moment reads a time that c computes with itself. A Narrow one leaves them all to Add and Sub.
func (c Calculator) moment(v Value) (moment, bool) {
	if c.Narrow || !v.IsText() {
		return moment{}, false
	}
	return v.moment()
}

func (c Calculator) instants(a, b Value) (x, y time.Time, ok bool) {
	if c.Narrow {
		return bothMoments(a, b)
	}
	first, ok := a.moment()
	if !ok {
		return x, y, false
	}
	second, ok := b.moment()
	return first.placedIn(c.zone()), second.placedIn(c.zone()), ok
}

func (c Calculator) sameMoment(a, b Value) bool {
	x, y, ok := c.instants(a, b)
	return ok && x.Equal(y)
}

// elapsed returns the seconds between two times. It is a whole number only if they are whole seconds apart,
// so that `now - then <= 365d` and `then >= now - 365d` agree to the nanosecond.
func (c Calculator) elapsed(later, earlier moment) float64 {
	if later.dateOnly && earlier.dateOnly {
		return secondsBetween(later.Time, earlier.Time)
	}
	x, y := later.placedIn(c.zone()), earlier.placedIn(c.zone())
	seconds := secondsBetween(x, y)
	if x.Nanosecond() == y.Nanosecond() || seconds != math.Trunc(seconds) {
		return seconds
	}
	rest := float64(x.Unix()-y.Unix()) - seconds + float64(x.Nanosecond()-y.Nanosecond())/1e9
	return math.Nextafter(seconds, math.Copysign(math.Inf(1), rest))
}

// move adds seconds to a time, or takes them away. The result names a zone if m does, or if it would be ambiguous without.
func (c Calculator) move(m moment, seconds Value, sign float64) (Value, error) {
	n, err := asNumber(seconds)
	if err != nil {
		return Value{}, err
	}
	moved, err := m.plus(sign * n.Float())
	if err != nil {
		return Value{}, err
	}
	if moved.zoned || moved.dateOnly {
		return moved.value(), nil
	}
	// The reading was moved as if in UTC. The instant lies as far from that as it did before.
	instant := moved.Add(m.placedIn(c.zone()).Sub(m.Time)).In(c.zone())
	moved.Time = instant.UTC().Add(offsetOf(instant))
	if !moved.placedIn(c.zone()).Equal(instant) {
		moved = moment{Time: instant.UTC(), zoned: true}
	}
	return moved.value(), nil
}

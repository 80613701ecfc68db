package history

import (
	"time"

	"github.com/agentl-dev/agentl/lang/value"
)

// mostTimes is how many times of a record or list its loose key holds. Each doubles the keys that are looked up.
// Values that differ only in later times may match, which errs on the safe side.
const mostTimes = 4

// TimeForm says how the times in a value are written. It is empty for a value that holds none.
// One instant has a loose key in each form, so two values surely differ only if both are WithZone or both WithoutZone.
type TimeForm string

// The forms of a value's times.
const (
	WithZone    TimeForm = "with zone"
	WithoutZone TimeForm = "without zone"
	MixedZones  TimeForm = "mixed"
)

// TimeForms lists them.
var TimeForms = []TimeForm{WithZone, WithoutZone, MixedZones}

func formOf(times []value.Value) TimeForm {
	withZone := 0
	for _, moment := range times {
		if moment.NamesZone() {
			withZone++
		}
	}
	switch {
	case len(times) == 0:
		return ""
	case withZone == len(times):
		return WithZone
	case withZone == 0:
		return WithoutZone
	}
	return MixedZones
}

// SurelyDistinct returns how many of some values surely differ, given how many loose keys they have in all and in each form.
// It supposes that as many of them as can be are one value in several forms.
func SurelyDistinct(all, withZone, withoutZone, mixed int64) int64 {
	timeless := all - withZone - withoutZone - mixed
	return timeless + max(withZone, withoutZone, min(mixed, 1))
}

// twins returns the loose keys of every other way to write the value's times with and without a zone.
func (o outline) twins(zone *time.Location) []string {
	if len(o.times) == 0 {
		return nil
	}
	keys := []string{o.frame}
	for _, moment := range o.times {
		spellings := append([]string{spelling(moment), spellTime(moment, zone, !moment.NamesZone())}, repeatsOf(moment, zone)...)
		var longer []string
		for _, key := range keys {
			for _, spelled := range spellings {
				longer = append(longer, withTime(key, spelled))
			}
		}
		keys = longer
	}
	// The first has every time as it is written, so it is the value's own.
	return keys[1:]
}

// repeatsOf spells the other instant that a time without a zone may be, in the hour that comes twice when the clocks go back.
func repeatsOf(moment value.Value, zone *time.Location) (spelled []string) {
	if moment.NamesZone() {
		return nil
	}
	const day = 24 * time.Hour
	instant, _ := moment.Time(zone)
	_, offset := instant.In(zone).Zone()
	for _, near := range []time.Time{instant.Add(-day), instant.Add(day)} {
		_, nearOffset := near.In(zone).Zone()
		other := instant.Add(time.Duration(offset-nearOffset) * time.Second)
		_, otherOffset := other.In(zone).Zone()
		if nearOffset != offset && otherOffset == nearOffset {
			spelled = append(spelled, other.UTC().Format(time.RFC3339Nano))
		}
	}
	return spelled
}

func withTime(key, spelled string) string {
	if key == "" {
		return spelled
	}
	return key + " " + spelled
}

// spellTime spells a time as an instant, or else as a reading of the wall clock in a zone.
func spellTime(v value.Value, zone *time.Location, asInstant bool) string {
	instant, _ := v.Time(zone)
	if asInstant {
		return instant.UTC().Format(time.RFC3339Nano)
	}
	return instant.In(zone).Format("2006-01-02T15:04:05.999999999")
}

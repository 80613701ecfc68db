package input

// A time is in the zone that its cell names, or else its column's header, or else the file's `timezone`. It is then given its offset.
// With none of the three it stays a reading of the wall clock, which the program takes to be in the agent's zone.

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/lang/value"
)

// headingZone is what a header says of its zone.
type headingZone struct {
	zone *time.Location
	// letters is an abbreviation such as PT, which only a zone from the host file can explain.
	letters string
}

var (
	offsetHeading = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:UTC|GMT) ?([+\x{2212}-]) ?(\d\d?)(?::?(\d\d))?\b`)
	})
	utcHeading = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:^|\PL)(?:UTC|GMT)(?:\PL|$)|(?:UTC|GMT)$|\(Z\)|Universal Time`)
	})
	lettersHeading = sync.OnceValue(func() *regexp.Regexp {
		const (
			americas = `[ECMP][SD]?T|(?:AK|[AHN])[SD]T|ART|BRT`
			others   = `[CEW]ES?T|[CEW]AT|A[CEW][SD]?T|NZ[SD]?T|[BGIJK]ST|SAST|MSK|WIB|(?:HK|IC|MY|PH|PK|SG|TR)T`
		)
		return regexp.MustCompile(`(?i)[(\[](` + americas + `|` + others + `)[)\]]`)
	})
	americanHeading = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[(\[](Eastern|Central|Mountain|Pacific)(?: Standard| Daylight)? Time\b`)
	})
	namedHeading = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Z][A-Za-z]+(?:/[A-Z][\w+-]+)+`) })
)

// zoneOfHeading reads `Created (UTC)`, `created_utc`, `Time (GMT-5)`, `Date (PT)` or `Date (Europe/Paris)`.
func zoneOfHeading(heading string) headingZone {
	// A name comes first, since Etc/GMT+5 lies west of Greenwich.
	if name := namedHeading().FindString(heading); name != "" {
		zone, err := time.LoadLocation(name)
		if err == nil { // `Date/Time` is none
			return headingZone{zone: zone}
		}
	}
	if offset := offsetHeading().FindStringSubmatch(heading); offset != nil {
		seconds := numberOf(offset[2])*60*60 + numberOf(offset[3])*60
		if offset[1] != "+" {
			seconds = -seconds
		}
		return headingZone{zone: time.FixedZone("", seconds)}
	}
	if utcHeading().MatchString(heading) {
		return headingZone{zone: time.UTC}
	}
	if letters := lettersHeading().FindStringSubmatch(heading); letters != nil {
		return headingZone{letters: strings.ToUpper(letters[1])}
	}
	if region := americanHeading().FindStringSubmatch(heading); region != nil {
		return headingZone{letters: region[1][:1] + "T"}
	}
	return headingZone{}
}

func isUTC(letters string) bool { return among(letters, "z", "utc", "gmt") }

// inColumnZone gives an ISO time that has no offset that of its column. It leaves any other value as it is, and so a day with no time.
func (c *cellReader) inColumnZone(i int, cell value.Value) (value.Value, error) {
	if c.zones == nil {
		return cell, nil
	}
	heading := c.zones[i]
	zone := cmp.Or(heading.zone, c.layout.Timezone)
	if zone == nil && heading.letters == "" || !isWallTime(cell) {
		return cell, nil
	}
	if zone == nil && !goesBy(c.layout.zone(), heading.letters, cell) {
		return value.Value{}, c.unknownZone("stands under a header that names", heading.letters)
	}
	if zone == nil {
		return cell, nil
	}
	instant, _ := cell.Time(zone)
	return withOffset(cell, instant), nil
}

func isWallTime(cell value.Value) bool {
	text := cell.Str()
	return cell.IsTime() && len(text) > len(time.DateOnly) && !strings.ContainsAny(text[len(time.DateOnly):], "Z+-")
}

// withOffset keeps the reading of the clock as it is, so that the time still equals what was read before its zone was known.
func withOffset(wall value.Value, instant time.Time) value.Value {
	asIfUTC, _ := wall.Time(time.UTC)
	offset := time.FixedZone("", int(asIfUTC.Sub(instant).Seconds()))
	return value.String(wall.Str() + instant.In(offset).Format("Z07:00"))
}

// goesBy reports whether a zone has these letters in summer or in winter. A header may leave the season out, as PT does.
func goesBy(zone *time.Location, letters string, around value.Value) bool {
	instant, _ := around.Time(zone)
	for _, month := range []time.Month{time.January, time.July} {
		name, _ := time.Date(instant.Year(), month, 1, 0, 0, 0, 0, zone).Zone()
		if name == letters || len(name) > 2 && name[:len(name)-2]+"T" == letters {
			return true
		}
	}
	return false
}

// inNamedZone reads a time that ends in letters such as CST. Those name several zones, so they must be the file's own at that time.
func (c *cellReader) inNamedZone(wall value.Value, letters string) (value.Value, error) {
	zone := c.layout.zone()
	instant, _ := wall.Time(zone)
	// In the hour that the clocks repeat, the letters tell the second reading from the first.
	for _, candidate := range []time.Time{instant, instant.Add(time.Hour)} {
		name, _ := candidate.In(zone).Zone()
		if name == letters && candidate.In(zone).Hour() == instant.In(zone).Hour() {
			return withOffset(wall, candidate), nil
		}
	}
	return value.Value{}, c.unknownZone("ends in", letters)
}

func (c *cellReader) unknownZone(how, letters string) error {
	if c.layout.Timezone != nil {
		return fmt.Errorf("%s the zone %s, which %s is not in at that time", how, letters, c.layout.Timezone)
	}
	return fmt.Errorf(`%s the zone %s, and such letters can mean several; add the zone to %s, as in timezone = "America/New_York"`,
		how, letters, c.layout.entry())
}

// zone returns that of the file's times which name none.
func (l *Layout) zone() *time.Location { return cmp.Or(l.Timezone, l.agentZone, time.UTC) }

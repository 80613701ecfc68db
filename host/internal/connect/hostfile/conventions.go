package hostfile

import (
	"io"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agentl-dev/agentl/lang/source"
)

// Conventions say how a file was written, where the file cannot show that itself. The zero value goes by the file.
type Conventions struct {
	Decimal byte // '.' or ','
	Dates   DateOrder
	// Timezone is that of the times which name none. Without it they are in the agent's.
	Timezone *time.Location
	// Encoding is nil for UTF-8.
	Encoding encoding.Encoding
	// ShortYearsFrom starts the hundred years in which a year of two digits lies. Without it, such a year is refused.
	ShortYearsFrom int
	// UnixTime is the unit of a time that is written as a number. Without it, such a time is refused.
	UnixTime TimeUnit
	// InDollars says that no name, title or note in the file gives another currency, though one may seem to.
	InDollars bool
}

// DateOrder says how 03/04/2027 is read. The zero DateOrder goes by the file.
type DateOrder string

// The orders. YearFirst matters only to a year of two digits, since a longer one shows where it stands.
const (
	DayFirst   DateOrder = "day-first"
	MonthFirst DateOrder = "month-first"
	YearFirst  DateOrder = "year-first"
)

// TimeUnit is what a Unix time counts.
type TimeUnit string

// The units.
const (
	Seconds      TimeUnit = "seconds"
	Milliseconds TimeUnit = "milliseconds"
)

// Decoder turns the bytes of a file into UTF-8. A byte-order mark prevails over the Encoding.
func (c Conventions) Decoder(raw io.Reader) io.Reader {
	if c.Encoding == nil {
		return source.Decoder(raw)
	}
	return transform.NewReader(raw, unicode.BOMOverride(c.Encoding.NewDecoder()))
}

func (c *Conventions) decodeConventions(t *table) {
	if mark := t.oneOf(t.take("decimal"), "", ".", ","); mark != "" {
		c.Decimal = mark[0]
	}
	c.Dates = DateOrder(t.oneOf(t.take("dates"), "", string(DayFirst), string(MonthFirst), string(YearFirst)))
	if zone := t.take("timezone"); zone != nil {
		c.Timezone = t.timezone(zone)
	}
	c.Encoding = t.encoding(t.take("encoding"))
	c.ShortYearsFrom = t.year(t.take("short_years_from"))
	c.UnixTime = TimeUnit(t.oneOf(t.take("unix_time"), "", string(Seconds), string(Milliseconds)))
	c.decodeCurrency(t)
}

// decodeCurrency reads the one convention that a service's reply may need too.
func (c *Conventions) decodeCurrency(t *table) {
	c.InDollars = t.oneOf(t.take("currency"), "", "USD") != ""
}

// checkTimeKeys refuses the keys that a JSON sensor would ignore, since its fields have no types.
func (b *Binding) checkTimeKeys(t *table, file *node) {
	isJSON := b.extension() == ".json" || b.extension() == ".jsonl"
	if isJSON && (b.Cells.Timezone != nil || b.Cells.UnixTime != "" || b.Cells.ShortYearsFrom != 0) {
		t.fail(file.place, "write its times as 2027-01-31T09:30Z, or save it as .csv",
			"`timezone`, `unix_time` and `short_years_from` have no effect on a sensor's JSON")
	}
}

// encoding reads a name that browsers know.
func (d *decoder) encoding(n *node) encoding.Encoding {
	name := d.word(n, "utf-8")
	found, err := htmlindex.Get(name)
	if err != nil || found == encoding.Replacement {
		d.fail(n.place, `write a name such as "windows-1252", "macintosh", "shift_jis" or "utf-16le"`, "there is no encoding `%s`", name)
		return nil
	}
	if found == unicode.UTF8 {
		return nil // its decoder would replace the bytes that are not UTF-8, where they must be refused
	}
	return found
}

func (d *decoder) year(n *node) int {
	const earliest, latest = 1000, 9900
	faults := len(d.faults)
	year := d.count(n, 0)
	if n != nil && len(d.faults) == faults && (year < earliest || year > latest) {
		d.fail(n.place, "with 1970, the year 70 is 1970 and 69 is 2069", "`%s` must be a year of four digits", n.key)
	}
	return year
}

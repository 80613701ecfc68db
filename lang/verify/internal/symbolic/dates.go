package symbolic

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// In seconds: the years 2 and 9998, between which a date can be stored, and what the clock may show.
const (
	earliest, latest       = -62_104_060_800, 253_339_228_800
	clockStarts, clockEnds = 0, 32_503_680_000 // 1970 to 3000
)

// ScenarioEpoch is the Monday with which the clock of a counterexample starts.
var ScenarioEpoch = time.Unix(1_893_974_400, 0).UTC()

// date returns a new string that spells a date or a time.
func (a *Algebra) date() *Atom {
	t := kindTraits(KindsOf(value.KindString))
	t.moment, t.size, t.word = True, a.Int(0), a.Variable(wholeGrain)
	return a.atom(Atom{kinds: KindsOf(value.KindString), traits: t})
}

// InZone sets the zone in which a time that names none is read. It must be called before any value is made. Nil is UTC.
func (a *Algebra) InZone(zone *time.Location) {
	a.calculator.Zone, a.drift = zone, driftOf(cmp.Or(zone, time.UTC))
}

// TimeZone returns what InZone has set.
func (a *Algebra) TimeZone() *time.Location { return a.calculator.Zone }

// driftOf returns the difference between the largest offset that a zone has had and the smallest.
func driftOf(zone *time.Location) int64 {
	const rulesRepeatFrom = 2100
	least, most := math.MaxInt, math.MinInt
	for at := time.Unix(earliest, 0).In(zone); ; {
		_, offset := at.Zone()
		least, most = min(least, offset), max(most, offset)
		_, end := at.ZoneBounds()
		if end.IsZero() || end.Year() > rulesRepeatFrom {
			return int64(most - least)
		}
		// At the turn of a leap year, the end that ZoneBounds reports may not lie ahead.
		at = at.Add(time.Hour)
		if end.After(at) {
			at = end
		}
	}
}

// dateAt returns a new date that the program has computed.
func (a *Algebra) dateAt(instant *solver.Term) *Atom {
	date := a.date()
	date.computed = true
	a.results[operation{"instant", date, nil}] = outcome{Value: only(a.number(value.KindReal, instant))}
	return date
}

// Clock returns a new reading of `clock.now` if zoned is true, and otherwise of any time or date that the clock may show.
func (a *Algebra) Clock(zoned bool) Value {
	now, from, to := a.date(), a.Int(clockStarts), a.Int(clockEnds)
	if a.Hopeful {
		from = a.instantOf(value.String(ScenarioEpoch.Format(time.DateOnly)))
		to = from
	}
	now.zoned = zoned
	a.ConstrainVariable(a.instant(now), a.Between(from, a.instant(now), to))
	return only(now)
}

// DayOf says that one new reading from Clock is the start of the day on which another falls.
func (a *Algebra) DayOf(date, now Value) {
	const day = 24 * 60 * 60
	if a.Hopeful {
		return // its clock stands still
	}
	start := a.instant(date.Cases[0].Atom)
	passed := a.Sub(a.instant(now.Cases[0].Atom), start)
	a.ConstrainVariable(start, a.And(a.AtMost(a.Int(0), passed), a.Less(passed, a.Int(day+a.drift))))
}

// NoEarlier says that a new reading from Clock is not before an earlier one.
func (a *Algebra) NoEarlier(reading, earlier Value) {
	if a.Hopeful {
		return // its clock stands still
	}
	now := a.instant(reading.Cases[0].Atom)
	for _, c := range earlier.Cases {
		a.ConstrainVariable(now, a.Implies(a.And(c.When, a.traitsOf(c.Atom).moment), a.AtMost(a.instant(c.Atom), now)))
	}
}

// instant is the Unix time of a date.
func (a *Algebra) instant(x *Atom) *solver.Term {
	if x.constant.IsTime() {
		return a.instantOf(x.constant)
	}
	return a.remember(operation{"instant", x.origin(), nil}, func() outcome {
		kind := value.KindReal
		if a.Hopeful {
			kind = value.KindInt
		}
		return outcome{Value: only(a.quantity(kind, nil, nil))}
	}).Cases[0].Atom.term
}

func (a *Algebra) instantOf(v value.Value) *solver.Term {
	t, _ := a.calculator.Instant(v)
	return a.Add(a.Int(t.Unix()), a.Number(big.NewRat(int64(t.Nanosecond()), int64(time.Second))))
}

// loosely returns a term that is within a margin of x, or x itself if a run is sought and nothing proved.
func (a *Algebra) loosely(x *solver.Term, margin *big.Rat) *solver.Term {
	if a.Hopeful || margin.Sign() == 0 {
		return x
	}
	near := a.Variable(nil)
	a.ConstrainVariable(near, a.within(near, x, margin))
	return near
}

// calendarDrift is how far reckoning with these dates can be from reckoning with their instants. Whole days on
// bare dates follow the calendar, and so are longer or shorter when the clocks change.
func (a *Algebra) calendarDrift(dates ...*Atom) *big.Rat {
	if slices.ContainsFunc(dates, func(x *Atom) bool { return x.origin().zoned }) {
		return new(big.Rat)
	}
	return big.NewRat(a.drift, 1)
}

// elapsed is the difference of two dates. It is rounded, but never onto or past a whole second.
func (a *Algebra) elapsed(x, y *Atom) outcome {
	exact := a.loosely(a.Sub(a.instant(x), a.instant(y)), a.calendarDrift(x, y))
	if a.Hopeful {
		return outcome{Value: only(a.number(value.KindReal, exact))}
	}
	seconds, floor := a.quantity(value.KindReal, nil, nil), a.Variable(wholeGrain)
	inside := func(t *solver.Term) Formula { return a.And(a.Less(floor, t), a.Less(t, a.Add(floor, a.Int(1)))) }
	onTheSecond := a.And(a.Equal(exact, floor), a.Equal(seconds.term, floor))
	a.ConstrainVariable(seconds.term, a.Or(onTheSecond, a.And(inside(exact), inside(seconds.term))))
	return outcome{Value: only(seconds)}
}

// moved is a date plus or minus some seconds.
func (a *Algebra) moved(op ast.Op, from, seconds *Atom) outcome {
	by, margin := a.traitsOf(seconds), a.calendarDrift(from)
	if size := by.size.Constant(); by.integer != True && (size == nil || !size.IsInt()) {
		margin.Add(margin, big.NewRat(1, 1000)) // a fraction of a second is rounded
	}
	date := a.dateAt(a.loosely(a.term(op, a.instant(from), by.size), margin))
	date.zoned = from.origin().zoned
	possible := a.All(a.nonFinite(by).Not(), a.Less(a.Int(-value.MaxShift), by.size), a.Less(by.size, a.Int(value.MaxShift)))
	return outcome{only(date), possible.Not()}
}

// mayBeFar returns the condition under which a computed date is past the years that can be stored.
func (a *Algebra) mayBeFar(x *Atom) Formula {
	return a.And(a.Between(a.Int(earliest), a.instant(x), a.Int(latest)).Not(), a.guess("far", x, nil))
}

// witnessDate spells the instant that a model gives a date, or any date if nothing depends on that.
func (a *Algebra) witnessDate(m *solver.Model, x *Atom) string {
	known, ok := a.results[operation{"instant", x.origin(), nil}]
	if !ok {
		return ScenarioEpoch.Format(time.DateOnly)
	}
	exact, _ := m.Value(known.Cases[0].Atom.term).Float64()
	seconds, fraction := math.Modf(min(max(exact, earliest), latest))
	at := time.Unix(int64(seconds), int64(math.Round(fraction*1e6))*1e3).In(cmp.Or(a.calculator.Zone, time.UTC))
	for _, layout := range [...]string{time.DateOnly, "2006-01-02T15:04:05.999999"} {
		if read, _ := a.calculator.Instant(value.String(at.Format(layout))); read.Equal(at) {
			return at.Format(layout)
		}
	}
	return at.UTC().Format(time.RFC3339Nano)
}

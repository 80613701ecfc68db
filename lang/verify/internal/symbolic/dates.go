package symbolic

import (
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// In seconds: the widest offset of a zone, the years 2 and 9998, between which a date can be moved, and what the clock may show.
const (
	widestOffset           = 25 * 60 * 60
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

// Clock returns a new reading of the clock.
func (a *Algebra) Clock() Value {
	now, from, to := a.date(), int64(clockStarts), int64(clockEnds)
	if a.Hopeful {
		from, to = ScenarioEpoch.Unix(), ScenarioEpoch.Unix()
	}
	a.ConstrainVariable(a.instant(now), a.Between(a.Int(from), a.instant(now), a.Int(to)))
	return only(now)
}

// instant is the Unix time of a date, with one that has no zone read in UTC.
func (a *Algebra) instant(x *Atom) *solver.Term {
	if t, ok := x.constant.Time(time.UTC); ok {
		return a.Int(t.Unix())
	}
	return a.remember(operation{"instant", x.origin(), nil}, func() outcome {
		return outcome{Value: only(a.quantity(value.KindInt, nil, nil))}
	}).Cases[0].Atom.term
}

// tie holds a variable within slack of a term where cond holds, or at it if a run is sought and nothing proved.
func (a *Algebra) tie(cond Formula, variable, to *solver.Term, slack int64) {
	if a.Hopeful {
		slack = 0
	}
	a.ConstrainVariable(variable, a.Implies(cond, a.Between(a.Int(-slack), a.Sub(variable, to), a.Int(slack))))
}

// interval is how much later x is than y. A time without a zone takes that of the other side, so the order of
// times is not quite transitive, and each pair has an interval of its own, within an offset of their instants.
func (a *Algebra) interval(x, y *Atom) *solver.Term {
	x, y = x.origin(), y.origin()
	switch {
	case x == y:
		return a.Int(0)
	case x.id > y.id:
		return a.Sub(a.Int(0), a.interval(y, x))
	}
	return a.remember(operation{"interval", x, y}, func() outcome {
		between := a.quantity(value.KindReal, nil, nil)
		a.tie(a.bothDates(x, y), between.term, a.Sub(a.instant(x), a.instant(y)), widestOffset+1)
		return outcome{Value: only(between)}
	}).Cases[0].Atom.term
}

func (a *Algebra) bothDates(x, y *Atom) Formula {
	return a.And(a.traitsOf(x).moment, a.traitsOf(y).moment)
}

// elapsed is the difference of two dates.
func (a *Algebra) elapsed(x, y *Atom) outcome {
	seconds := a.quantity(value.KindReal, nil, nil)
	a.tie(a.bothDates(x, y), seconds.term, a.interval(x, y), 1)
	return outcome{Value: only(seconds)}
}

// moved is a date plus or minus some seconds.
func (a *Algebra) moved(op ast.Op, from, seconds *Atom) outcome {
	const rounding = 2
	by, date := a.traitsOf(seconds), a.date()
	exact := a.linear(op, a.instant(from), by.size)
	a.tie(a.traitsOf(from).moment, a.instant(date), exact, rounding)
	safe := a.And(a.nonFinite(by).Not(), a.Between(a.Int(earliest), exact, a.Int(latest)))
	return outcome{only(date), a.And(safe.Not(), a.Choice())}
}

// witnessDate spells the instant that a model gives a date, or any date if nothing depends on that.
func (a *Algebra) witnessDate(m *solver.Model, x *Atom) string {
	at := ScenarioEpoch
	if known, ok := a.results[operation{"instant", x.origin(), nil}]; ok {
		seconds, _ := m.Value(known.Cases[0].Atom.term).Float64()
		at = time.Unix(int64(min(max(seconds, earliest), latest)), 0).UTC()
	}
	if at.Equal(at.Truncate(24 * time.Hour)) {
		return at.Format(time.DateOnly)
	}
	return at.Format("2006-01-02T15:04:05")
}

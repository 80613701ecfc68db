package symbolic

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// maxShown bounds the length of a list or a text in a witness.
const maxShown = 1000

// Witness returns a concrete value that v may have under a model. Where the formulas allow more than
// a run does there may be none, and the result only comes near: whoever reports it must try it first.
func (a *Algebra) Witness(m *solver.Model, v Value) value.Value {
	for _, c := range v.Cases {
		if m.Holds(c.When) {
			return a.witness(m, c.Atom)
		}
	}
	return value.Value{}
}

func (a *Algebra) witness(m *solver.Model, x *Atom) value.Value {
	if x.constant.Defined() {
		return x.constant
	}
	t := a.traitsOf(x)
	size := m.Value(t.size)
	// A number that the query left free is 0, which its range may not hold.
	if x.low != nil && size.Cmp(x.low.Constant()) < 0 {
		size = x.low.Constant()
	} else if x.high != nil && size.Cmp(x.high.Constant()) > 0 {
		size = x.high.Constant()
	}
	switch {
	case m.Holds(t.money):
		micros := new(big.Rat).Quo(size, moneyGrain)
		return value.Amount(value.Money(new(big.Int).Quo(micros.Num(), micros.Denom()).Int64()))
	case m.Holds(a.plainly(t)):
		return numberOf(size, m.Holds(t.integer), m.Holds(t.exact))
	case m.Holds(t.boolean):
		return value.Bool(size.Sign() != 0)
	case m.Holds(t.symbol):
		return value.Symbol(a.fittingText(m, x, a.witnessText(m, x, size)))
	case m.Holds(t.str):
		return value.String(a.fittingText(m, x, a.witnessText(m, x, size)))
	case m.Holds(t.gathered):
		return value.Gather(a.witnessItems(m, x)...)
	case m.Holds(t.list):
		return value.List(a.witnessItems(m, x)...)
	case m.Holds(t.record):
		return a.witnessRecord(m, x)
	}
	return value.Null()
}

func numberOf(size *big.Rat, integer, exact bool) value.Value {
	if integer && size.IsInt() && size.Num().IsInt64() && (exact || size.Num().BitLen() > 43) {
		return value.Int(size.Num().Int64())
	}
	x, _ := size.Float64()
	if _, converts := value.Real(x).AsMoney(); converts && !exact {
		const belowAMillionth = 1e-7
		x += belowAMillionth
	}
	return value.Real(x)
}

func (a *Algebra) witnessText(m *solver.Model, x *Atom, size *big.Rat) string {
	t := a.traitsOf(x)
	word := m.Value(t.word).Num().Int64()
	if word >= 1 && word <= int64(len(a.spellings)) {
		text := a.spellings[word-1]
		if m.Holds(a.sameText(x, a.Constant(value.String(text)).Cases[0].Atom)) {
			return text
		}
	}
	switch length := a.witnessLength(m, x); {
	case m.Holds(t.numeral):
		return numberOf(size, size.IsInt(), m.Holds(t.exact)).String()
	case m.Holds(t.priced):
		return "$" + size.FloatString(2)
	case m.Holds(t.level):
		rank, _ := size.Float64()
		name := value.Level(min(max(rank, 0), float64(value.LevelUnset))).String()
		if a.words[name] != 0 {
			// The text is not that constant, or it would have been chosen above.
			return name[:1] + strings.ToLower(name[1:])
		}
		return name
	case m.Holds(t.moment):
		return a.witnessDate(m, x)
	case m.Holds(t.falsy):
		return "Unknown"
	case length > 0:
		return strings.Repeat("x", length)
	case word == 0:
		return "other"
	}
	return fmt.Sprintf("other_%d", uint16(word))
}

func (a *Algebra) witnessLength(m *solver.Model, x *Atom) int {
	if x.traits.length == nil {
		return len(x.items)
	}
	return int(min(max(m.Value(x.traits.length).Num().Int64(), 0), maxShown))
}

// Plain returns the condition under which v, as far as the cone looks at it, is a value that a person
// would think of: a moderate number or amount, a word or a list, and no number in disguise.
func (a *Algebra) Plain(cone solver.Support, v Value) Formula {
	plain := True
	for _, c := range v.Cases {
		x := c.Atom
		if x.constant.Defined() || !a.touches(cone, x) {
			continue
		}
		t := a.traitsOf(x)
		odd := a.Any(t.boolean, t.money, a.null(t), t.numeral, t.priced, t.exact.Not(), a.nonFinite(t))
		if usedAsList := t.length != nil || x.sought != nil; x.whole == nil || !usedAsList {
			odd = a.Or(odd, t.gathered)
		}
		if x.term != nil {
			odd = a.And(t.real, t.exact.Not())
		}
		if a.touchesUses(cone, x) {
			odd = a.Any(odd, a.text(t).Not(), t.moment, t.level, a.doubtedText(cone, x))
		}
		odd = a.Or(odd, a.And(a.Less(a.Int(0), t.size), a.Less(t.size, a.termOf(value.Amount(value.Cent)))))
		for _, f := range x.fields {
			odd = a.Or(odd, a.Plain(cone, f.value).Not())
			if strings.Contains(f.name, ".") {
				odd = a.Or(odd, t.list) // in `order.lines.price`, the lines are the list
			}
			if f.name == a.elementName(0) {
				// A witness has the elements of a list, and not those of a record that is gone through.
				odd = a.Or(odd, t.record)
			}
		}
		plain = a.All(plain, a.And(c.When, odd).Not(), a.Between(a.Int(-moderate), t.size, a.Int(moderate)))
	}
	return plain
}

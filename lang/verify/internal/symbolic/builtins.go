package symbolic

import (
	"math/big"
	"strconv"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

type unaryOp func(value.Calculator, value.Value) (value.Value, error)

// unary lifts an operation on one atom, with its exact form for constants.
func (a *Algebra) unary(name string, v Value, exact unaryOp, op func(*ways, *Atom, *traits)) outcome {
	return a.apply(name, v, a.Constant(value.Null()), func(x, _ *Atom) outcome {
		if x.constant.Defined() {
			return a.folded(exact(a.calculator, x.constant))
		}
		w := ways{union: union{Algebra: a}}
		op(&w, x, a.traitsOf(x))
		return w.outcome()
	})
}

// opposite adds the ways of -x, which is exact for reals too.
func (w *ways) opposite(when Formula, x *Atom, t *traits) {
	stepped := func(kind value.Kind) func() outcome {
		return func() outcome { return w.computed(kind, w.Sub(w.Int(0), w.stepped(kind, x).term)) }
	}
	w.way(w.And(when, t.money), stepped(value.KindMoney))
	w.way(w.And(when, w.integral(t)), stepped(value.KindInt))
	w.way(w.All(when, w.reads(t), w.integral(t).Not()), func() outcome {
		finite := only(w.number(value.KindReal, w.Sub(w.Int(0), t.size)))
		return outcome{Value: w.Choose(w.nonFinite(t), w.Wild(KindsOf(value.KindReal)), finite)}
	})
}

func (a *Algebra) negative(v Value) outcome {
	return a.unary("neg", v, value.Calculator.Neg, func(w *ways, x *Atom, t *traits) { w.opposite(True, x, t) })
}

func (a *Algebra) absolute(v Value) outcome {
	return a.unary("abs", v, value.Calculator.Abs, func(w *ways, x *Atom, t *traits) {
		sized, below := a.Or(a.plainly(t), t.money), a.Less(t.size, a.Int(0))
		w.opposite(a.And(sized, below), x, t)
		w.way(a.And(sized, below.Not()), func() outcome { return outcome{Value: only(x)} })
	})
}

func (a *Algebra) round(v Value) outcome {
	return a.unary("round", v, value.Calculator.Round, func(w *ways, x *Atom, t *traits) {
		w.way(t.integer, func() outcome { return outcome{Value: only(a.stepped(value.KindInt, x))} })
		w.way(a.And(t.real, a.nonFinite(t).Not()), func() outcome { return a.computed(value.KindInt, a.nearest(t.size, wholeGrain)) })
		w.way(t.money, func() outcome { return a.computed(value.KindMoney, a.nearest(t.size, wholeGrain)) })
	})
}

func (a *Algebra) roundTo(v, digits Value) outcome {
	return a.apply("round to", v, digits, func(x, y *Atom) outcome {
		if x.constant.Defined() && y.constant.Defined() {
			return a.folded(a.calculator.RoundTo(x.constant, y.constant))
		}
		w, t := ways{union: union{Algebra: a}}, a.traitsOf(x)
		if places := y.constant.Int(); y.constant.Kind() == value.KindInt && -maxPlaces <= places && places <= maxPlaces {
			w.roundToPlaces(x, t, places)
			return w.outcome()
		}
		// With unknown digits only the kind is known. Rounding can take an integer or an amount past what can be stored.
		someOf := func(kind value.Kind) func() outcome {
			return func() outcome { return a.computed(kind, a.quantity(kind, nil, nil).term) }
		}
		wholeDigits := a.traitsOf(y).integer
		w.way(a.And(t.integer, wholeDigits), someOf(value.KindInt))
		w.way(a.And(t.money, wholeDigits), someOf(value.KindMoney))
		w.way(a.And(t.real, wholeDigits), func() outcome { return a.opaque(value.KindReal) })
		return w.outcome()
	})
}

// maxPlaces is the most decimals that an amount has, and that a moderate real is certain to hold.
const maxPlaces = 6

func (w *ways) roundToPlaces(x *Atom, t *traits, places int64) {
	grain, _ := new(big.Rat).SetString("1e" + strconv.FormatInt(-places, 10))
	w.way(t.money, func() outcome { return w.computed(value.KindMoney, w.nearest(t.size, grain)) })
	w.way(t.integer, func() outcome {
		if places >= 0 {
			return outcome{Value: only(w.stepped(value.KindInt, x))}
		}
		return w.computed(value.KindInt, w.nearest(t.size, grain))
	})
	w.way(t.real, func() outcome {
		// A real that looks like a half is a little more or less than one, and so may go either way.
		rounded := only(w.number(value.KindReal, w.near(t.size, grain)))
		large := w.Wild(KindsOf(value.KindReal))
		size, finite := w.traitsOf(large.Cases[0].Atom), w.nonFinite(t).Not()
		size.nan, size.infinite = w.And(size.nan, finite.Not()), w.And(size.infinite, finite.Not())
		w.ConstrainVariable(size.size, w.Implies(finite, w.And(
			w.Implies(w.Less(w.Int(moderate), t.size), w.AtMost(w.Int(moderate), size.size)),
			w.Implies(w.Less(t.size, w.Int(-moderate)), w.AtMost(size.size, w.Int(-moderate))))))
		return outcome{Value: w.Choose(w.And(finite, w.small(t.size)), rounded, large)}
	})
}

// extreme is `min` when better is <, and `max` when it is >.
func (a *Algebra) extreme(better ast.Op, values []Value) outcome {
	if len(values) > 1 {
		return a.bestOf(better, values)
	}
	return a.apply("best "+better.String(), values[0], a.Constant(value.Null()), func(x, _ *Atom) outcome {
		if items, ok := a.itemsOf(x); ok {
			return a.bestOf(better, items)
		}
		result := a.opaque(value.KindInt, value.KindReal, value.KindMoney, value.KindString, value.KindSymbol)
		result.fault = a.Or(result.fault, a.traitsOf(x).list.Not())
		return result
	})
}

func (a *Algebra) bestOf(better ast.Op, values []Value) outcome {
	if len(values) == 0 {
		return outcome{fault: True}
	}
	best, works := values[0], True
	for _, v := range values {
		wins, loses := a.Order(better, v, best)
		fit := a.where(v, func(x *Atom) Formula {
			t := a.traitsOf(x)
			return a.Any(a.plainly(t), t.money, t.moment)
		})
		best, works = a.Choose(wins, v, best), a.All(works, fit, a.Or(wins, loses))
	}
	return outcome{best.Certain(), works.Not()}
}

package symbolic

import (
	"math"
	"math/big"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// outcome is the result of an operation that can fail. Its Value means nothing where it does.
type outcome struct {
	Value
	fault Formula
}

func (a *Algebra) remember(key operation, compute func() outcome) outcome {
	result, ok := a.results[key]
	if !ok {
		result = compute()
		a.results[key] = result
	}
	return result
}

func (a *Algebra) folded(v value.Value, err error) outcome {
	switch {
	case err != nil:
		return outcome{fault: True}
	case v.Storable() == nil:
		return outcome{Value: a.Constant(v)}
	case v.IsText():
		return outcome{Value: only(a.dateAt(a.instantOf(v)))}
	}
	size, _ := v.Exact()
	return a.computed(v.WholeKind(), a.Number(size))
}

// ways gathers the ways in which an operation can go. They exclude each other, and it fails in all others.
type ways struct {
	union
	works Formula
}

func (w *ways) way(when Formula, compute func() outcome) {
	if when != False {
		result := compute()
		when = w.And(when, result.fault.Not())
		w.add(when, result.Value)
		w.works = w.Or(w.works, when)
	}
}

func (w *ways) outcome() outcome { return outcome{w.value(True), w.works.Not()} }

// apply lifts an operation on atoms to values. An undefined operand makes it fail.
func (a *Algebra) apply(name string, x, y Value, op func(x, y *Atom) outcome) outcome {
	const maxOperands = 4 * maxTerms
	// A sum that a loop adds to under an IF gains a case in each turn.
	x, y = a.compact(x), a.compact(y)
	tooMany := func() bool { return unknowns(x)*len(y.Cases) > maxOperands || unknowns(y)*len(x.Cases) > maxOperands }
	if tooMany() {
		x, y = a.compactPast(1, x), a.compactPast(1, y)
	}
	if tooMany() {
		return a.remember(operation{name: name + x.Key() + "," + y.Key()}, func() outcome {
			return op(a.Wild(AnyKind).Cases[0].Atom, a.Wild(AnyKind).Cases[0].Atom)
		}).orUndefined(a, x, y)
	}
	all, fault := union{Algebra: a}, a.And(x.Defined, y.Defined).Not()
	a.pairs(x, y, func(when Formula, x, y *Atom) {
		result := a.remember(operation{name, x, y}, func() outcome { return op(x, y) })
		all.add(when, result.Value)
		fault = a.Or(fault, a.And(when, result.fault))
	})
	return outcome{a.compact(all.value(True)), fault}
}

func (o outcome) orUndefined(a *Algebra, x, y Value) outcome {
	return outcome{o.Value, a.Or(o.fault, a.And(x.Defined, y.Defined).Not())}
}

func unknowns(v Value) int { return len(v.Cases) - len(v.Constants()) }

// maxTerms is how many terms of one kind a value holds before they are given one name.
const maxTerms = 12

// compact keeps a sum from doubling its cases at every branch. It loses nothing.
func (a *Algebra) compact(v Value) Value { return a.compactPast(maxTerms, v) }

// compactPast gives one name to the terms of a kind, where there are more than so many.
func (a *Algebra) compactPast(most int, v Value) Value {
	if len(v.Cases) <= most {
		return v
	}
	for _, kind := range [...]value.Kind{value.KindInt, value.KindMoney} {
		var terms []Case
		rest := union{Algebra: a}
		for _, c := range v.Cases {
			if c.Atom.kinds == KindsOf(kind) && (c.Atom.term != nil || c.Atom.constant.Defined() && len(v.Cases) > maxConstants) {
				terms = append(terms, c)
			} else {
				rest.cases = append(rest.cases, c)
			}
		}
		if len(terms) > most {
			name, some := a.quantity(kind, nil, nil), False
			for _, c := range terms {
				a.ConstrainVariable(name.term, a.Implies(c.When, a.Equal(name.term, a.traitsOf(c.Atom).size)))
				some, name.computed = a.Or(some, c.When), name.computed || c.Atom.computed
			}
			rest.add(some, only(name))
			v = rest.value(v.Defined)
		}
	}
	return v
}

// opaque is a result of which only the kinds are known, and which may fail.
func (a *Algebra) opaque(kinds ...value.Kind) outcome {
	return outcome{a.Wild(KindsOf(kinds...)), a.Choice()}
}

var exactOps = [...]func(c value.Calculator, x, y value.Value) (value.Value, error){
	ast.Add: value.Calculator.Add, ast.Sub: value.Calculator.Sub, ast.Mul: value.Calculator.Mul, ast.Div: value.Calculator.Div,
}

func (a *Algebra) arithmetic(op ast.Op, x, y Value) outcome {
	a.shareLimit(x)
	a.shareLimit(y)
	return a.apply(op.String(), x, y, func(x, y *Atom) outcome {
		if x.constant.Defined() && y.constant.Defined() {
			return a.folded(exactOps[op](a.calculator, x.constant, y.constant))
		}
		s, t := a.traitsOf(x), a.traitsOf(y)
		w := ways{union: union{Algebra: a}}
		numbers, integers := a.And(a.reads(s), a.reads(t)), a.And(a.integral(s), a.integral(t))
		switch op {
		case ast.Add, ast.Sub:
			w.way(a.byMoney(s, t), func() outcome { return a.exactly(op, value.KindMoney, x, y) })
			w.way(a.And(s.moment, a.reads(t)), func() outcome { return a.moved(op, x, y) })
			if op == ast.Add {
				w.way(a.And(t.moment, a.reads(s)), func() outcome { return a.moved(op, y, x) })
			} else {
				w.way(a.And(s.moment, t.moment), func() outcome { return a.elapsed(x, y) })
			}
		case ast.Mul:
			w.way(a.And(s.money, a.reads(t)), func() outcome { return a.scaled(op, x, y) })
			w.way(a.And(t.money, a.reads(s)), func() outcome { return a.scaled(op, y, x) })
		default:
			divisor := a.Or(t.nan, a.zero(t).Not())
			w.way(a.All(divisor, s.money, a.reads(t)), func() outcome { return a.scaled(op, x, y) })
			numbers, integers = a.And(divisor, a.Or(numbers, a.And(s.money, t.money))), False
		}
		w.way(integers, func() outcome { return a.exactly(op, value.KindInt, x, y) })
		w.way(a.And(numbers, integers.Not()), func() outcome { return outcome{Value: a.rounded(op, x, y)} })
		result := w.outcome()
		a.boundByLimits(op, x, y, result.Value)
		return result
	})
}

// Sum returns x + y, for integers or amounts that are far too small to overflow.
func (a *Algebra) Sum(x, y Value) Value { return a.arithmetic(ast.Add, x, y).Value }

// Increment is Sum with 1.
func (a *Algebra) Increment(n Value) Value { return a.Sum(n, a.Constant(value.Int(1))) }

// term returns x op y exactly. A quotient means nothing where y is zero.
func (a *Algebra) term(op ast.Op, x, y *solver.Term) *solver.Term {
	switch {
	case op == ast.Add:
		return a.Add(x, y)
	case op == ast.Sub:
		return a.Sub(x, y)
	case op == ast.Mul:
		return a.Product(x, y)
	case y.Constant() == nil:
		quotient := a.Variable(nil)
		a.ConstrainVariable(quotient, a.Or(a.Equal(y, a.Int(0)), a.Equal(a.Product(quotient, y), x)))
		return quotient
	case y.Constant().Sign() == 0:
		return y
	}
	return a.Scale(x, new(big.Rat).Inv(y.Constant()))
}

func (a *Algebra) exactly(op ast.Op, kind value.Kind, x, y *Atom) outcome {
	return a.computed(kind, a.term(op, a.stepped(kind, x).term, a.stepped(kind, y).term))
}

// computed returns a term as an integer or an amount, which may be too large to be stored.
func (a *Algebra) computed(kind value.Kind, term *solver.Term) outcome {
	x := a.number(kind, term)
	x.computed = true
	return outcome{Value: only(x)}
}

// mayBeWide reports whether x may be an integer or an amount that is too large to be stored.
func (x *Atom) mayBeWide() bool { return x.computed || x.wild }

// fits says that an integer or an amount can be stored.
func (a *Algebra) fits(kind value.Kind, term *solver.Term) Formula {
	if kind == value.KindMoney {
		return a.Between(a.termOf(value.Amount(-value.MaxMoney)), term, a.termOf(value.Amount(value.MaxMoney)))
	}
	return a.Between(a.Int(math.MinInt64), term, a.Int(math.MaxInt64))
}

// overflows returns the condition under which a result cannot leave its expression.
func (a *Algebra) overflows(v Value) Formula {
	some := False
	for _, c := range v.Cases {
		switch x := c.Atom; {
		case !x.computed, a.Alike:
		case x.term == nil:
			some = a.Or(some, a.And(c.When, a.mayBeFar(x)))
		case x.kinds.has(value.KindMoney):
			some = a.Or(some, a.And(c.When, a.fits(value.KindMoney, x.term).Not()))
		default:
			some = a.Or(some, a.And(c.When, a.fits(value.KindInt, x.term).Not()))
		}
	}
	return some
}

// scaled multiplies or divides an amount, to the nearest millionth of a dollar.
func (a *Algebra) scaled(op ast.Op, amount, factor *Atom) outcome {
	t, dollars := a.traitsOf(factor), a.stepped(value.KindMoney, amount).term
	w := ways{union: union{Algebra: a}}
	unrounded := a.And(solver.Const(op == ast.Mul), a.integral(t))
	w.way(unrounded, func() outcome {
		return a.computed(value.KindMoney, a.Product(dollars, a.stepped(value.KindInt, factor).term))
	})
	w.way(a.And(unrounded.Not(), a.nonFinite(t).Not()), func() outcome {
		return a.computed(value.KindMoney, a.nearest(a.term(op, dollars, t.size), moneyGrain))
	})
	return w.outcome()
}

var half = big.NewRat(1, 2)

// near returns a multiple of grain that is within half a grain of x.
func (a *Algebra) near(x *solver.Term, grain *big.Rat) *solver.Term {
	n := a.Variable(grain)
	a.ConstrainVariable(n, a.within(n, x, new(big.Rat).Mul(grain, half)))
	return n
}

// nearest is near, with halves going to the even multiple.
func (a *Algebra) nearest(x *solver.Term, grain *big.Rat) *solver.Term {
	key := operation{name: "nearest " + grain.String(), x: a.number(value.KindReal, x)}
	return a.remember(key, func() outcome {
		n, even, margin := a.near(x, grain), a.Variable(new(big.Rat).Add(grain, grain)), a.Number(new(big.Rat).Mul(grain, half))
		noTie := a.And(a.Less(a.Sub(n, x), margin), a.Less(a.Sub(x, n), margin))
		a.ConstrainVariable(n, a.Or(noTie, a.Equal(n, even)))
		return outcome{Value: only(a.number(value.KindReal, n))}
	}).Cases[0].Atom.term
}

func (a *Algebra) within(x, centre *solver.Term, margin *big.Rat) Formula {
	return a.Between(a.Number(new(big.Rat).Neg(margin)), a.Sub(x, centre), a.Number(margin))
}

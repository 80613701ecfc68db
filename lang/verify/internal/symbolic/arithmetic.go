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
	if err != nil {
		return outcome{fault: True}
	}
	return outcome{Value: a.Constant(v)}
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
	if unknowns(x)*len(y.Cases) > maxOperands || unknowns(y)*len(x.Cases) > maxOperands {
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
func (a *Algebra) compact(v Value) Value {
	if len(v.Cases) <= maxTerms {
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
		if len(terms) > maxTerms {
			name, some := a.quantity(kind, nil, nil), False
			for _, c := range terms {
				a.ConstrainVariable(name.term, a.Implies(c.When, a.Equal(name.term, a.traitsOf(c.Atom).size)))
				some = a.Or(some, c.When)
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

var exactOps = [...]func(x, y value.Value) (value.Value, error){
	ast.Add: value.Add, ast.Sub: value.Sub, ast.Mul: value.Mul, ast.Div: value.Div,
}

func (a *Algebra) arithmetic(op ast.Op, x, y Value) outcome {
	return a.apply(op.String(), x, y, func(x, y *Atom) outcome {
		if x.constant.Defined() && y.constant.Defined() {
			return a.folded(exactOps[op](x.constant, y.constant))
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
		return w.outcome()
	})
}

// Sum returns x + y, for integers or amounts that are far too small to overflow.
func (a *Algebra) Sum(x, y Value) Value { return a.arithmetic(ast.Add, x, y).Value }

// Increment is Sum with 1.
func (a *Algebra) Increment(n Value) Value { return a.Sum(n, a.Constant(value.Int(1))) }

// linear returns x op y as a term, or nil if it is not linear.
func (a *Algebra) linear(op ast.Op, x, y *solver.Term) *solver.Term {
	switch {
	case op == ast.Add:
		return a.Add(x, y)
	case op == ast.Sub:
		return a.Sub(x, y)
	case op == ast.Mul && x.Constant() != nil:
		return a.Scale(y, x.Constant())
	case y.Constant() == nil && a.Hopeful:
		return a.tried(op, x, y)
	case y.Constant() == nil:
		return nil
	case op == ast.Mul:
		return a.Scale(x, y.Constant())
	case y.Constant().Sign() == 0:
		return nil
	}
	return a.Scale(x, new(big.Rat).Inv(y.Constant()))
}

// tried returns a product or quotient of two unknowns, and holds one of them to a few values for which it is linear.
func (a *Algebra) tried(op ast.Op, x, y *solver.Term) *solver.Term {
	result, some := a.Variable(nil), False
	for _, n := range [...]int64{1, 2, 100} {
		some = a.Or(some, a.And(a.Equal(y, a.Int(n)), a.Equal(result, a.linear(op, x, a.Int(n)))))
		if op == ast.Mul {
			some = a.Or(some, a.And(a.Equal(x, a.Int(n)), a.Equal(result, a.linear(op, a.Int(n), y))))
		}
	}
	a.ConstrainVariable(result, some)
	return result
}

func (a *Algebra) exactly(op ast.Op, kind value.Kind, x, y *Atom) outcome {
	return a.fitted(kind, a.linear(op, a.stepped(kind, x).term, a.stepped(kind, y).term))
}

// fitted returns a term as an integer or an amount, which fails if it does not fit. A nil term is unknown.
func (a *Algebra) fitted(kind value.Kind, term *solver.Term) outcome {
	if term == nil {
		term = a.Variable(grainOf(kind))
	}
	low, high := a.Int(math.MinInt64), a.Int(math.MaxInt64)
	if kind == value.KindMoney {
		low, high = a.termOf(value.Amount(-value.MaxMoney)), a.termOf(value.Amount(value.MaxMoney))
	}
	return outcome{only(a.number(kind, term)), a.Between(low, term, high).Not()}
}

// scaled multiplies or divides an amount, to the nearest millionth of a dollar.
func (a *Algebra) scaled(op ast.Op, amount, factor *Atom) outcome {
	t := a.traitsOf(factor)
	size := t.size
	if t.integer == True {
		size = a.stepped(value.KindInt, factor).term
	}
	term := a.linear(op, a.stepped(value.KindMoney, amount).term, size)
	if term != nil && (op == ast.Div || t.integer != True) {
		term = a.near(term, moneyGrain)
	}
	result := a.fitted(value.KindMoney, term)
	result.fault = a.Or(result.fault, a.nonFinite(t))
	return result
}

// near returns a multiple of grain that is within half a grain of x.
func (a *Algebra) near(x *solver.Term, grain *big.Rat) *solver.Term {
	n := a.Variable(grain)
	a.ConstrainVariable(n, a.within(n, x, new(big.Rat).Mul(grain, big.NewRat(1, 2))))
	return n
}

func (a *Algebra) within(x, centre *solver.Term, margin *big.Rat) Formula {
	return a.Between(a.Number(new(big.Rat).Neg(margin)), a.Sub(x, centre), a.Number(margin))
}

// moderate bounds the operands whose rounding error is known to be below a millionth of their factor.
const moderate = 1_000_000_000

// rounded is an operation on reals. Its result is near the exact one, and is never taken to be that.
func (a *Algebra) rounded(op ast.Op, x, y *Atom) Value {
	s, t := a.traitsOf(x), a.traitsOf(y)
	exact := a.linear(op, s.size, t.size)
	if exact != nil && a.Hopeful {
		return only(a.number(value.KindReal, exact))
	}
	result := a.Wild(KindsOf(value.KindReal))
	if exact == nil {
		return result
	}
	r := a.traitsOf(result.Cases[0].Atom)
	small := func(x *solver.Term) Formula { return a.Between(a.Int(-moderate), x, a.Int(moderate)) }
	margin := big.NewRat(1, 1_000_000)
	if op == ast.Mul || op == ast.Div {
		slope := a.slope(op, s.size, t.size)
		if slope.Cmp(big.NewRat(moderate, 1)) > 0 {
			return result
		}
		margin.Mul(margin, slope.Add(slope, wholeGrain))
	}
	finite := a.And(a.nonFinite(s).Not(), a.nonFinite(t).Not())
	close := a.All(finite, small(s.size), small(t.size))
	fact := a.Implies(close, a.within(r.size, exact, margin))
	if x.constant.Defined() != y.constant.Defined() {
		fact = a.And(fact, a.Implies(finite, a.monotone(op, s.size, t.size, r.size, margin)))
	}
	a.ConstrainVariable(r.size, fact)
	// Finite operands of a linear operation give no NaN, and a moderate one cannot push a sum past the largest real.
	bounded := close
	if op == ast.Add || op == ast.Sub {
		bounded = a.And(finite, a.Or(small(s.size), small(t.size)))
	}
	r.nan, r.infinite = a.And(r.nan, finite.Not()), a.And(r.infinite, bounded.Not())
	return result
}

// slope returns the size of the factor in a product or quotient that is linear.
func (a *Algebra) slope(op ast.Op, x, y *solver.Term) *big.Rat {
	if y.Constant() == nil {
		y = x
	}
	return new(big.Rat).Abs(a.linear(op, a.Int(1), y).Constant())
}

// monotone says that an operand beyond the moderate ones gives a result beyond theirs, as rounding keeps order.
func (a *Algebra) monotone(op ast.Op, x, y, result *solver.Term, margin *big.Rat) Formula {
	operand, fixed := x, y
	at := func(n int64) *solver.Term { return a.linear(op, a.Int(n), y) }
	if x.Constant() != nil {
		operand, fixed = y, x
		at = func(n int64) *solver.Term { return a.linear(op, x, a.Int(n)) }
	}
	if fixed.Constant() == nil || a.Between(a.Int(-moderate), fixed, a.Int(moderate)) != True || at(1) == nil {
		return True
	}
	above, below := a.Less(a.Int(moderate), operand), a.Less(operand, a.Int(-moderate))
	high, low := at(moderate), at(-moderate)
	if a.Less(high, low) == True {
		above, below, high, low = below, above, low, high
	}
	return a.And(
		a.Implies(above, a.AtMost(a.Sub(high, a.Number(margin)), result)),
		a.Implies(below, a.AtMost(result, a.Add(low, a.Number(margin)))))
}

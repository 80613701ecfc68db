package symbolic

// A scenario knows its history, so its figures are worked out call by call. Like all that is Hopeful, this proves nothing.

import (
	"math/big"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// CountWhere returns a term that is the whole number x where cond holds, and 0 elsewhere.
func (a *Algebra) CountWhere(cond Formula, x *solver.Term) *solver.Term {
	return a.zeroUnless(cond, x, wholeGrain)
}

// AmountWhere is CountWhere for what a TOTAL adds up.
func (a *Algebra) AmountWhere(cond Formula, x *solver.Term) *solver.Term {
	return a.zeroUnless(cond, x, moneyGrain)
}

// zeroUnless needs the grain, without which the solver would chase a strict bound through all the amounts of a sum.
func (a *Algebra) zeroUnless(cond Formula, x *solver.Term, grain *big.Rat) *solver.Term {
	switch cond {
	case True:
		return x
	case False:
		return a.Int(0)
	}
	result := a.Variable(grain)
	a.ConstrainVariable(result, a.If(cond, a.Equal(result, x), a.Equal(result, a.Int(0))))
	return result
}

// Multiple returns times x amount. To keep that linear, times must be one of the given numbers.
func (a *Algebra) Multiple(times, amount *solver.Term, among []int64) *solver.Term {
	product, some := a.Variable(moneyGrain), False
	for _, n := range among {
		some = a.Or(some, a.And(a.Equal(times, a.Int(n)), a.Equal(product, a.Scale(amount, big.NewRat(n, 1)))))
	}
	a.ConstrainVariable(product, some)
	return product
}

// Share returns what a value adds to a TOTAL.
func (a *Algebra) Share(v Value) *solver.Term {
	sum := a.Int(0)
	for _, c := range v.Cases {
		t := a.traitsOf(c.Atom)
		sum = a.Add(sum, a.AmountWhere(a.All(c.When, a.Or(a.plainly(t), t.money), a.Less(a.Int(0), t.size)), t.size))
	}
	return sum
}

// Elements returns how many values v holds for a DISTINCT, if those of a list all differ.
func (a *Algebra) Elements(v Value) *solver.Term {
	isList := a.Is(v, KindsOf(value.KindList))
	single := a.CountWhere(a.And(v.Defined, isList.Not()), a.Int(1))
	if isList == False {
		return single
	}
	return a.Add(single, a.CountWhere(isList, a.Share(a.Length(v))))
}

// FitsLabel says that an input or an output is the value of a label, or a list that holds it.
func (a *Algebra) FitsLabel(field, label Value) Formula {
	inside, _ := a.in(label, a.Only(a.Is(field, KindsOf(value.KindList)), field))
	return a.Or(a.Equals(field, label), inside)
}

// FigureOf returns the figure of a tally that has this size.
func (a *Algebra) FigureOf(tally *ast.Tally, tools []*ast.Tool, size *solver.Term) Value {
	switch kinds := KindsOfFigure(tally, tools); {
	case kinds.has(value.KindMoney):
		return only(a.number(value.KindMoney, size))
	case kinds.has(value.KindReal):
		return only(a.number(value.KindReal, size))
	}
	return only(a.number(value.KindInt, size))
}

// OddText says that v is a text which reads as something else, such as a date, and would puzzle in an example.
func (a *Algebra) OddText(v Value) Formula {
	return a.where(v, func(x *Atom) Formula {
		t := a.traitsOf(x)
		return a.And(a.text(t), a.Any(t.numeral, t.priced, t.level, t.moment, t.falsy))
	})
}

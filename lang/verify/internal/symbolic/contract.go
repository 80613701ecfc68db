package symbolic

import (
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// Accept applies an INPUT or OUTPUT contract. It returns v converted, for use where the contract accepts it.
func (a *Algebra) Accept(typ value.Type, v Value) (converted Value, accepted Formula) {
	if typ == value.TypeAny {
		return v, True
	}
	result := a.apply("as "+typ.String(), v, a.Constant(value.Null()), func(x, _ *Atom) outcome {
		if x.constant.Defined() {
			converted, ok := typ.Accept(x.constant)
			return outcome{a.Only(solver.Const(ok), a.Constant(converted)), solver.Const(!ok)}
		}
		return a.accept(typ, x)
	})
	return result.Value, result.fault.Not()
}

func (a *Algebra) accept(typ value.Type, x *Atom) outcome {
	t, w := a.traitsOf(x), ways{union: union{Algebra: a}}
	as := func(when Formula, convert func(value.Kind, *Atom) *Atom, kind value.Kind) {
		w.way(when, func() outcome { return outcome{Value: only(convert(kind, x))} })
	}
	unchanged := func(value.Kind, *Atom) *Atom { return x }
	finite := a.nonFinite(t).Not()
	switch typ {
	case value.TypeString:
		as(a.text(t), a.respelt, value.KindString)
	case value.TypeSymbol:
		as(a.text(t), a.respelt, value.KindSymbol)
	case value.TypeInt:
		as(a.Or(t.integer, a.All(t.real, finite, t.whole)), a.stepped, value.KindInt)
	case value.TypeMoney:
		as(a.monetary(t), a.stepped, value.KindMoney)
	case value.TypeNumber:
		as(a.And(a.plainly(t), finite), unchanged, value.KindReal)
	case value.TypeList:
		as(t.list, unchanged, value.KindList)
	case value.TypeBool:
		yes, no := a.isWord(x, "yes"), a.isWord(x, "no")
		// `on` and `off` count in any letter case, and only one spelling of each has a number.
		other := a.All(yes.Not(), no.Not(), a.guess("switch", x, nil))
		on := a.Or(a.isWord(x, "on"), a.All(other, a.isWord(x, "off").Not(), a.guess("on", x, nil)))
		w.way(t.boolean, func() outcome { return outcome{Value: a.Boolean(a.zero(t).Not())} })
		w.way(a.And(t.symbol, a.Any(yes, no, on, other, a.isWord(x, "off"))), func() outcome {
			return outcome{Value: a.Boolean(a.Or(yes, on))}
		})
	}
	return w.outcome()
}

// OfType returns a new value from outside that has passed a contract of the given type.
func (a *Algebra) OfType(typ value.Type) Value {
	switch typ {
	case value.TypeBool:
		return a.Boolean(a.Choice())
	case value.TypeInt:
		return only(a.quantity(value.KindInt, nil, nil))
	case value.TypeMoney:
		amount := a.quantity(value.KindMoney, nil, nil)
		a.ConstrainVariable(amount.term, a.fits(value.KindMoney, amount.term))
		return only(amount)
	case value.TypeNumber:
		return a.Unknown(KindsOf(value.KindInt, value.KindReal))
	case value.TypeString:
		return a.Unknown(KindsOf(value.KindString))
	case value.TypeSymbol:
		return a.Wild(KindsOf(value.KindSymbol))
	case value.TypeList:
		return a.Unknown(KindsOf(value.KindList))
	}
	return a.Unknown(AnyKind)
}

// Map applies convert to each constant of v, and gives other() in place of everything else.
func (a *Algebra) Map(v Value, convert func(value.Value) value.Value, other func(Value) Value) Value {
	mapped, defined := union{Algebra: a}, False
	for _, c := range v.Cases {
		var result Value
		if c.Atom.constant.Defined() {
			result = a.Constant(convert(c.Atom.constant))
		} else {
			result = other(only(c.Atom))
		}
		mapped.add(c.When, result)
		defined = a.Or(defined, a.And(c.When, result.Defined))
	}
	return mapped.value(defined)
}

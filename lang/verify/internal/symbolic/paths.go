package symbolic

// This file follows paths into records and through lists, as lang/value/gather.go does.

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// At follows a dotted path into v, as value.At does.
func (a *Algebra) At(v Value, path string) Value { return a.Follow(v, path, false) }

// Follow is value.Calculator.Reach if the path may go through lists, and otherwise At.
func (a *Algebra) Follow(v Value, path string, throughLists bool) Value {
	found, defined := union{Algebra: a}, False
	for _, c := range v.Cases {
		if c.Atom.kinds.has(value.KindRecord) || throughLists && c.Atom.kinds.has(value.KindList) {
			part := a.follow(c.Atom.origin(), path, throughLists)
			found.add(c.When, part)
			defined = a.Or(defined, a.And(c.When, part.Defined))
		}
	}
	return found.value(defined)
}

func (a *Algebra) follow(x *Atom, path string, throughLists bool) Value {
	switch {
	case x.constant.Defined() && throughLists:
		return a.remember(operation{"." + path, x, nil}, func() outcome {
			return outcome{Value: a.Constant(a.calculator.Reach(x.constant, path))}
		}).Value
	case x.constant.Defined():
		return a.Constant(x.constant.At(path))
	case x.closed:
		return a.fieldOfClosed(x, path, throughLists)
	case x.items != nil:
		return a.remember(operation{"." + path, x, nil}, func() outcome { return outcome{Value: a.fieldOfEach(x.items, path)} }).Value
	case throughLists:
		return a.fieldOfUnknown(x, path)
	}
	// A gathered list is found without going through a list only if the program has stored it there.
	part, stored := a.fieldOfUnknown(x, path), False
	if x.wild || x.gathers {
		stored = a.guess("stored "+path, x, nil)
		stored = a.Or(stored, solver.Const(!strings.Contains(path, ".")))
	}
	return a.Only(a.And(a.traitsOf(x).record, a.Implies(a.gathered(part), stored)), part)
}

func (a *Algebra) fieldOfClosed(x *Atom, path string, throughLists bool) (found Value) {
	shortestFirst := func(f, g field) int { return cmp.Compare(len(f.name), len(g.name)) }
	for _, f := range slices.SortedStableFunc(slices.Values(x.fields), shortestFirst) {
		if !value.Under(path, f.name) {
			continue
		}
		part := f.value
		if f.name != path {
			part = a.Follow(f.value, path[len(f.name)+1:], throughLists)
		}
		if both := a.And(part.Defined, found.Defined); throughLists && both != False {
			differ := a.And(both, a.guess("answers differ "+path+" "+f.name, x, nil))
			gathered := a.remember(operation{"answers " + path + " " + f.name, x, nil}, func() outcome {
				return outcome{Value: a.gatheredList(nil)}
			})
			part = a.Choose(differ, gathered.Value, part)
		}
		found = a.Choose(part.Defined, part, found)
	}
	return found
}

func (a *Algebra) fieldOfUnknown(x *Atom, path string) Value {
	t := a.traitsOf(x)
	fromList := a.And(t.list, solver.Const(!value.StartsWithNumber(path)))
	fromRecord := a.And(t.record, solver.Const(x.wild || x.gathers || strings.Contains(path, ".")))
	mayGather := a.Or(fromList, fromRecord)
	return a.part(x, path, Atom{kinds: AnyKind, wild: x.wild, gathers: mayGather != False, whole: x}, func(part *Atom) Formula {
		given := a.Choice()
		return a.And(given, a.If(a.gathered(only(part)), mayGather, t.record))
	})
}

// fieldOfEach gathers a field from the elements of a list that the program built.
func (a *Algebra) fieldOfEach(elements []Value, path string) Value {
	if value.StartsWithNumber(path) {
		return Value{}
	}
	items, some, nested := make([]Value, len(elements)), False, False
	for i, element := range elements {
		items[i] = a.Follow(element, path, true)
		some, nested = a.Or(some, items[i].Defined), a.Or(nested, a.Is(items[i], KindsOf(value.KindList)))
	}
	// Lists within the list are flattened, and then the number of its items is not known.
	return a.Only(some, a.Choose(nested, a.gatheredList(nil), a.gatheredList(items)))
}

// gatheredList returns a new gathered list, whose items are unknown if they are nil.
func (a *Algebra) gatheredList(items []Value) Value {
	list := a.atom(Atom{kinds: KindsOf(value.KindList), wild: true, items: items})
	a.traitsOf(list).gathered = True
	return only(list)
}

// tieLength says of a gathered list that it is empty if the list that it was gathered from is.
func (a *Algebra) tieLength(x *Atom) {
	if x.whole == nil || a.traitsOf(x.whole).list == False {
		return
	}
	isEmpty := func(list *Atom) Formula { return a.AtMost(a.lengthOf(list), a.Int(0)) }
	a.ConstrainVariable(x.traits.length, a.Implies(a.And(a.traitsOf(x.whole).list, isEmpty(x.whole)), isEmpty(x)))
}

// Gathering returns a new unknown that may also be a gathered list, or hold one.
func (a *Algebra) Gathering(kinds Kinds) Value {
	return only(a.atom(Atom{kinds: kinds, gathers: true}))
}

// gathered returns the condition under which v is a gathered list.
func (a *Algebra) gathered(v Value) Formula {
	some := False
	for _, c := range v.Cases {
		if x := c.Atom; x.kinds.has(value.KindList) && (x.wild || x.gathers || x.constant.Gathered()) {
			some = a.Or(some, a.And(c.When, a.traitsOf(x).gathered))
		}
	}
	return some
}

// single is value.Value.Single.
func (a *Algebra) single(v Value) Value { return a.Only(a.gathered(v).Not(), v) }

// comparable returns v for comparing with another value. A gathered list is undefined beside anything but a list.
func (a *Algebra) comparable(v, other Value) Value {
	gathered := a.gathered(v)
	if gathered == False {
		return v
	}
	return a.Only(a.Implies(gathered, a.Is(other, KindsOf(value.KindList))), v)
}

func holdsGathered(v value.Value) bool {
	return v.Gathered() || slices.ContainsFunc(v.Items(), holdsGathered) ||
		slices.ContainsFunc(v.Fields(), func(f value.Field) bool { return holdsGathered(f.Value) })
}

// totalName is the name under which an unknown list keeps its sum among its parts.
const totalName = "[sum]"

// total is `sum`.
func (a *Algebra) total(list Value) outcome {
	return a.unary("sum", list, value.Calculator.Sum, func(w *ways, x *Atom, t *traits) {
		x = x.origin()
		exact, sum := a.totalOfItems(x.items)
		w.way(exact, func() outcome { return sum })
		if rest := a.And(t.list, exact.Not()); rest != False {
			empty := a.AtMost(a.lengthOf(x), a.Int(0))
			w.way(a.And(rest, empty), func() outcome { return outcome{Value: a.Constant(value.Int(0))} })
			w.way(a.And(rest, empty.Not()), func() outcome { return a.someTotal(x) })
		}
	})
}

// totalOfItems adds up a short list that the program built. The result holds where every item is an amount, or every one an integer.
func (a *Algebra) totalOfItems(items []Value) (exact Formula, sum outcome) {
	if len(items) == 0 || len(items) > maxTerms {
		return False, outcome{}
	}
	amounts, integers := True, True
	sum.Value = a.Constant(value.Int(0))
	for _, item := range items {
		amounts, integers = a.And(amounts, a.Is(item, KindsOf(value.KindMoney))), a.And(integers, a.Is(item, KindsOf(value.KindInt)))
		if exact = a.Or(amounts, integers); exact == False {
			return False, outcome{}
		}
		sum.Value = a.arithmetic(ast.Add, sum.Value, item).Value
	}
	sum.fault = a.overflows(sum.Value)
	return exact, sum
}

// someTotal is the sum of a list that is not empty, and of whose elements nothing is known.
func (a *Algebra) someTotal(list *Atom) outcome {
	unknown := Atom{kinds: KindsOf(value.KindInt, value.KindReal, value.KindMoney)}
	sum := a.part(list, totalName, unknown, func(*Atom) Formula { return a.Choice().Not() })
	return outcome{sum.Certain(), sum.Defined.Not()}
}

package symbolic

import (
	"slices"
	"strconv"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// known returns the constant that v certainly is.
func (v Value) known() (value.Value, bool) {
	if len(v.Cases) == 1 && v.Cases[0].When == True {
		return v.Cases[0].Atom.constant, v.Cases[0].Atom.constant.Defined()
	}
	return value.Value{}, v.Defined == False
}

// List returns the list of the given elements.
func (a *Algebra) List(items ...Value) Value {
	constants := make([]value.Value, len(items))
	for i, item := range items {
		var ok bool
		constants[i], ok = item.known()
		if !ok || constants[i].Kind() >= value.KindList && holdsGathered(constants[i]) {
			return only(a.atom(Atom{kinds: KindsOf(value.KindList), wild: true, items: items}))
		}
	}
	list := value.List(constants...)
	return a.remember(operation{name: "list " + string(value.AppendExact(nil, list))}, func() outcome {
		return outcome{Value: a.Constant(list)}
	}).Value
}

// Record returns a record with exactly the given fields.
func (a *Algebra) Record(names []string, values []Value) Value {
	record := a.atom(Atom{kinds: KindsOf(value.KindRecord), closed: true})
	for i, name := range names {
		record.fields = append(record.fields, field{name, values[i]})
		record.wild = record.wild || slices.ContainsFunc(values[i].Cases, func(c Case) bool { return c.Atom.wild })
		record.gathers = record.gathers || slices.ContainsFunc(values[i].Cases, func(c Case) bool { return c.Atom.gathers })
	}
	return only(record)
}

func (a *Algebra) itemsOf(x *Atom) ([]Value, bool) {
	if x.constant.Kind() != value.KindList {
		return x.items, x.items != nil
	}
	items := make([]Value, x.constant.Len())
	for i, item := range x.constant.Items() {
		items[i] = a.Constant(item)
	}
	return items, true
}

// part returns a part of an unknown, which is made when it is first asked for.
func (a *Algebra) part(x *Atom, name string, unknown Atom, present func(part *Atom) Formula) Value {
	return a.remember(operation{"." + name, x, nil}, func() outcome {
		made := a.atom(unknown)
		part := a.Only(present(made), only(made))
		x.fields = append(x.fields, field{name, part})
		return outcome{Value: part}
	}).Value
}

// Length is `len` of a defined value.
func (a *Algebra) Length(v Value) Value {
	lengths := union{Algebra: a}
	for _, c := range v.Cases {
		if c.Atom.constant.Defined() {
			lengths.add(c.When, a.Constant(value.Int(int64(c.Atom.constant.Len()))))
			continue
		}
		t := a.traitsOf(c.Atom)
		sized := a.Any(t.str, t.list, t.record)
		lengths.add(a.And(c.When, sized), only(a.number(value.KindInt, a.lengthOf(c.Atom))))
		lengths.add(a.And(c.When, sized.Not()), a.Constant(value.Int(0)))
	}
	return lengths.value(v.Defined)
}

// Count returns how many elements v has, if it is a list whose length is known.
func (a *Algebra) Count(v Value) (most int, known bool) {
	for _, c := range v.Cases {
		items, ok := a.itemsOf(c.Atom)
		if !ok && c.Atom.kinds.has(value.KindList, value.KindRecord) {
			return 0, false
		}
		most = max(most, len(items))
	}
	return most, true
}

// Element returns the element of a list, or the value of a record, at an index, and the condition under which there is one.
func (a *Algebra) Element(v Value, index int) (element Value, present Formula) {
	found, defined := union{Algebra: a}, False
	for _, c := range v.Cases {
		var item Value
		var within Formula
		if items, ok := a.itemsOf(c.Atom); ok && index < len(items) {
			item, within = items[index], c.When
		} else if x := c.Atom.origin(); !ok && x.kinds.has(value.KindList, value.KindRecord) {
			t := a.traitsOf(x)
			within = a.All(c.When, a.Or(t.list, t.record), a.Less(a.Int(int64(index)), a.lengthOf(x)))
			item = a.element(x, index)
		}
		found.add(within, item)
		present, defined = a.Or(present, within), a.Or(defined, a.And(within, item.Defined))
	}
	return found.value(defined), present
}

func (a *Algebra) element(x *Atom, index int) Value {
	mayLack := a.Or(solver.Const(x.wild), a.traitsOf(x).gathered)
	unknown := Atom{kinds: AnyKind, wild: x.wild, gathers: x.gathers}
	return a.part(x, a.elementName(index), unknown, func(*Atom) Formula { return a.And(mayLack, a.Choice()).Not() })
}

func (a *Algebra) elementName(index int) string {
	if a.Alike {
		index = 0
	}
	return "[" + strconv.Itoa(index) + "]"
}

// AnyElement returns a value that stands for each of the elements of v.
func (a *Algebra) AnyElement(v Value) Value {
	var shape Shape
	for _, c := range v.Cases {
		items, ok := a.itemsOf(c.Atom)
		for _, item := range items {
			a.Widen(&shape, item, Exactly)
		}
		if !ok && c.Atom.kinds.has(value.KindList, value.KindRecord) {
			shape.kinds, shape.wild, shape.undefined = AnyKind, shape.wild || c.Atom.wild, shape.undefined || c.Atom.wild
			shape.gathers = shape.gathers || c.Atom.gathers
			shape.undefined = shape.undefined || c.Atom.gathers
		}
	}
	return a.Fresh(&shape)
}

// Symbolised turns a string into its symbol, as FOREACH does.
func (a *Algebra) Symbolised(v Value) Value {
	symbols := union{Algebra: a}
	for _, c := range v.Cases {
		switch x := c.Atom; {
		case x.constant.Kind() == value.KindString:
			symbols.add(c.When, a.Constant(value.Symbol(x.constant.Str())))
		default:
			symbols.add(c.When, only(a.respelt(value.KindSymbol, x)))
		}
	}
	return symbols.value(v.Defined)
}

// MayBeHollow returns the condition under which v is a record that could hold an undefined field.
func (a *Algebra) MayBeHollow(v Value) Formula {
	return a.where(v, func(x *Atom) Formula { return a.And(solver.Const(x.wild), a.traitsOf(x).record) })
}

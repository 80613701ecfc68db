package symbolic

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// Shape is a set of values that holds all that were put into it. The zero Shape is empty.
type Shape struct {
	constants []*Atom
	spans     [len(spanKinds)]span
	kinds     Kinds // of the unknowns
	wild      bool
	gathers   bool
	undefined bool
}

var spanKinds = [...]value.Kind{value.KindInt, value.KindReal, value.KindMoney}

// span is the numbers of one kind between two constants. A nil end is open.
type span struct {
	present   bool
	low, high *solver.Term
}

// Haste says how far a Shape jumps when it must grow, so that it soon stops growing.
type Haste uint8

// The degrees of haste.
const (
	Exactly Haste = iota
	AnyNumber
	AnyOfTheKind
	Anything
)

const maxConstants = 256

// Widen makes s hold v, and reports whether it grew.
func (a *Algebra) Widen(s *Shape, v Value, haste Haste) bool {
	before := *s
	s.undefined = s.undefined || v.Defined != True
	for _, c := range v.Cases {
		a.include(s, c.Atom, haste)
	}
	if haste == Anything {
		s.kinds, s.wild, s.undefined = AnyKind, true, true
	}
	return len(s.constants) != len(before.constants) || s.spans != before.spans ||
		s.kinds != before.kinds || s.wild != before.wild || s.gathers != before.gathers || s.undefined != before.undefined
}

func (a *Algebra) include(s *Shape, x *Atom, haste Haste) {
	slot, known := spanOf(x), x.constant.Defined()
	switch {
	case x.kinds&^s.kinds == 0 && (s.wild || x.term != nil):
	case known && slices.Contains(s.constants, x):
	case slot >= 0 && s.spans[slot] == span{present: true} && (x.term != nil || known && !x.constant.NonFinite()):
	case known && haste == Exactly && len(s.constants) < maxConstants:
		s.constants = append(s.constants, x)
	case known && slot >= 0 && !x.constant.NonFinite():
		s.spans[slot] = span{present: true}
	case known && haste < AnyOfTheKind && len(s.constants) < maxConstants:
		s.constants = append(s.constants, x)
	case x.term != nil:
		a.stretch(&s.spans[slot], x.low, x.high, haste)
	default:
		s.kinds, s.wild = s.kinds|x.kinds, s.wild || x.wild || known
		s.gathers = s.gathers || x.gathers
	}
}

func spanOf(x *Atom) int {
	return slices.IndexFunc(spanKinds[:], func(kind value.Kind) bool { return x.kinds == KindsOf(kind) })
}

func (a *Algebra) stretch(s *span, low, high *solver.Term, haste Haste) {
	if !s.present {
		*s = span{true, low, high}
	}
	if s.low != nil && (low == nil || a.Less(low, s.low) == True) {
		s.low = low
		if haste != Exactly {
			s.low = nil
		}
	}
	if s.high != nil && (high == nil || a.Less(s.high, high) == True) {
		s.high = high
		if haste != Exactly {
			s.high = nil
		}
	}
}

// Fresh returns a new value that may be any of those in s.
func (a *Algebra) Fresh(s *Shape) Value {
	var values []Value
	for i, span := range s.spans {
		if span.present {
			values = append(values, only(a.quantity(spanKinds[i], span.low, span.high)))
		}
	}
	for _, x := range s.constants {
		if i := spanOf(x); i < 0 || s.spans[i] != (span{present: true}) || x.constant.NonFinite() {
			values = append(values, only(x))
		}
	}
	if s.kinds != 0 {
		values = append(values, only(a.atom(Atom{kinds: s.kinds, wild: s.wild, gathers: s.gathers})))
	}
	if s.undefined || len(values) == 0 {
		values = append(values, Value{})
	}
	return a.OneOf(values...)
}

// Blurred returns a value that may be whatever v may be, and depends on nothing.
func (a *Algebra) Blurred(v Value) Value {
	var shape Shape
	a.Widen(&shape, v, Exactly)
	return a.Fresh(&shape)
}

// Tangled reports whether v has so many cases, or so long a history, that every query on it would be large.
func (a *Algebra) Tangled(v Value, depth int) bool {
	unknowns := 0
	for _, c := range v.Cases {
		if !c.Atom.constant.Defined() {
			unknowns++
		}
		if a.Depth(c.When) > depth {
			return true
		}
	}
	return unknowns > maxTerms || a.Depth(v.Defined) > depth
}

// Constants returns the constants among the cases of v.
func (v Value) Constants() []value.Value {
	var constants []value.Value
	for _, c := range v.Cases {
		if c.Atom.constant.Defined() {
			constants = append(constants, c.Atom.constant)
		}
	}
	return constants
}

// Counted returns the cases in which v is an integer or an amount, each with its term.
func (a *Algebra) Counted(v Value) (whens []Formula, terms []*solver.Term) {
	for _, c := range v.Cases {
		x := c.Atom
		if (x.term != nil || x.constant.Defined()) && x.kinds.has(value.KindInt, value.KindMoney) {
			whens, terms = append(whens, c.When), append(terms, a.traitsOf(x).size)
		}
	}
	return whens, terms
}

// Touches reports whether the cone of some formulas holds any part of v.
func (a *Algebra) Touches(cone solver.Support, v Value) bool {
	return cone.Has(v.Defined) || slices.ContainsFunc(v.Cases, func(c Case) bool { return cone.Has(c.When) || a.touches(cone, c.Atom) })
}

func (a *Algebra) touches(cone solver.Support, x *Atom) bool {
	if x.term != nil {
		return cone.HasTerm(x.term)
	}
	t := x.traits
	if t == nil || x.constant.Defined() {
		return false
	}
	return cone.HasTerm(t.size) || cone.HasTerm(t.word) || t.length != nil && cone.HasTerm(t.length) ||
		cone.Has(a.text(t)) || cone.Has(t.integer) || cone.Has(t.record) || a.touchesUses(cone, x) ||
		slices.ContainsFunc(x.fields, func(f field) bool { return a.Touches(cone, f.value) })
}

// ByConstant returns the conditions under which v is each of its constants, and that under which it is anything else.
func (a *Algebra) ByConstant(v Value) (constants []Formula, other Formula) {
	for _, c := range v.Cases {
		if c.Atom.constant.Defined() {
			constants = append(constants, c.When)
		} else {
			other = a.Or(other, c.When)
		}
	}
	return constants, other
}

// SharingUnknown returns a fresh value with the unknown of another in place of its own, if each has just one and they are alike.
func SharingUnknown(fresh, other Value) Value {
	if len(fresh.Cases) != 1 || len(other.Cases) != 1 {
		return fresh
	}
	x, y := fresh.Cases[0].Atom, other.Cases[0].Atom
	isPlain := func(x *Atom) bool { return !x.constant.Defined() && x.term == nil }
	if isPlain(x) && isPlain(y) && x.kinds == y.kinds && x.wild == y.wild && x.gathers == y.gathers {
		fresh.Cases = []Case{{fresh.Cases[0].When, y}}
	}
	return fresh
}

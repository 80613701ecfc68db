// Package symbolic computes with values that are not known yet.
//
// A Value is a set of cases, each an Atom under a condition. Operations on constants are those of
// package value, so they cannot drift from a run. Every other operation is exact, or else gives a new
// unknown that stands for every result it could have: the formulas allow all that a run can do, and
// sometimes more.
package symbolic

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// Formula is a proposition about a run.
type Formula = solver.Formula

// The constant formulas.
const (
	False = solver.False
	True  = solver.True
)

// Kinds is a set of kinds of value.
type Kinds uint16

// AnyKind holds every kind of defined value.
const AnyKind Kinds = 1<<(value.KindRecord+1) - 1<<value.KindNull

// KindsOf returns the set of the given kinds.
func KindsOf(kinds ...value.Kind) Kinds {
	var set Kinds
	for _, kind := range kinds {
		set |= 1 << kind
	}
	return set
}

func (k Kinds) has(kinds ...value.Kind) bool { return k&KindsOf(kinds...) != 0 }

// Atom is one defined value: a constant, a number given by a term, or an unknown.
type Atom struct {
	id       int
	kinds    Kinds
	constant value.Value

	term      *solver.Term // of a number, which is finite; Money counts in dollars
	low, high *solver.Term // constants between which the number lies, if any

	// An unknown from outside holds no undefined element, no number that is not finite, and no symbol
	// that spells a number. A wild one, which a program computed, may.
	wild bool
	// gathers marks an unknown that may be a gathered list or hold one, as a wild one may too. Such a list may have gaps.
	gathers bool
	// computed marks the result of arithmetic, which may be too large to be stored, and zoned a time that names its zone.
	computed, zoned bool
	// ofProduct marks a product of two unknowns that have limits, and what is computed from one.
	ofProduct bool

	limits []float64 // the first few numbers that it was compared with
	whole  *Atom     // the unknown that this one is a field of
	source *Atom     // the unknown whose text this one has
	items  []Value   // of a list that the program built
	fields []field   // of a record: all of them if closed, and otherwise those that were asked for
	sought []Case    // what IN has looked for in an unknown, and when it is found
	closed bool
	// rewritten is the list that `lower`, `upper` or `trim` has made this one from.
	rewritten *Atom
	traits    *traits
	text      *textFacts
}

type field struct {
	name  string
	value Value
}

// Case is an atom and the condition under which a value is that atom.
type Case struct {
	When Formula
	Atom *Atom
}

// Value is a symbolic value. At most one case holds. The zero Value is undefined.
type Value struct {
	Cases   []Case // in the order of the atoms' ids
	Defined Formula
}

// Certain returns v for use where it is known to be defined.
func (v Value) Certain() Value { return Value{v.Cases, True} }

func only(a *Atom) Value { return Value{[]Case{{True, a}}, True} }

// Algebra makes and combines the values of one Builder.
type Algebra struct {
	*solver.Builder
	// Hopeful takes the arithmetic of reals to be exact. That helps to find a run, and proves nothing.
	Hopeful bool
	// Alike gives each unknown list one element, over and over, and lets nothing overflow.
	// That helps to find a run with a long list, and proves nothing.
	Alike bool
	// Sketchy lets each comparison come out any way. That is much less work, where only the values that a program can write are wanted.
	Sketchy bool

	calculator value.Calculator
	// drift is how many seconds the offset of the agent's zone can differ by, between one date and another.
	drift     int64
	roundings map[operation][]rounding

	atoms     int
	constants map[value.Value]Value
	numbers   map[numberKey]*Atom
	words     map[string]int64
	spellings []string // of the words, from 1
	results   map[operation]outcome
	guesses   map[operation]Formula
	patterns  map[string]*textFunction

	anyHistory History // what a tally reads outside any decision
}

type numberKey struct {
	kind value.Kind
	term *solver.Term
}

// operation identifies the result of a pure function, which is the same whenever its operands are.
type operation struct {
	name string
	x, y *Atom
}

// New returns an Algebra over a Builder of its own.
func New() *Algebra {
	return &Algebra{
		Builder:   solver.New(),
		constants: map[value.Value]Value{},
		numbers:   map[numberKey]*Atom{},
		words:     map[string]int64{},
		results:   map[operation]outcome{},
		guesses:   map[operation]Formula{},
		patterns:  map[string]*textFunction{},
		roundings: map[operation][]rounding{},
	}
}

func (a *Algebra) atom(atom Atom) *Atom {
	a.atoms++
	atom.id = a.atoms
	return &atom
}

// guess returns a proposition about x and y of which nothing is known, except that it does not change.
func (a *Algebra) guess(name string, x, y *Atom) Formula {
	key := operation{name, x, y}
	f, ok := a.guesses[key]
	if !ok {
		f = a.Choice()
		a.guesses[key] = f
	}
	return f
}

// Constant returns v as a symbolic value.
func (a *Algebra) Constant(v value.Value) Value {
	if !v.Defined() {
		return Value{}
	}
	known, ok := a.constants[v]
	if !ok {
		known = only(a.atom(Atom{constant: v, kinds: KindsOf(v.Kind())}))
		a.constants[v] = known
	}
	return known
}

// Constant returns the value of an atom that is known, and otherwise undefined.
func (x *Atom) Constant() value.Value { return x.constant }

// Boolean returns the boolean that is true where f holds.
func (a *Algebra) Boolean(f Formula) Value {
	return a.Choose(f, a.Constant(value.Bool(true)), a.Constant(value.Bool(false)))
}

// Unknown returns a new value from outside the program, of one of the given kinds.
func (a *Algebra) Unknown(kinds Kinds) Value { return only(a.atom(Atom{kinds: kinds})) }

// Wild returns a new value of which nothing is assumed but its kinds.
func (a *Algebra) Wild(kinds Kinds) Value { return only(a.atom(Atom{kinds: kinds, wild: true})) }

var (
	wholeGrain = big.NewRat(1, 1)
	moneyGrain = big.NewRat(1, int64(value.Dollar))
)

func grainOf(kind value.Kind) *big.Rat {
	switch kind {
	case value.KindInt:
		return wholeGrain
	case value.KindMoney:
		return moneyGrain
	}
	return nil
}

// Quantity returns a new integer, finite real or amount between two constants. An undefined end is open.
func (a *Algebra) Quantity(kind value.Kind, low, high value.Value) Value {
	return only(a.quantity(kind, a.termOf(low), a.termOf(high)))
}

func (a *Algebra) quantity(kind value.Kind, low, high *solver.Term) *Atom {
	x := a.number(kind, a.Variable(grainOf(kind)))
	// A range that holds no step would make every formula on it impossible.
	if low != nil && high != nil && a.Between(low, x.term, high) == False {
		return x
	}
	x.low, x.high = low, high
	if low != nil {
		a.ConstrainVariable(x.term, a.AtMost(low, x.term))
	}
	if high != nil {
		a.ConstrainVariable(x.term, a.AtMost(x.term, high))
	}
	return x
}

func (a *Algebra) number(kind value.Kind, term *solver.Term) *Atom {
	key := numberKey{kind, term}
	x, ok := a.numbers[key]
	if !ok {
		x = a.atom(Atom{kinds: KindsOf(kind), term: term})
		a.numbers[key] = x
	}
	return x
}

// termOf returns the size of a number or an amount, and nil for anything else. A real counts as the
// shortest decimal that spells it, which keeps its order and is also how it converts to Money.
func (a *Algebra) termOf(v value.Value) *solver.Term {
	switch {
	case v.Kind() == value.KindInt:
		return a.Int(v.Int())
	case v.NonFinite() && !v.IsNaN():
		beyond, _ := new(big.Rat).SetString(strconv.Itoa(int(math.Copysign(1, v.Real()))) + "e400")
		return a.Number(beyond)
	}
	if size, ok := v.Exact(); ok {
		return a.Number(size)
	}
	return nil
}

// Choose returns then where cond holds, and otherwise elsewhere.
func (a *Algebra) Choose(cond Formula, then, otherwise Value) Value {
	switch cond {
	case True:
		return then
	case False:
		return otherwise
	}
	cases := make([]Case, 0, len(then.Cases)+len(otherwise.Cases))
	for xs, ys := then.Cases, otherwise.Cases; len(xs)+len(ys) > 0; {
		var next Case
		switch {
		case len(ys) == 0 || len(xs) > 0 && xs[0].Atom.id < ys[0].Atom.id:
			next, xs = Case{a.And(cond, xs[0].When), xs[0].Atom}, xs[1:]
		case len(xs) == 0 || xs[0].Atom.id > ys[0].Atom.id:
			next, ys = Case{a.And(cond.Not(), ys[0].When), ys[0].Atom}, ys[1:]
		default:
			next, xs, ys = Case{a.If(cond, xs[0].When, ys[0].When), xs[0].Atom}, xs[1:], ys[1:]
		}
		if next.When != False {
			cases = append(cases, next)
		}
	}
	return Value{cases, a.If(cond, then.Defined, otherwise.Defined)}
}

// Only returns v where cond holds, and undefined elsewhere.
func (a *Algebra) Only(cond Formula, v Value) Value { return a.Choose(cond, v, Value{}) }

// OneOf returns any one of the values, of which there is at least one. The first is the usual choice.
func (a *Algebra) OneOf(values ...Value) Value {
	if len(values) == 1 {
		return values[0]
	}
	half := len(values) / 2
	return a.Choose(a.Choice(), a.OneOf(values[half:]...), a.OneOf(values[:half]...))
}

// union gathers the cases of a value from parts that exclude each other.
type union struct {
	*Algebra
	cases []Case
}

func (u *union) add(when Formula, v Value) {
	for _, c := range v.Cases {
		if both := u.And(when, c.When); both != False {
			u.cases = append(u.cases, Case{both, c.Atom})
		}
	}
}

func (u *union) value(defined Formula) Value {
	slices.SortStableFunc(u.cases, func(x, y Case) int { return cmp.Compare(x.Atom.id, y.Atom.id) })
	merged := u.cases[:0]
	for _, c := range u.cases {
		if last := len(merged) - 1; last >= 0 && merged[last].Atom == c.Atom {
			merged[last].When = u.Or(merged[last].When, c.When)
		} else {
			merged = append(merged, c)
		}
	}
	return Value{merged, defined}
}

// where returns the condition under which v is an atom that passes test.
func (a *Algebra) where(v Value, test func(*Atom) Formula) Formula {
	some, always := False, true
	for _, c := range v.Cases {
		passes := test(c.Atom)
		some, always = a.Or(some, a.And(c.When, passes)), always && passes == True
	}
	if always && len(v.Cases) > 0 {
		return v.Defined
	}
	return some
}

// maxPairs bounds the cases of two operands that are combined one by one.
const maxPairs = 2048

// pairs visits each combination of the cases of x and y that may hold together.
func (a *Algebra) pairs(x, y Value, visit func(when Formula, x, y *Atom)) {
	if len(x.Cases)*len(y.Cases) > maxPairs {
		x, y = a.Only(x.Defined, a.Wild(AnyKind)), a.Only(y.Defined, a.Wild(AnyKind))
	}
	for _, p := range x.Cases {
		for _, q := range y.Cases {
			if when := a.And(p.When, q.When); when != False {
				visit(when, p.Atom, q.Atom)
			}
		}
	}
}

// Key returns a text that two values share only if they are the same.
func (v Value) Key() string {
	key := strconv.AppendInt(nil, int64(v.Defined), 36)
	for _, c := range v.Cases {
		key = strconv.AppendInt(append(key, ' '), int64(c.When), 36)
		key = strconv.AppendInt(append(key, ':'), int64(c.Atom.id), 36)
	}
	return string(key)
}

package symbolic

import (
	"time"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// traits is all that an operation can tell of an atom.
type traits struct {
	// At most one kind holds, and null is none of them.
	integer, real, money, boolean, str, symbol, list, record Formula

	// These describe a string or a symbol. A numeral may also be priced; the others exclude each other.
	numeral, priced, level, moment Formula
	falsy                          Formula // the text is empty or a false word

	gathered Formula // it is a list for which value.Value.Gathered holds

	exact         Formula // an integer or a real converts to Money
	whole         Formula // a real is an integer, or a numeral spells one
	infinite, nan Formula

	// size is the number, the dollars, 0 or 1 for a boolean, or the rank of a level.
	size *solver.Term
	// word numbers a text. The spellings of yes share one number, as do those of no.
	word   *solver.Term
	length *solver.Term
}

func (a *Algebra) traitsOf(x *Atom) *traits {
	switch {
	case x.traits != nil:
	case x.constant.Defined():
		x.traits = a.constantTraits(x.constant)
	case x.term != nil:
		x.traits = a.numberTraits(x)
	default:
		x.traits = a.unknownTraits(x)
	}
	return x.traits
}

func kindTraits(kinds Kinds) *traits {
	is := func(kind value.Kind) Formula { return solver.Const(kinds.has(kind)) }
	return &traits{
		integer: is(value.KindInt), real: is(value.KindReal), money: is(value.KindMoney), boolean: is(value.KindBool),
		str: is(value.KindString), symbol: is(value.KindSymbol), list: is(value.KindList), record: is(value.KindRecord),
	}
}

func (a *Algebra) constantTraits(v value.Value) *traits {
	t := kindTraits(KindsOf(v.Kind()))
	read := v
	if v.IsText() {
		read = value.String(v.Str())
	}
	number, isNumber := read.Number()
	amount, isAmount := read.AsMoney()
	level, isLevel := value.LevelNamed(v.Str())
	switch {
	case isNumber && !number.IsNaN():
		t.size = a.termOf(number)
	case isAmount:
		t.size = a.termOf(value.Amount(amount))
	default:
		t.size = a.Int(int64(level))
	}
	t.exact, t.whole = solver.Const(isAmount), solver.Const(number.Kind() == value.KindInt)
	t.nan, t.infinite = solver.Const(v.IsNaN()), solver.Const(v.NonFinite() && !v.IsNaN())
	t.word, t.length, t.gathered = t.size, a.Int(int64(read.Len())), solver.Const(v.Gathered())
	if v.IsText() {
		_, isMoment := v.Time(time.UTC)
		t.numeral, t.priced, t.level, t.moment = solver.Const(isNumber), t.exact, solver.Const(isLevel), solver.Const(isMoment)
		t.falsy, t.word = solver.Const(!v.Truthy()), a.Int(a.wordOf(v.Str()))
	}
	return t
}

func (a *Algebra) wordOf(text string) int64 {
	switch value.TruthWord(text) {
	case value.True:
		text = "yes"
	case value.False:
		text = "no"
	case value.Unknown:
	}
	word, ok := a.words[text]
	if !ok {
		a.spellings = append(a.spellings, text)
		word = int64(len(a.spellings))
		a.words[text] = word
	}
	return word
}

func (a *Algebra) numberTraits(x *Atom) *traits {
	t := kindTraits(x.kinds)
	t.size, t.word, t.length = x.term, x.term, a.Int(0)
	if t.integer == True {
		most := int64(value.MaxMoney / value.Dollar)
		t.exact = a.Between(a.Int(-most), x.term, a.Int(most))
	} else if t.real == True {
		t.exact, t.whole = a.Choice().Not(), a.Choice()
	}
	return t
}

// unknownTraits lays out a tree of choices. With every choice false the value is as plain as its kinds allow.
func (a *Algebra) unknownTraits(x *Atom) *traits {
	t, may := &traits{size: a.Variable(nil)}, x.kinds.has
	fork := func(within Formula, usual, rare bool) (Formula, Formula) {
		switch {
		case within == False || !rare:
			return within, False
		case !usual:
			return False, within
		}
		choice := a.Choice()
		return a.And(within, choice.Not()), a.And(within, choice)
	}
	numbers, texts := may(value.KindInt, value.KindReal, value.KindMoney), may(value.KindString, value.KindSymbol)
	others := may(value.KindBool, value.KindList, value.KindRecord, value.KindNull)
	number, rest := fork(True, numbers, texts || others)
	number, t.money = fork(number, may(value.KindInt, value.KindReal), may(value.KindMoney))
	t.integer, t.real = fork(number, may(value.KindInt), may(value.KindReal))
	text, other := fork(rest, texts, others)
	other, t.boolean = fork(other, may(value.KindList, value.KindRecord, value.KindNull), may(value.KindBool))
	t.list, other = fork(other, may(value.KindList), may(value.KindRecord, value.KindNull))
	t.record, _ = fork(other, may(value.KindRecord), may(value.KindNull))

	t.symbol, t.str = fork(text, may(value.KindSymbol), may(value.KindString))
	figures := t.str
	if x.wild {
		figures = text
	}
	_, figures = fork(figures, true, true)
	numeral, priced := fork(figures, true, true)
	_, special := fork(a.And(text, figures.Not()), true, true)
	t.level, t.moment = fork(special, true, true)
	t.exact, t.whole, t.falsy = a.Choice().Not(), a.Choice(), a.And(a.And(figures.Not(), t.moment.Not()), a.Choice())
	t.numeral, t.priced = numeral, a.Or(priced, a.And(numeral, t.exact))
	_, odd := fork(t.real, true, x.wild)
	t.infinite, t.nan = fork(odd, true, true)
	if t.infinite != False { // so a real that is between two limits is finite
		a.ConstrainVariable(t.size, a.Implies(t.infinite, a.small(t.size).Not()))
	}
	t.word = a.Variable(wholeGrain)
	_, t.gathered = fork(t.list, true, x.items == nil && (x.wild || x.gathers))
	return t
}

func (a *Algebra) lengthOf(x *Atom) *solver.Term {
	t := a.traitsOf(x)
	switch {
	case t.length != nil:
	case x.items != nil:
		t.length = a.Int(int64(len(x.items)))
	case x.source != nil:
		t.length = a.lengthOf(x.source)
	default:
		t.length = a.quantity(value.KindInt, a.Int(0), nil).term
		a.tieLength(x)
	}
	return t.length
}

func (a *Algebra) text(t *traits) Formula      { return a.Or(t.str, t.symbol) }
func (a *Algebra) plainly(t *traits) Formula   { return a.Or(t.integer, t.real) }
func (a *Algebra) nonFinite(t *traits) Formula { return a.Or(t.infinite, t.nan) }

// reads says that the atom reads as a number in arithmetic, which a boolean does not.
func (a *Algebra) reads(t *traits) Formula { return a.Or(a.plainly(t), a.And(t.str, t.numeral)) }

// numeric says that the atom has a place in the order of numbers, which a boolean has.
func (a *Algebra) numeric(t *traits) Formula { return a.And(a.Or(a.reads(t), t.boolean), t.nan.Not()) }

// integral says that the atom reads as an integer.
func (a *Algebra) integral(t *traits) Formula {
	return a.Or(t.integer, a.All(t.str, t.numeral, t.whole))
}

// monetary says that the atom converts to Money.
func (a *Algebra) monetary(t *traits) Formula {
	return a.Any(t.money, a.All(a.plainly(t), t.exact, a.nonFinite(t).Not()), a.And(a.text(t), t.priced))
}

// summable says that the atom can be added to an amount, which an integer can however large it is.
func (a *Algebra) summable(t *traits) Formula { return a.Or(a.monetary(t), t.integer) }

// stepped returns x as an integer or an amount, for use where the condition says that it is one.
func (a *Algebra) stepped(kind value.Kind, x *Atom) *Atom {
	t := a.traitsOf(x)
	if x.constant.Defined() || x.term != nil && x.kinds.has(value.KindInt, kind) {
		return a.number(kind, t.size)
	}
	key := operation{kind.String(), x, nil}
	if known, ok := a.results[key]; ok {
		return known.Cases[0].Atom
	}
	is := a.summable(t)
	if kind == value.KindInt {
		is = a.Or(a.integral(t), a.All(t.real, t.whole, a.nonFinite(t).Not()))
	}
	n := a.quantity(kind, nil, nil)
	a.ConstrainVariable(n.term, a.Implies(is, a.Equal(n.term, t.size)))
	if kind == value.KindMoney && !x.mayBeWide() {
		a.ConstrainVariable(n.term, a.Implies(a.monetary(t), a.fits(kind, n.term)))
	}
	a.results[key] = outcome{Value: only(n)}
	return n
}

// respelt returns the unknown x with its text as a string or a symbol. Whatever else it may be stays so.
func (a *Algebra) respelt(kind value.Kind, x *Atom) *Atom {
	texts := KindsOf(value.KindString, value.KindSymbol)
	if x.kinds&texts&^KindsOf(kind) == 0 {
		return x
	}
	if x.source != nil {
		return a.respelt(kind, x.source)
	}
	key := operation{kind.String(), x, nil}
	if known, ok := a.results[key]; ok {
		return known.Cases[0].Atom
	}
	t := *a.traitsOf(x)
	t.str, t.symbol = a.text(&t), False
	if kind == value.KindSymbol {
		t.str, t.symbol = False, t.str
	}
	y := a.atom(Atom{kinds: x.kinds&^texts | KindsOf(kind), wild: x.wild || kind == value.KindSymbol, source: x, traits: &t})
	y.gathers = x.gathers
	a.results[key] = outcome{Value: only(y)}
	return y
}

// Is returns the condition under which v is of one of the kinds.
func (a *Algebra) Is(v Value, kinds Kinds) Formula {
	return a.where(v, func(x *Atom) Formula {
		if x.kinds&kinds == 0 || x.kinds&^kinds == 0 {
			return solver.Const(x.kinds&kinds != 0)
		}
		t, is := a.traitsOf(x), False
		flags := [...]Formula{
			value.KindNull: a.null(t), value.KindBool: t.boolean, value.KindInt: t.integer, value.KindReal: t.real,
			value.KindMoney:  t.money,
			value.KindString: t.str, value.KindSymbol: t.symbol, value.KindList: t.list, value.KindRecord: t.record,
		}
		for kind, flag := range flags {
			if kinds.has(value.Kind(kind)) {
				is = a.Or(is, flag)
			}
		}
		return is
	})
}

func (a *Algebra) null(t *traits) Formula {
	return a.Any(a.plainly(t), t.money, a.text(t), t.boolean, t.list, t.record).Not()
}

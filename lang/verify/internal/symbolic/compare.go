package symbolic

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// Truthy returns the condition under which v holds as a condition.
func (a *Algebra) Truthy(v Value) Formula { return a.where(v, a.truthy) }

func (a *Algebra) truthy(x *Atom) Formula {
	if x.constant.Defined() {
		return solver.Const(x.constant.Truthy())
	}
	t := a.traitsOf(x)
	holds := a.Any(t.nan, a.And(a.Any(a.plainly(t), t.money, t.boolean), a.zero(t).Not()), a.And(a.text(t), t.falsy.Not()))
	if holder := a.Or(t.list, t.record); holder != False {
		holds = a.Or(holds, a.And(holder, a.Less(a.Int(0), a.lengthOf(x))))
	}
	return holds
}

func (a *Algebra) zero(t *traits) Formula { return a.Equal(t.size, a.Int(0)) }

// Equals returns the condition under which x and y are defined and value.Equal.
func (a *Algebra) Equals(x, y Value) Formula {
	equal := False
	a.pairs(x, y, func(when Formula, x, y *Atom) { equal = a.Or(equal, a.And(when, a.equal(x, y))) })
	return equal
}

func (a *Algebra) equal(x, y *Atom) Formula {
	if x.constant.Defined() && y.constant.Defined() {
		return solver.Const(a.calculator.Equal(x.constant, y.constant))
	}
	if x.id > y.id {
		x, y = y, x
	}
	key := operation{"==", x, y}
	equal, ok := a.guesses[key]
	if !ok {
		s, t := a.traitsOf(x), a.traitsOf(y)
		equal = a.Any(a.sameText(x, y), a.sameSize(s, t), a.saysSo(s, y), a.saysSo(t, x))
		if unclear := a.Any(a.sameHolder(x, y), a.spells(x, t), a.spells(y, s)); unclear != False {
			equal = a.Or(equal, a.And(unclear, a.guess("same", x, y)))
		}
		if x == y && !x.wild && !x.gathers { // it holds no gap and no NaN
			equal = a.Or(equal, a.sameHolder(x, y))
		}
		a.guesses[key] = equal
		a.meet(x, y)
	}
	return equal
}

func (a *Algebra) sameText(x, y *Atom) Formula {
	s, t := a.traitsOf(x), a.traitsOf(y)
	texts := a.And(a.text(s), a.text(t))
	if texts == False {
		return False
	}
	same := a.All(a.Iff(s.numeral, t.numeral), a.Iff(s.priced, t.priced), a.Iff(s.level, t.level), a.Iff(s.moment, t.moment),
		a.Iff(s.falsy, t.falsy))
	if sized := a.And(a.Any(s.numeral, s.priced, s.level), a.Any(t.numeral, t.priced, t.level)); sized != False {
		same = a.And(same, a.Implies(sized, a.Equal(s.size, t.size)))
	}
	same = a.And(same, a.Equal(s.word, t.word))
	if moments := a.And(s.moment, t.moment); moments != False {
		same = a.If(moments, a.Equal(a.instant(x), a.instant(y)), same)
	}
	return a.And(texts, same)
}

// sameSize covers the pairs that are compared as numbers or as amounts.
func (a *Algebra) sameSize(s, t *traits) Formula {
	byNumber := a.All(a.numeric(s), a.numeric(t), a.And(s.str, a.Or(t.str, t.boolean)).Not(), a.And(t.str, s.boolean).Not())
	sized := a.Or(byNumber, a.byMoney(s, t))
	if sized == False {
		return False
	}
	return a.And(sized, a.Equal(s.size, t.size))
}

func (a *Algebra) byMoney(s, t *traits) Formula {
	if s.money == False && t.money == False {
		return False
	}
	return a.All(a.Or(s.money, t.money), a.summable(s), a.summable(t))
}

// besideMoney covers an amount beside a finite number, which have an order even if that number is no amount.
func (a *Algebra) besideMoney(amount, number *traits) Formula {
	if amount.money == False {
		return False
	}
	return a.All(amount.money, a.reads(number), a.nonFinite(number).Not())
}

// saysSo covers a boolean beside the word for it.
func (a *Algebra) saysSo(boolean *traits, word *Atom) Formula {
	if boolean.boolean == False {
		return False
	}
	return a.And(boolean.boolean, a.If(a.zero(boolean), a.isWord(word, "no"), a.isWord(word, "yes")))
}

func (a *Algebra) isWord(x *Atom, word string) Formula {
	if x.constant.Defined() {
		return solver.Const(x.constant.IsText() && value.Equal(x.constant, value.Symbol(word)))
	}
	return a.sameText(x, a.Constant(value.Symbol(word)).Cases[0].Atom)
}

// sameHolder says that two lists, two records or two nulls may be equal.
func (a *Algebra) sameHolder(x, y *Atom) Formula {
	s, t := a.traitsOf(x), a.traitsOf(y)
	holders := a.Or(a.And(s.list, t.list), a.And(s.record, t.record))
	if holders != False {
		holders = a.And(holders, a.Equal(a.lengthOf(x), a.lengthOf(y)))
	}
	if x.kinds.has(value.KindNull) && y.kinds.has(value.KindNull) {
		return a.Or(holders, a.And(a.null(s), a.null(t)))
	}
	return holders
}

// spells says that a symbol may be the text of a number, a null, a list or a record.
func (a *Algebra) spells(symbol *Atom, other *traits) Formula {
	s := a.traitsOf(symbol)
	if s.symbol == False {
		return False
	}
	spelt := False
	if number := a.And(s.numeral, a.plainly(other)); number != False {
		spelt = a.And(number, a.Equal(s.size, other.size))
	}
	switch text := symbol.constant.Str(); {
	case !symbol.constant.Defined() && !symbol.wild, text == "null":
		spelt = a.Or(spelt, a.And(a.null(other), a.isWord(symbol, "null")))
	case !symbol.constant.Defined(), text == "NaN", text != "" && (text[0] == '[' || text[0] == '{' || text[0] == '+' || text[0] == '-'):
		spelt = a.Any(spelt, a.null(other), other.list, other.record, a.nonFinite(other))
	}
	return a.And(s.symbol, spelt)
}

func (x *Atom) origin() *Atom {
	if x.source != nil {
		return x.source
	}
	return x
}

// Order compares as value.Compare does. It returns where x op y holds, and where the two are ordered and it does not.
func (a *Algebra) Order(op ast.Op, x, y Value) (holds, fails Formula) {
	if op == ast.Gt || op == ast.Ge {
		x, y = y, x
	}
	a.pairs(x, y, func(when Formula, x, y *Atom) {
		ordered, below := a.order(x, y, op == ast.Lt || op == ast.Gt)
		ordered = a.And(when, ordered)
		holds, fails = a.Or(holds, a.And(ordered, below)), a.Or(fails, a.And(ordered, below.Not()))
	})
	return holds, fails
}

func (a *Algebra) order(x, y *Atom, strictly bool) (ordered, below Formula) {
	if x.constant.Defined() && y.constant.Defined() {
		order, ok := a.calculator.Compare(x.constant, y.constant)
		return solver.Const(ok), solver.Const(order < 0 || order == 0 && !strictly)
	}
	x.noteLimit(y.constant)
	y.noteLimit(x.constant)
	less := a.AtMost
	if strictly {
		less = a.Less
	}
	s, t := a.traitsOf(x), a.traitsOf(y)
	ordered = a.Any(a.And(a.numeric(s), a.numeric(t)), a.byMoney(s, t), a.besideMoney(s, t), a.besideMoney(t, s), a.And(s.level, t.level))
	if ordered != False {
		below = less(s.size, t.size)
	}
	if moments := a.And(s.moment, t.moment); moments != False {
		return a.Or(ordered, moments), a.If(moments, less(a.instant(x), a.instant(y)), below)
	}
	return ordered, below
}

// odd returns where v is NaN, and where it is any real that is not finite.
func (a *Algebra) odd(v Value) (nan, nonFinite Formula) {
	for _, c := range v.Cases {
		if c.Atom.wild || c.Atom.constant.NonFinite() {
			t := a.traitsOf(c.Atom)
			nan, nonFinite = a.Or(nan, a.And(c.When, t.nan)), a.Or(nonFinite, a.And(c.When, a.nonFinite(t)))
		}
	}
	return nan, nonFinite
}

// in is value.In: where x is known to be in y, and where it is known not to be.
func (a *Algebra) in(x, y Value) (inside, outside Formula) {
	a.pairs(x, y, func(when Formula, x, y *Atom) {
		yes, no := a.contains(y, x)
		when = a.And(when, a.traitsOf(x).nan.Not())
		inside, outside = a.Or(inside, a.And(when, yes)), a.Or(outside, a.And(when, no))
	})
	return inside, outside
}

func (a *Algebra) contains(holder, x *Atom) (yes, no Formula) {
	if holder.constant.Defined() && x.constant.Defined() {
		truth := a.calculator.In(x.constant, holder.constant)
		return solver.Const(truth == value.True), solver.Const(truth == value.False)
	}
	if items, ok := a.itemsOf(holder); ok {
		clear := True
		for _, item := range items {
			nan, _ := a.odd(item)
			yes, clear = a.Or(yes, a.Equals(only(x), item)), a.All(clear, item.Defined, nan.Not(), a.gathered(item).Not())
		}
		return yes, a.And(clear, yes.Not())
	}
	t := a.traitsOf(holder)
	// A symbol from outside is a plain word, so it is in the same lists as its string.
	subject := x
	if !x.wild {
		subject = x.origin()
	}
	found, clear := a.guess("in", subject, holder), True
	// A witness puts what is found in `lower(list)` into the list itself.
	for list := holder; list != nil; list = list.rewritten {
		if search := (Case{found, subject}); !slices.Contains(list.sought, search) {
			list.sought = append(list.sought, search)
		}
	}
	if x.constant.IsText() && !holder.constant.Defined() {
		holder.origin().facts().noteSearch(x.constant.Str(), found)
	}
	if holder.wild {
		clear = a.guess("holed", holder, nil).Not()
	} else if t.gathered != False {
		clear = a.And(t.gathered, a.guess("holed", holder, nil)).Not()
	}
	askable := a.Any(t.list, t.record, a.And(t.str, a.Or(a.traitsOf(x).str, a.traitsOf(x).symbol)))
	return a.And(askable, found), a.All(askable, found.Not(), clear)
}

// Same returns the condition under which x and y are one value to ATTESTED.
func (a *Algebra) Same(x, y Value) Formula {
	same := False
	a.pairs(x, y, func(when Formula, x, y *Atom) {
		s, t := a.traitsOf(x), a.traitsOf(y)
		switch {
		case x.origin() == y.origin():
		case x.constant.IsText() && y.constant.IsText():
			when = a.And(when, solver.Const(x.constant.Str() == y.constant.Str()))
		default:
			alike := a.Any(a.equal(x, y), s.list, s.record, a.And(s.nan, t.nan))
			when = a.All(when, alike, a.guess("attested", x.origin(), y.origin()))
		}
		same = a.Or(same, when)
	})
	return same
}

// Among returns the condition under which v belongs to a set of which nothing is known.
// The set is told apart from others by its holder and its name.
func (a *Algebra) Among(v, holder Value, name string) Formula {
	among := False
	a.pairs(v, holder, func(when Formula, x, set *Atom) {
		among = a.Or(among, a.And(when, a.guess("among "+name, x.origin(), set)))
	})
	return among
}

// Unchanged returns a condition that holds wherever a value that was read again is value.Identical to what it
// was before, has the same text, or is undefined still. Only the atoms that are new are looked at.
func (a *Algebra) Unchanged(before, after Value) Formula {
	same, fresh := a.Or(before.Defined, after.Defined).Not(), Value{}
	for _, c := range after.Cases {
		if len(before.Cases) > maxTerms || slices.ContainsFunc(before.Cases, func(old Case) bool { return old.Atom == c.Atom }) {
			same = a.Or(same, a.And(before.Defined, c.When))
		} else {
			fresh.Cases = append(fresh.Cases, c)
		}
	}
	a.pairs(before, fresh, func(when Formula, x, y *Atom) { same = a.Or(same, a.And(when, a.alike(x, y))) })
	return same
}

// alike says that y has the kind of x, and its size or its text. It does not look into a list or a record.
func (a *Algebra) alike(x, y *Atom) Formula {
	s, t := a.traitsOf(x), a.traitsOf(y)
	alike := a.All(a.Iff(s.integer, t.integer), a.Iff(s.real, t.real), a.Iff(s.money, t.money), a.Iff(s.boolean, t.boolean),
		a.Iff(a.text(s), a.text(t)))
	sized := a.Any(a.plainly(s), s.money, s.boolean)
	alike = a.And(alike, a.Implies(a.And(sized, s.nan.Not()), a.And(a.Equal(s.size, t.size), a.Iff(a.monetary(s), a.monetary(t)))))
	return a.And(alike, a.Implies(a.text(s), a.And(a.sameText(x, y), a.repeats(y, x))))
}

// Identical returns a condition under which a later value surely is an earlier one, or both are undefined.
func (a *Algebra) Identical(before, after Value) Formula {
	same := a.Or(before.Defined, after.Defined).Not()
	a.pairs(before, after, func(when Formula, x, y *Atom) {
		switch {
		case x == y:
			same = a.Or(same, when)
		case !x.constant.Defined() || !y.constant.Defined():
			s := a.traitsOf(x)
			same = a.Or(same, a.All(when, a.Any(a.plainly(s), s.money, s.boolean, a.text(s)), a.alike(x, y)))
		}
	})
	return same
}

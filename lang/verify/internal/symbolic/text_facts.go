package symbolic

// What is known of the functions of unknown texts. Each fact here is true of every run in which the `word` of a text is
// the number of its spelling, and none is needed for a proof to be right: a fact that is left out only loses proofs.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// textFacts belongs to an unknown that is its own origin, and holds wherever that is a text.
type textFacts struct {
	start, end string        // it is known to have these
	madeBy     *textFunction // it is the result of this one, if any
	uses       []*textUse
	peers      []*Atom         // the texts that it is compared with
	searches   []textSearch    // what IN looks for in it
	earlier    []repetition    // the texts that it may be a later reading of
	placed     []listPlacement // what `inside` comes to where it is a list, and no text
}

// repetition says where a text is an earlier one, letter for letter.
type repetition struct {
	of    *Atom
	holds Formula
}

// textUse is a function applied to one unknown.
type textUse struct {
	*textFunction
	fault  Formula
	holds  Formula // of a test
	result *Atom   // of any other
	// choices are those on which the outcome depends, beside the number of a result's spelling.
	choices []Formula
}

type textSearch struct {
	part  string
	found Formula
}

// maxRelated bounds the uses and the unknown peers of one text that are related to each other, pair by pair.
const maxRelated = 64

func (x *Atom) facts() *textFacts {
	if x.text == nil {
		x.text = &textFacts{}
	}
	return x.text
}

func (f *textFacts) noteSearch(part string, found Formula) {
	if search := (textSearch{part, found}); len(f.searches) < maxRelated && !slices.Contains(f.searches, search) {
		f.searches = append(f.searches, search)
	}
}

func (f *textFacts) use(name string) *textUse {
	for _, use := range f.uses {
		if use.name == name {
			return use
		}
	}
	return nil
}

// useOf applies f to the unknown x, once.
func (a *Algebra) useOf(f *textFunction, x *Atom) *textUse {
	facts := x.facts()
	if use := facts.use(f.name); use != nil {
		return use
	}
	use := &textUse{textFunction: f}
	if f.partial {
		use.fault = a.Choice()
	}
	if f.tests {
		use.holds = a.Choice()
		use.choices = a.Support(use.fault, use.holds).Choices()
		a.relateTests(use, facts)
	} else {
		use.result = a.atom(Atom{kinds: KindsOf(value.KindString), text: facts.after(f)})
		t := a.traitsOf(use.result)
		use.choices = a.Support(use.fault, t.numeral, t.priced, t.level, t.moment, t.falsy).Choices()
	}
	facts.uses = append(facts.uses, use)
	if facts.madeBy == f && !f.partial && f.start == "" && f.end == "" {
		a.assume(use, a.sameSpelling(x, use.result)) // a rewriting does not change its own result
	}
	for _, peer := range facts.peers {
		a.relate(x, use, peer)
	}
	for _, earlier := range facts.earlier {
		a.repeat(use, earlier)
	}
	for _, other := range facts.uses {
		a.foresee(use, other)
		a.foresee(other, use)
	}
	for _, weaker := range f.implies {
		a.assume(use, a.Implies(use.holds, a.useOf(weaker, x).holds))
	}
	return use
}

// repeats returns the condition under which the text x, which was read later, is letter for letter what `before` was.
// The number of a spelling does not tell that, since all the spellings of yes share one.
func (a *Algebra) repeats(x, before *Atom) Formula {
	x, before = x.origin(), before.origin()
	if x.constant.Defined() || x.id <= before.id || !mayBeText(x) || !mayBeText(before) {
		return True
	}
	earlier := repetition{before, a.guess("repeats", x, before)}
	a.noteRepetition(x, earlier)
	return earlier.holds
}

func (a *Algebra) noteRepetition(x *Atom, earlier repetition) {
	facts := x.facts()
	if slices.Contains(facts.earlier, earlier) {
		return
	}
	facts.earlier = append(facts.earlier, earlier)
	for _, use := range facts.uses {
		a.repeat(use, earlier)
	}
}

// repeat says that a function gives for a text what it gives for the earlier one that it repeats.
func (a *Algebra) repeat(use *textUse, earlier repetition) {
	if !earlier.of.constant.Defined() {
		a.useOf(use.textFunction, earlier.of)
	}
	other := a.resultFor(use.textFunction, earlier.of)
	if other == nil {
		return
	}
	a.assume(use, a.Implies(earlier.holds, a.agree(use, other)))
	if other.result != nil {
		a.noteRepetition(use.result, repetition{other.result, a.And(earlier.holds, use.fault.Not())})
	}
}

// foresee says what a test of the start or the end of a text tells of another function of that text.
func (a *Algebra) foresee(test, other *textUse) {
	if !test.tests || test.start == "" && test.end == "" {
		return
	}
	var follows Formula
	name, isAddress := strings.CutPrefix(test.end, "@")
	switch {
	case other.changeCase != nil && test.start != "":
		follows = a.useOf(startsWith(other.changeCase(test.start)), other.result).holds
	case other.changeCase != nil:
		follows = a.useOf(endsWith(other.changeCase(test.end)), other.result).holds
	case other.textFunction == domain && isAddress && domain.gives(name):
		follows = a.Or(other.fault, a.equal(other.result, a.Constant(value.String(name)).Cases[0].Atom))
	default:
		return
	}
	a.assume(test, a.Implies(test.holds, follows))
}

// after returns what is known of the result of a function.
func (f *textFacts) after(function *textFunction) *textFacts {
	result := &textFacts{madeBy: function, start: function.start, end: function.end}
	if function.start != "" && function.end == "" {
		result.end = f.end
	}
	if function.end != "" && function.start == "" {
		result.start = f.start
	}
	return result
}

// assume makes a fact part of every query that looks at what a use comes to. The solver may tell two texts apart by
// one trait, and never look at the numbers of their spellings, so each trait carries the fact too.
func (a *Algebra) assume(use *textUse, fact Formula) {
	for _, choice := range use.choices {
		a.Constrain(choice, fact)
	}
	if !use.tests {
		a.ConstrainVariable(a.traitsOf(use.result).word, fact)
	}
}

// relateTests knows that what starts with "ab" starts with "a" and not with "b", and the same of ends.
func (a *Algebra) relateTests(use *textUse, facts *textFacts) {
	relate := func(mine, other string, otherHolds Formula, has func(whole, part string) bool) {
		switch {
		case mine == "" || other == "":
		case has(other, mine):
			a.assume(use, a.Implies(otherHolds, use.holds))
		case has(mine, other):
			a.assume(use, a.Implies(use.holds, otherHolds))
		default:
			a.assume(use, a.And(use.holds, otherHolds).Not())
		}
	}
	relate(use.start, facts.start, True, strings.HasPrefix)
	relate(use.end, facts.end, True, strings.HasSuffix)
	for _, other := range facts.uses[:min(len(facts.uses), maxRelated)] {
		if other.tests {
			relate(use.start, other.start, other.holds, strings.HasPrefix)
			relate(use.end, other.end, other.holds, strings.HasSuffix)
			a.relateFolders(use, other)
		}
	}
}

// meet notes that two atoms are compared.
func (a *Algebra) meet(x, y *Atom) {
	x, y = x.origin(), y.origin()
	if x != y && mayBeText(x) && mayBeText(y) {
		a.addPeer(x, y)
		a.addPeer(y, x)
	}
}

func mayBeText(x *Atom) bool { return x.kinds&KindsOf(value.KindString, value.KindSymbol) != 0 }

func (a *Algebra) addPeer(x, peer *Atom) {
	if x.constant.Defined() {
		return
	}
	facts, key := x.facts(), operation{"peer", x, peer}
	if _, known := a.guesses[key]; known || !peer.constant.Defined() && len(facts.peers) >= maxRelated {
		return
	}
	a.guesses[key], facts.peers = True, append(facts.peers, peer)
	if spelling := peer.constant.Str(); peer.constant.Defined() && !isTruthWord(spelling) && !facts.admits(spelling) {
		word := a.traitsOf(x).word
		a.ConstrainVariable(word, a.Equal(word, a.traitsOf(peer).word).Not())
	}
	for _, use := range facts.uses {
		a.relate(x, use, peer)
	}
}

func isTruthWord(spelling string) bool { return value.TruthWord(spelling) != value.Unknown }

// admits is false for a spelling that the text cannot have.
func (f *textFacts) admits(spelling string) bool {
	return strings.HasPrefix(spelling, f.start) && strings.HasSuffix(spelling, f.end) && (f.madeBy == nil || f.madeBy.gives(spelling))
}

// relate says that a function gives for x what it gives for a peer, wherever the two are spelt alike.
func (a *Algebra) relate(x *Atom, use *textUse, peer *Atom) {
	other := a.resultFor(use.textFunction, peer)
	if other == nil {
		return
	}
	if other.result != nil {
		a.meet(use.result, other.result)
	}
	// The spellings of yes share one number, as do those of no, so that number does not tell which a text is.
	alike := a.All(a.sameSpelling(x, peer), a.hasWord(peer, "yes").Not(), a.hasWord(peer, "no").Not())
	a.assume(use, a.Implies(alike, a.agree(use, other)))
}

// agree returns the condition under which two uses of one function come to the same.
func (a *Algebra) agree(use, other *textUse) Formula {
	same := a.Iff(use.holds, other.holds)
	if other.result != nil {
		same = a.sameSpelling(use.result, other.result)
	}
	return a.And(a.Iff(use.fault, other.fault), a.Or(use.fault, same))
}

// resultFor returns what f gives for a constant, or for an unknown that it has been applied to, and otherwise nil.
func (a *Algebra) resultFor(f *textFunction, x *Atom) *textUse {
	if !x.constant.Defined() {
		return x.facts().use(f.name)
	}
	result, err := f.compute(x.constant.Str())
	switch {
	case err != nil && !f.partial:
		return nil
	case err != nil:
		return &textUse{fault: True}
	case f.tests:
		return &textUse{holds: solver.Const(result.Bool())}
	}
	return &textUse{result: a.Constant(result).Cases[0].Atom}
}

// sameSpelling is narrower than sameText, to which two spellings of one moment are the same.
func (a *Algebra) sameSpelling(x, y *Atom) Formula {
	return a.And(a.sameText(x, y), a.Equal(a.traitsOf(x).word, a.traitsOf(y).word))
}

func (a *Algebra) hasWord(x *Atom, spelling string) Formula {
	return a.Equal(a.traitsOf(x).word, a.Int(a.wordOf(spelling)))
}

// touchesUses reports whether a cone looks at some function of x.
func (a *Algebra) touchesUses(cone solver.Support, x *Atom) bool {
	return x.text != nil && slices.ContainsFunc(x.text.uses, func(use *textUse) bool { return a.looksAt(cone, use) })
}

func (a *Algebra) looksAt(cone solver.Support, use *textUse) bool {
	if use.tests {
		return cone.Has(use.holds) || use.partial && cone.Has(use.fault)
	}
	return use.partial && cone.Has(use.fault) || a.touches(cone, use.result)
}

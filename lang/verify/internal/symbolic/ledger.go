package symbolic

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// Ledger is a history of which nothing is known but what is true of every one: no figure is negative, its ends are in order,
// a tally that takes in all the calls of another has no smaller figure, and that of a set of tools is the sum of theirs.
type Ledger struct {
	*Algebra
	// Entries holds what has been asked, in order.
	Entries []LedgerEntry
}

// LedgerEntry is a question with its figure.
type LedgerEntry struct {
	Question
	Range
	kinds     Kinds
	low, high *solver.Term
}

// NewLedger returns a history that is unrelated to every other.
func (a *Algebra) NewLedger() *Ledger { return &Ledger{Algebra: a} }

// Reading returns the ledger as an agent with these tools reads it. Their declarations say what a TOTAL adds up.
func (l *Ledger) Reading(tools []*ast.Tool) History { return ledgerReading{l, tools} }

type ledgerReading struct {
	*Ledger
	tools []*ast.Tool
}

func (l ledgerReading) Answer(q Question) Range {
	entry := LedgerEntry{Question: q, kinds: KindsOfFigure(q.Tally, l.tools)}
	for _, other := range l.Entries {
		if other.kinds == entry.kinds && l.asksAlike(q, other.Question) {
			return other.Range
		}
	}
	entry.Low, entry.low = l.anyEnd(q.Kind, entry.kinds)
	entry.High, entry.high = l.anyEnd(q.Kind, entry.kinds)
	noLarger := func(x, y LedgerEntry) Formula {
		return l.Implies(l.takenIn(x.Question, y.Question), l.And(l.AtMost(x.low, y.low), l.AtMost(x.high, y.high)))
	}
	facts := l.Between(l.Int(0), entry.low, entry.high)
	for _, other := range l.Entries {
		facts = l.All(facts, noLarger(entry, other), noLarger(other, entry))
	}
	l.Entries = append(l.Entries, entry)
	for _, whole := range l.Entries {
		facts = l.And(facts, l.addsUp(whole))
	}
	l.ConstrainVariable(entry.low, facts)
	l.ConstrainVariable(entry.high, facts)
	return entry.Range
}

// addsUp says that the figure of a set is the sum of those of its tools, once each of them has been asked for.
func (l *Ledger) addsUp(whole LedgerEntry) Formula {
	tools := whole.Pattern.Tools
	if whole.Kind == ast.Distinct || len(tools) < 2 || whole.Pattern.Covers(ast.EveryTool) {
		return True
	}
	low, high, added := l.Int(0), l.Int(0), map[string]bool{}
	for _, tool := range tools {
		tally, pattern, part := *whole.Tally, *whole.Pattern, whole.Question
		pattern.Tools = []ast.Name{tool}
		tally.Pattern, part.Tally = &pattern, &tally
		at := slices.IndexFunc(l.Entries, func(other LedgerEntry) bool { return l.asksAlike(part, other.Question) })
		if at < 0 {
			return True
		}
		if !added[tool.Text] {
			low, high, added[tool.Text] = l.Add(low, l.Entries[at].low), l.Add(high, l.Entries[at].high), true
		}
	}
	return l.And(l.Equal(whole.low, low), l.Equal(whole.high, high))
}

func (l *Ledger) asksAlike(x, y Question) bool {
	return l.takenIn(x, y) == True && l.takenIn(y, x) == True
}

// anyEnd returns a new end of a figure, and its size.
func (a *Algebra) anyEnd(kind ast.TallyKind, kinds Kinds) (Value, *solver.Term) {
	var x *Atom
	switch kinds {
	case KindsOf(value.KindInt):
		x = a.quantity(value.KindInt, a.Int(0), nil)
	case KindsOf(value.KindMoney):
		x = a.quantity(value.KindMoney, a.Int(0), nil)
	default:
		x = a.atom(Atom{kinds: kinds})
	}
	t := a.traitsOf(x)
	if kind != ast.Total || kinds == KindsOf(value.KindInt) {
		return only(x), t.size
	}
	// The total of nothing is the integer 0, whatever it would have added up.
	return a.Choose(a.zero(t), a.Constant(value.Int(0)), only(x)), t.size
}

// KindsOfFigure goes by the type of the inputs or outputs that a TOTAL adds up.
func KindsOfFigure(tally *ast.Tally, tools []*ast.Tool) (kinds Kinds) {
	if tally.Kind != ast.Total {
		return KindsOf(value.KindInt)
	}
	anyNumber := KindsOf(value.KindInt, value.KindReal, value.KindMoney)
	for _, tool := range tools {
		field, _ := tool.InputOrOutput(tally.Field.Text)
		switch {
		case !tally.Pattern.Covers(tool.Name.Text) || field == nil:
		case field.Type == value.TypeMoney:
			kinds |= KindsOf(value.KindMoney)
		case field.Type == value.TypeInt:
			kinds |= KindsOf(value.KindInt)
		case field.Type == value.TypeNumber:
			kinds |= KindsOf(value.KindInt, value.KindReal)
		default:
			return anyNumber
		}
	}
	if kinds == 0 {
		return anyNumber
	}
	return kinds
}

// takenIn returns a condition under which wide counts the same thing as narrow, over all the calls of narrow and perhaps more.
func (l *Ledger) takenIn(narrow, wide Question) Formula {
	if narrow.Kind != wide.Kind || narrow.Field.Text != wide.Field.Text {
		return False
	}
	fits := l.fitsWithin(narrow.Pattern, narrow.Labels, wide.Pattern, wide.Labels)
	switch {
	case wide.InRun:
		return l.And(fits, solver.Const(narrow.InRun))
	case wide.Window != nil:
		return l.And(fits, solver.Const(narrow.Window != nil && narrow.Duration() <= wide.Duration()))
	case wide.Since != nil && narrow.Since != nil: // the fewer calls start a span anew, the longer it is
		longer := l.fitsWithin(wide.Since, wide.SinceLabels, narrow.Since, narrow.SinceLabels)
		if Overlap(narrow.Pattern, wide.Since) { // the call that starts a span is not in it, though it may be in one that starts later
			longer = l.And(longer, l.fitsWithin(narrow.Since, narrow.SinceLabels, wide.Since, wide.SinceLabels))
		}
		return l.And(fits, longer)
	}
	return l.And(fits, solver.Const(wide.Since == nil))
}

// Overlap reports whether two patterns name some tool in common.
func Overlap(x, y *ast.Pattern) bool {
	return slices.ContainsFunc(x.Tools, func(tool ast.Name) bool { return tool.Text == ast.EveryTool || y.Covers(tool.Text) })
}

// fitsWithin returns a condition under which each call that fits the narrow pattern fits the wide one.
func (a *Algebra) fitsWithin(narrow *ast.Pattern, narrowLabels []Value, wide *ast.Pattern, wideLabels []Value) Formula {
	if narrow.Of != wide.Of || slices.ContainsFunc(narrow.Tools, func(tool ast.Name) bool { return !wide.Covers(tool.Text) }) {
		return False
	}
	all := True
	for i, label := range wide.Labels {
		some := False
		for j, other := range narrow.Labels {
			if other.Label.Text == label.Label.Text {
				some = a.Or(some, a.SameLabel(wideLabels[i], narrowLabels[j]))
			}
		}
		all = a.And(all, some)
	}
	return all
}

// SameLabel returns a condition under which two values surely pick the same calls. Values that are only equal may be spelt apart.
func (a *Algebra) SameLabel(x, y Value) Formula {
	if x.Key() == y.Key() {
		return True
	}
	same := False
	a.pairs(x, y, func(when Formula, x, y *Atom) {
		constants := x.constant.Defined() && y.constant.Defined()
		if x == y || constants && history.KeyOf(x.constant) == history.KeyOf(y.constant) {
			same = a.Or(same, when)
		}
	})
	return same
}

// ApartAsLabels returns a condition under which a call that holds x surely does not fit the label y.
func (a *Algebra) ApartAsLabels(x, y Value) Formula {
	apart, asker := False, history.Asker{Zone: a.calculator.Zone}
	a.pairs(x, y, func(when Formula, x, y *Atom) {
		constants := x.constant.Defined() && y.constant.Defined() && x.constant.Kind() != value.KindList
		if constants && !asker.Want([]value.Value{y.constant})[0].MayMatch(history.KeyOf(x.constant)) {
			apart = a.Or(apart, when)
		}
	})
	return apart
}

package symbolic

// `inside` on formulas. Of one unknown path it is a test that may be unevaluable, and its answers for different folders
// are tied together. A list has the answer on which all its elements agree.

import (
	"path"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/text"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// placement says where a path, or each path of a list, is inside a folder and where it is outside. Elsewhere it is unevaluable.
type placement struct{ in, out Formula }

// listPlacement is the placement of an unknown list.
type listPlacement struct {
	placement
	folder string
}

func insideFolder(folder string) *textFunction {
	return &textFunction{
		name: "inside " + folder, tests: true, partial: true, folder: folder,
		compute: func(s string) (value.Value, error) {
			inside, err := text.Inside(s, folder)
			return value.Bool(inside), err
		},
		sources: func(s string) []string { return pathsFrom(s, folder) },
	}
}

// pathsFrom proposes paths inside a folder, outside it and in doubt. Some keep the start of s, and all keep its end.
func pathsFrom(s, folder string) []string {
	start, name := path.Split(s)
	depth := strings.Count(strings.TrimPrefix(path.Join(start, "name"), "/"), "/")
	backOut := start + strings.Repeat("../", depth)
	within, above := path.Join(folder, name), path.Dir(path.Clean(folder))
	respelt := path.Join(above, strings.ToUpper(path.Base(folder)), name)
	return []string{
		within, name, path.Join(above, name), "/" + name, "../" + name,
		backOut + name, backOut + strings.TrimPrefix(within, "/"), backOut + "../" + name, "./" + s, respelt,
	}
}

func (ev evaluator) inside(args []ast.Expr) Result {
	paths, folder := ev.textOperand(args[0]), ev.textOperand(args[1])
	result := ev.apply("inside", paths.Value, folder.Value, func(x, y *Atom) outcome {
		placed := ev.place(x, y)
		return outcome{ev.Boolean(placed.in), ev.Or(placed.in, placed.out).Not()}
	})
	fault, silent := ev.faults(paths, folder)
	return Result{Value: result.Value, Fault: ev.Or(fault, result.fault), silent: silent}
}

func (a *Algebra) place(x, folder *Atom) placement {
	t := a.traitsOf(x)
	if !folder.constant.IsText() {
		evaluable := a.All(a.Or(a.text(t), t.list), a.text(a.traitsOf(folder)), a.guess("is placed", x.origin(), folder.origin()))
		inside := a.guess("inside", x.origin(), folder.origin())
		return placement{in: a.And(evaluable, inside), out: a.And(evaluable, inside.Not())}
	}
	if _, err := text.ParseFolder(folder.constant.Str()); err != nil {
		return placement{}
	}
	one := a.placeText(only(x), folder)
	if t.list == False {
		return one
	}
	each := a.placeList(x.origin(), folder)
	return placement{in: a.Or(one.in, a.And(t.list, each.in)), out: a.Or(one.out, a.And(t.list, each.out))}
}

func (a *Algebra) placeText(v Value, folder *Atom) placement {
	result := a.applyText(insideFolder(folder.constant.Str()), v)
	holds := a.where(result.Value, func(x *Atom) Formula { return solver.Const(x.constant.Bool()) })
	return placement{in: a.And(result.fault.Not(), holds), out: a.And(result.fault.Not(), holds.Not())}
}

// placedElements is how many elements of an unknown list are looked at. Two can disagree.
const placedElements = 2

func (a *Algebra) placeList(list, folder *Atom) placement {
	items, known := a.itemsOf(list)
	count := len(items)
	if !known {
		count = placedElements
	}
	_, hasFirst := a.Element(only(list), 0)
	all := placement{in: hasFirst, out: hasFirst}
	for i := range count {
		element, present := a.Element(only(list), i)
		one := a.placeText(element, folder)
		all = placement{in: a.And(all.in, a.Implies(present, one.in)), out: a.And(all.out, a.Implies(present, one.out))}
	}
	if known {
		return all
	}
	isShort := a.AtMost(a.lengthOf(list), a.Int(placedElements))
	// A witness fills the rest of a list with what is no path.
	restAgrees := False
	if !a.Hopeful {
		restAgrees = a.guess("the rest agrees", list, folder)
	}
	agrees := a.Or(isShort, restAgrees)
	all = placement{in: a.And(all.in, agrees), out: a.And(all.out, agrees)}
	if !a.Hopeful {
		a.relateLists(list.facts(), listPlacement{all, folder.constant.Str()}, restAgrees)
	}
	return all
}

func (a *Algebra) relateLists(facts *textFacts, mine listPlacement, restAgrees Formula) {
	for _, other := range facts.placed[:min(len(facts.placed), maxRelated)] {
		a.Constrain(restAgrees, a.follows(mine.folder, mine.placement, other.folder, other.placement))
		a.Constrain(restAgrees, a.follows(other.folder, other.placement, mine.folder, mine.placement))
	}
	facts.placed = append(facts.placed, mine)
}

// relateFolders ties the answers for one text together.
func (a *Algebra) relateFolders(use, other *textUse) {
	if use.folder == "" || other.folder == "" {
		return
	}
	placed := func(u *textUse) placement {
		return placement{in: a.And(u.fault.Not(), u.holds), out: a.And(u.fault.Not(), u.holds.Not())}
	}
	a.assume(use, a.follows(use.folder, placed(use), other.folder, placed(other)))
	a.assume(use, a.follows(other.folder, placed(other), use.folder, placed(use)))
}

// doubtedText returns the condition under which an `inside` or a `domain` that a cone looks at is unevaluable for x.
func (a *Algebra) doubtedText(cone solver.Support, x *Atom) Formula {
	doubted := False
	for _, use := range x.facts().uses {
		if (use.folder != "" || use.textFunction == domain) && cone.Has(use.fault) {
			doubted = a.Or(doubted, use.fault)
		}
	}
	return doubted
}

// follows says what a path inside one folder comes to for another. Up to the first name in which the two folders
// differ, the path is spelt as its folder is, so the other folder sees no difference between them.
func (a *Algebra) follows(folder string, here placement, other string, there placement) Formula {
	isBelow, err := text.Inside(folder, other)
	isAbove, _ := text.Inside(other, folder)
	switch {
	case isBelow:
		return a.And(a.Implies(here.in, there.in), a.Implies(there.out, here.out))
	case isAbove:
		return True
	case err != nil:
		return a.Implies(here.in, a.Or(there.in, there.out).Not())
	}
	return a.Implies(here.in, there.out)
}

package check

import (
	"strings"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// holder returns the slot of e, if it is a path that can hold a value.
func (in *inference) holder(e ast.Expr) (program.Slot, bool) {
	path, ok := e.(*ast.Path)
	if !ok {
		return 0, false
	}
	slot, _ := in.Paths.Lookup(path.Name)
	known := &in.Paths.Paths[slot]
	return slot, known.Parent != program.NoSlot || known.Written != 0 || in.Parameters[path.Name] != 0
}

// give tells the paths at the top of e what e is used as.
func (in *inference) give(e ast.Expr, c clue) {
	if slot, ok := in.holder(e); ok {
		in.learn(slot, c)
		return
	}
	money := clue{like: c.like & likeMoney}
	if money.like == 0 {
		return
	}
	switch e := e.(type) {
	case *ast.Literal, *ast.Path, *ast.List, *ast.Tally:
		// These have no operands that share their kind.
	case *ast.Unary:
		in.giveShallow(money, e.X)
	case *ast.Binary:
		if e.Op == ast.Add || e.Op == ast.Sub || e.Op == ast.Mul && (isNumeral(e.X) || isNumeral(e.Y)) {
			in.giveShallow(money, e.X, e.Y)
		} else if e.Op == ast.Div && isNumeral(e.Y) {
			in.giveShallow(money, e.X)
		}
	case *ast.Apply:
		if isSum(e) {
			in.giveElements(money, e.Args[0].Value)
		} else if len(e.Args) > 0 && keepsKind(e) {
			in.giveShallow(money, e.Args[0].Value)
		}
	}
}

func isSum(e *ast.Apply) bool {
	f, _ := builtin.Called(e)
	return f != nil && f.ID == builtin.Sum
}

// giveElements tells what the elements of a list are used as. The type of a path that gathers a field is that of the field.
func (in *inference) giveElements(c clue, list ast.Expr) {
	if written, ok := list.(*ast.List); ok {
		in.giveShallow(c, written.Items...)
	} else if path, ok := list.(*ast.Path); ok && in.IsField(path.Name) {
		in.giveShallow(c, path)
	} else {
		in.giveShallow(clue{passedAs: program.TypesOf(value.TypeList)}, list)
	}
}

func (in *inference) giveShallow(c clue, operands ...ast.Expr) {
	for _, operand := range operands {
		if slot, ok := in.holder(operand); ok {
			in.learn(slot, c)
		}
	}
}

func isNumeral(e ast.Expr) bool {
	literal, ok := e.(*ast.Literal)
	return ok && literal.Value.IsNumber()
}

func keepsKind(e *ast.Apply) bool {
	return resultOf(e) == builtin.Numeric || resultOf(e) == builtin.Ordered
}

// visit gathers the clues inside e, and returns what e is like.
func (in *inference) visit(e ast.Expr) likeness {
	switch e := e.(type) {
	case *ast.Literal:
		return likenessOfValue(e.Value)
	case *ast.Path:
		if slot, ok := in.holder(e); ok {
			return in.clues[slot].like
		}
		return likenessOfValue(value.Symbol(e.Name))
	case *ast.List:
		for _, item := range e.Items {
			in.visit(item)
		}
	case *ast.Unary:
		like := in.visit(e.X)
		if e.Op == ast.Neg {
			in.give(e.X, clue{like: likeNumber})
			return like | likeNumber
		}
	case *ast.Apply:
		return in.visitApply(e)
	case *ast.Binary:
		return in.visitBinary(e)
	case *ast.Tally:
		return in.visitTally(e)
	}
	return 0
}

func (in *inference) visitTally(e *ast.Tally) likeness {
	for _, pattern := range e.Patterns() {
		for _, label := range pattern.Labels {
			in.visit(label.Value)
		}
	}
	if in.AddsMoney(e) {
		return likeMoney
	}
	return likeNumber
}

func likenessOfValue(v value.Value) likeness {
	switch {
	case v.IsNumber():
		return likeNumber
	case v.Kind() == value.KindMoney:
		return likeMoney
	case value.TruthWord(v.Str()) != value.Unknown:
		return likeTruth
	}
	if _, ok := v.Time(time.UTC); ok {
		return likeMoment
	}
	return likeWord
}

func (in *inference) visitApply(e *ast.Apply) likeness {
	var like likeness
	for _, arg := range e.Args {
		like |= in.visit(arg.Value)
	}
	for _, arg := range builtin.TextArguments(e) {
		in.give(arg, clue{passedAs: program.TypesOf(value.TypeString)})
	}
	switch {
	case resultOf(e) == builtin.String:
		return likeWord
	case resultOf(e) == builtin.Ordered:
		if len(e.Args) > 1 {
			for _, arg := range e.Args {
				in.give(arg.Value, clue{like: like})
			}
		}
		return like
	case isSum(e):
		in.giveElements(clue{like: likeNumber}, e.Args[0].Value)
		return like | likeNumber
	case keepsKind(e) && len(e.Args) > 0:
		in.give(e.Args[0].Value, clue{like: likeNumber})
		return like | likeNumber
	case e.IsRecord() || resultOf(e) == builtin.Bool || resultOf(e) == builtin.List:
		return 0
	}
	return likeNumber
}

func (in *inference) visitBinary(e *ast.Binary) likeness {
	if list, ok := e.Y.(*ast.List); ok && e.Op == ast.In {
		x := in.visit(e.X)
		for _, item := range list.Items {
			in.compare(e.X, x, item, in.visit(item))
		}
		return 0
	}
	if holder, rewrites := builtin.Rewritten(e.Y); e.Op == ast.In && rewrites != nil && literalText(e.X) == "" {
		in.visit(holder) // it may be a list as well as a text
		in.give(e.X, clue{like: likeWord})
		in.visit(e.X)
		return 0
	}
	x, y := in.visit(e.X), in.visit(e.Y)
	switch {
	case e.Op.Compares():
		in.compare(e.X, x, e.Y, y)
	case e.Op == ast.Add || e.Op == ast.Sub:
		return in.sum(e, x, y)
	case e.Op == ast.Mul || e.Op == ast.Div:
		in.giveShallow(clue{like: likeNumber}, e.X, e.Y)
		if e.Op == ast.Div && y&likeMoney != 0 {
			return likeNumber
		}
		return likeNumber | (x|y)&likeMoney
	}
	return 0
}

func (in *inference) compare(x ast.Expr, likeX likeness, y ast.Expr, likeY likeness) {
	in.give(x, clue{like: likeY})
	in.give(y, clue{like: likeX})
	in.noteWord(x, y)
	in.noteWord(y, x)
	in.compareSum(x, likeY)
	in.compareSum(y, likeX)
}

// compareSum finds the moment in `sent + 3d < clock.now` and in `clock.now - sent > 3d`.
func (in *inference) compareSum(e ast.Expr, other likeness) {
	sum, ok := e.(*ast.Binary)
	if !ok || sum.Op != ast.Add && sum.Op != ast.Sub {
		return
	}
	slot, isPath := in.holder(sum.X)
	switch {
	case other&likeMoment != 0 && in.isDuration(sum.Y):
		in.giveShallow(clue{like: likeMoment}, sum.X)
	case other == likeNumber && sum.Op == ast.Sub && isPath && in.clues[slot].like&likeMoment != 0:
		in.giveShallow(clue{like: likeMoment}, sum.Y)
	}
}

func (in *inference) sum(e *ast.Binary, x, y likeness) likeness {
	switch {
	case e.Op == ast.Sub && y&likeMoment != 0:
		in.giveShallow(clue{like: likeMoment}, e.X)
		return likeNumber
	case e.Op == ast.Sub && x&likeMoment != 0 && y == 0:
		return 0 // a duration or a moment
	case (x|y)&likeMoment != 0:
		return likeMoment
	}
	like := (x | y) & likeMoney
	if like == 0 && (in.isDuration(e.X) || in.isDuration(e.Y)) {
		return 0
	}
	in.giveShallow(clue{like: like | (x|y)&likeNumber}, e.X, e.Y)
	return like | (x|y)&likeNumber
}

// isDuration reports whether e is a number with a unit of time, which may be added to a number or a moment.
func (in *inference) isDuration(e ast.Expr) bool {
	return isNumeral(e) && strings.ContainsAny(in.Source.Slice(e.Where()), "smhd")
}

func (in *inference) noteWord(subject, other ast.Expr) {
	slot, ok := in.holder(subject)
	if !ok {
		return
	}
	text := ""
	if literal, ok := other.(*ast.Literal); ok {
		text = literal.Value.Str()
	} else if path, ok := other.(*ast.Path); ok {
		if _, holds := in.holder(path); !holds {
			text = path.Name
		}
	}
	if text != "" && !in.words[word{slot, text}] {
		in.words[word{slot, text}] = true
		in.Paths.Paths[slot].Words = append(in.Paths.Paths[slot].Words, text)
	}
}

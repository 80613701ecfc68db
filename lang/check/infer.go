package check

import (
	"strings"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// likeness is what a value is treated as, by what it is compared or reckoned with.
type likeness uint8

const (
	likeNumber likeness = 1 << iota
	likeMoney
	likeMoment
	likeTruth
	likeWord
)

// clue is the evidence on the type of one path.
type clue struct {
	declared program.Types // by its writers
	passedAs program.Types // to the inputs of tools
	like     likeness
}

// inference spreads clues along assignments, arguments and comparisons.
type inference struct {
	*program.Agent
	clues   []clue
	words   map[word]bool
	changed bool
}

type word struct {
	slot program.Slot
	text string
}

// maxRounds bounds how many assignments a clue is followed back through, which keeps inference linear.
const maxRounds = 8

// inferTypes fills in each path's Type, Domain, Moment and Words.
func inferTypes(a *program.Agent) {
	in := inference{Agent: a, clues: make([]clue, len(a.Paths.Paths)), words: map[word]bool{}, changed: true}
	for slot := range in.clues {
		in.declare(&a.Paths.Paths[slot], &in.clues[slot])
	}
	for round := 0; in.changed && round < maxRounds; round++ {
		in.changed = false
		in.spread()
	}
	for slot, clue := range in.clues {
		path := &a.Paths.Paths[slot]
		path.Type = clue.verdict(path.Written&program.Observed != 0)
		path.Moment = clue.like&likeMoment != 0
	}
}

func (in *inference) declare(path *program.Path, c *clue) {
	for _, writer := range path.Writers {
		if writer.Type != value.TypeAny {
			c.declared |= program.TypesOf(writer.Type)
		}
	}
	path.Domain = valuesOf(in.Agent, path).domain()
	if path.Written == program.Weighed {
		path.Domain = value.Domain{Members: []value.Value{value.Int(0), value.Int(1)}, IsRange: true}
	}
	if path.Written == 0 {
		fact, _ := in.Published(path.Name)
		c.declared = (program.TypesOf(fact.Type) | in.Parameters[strings.TrimPrefix(path.Name, "action.args.")]) &^ program.TypesOf(value.TypeAny)
		path.Domain = fact.Domain
		if fact.Moment {
			c.like = likeMoment
		}
	}
	c.like |= likenessOf(c.declared)
}

func likenessOf(types program.Types) likeness {
	var like likeness
	if types.Has(value.TypeInt) || types.Has(value.TypeNumber) {
		like |= likeNumber
	}
	if types.Has(value.TypeMoney) {
		like |= likeMoney
	}
	if types.Has(value.TypeBool) {
		like |= likeTruth
	}
	return like
}

// verdict prefers a declaration to an input's contract, and that to a comparison. What a sensor gives is not declared.
func (c clue) verdict(observed bool) value.Type {
	switch {
	case c.declared != 0 && !observed:
		return commonType(c.declared)
	case c.passedAs != 0:
		return commonType(c.passedAs)
	case c.like == likeTruth:
		return value.TypeBool
	case c.like == likeNumber:
		return value.TypeNumber
	case c.like&^likeNumber == likeMoney:
		return value.TypeMoney
	}
	return value.TypeAny
}

// commonType returns a type whose values every one of the given types can accept, or TypeAny.
func commonType(types program.Types) value.Type {
	for t := value.TypeBool; t <= value.TypeList; t++ {
		if types == program.TypesOf(t) {
			return t
		}
	}
	within := func(a, b, c value.Type) bool {
		return types&^(program.TypesOf(a)|program.TypesOf(b)|program.TypesOf(c)) == 0
	}
	switch {
	case within(value.TypeInt, value.TypeNumber, value.TypeMoney):
		return value.TypeNumber
	case within(value.TypeString, value.TypeSymbol, value.TypeMoney):
		return value.TypeString
	}
	return value.TypeAny
}

func (in *inference) spread() {
	for _, use := range in.Uses {
		if use.Role.Runs() {
			in.visit(use.Expr)
		}
	}
	for slot := range in.Paths.Paths {
		for _, writer := range in.Paths.Paths[slot].Writers {
			if writer.Value != nil {
				in.assign(program.Slot(slot), writer.Value)
			}
		}
	}
	for call := range program.StatementsOf[*ast.Call](in.Agent) {
		if tool := in.ToolNamed[call.Tool.Text]; tool != nil {
			for arg, input := range program.Arguments(call, tool) {
				in.pass(arg.Value, input)
			}
		}
	}
	for _, tool := range in.Tools {
		for _, input := range tool.Inputs {
			if input.Bind != nil {
				in.pass(input.Bind, input)
			} else if in.Planner != nil && isOperator(tool) {
				in.pass(&ast.Path{Name: input.Name.Text}, input)
			}
		}
	}
}

func (in *inference) assign(target program.Slot, from ast.Expr) {
	like := in.visit(from)
	if in.Paths.Paths[target].Written&program.Observed == 0 { // what the program writes there says little of what a sensor gives
		in.learn(target, clue{like: like})
	}
	in.give(from, in.clues[target])
}

func (in *inference) pass(arg ast.Expr, input *ast.Input) {
	switch {
	case input == nil:
	case input.Type != value.TypeAny:
		types := program.TypesOf(input.Type)
		in.give(arg, clue{passedAs: types, like: likenessOf(types)})
	default: // what guards compare the parameter with
		for _, name := range [...]string{input.Name.Text, "action.args." + input.Name.Text} {
			if slot, ok := in.Paths.Lookup(name); ok {
				in.give(arg, clue{like: in.clues[slot].like})
			}
		}
	}
}

func (in *inference) learn(slot program.Slot, more clue) {
	c := &in.clues[slot]
	before := *c
	c.passedAs |= more.passedAs
	c.like |= more.like
	in.changed = in.changed || *c != before
}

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
	case *ast.Unary:
		in.giveShallow(money, e.X)
	case *ast.Binary:
		if e.Op == ast.Add || e.Op == ast.Sub || e.Op == ast.Mul && (isNumeral(e.X) || isNumeral(e.Y)) {
			in.giveShallow(money, e.X, e.Y)
		} else if e.Op == ast.Div && isNumeral(e.Y) {
			in.giveShallow(money, e.X)
		}
	case *ast.Apply:
		if len(e.Args) > 0 && keepsKind(e) {
			in.giveShallow(money, e.Args[0].Value)
		}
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
	name := e.Func.Text
	return name == "abs" || name == "round" || name == "min" || name == "max"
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
	}
	return 0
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
	switch name := e.Func.Text; {
	case name == "min" || name == "max":
		if len(e.Args) > 1 {
			for _, arg := range e.Args {
				in.give(arg.Value, clue{like: like})
			}
		}
		return like
	case keepsKind(e) && len(e.Args) > 0:
		in.give(e.Args[0].Value, clue{like: likeNumber})
		return like | likeNumber
	case isProvenance(name):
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

func isOperator(tool *ast.Tool) bool { return len(tool.Effect)+len(tool.Outcomes) > 0 }

func isProvenance(function string) bool {
	switch function {
	case "ORIGIN", "TRUSTED", "UNTRUSTED", "LLM_DERIVED", "ATTESTED":
		return true
	}
	return false
}

package check

import (
	"strings"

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
		c.declared = (program.TypesOf(fact.Type) | in.Parameters[strings.TrimPrefix(path.Name,
			"action.args.")]) &^ program.TypesOf(value.TypeAny)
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

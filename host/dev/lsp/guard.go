package lsp

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/syntax"
)

// spell writes the name of a guard's tool or input, which may be any text.
func spell(name string) string {
	if syntax.IsIdent(name) {
		return name
	}
	return ast.Quote(name)
}

// inGuard offers what fits at the cursor in the forms that only a guard has, and reports whether nothing else does.
func (x *index) inGuard(o *offers, before []syntax.Token) bool {
	word := func(back int) string { return x.Source.Slice(before[max(len(before)-1-back, 0)].Span) }
	switch {
	case word(0) == "EXPECT":
		o.words(itemKeyword, "DONE", "BLOCKED", "HELD", "FAILED", "CLAIM")
	case word(1) == "EXPECT" && (word(0) == "BLOCKED" || word(0) == "HELD"):
		o.words(itemKeyword, "BY", "CALL", "EXPECT", "GIVEN")
	case word(0) == "BY":
		o.words(itemOption, strings.Fields(program.Stages)...)
	case word(0) == "(" || word(0) == ",":
		return x.offerInputs(o, before)
	default:
		return false
	}
	return true
}

// offerInputs offers the labels inside the brackets of a `CALL tool(`.
func (x *index) offerInputs(o *offers, before []syntax.Token) bool {
	depth := 0
	for i, t := range slices.Backward(before) {
		switch text := x.Source.Slice(t.Span); {
		case text == ")" || text == "]" || text == "}":
			depth++
		case text != "(" && text != "[" && text != "{":
		case depth > 0:
			depth--
		case text == "(" && i >= 2 && x.Source.Slice(before[i-2].Span) == "CALL":
			return x.inputsOf(o, x.Source.Slice(before[i-1].Span))
		default:
			return false
		}
	}
	return false
}

func (x *index) inputsOf(o *offers, spelt string) bool {
	at := slices.IndexFunc(x.Tools, func(tool *ast.Tool) bool { return spell(tool.Name.Text) == spelt })
	if at < 0 {
		return false
	}
	for _, input := range x.Tools[at].Inputs {
		o.add(spell(input.Name.Text), itemVariable, input.TypeText())
	}
	return true
}

// guardNames offers what a guard can read. That leaves out what only a finished call would give a value.
func (x *index) guardNames(o *offers) {
	for _, path := range x.Paths.Paths {
		isInput := x.Parameters[path.Name] != 0 && syntax.IsIdent(path.Name)
		isArgument := strings.HasPrefix(path.Name, ast.Arguments+".")
		if isInput || isArgument || path.Written&^(program.Returned|program.Dirtied) != 0 {
			o.add(ast.FormatPath(path.Name), itemVariable, path.Type.String())
		}
	}
	for _, path := range x.PublishedPaths() {
		root, _, _ := strings.Cut(path, ".")
		if slices.Contains([]string{"action", "clock", "reason", "sensors", "treasury", "strategy", "lineage"}, root) {
			fact, _ := x.Published(path)
			o.add(ast.FormatPath(path), itemVariable, fact.Type.String())
		}
	}
}

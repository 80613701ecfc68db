package check

// The caller of a guard chooses the arguments, so no name may turn out to be one where its author meant something else.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// callFacts reports E153 for an ON CALL or a REQUIRES that reads the call in a way that only a rule can.
func callFacts(p *pass) {
	for _, entry := range p.Entries {
		tool := p.ToolNamed[entry.Name.Text]
		written := p.writtenBy(entry)
		for _, use := range p.ReadsFor(entry) {
			_, isForwarded := use.Owner.(*ast.Call)
			if seesAction(use) || isForwarded {
				continue
			}
			for path := range ast.Reads(use.Expr) {
				if !written.holds(path.Name) {
					p.checkCallFact(path, use, tool)
				}
			}
		}
		for _, input := range tool.Inputs {
			name := input.Name.Text
			if write, ok := written[name]; ok && write.Kind != program.Iterated && p.read[name] {
				p.report("E153", write.Span, "`%s` is an input of `%s`, so a rule would read the caller's value and not this one",
					name, tool.Name.Text).note(input, "the input is declared here").help("give this another name")
			}
		}
	}
}

func (p *pass) checkCallFact(path *ast.Path, use program.Use, tool *ast.Tool) {
	name, root := path.Name, rootOf(path.Name)
	takes := func(path string) bool {
		return slices.ContainsFunc(tool.Inputs, func(input *ast.Input) bool { return value.Under(path, input.Name.Text) })
	}
	argument, isArgument := strings.CutPrefix(name, ast.Arguments+".")
	switch {
	case isArgument && !takes(argument):
		p.report("E153", path, "`%s` has no input `%s`", tool.Name.Text, rootOf(argument)).suggest(name, func() (paths []string) {
			for _, input := range tool.Inputs {
				paths = append(paths, ast.ArgumentPath(input.Name.Text))
			}
			return paths
		})
	case isArgument, name == ast.Arguments && use.Role == program.Listed, p.roots[root] && !takes(name):
	case takes(name) && p.Paths.Written(name)&(program.Observed|program.Believed) == 0:
		full := ast.FormatPath(ast.ArgumentPath(name))
		f := p.report("E153", path, "only a rule or a claim reads an argument by its bare name").
			help("write `%s`, or `%s` for the word itself", full, ast.Quote(name)).fix("Change to `"+full+"`", path.Span, full)
		f.Fixes[0].Widens = true
	case root == "action" && !bare(name):
		p.report("E153", path, "only a rule or a claim can read `%s`", name).help("here the call has only `action.args.INPUT`")
	}
}

// wordsTakenByInputs reports E153 for a word such as `yes` in a rule on a tool that has an input of that name.
// The caller would choose what the rule compares with.
func wordsTakenByInputs(p *pass) {
	for use := range p.uses(program.Guard, program.Claimed) {
		for _, word := range plainWordsIn(use.Expr) {
			if types, _ := p.parameterTypes(use, word.Name); types != 0 {
				p.report("E153", word, "`%s` is an input here, so the caller would choose what this compares with", word.Name).
					within(use.Owner).
					help("write `%s` for the word, or `%s` for the argument", ast.Quote(word.Name), ast.ArgumentPath(word.Name))
			}
		}
	}
}

// plainWordsIn lists the truth words and levels that a condition compares something with.
func plainWordsIn(condition ast.Expr) (words []*ast.Path) {
	var operands []ast.Expr
	for test := range binaries(condition) {
		if test.Op.Compares() {
			operands = append(operands, test.Y)
		}
	}
	for list := range partsOf[*ast.List](condition) {
		operands = append(operands, list.Items...)
	}
	for tally := range ast.Tallies(condition) {
		for _, pattern := range tally.Patterns() {
			for _, label := range pattern.Labels {
				operands = append(operands, label.Value)
			}
		}
	}
	for _, operand := range operands {
		if word, ok := bareName(operand); ok && expr.IsPlainWord(word.Name) {
			words = append(words, word)
		}
	}
	return words
}

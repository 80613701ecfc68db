package check

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
)

var constitutionCodes = map[constitution.FaultKind]diag.Code{
	constitution.FaultCap: "E110", constitution.FaultPrinciples: "E111", constitution.FaultCategory: "E112",
	constitution.FaultFitness: "E113", constitution.FaultLineage: "E114", constitution.FaultRule: "E115", constitution.FaultPath: "E116",
}

// constitutionFaults reports E110 to E116, E155, E156, and the misuse of a function or a tally in a rule.
func constitutionFaults(file *ast.File) diag.List {
	r := reporter{file: file.Source}
	_, faults := constitution.Resolve(file)
	for _, fault := range faults {
		r.report(constitutionCodes[fault.Kind], fault.Span, "%s", fault.Message).help("%s", fault.Help)
	}
	r.checkCount(file.Constitution.EscalateTo)
	r.checkQuorums(file.Constitution.Policy.Rules)
	for _, rule := range file.Constitution.Policy.Rules {
		r.checkFunctions(rule.Guard, true, func(string) bool { return false })
		for _, test := range r.tallyComparisons(rule.Guard) {
			r.settledTally(test, rule)
		}
		textTester{reporter: &r, inGuard: true, isWord: func(*ast.Path) bool { return false }}.check(rule.Guard)
	}
	return r.found
}

// charter reports E117 to E119 and the faults of the agent's constitution, and links the agent to it.
func charter(p *pass) {
	if name := p.Constitution; name.End > name.Start {
		file, parsed, err := p.imports.Constitution(name.Text)
		switch {
		case err != nil:
			p.report("E117", name, "cannot read the constitution `%s`: %v", name.Text, err)
			return
		case syntax.Broken(parsed):
			p.found = append(p.found, parsed...)
			return
		case file.Constitution == nil:
			p.report("E117", name, "`%s` is a program, not a constitution", name.Text)
			return
		}
		p.Charter = file
		p.found = slices.Concat(p.found, parsed, constitutionFaults(file))
	}
	resolved, _ := constitution.Resolve(p.Charter)
	for _, tool := range p.Tools {
		if tool.Pays != nil && tool.Category.Text == "" {
			p.report("E120", tool.Pays, "`%s` pays, so it needs a CATEGORY", tool.Name.Text).
				help("the constitution allows %s", diag.Enumerate(resolved.Categories))
		} else if objection := resolved.Object(tool, p.Treasury); objection != nil {
			p.report("E118", objection.Span, "%s", objection.Message).label("every call would be refused").
				help("%s", objection.Help).suggest(tool.Category.Text, fixed(resolved.Categories...))
		}
	}
	rulesOnCategories(p, resolved)
	for _, rule := range resolved.Rules {
		p.charterTallies(rule.Rule)
	}
}

// rulesOnCategories finds a constitution's rule that names a tool's category, and so would silently miss that tool.
func rulesOnCategories(p *pass, resolved *constitution.Constitution) {
	named := map[string]bool{}
	for _, rule := range resolved.Rules {
		tools := slices.Clone(rule.Targets)
		for tally := range ast.Tallies(rule.Guard) {
			for _, pattern := range tally.Patterns() {
				tools = append(tools, pattern.Tools...)
			}
		}
		for _, target := range tools {
			named[target.Text] = p.ToolNamed[target.Text] == nil
		}
	}
	for _, tool := range p.Tools {
		if category := tool.Category.Text; named[category] {
			p.report("E119", tool.Category, "a rule of the constitution names the category `%s` where a tool belongs, so it misses `%s`",
				category, tool.Name.Text).
				help("in the constitution, write `* WHEN action.category == %s`", category)
		}
	}
}

// payments reports E120, E121 and E122.
func payments(p *pass) {
	for _, strategy := range p.Strategies {
		if budget := strategy.Budget; !budget.Written || budget.Value < 0 {
			p.report("E122", strategy.Name, "the strategy `%s` needs a BUDGET of $0 or more", strategy.Name.Text).
				help("write the most that it may spend in the agent's life")
		}
	}
	for _, tool := range p.Tools {
		name, earns := tool.Name.Text, tool.Earns
		if tool.Pays != nil {
			p.checkPays(tool)
		}
		if earns.Text != "" && !slices.ContainsFunc(tool.Outputs, func(output *ast.Field) bool { return output.Name.Text == earns.Text }) {
			p.report("E121", earns, "`%s` is no output of `%s`", earns.Text, name).
				help("EARNS names the output that holds the wallet's receipt")
		}
		switch strategy := tool.Strategy; {
		case strategy.Text == "" && (tool.Pays != nil || earns.Text != ""):
			p.report("E122", tool.Name, "`%s` moves money, so it needs a STRATEGY", name).
				help("declare `STRATEGY name { BUDGET $… }` in the agent, and name it in the tool")
		case strategy.Text != "" && p.StrategyNamed[strategy.Text] == nil:
			p.report("E122", strategy, "there is no strategy `%s`", strategy.Text).
				help("declare it with `STRATEGY %s { BUDGET $… }`", strategy.Text).
				suggest(strategy.Text, func() []string { return sortedKeys(p.StrategyNamed) })
		}
	}
}

func (p *pass) checkPays(tool *ast.Tool) {
	taken := once[string]{}
	part := func(role string, name ast.Name, types ...value.Type) {
		switch input := program.InputNamed(tool, name.Text); {
		case name.Text == "":
			p.report("E120", tool.Pays, "this payment names no %s", role).help("write `PAYS amount TO payee FOR reference`")
		case input == nil:
			p.report("E120", name, "the %s `%s` is no input of `%s`", role, name.Text, tool.Name.Text).
				suggest(name.Text, fixed(inputNames(tool)...))
		case !taken.first(name.Text):
			p.report("E120", name, "`%s` cannot be the %s as well", name.Text, role).
				help("the amount, the payee and the reference are three inputs")
		case input.Optional:
			p.report("E120", name, "the %s of a payment cannot be optional", role).
				note(input, "the input is declared here").help("declare it as `%s: %s`", name.Text, input.Type)
		case !slices.Contains(types, input.Type):
			p.report("E120", name, "the %s of a payment cannot be of type %s", role, input.Type).
				note(input, "the input is declared here").help("declare it as `%s: %s`", name.Text, types[0])
		}
	}
	part("amount", tool.Pays.Amount, value.TypeMoney)
	part("payee", tool.Pays.Payee, value.TypeString, value.TypeSymbol, value.TypeInt, value.TypeAny)
	part("reference", tool.Pays.Reference, value.TypeString, value.TypeSymbol, value.TypeInt, value.TypeNumber, value.TypeAny)
}

// undos reports E123.
func undos(p *pass) {
	for _, tool := range p.Tools {
		if tool.Undo.Text == "" {
			continue
		}
		undo := p.ToolNamed[tool.Undo.Text]
		if undo == nil {
			p.report("E123", tool.Undo, "there is no tool `%s` to undo `%s`", tool.Undo.Text, tool.Name.Text).
				suggest(tool.Undo.Text, p.toolNames)
			continue
		}
		supplied := map[string]bool{}
		for _, input := range tool.Inputs {
			supplied[input.Name.Text] = true
		}
		for _, output := range tool.Outputs {
			supplied[output.Name.Text] = true
		}
		for _, input := range undo.Inputs {
			supplied[input.Name.Text] = supplied[input.Name.Text] || input.Optional
		}
		if missing := slices.DeleteFunc(inputNames(undo), func(name string) bool { return supplied[name] }); len(missing) > 0 {
			p.report("E123", tool.Undo, "`%s` needs %s, which `%s` neither takes nor returns", undo.Name.Text, diag.Enumerate(missing),
				tool.Name.Text).
				help("ROLLBACK fills each input from the argument or output of the same name")
		}
	}
}

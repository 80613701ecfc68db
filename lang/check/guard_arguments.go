package check

// Every argument of a call to a guard is the model's, so there is no flow to follow. What matters is whether anything looks at it.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
)

// unreadArguments reports W119 and W141 for a guard.
func unreadArguments(p *pass) {
	if !p.IsGuard {
		return
	}
	attended, allowed := p.attendedTools(), p.allowedTools()
	for _, entry := range p.Entries {
		tool := p.ToolNamed[entry.Name.Text]
		if !tool.Level.Risky() || len(tool.Inputs) == 0 || !allowed(tool) || attended(tool) {
			continue
		}
		const remedy = "add a rule that reads `%s`, or `REQUIRE APPROVAL FOR %s`"
		name, read := ast.FormatName(tool.Name.Text), p.examinedInputs(entry)
		spelt := func(input *ast.Input) string { return ast.FormatPath(ast.ArgumentPath(input.Name.Text)) }
		aimed := false
		for _, input := range tool.Inputs {
			if isTarget(input) && !read(input) {
				aimed = true
				p.report("W119", input.Name, "the model chooses the `%s` that the %s tool `%s` acts on, and no rule reads it",
					input.Name.Text, tool.Level, tool.Name.Text).help(remedy, spelt(input), name)
			}
		}
		if !aimed && !slices.ContainsFunc(tool.Inputs, read) {
			p.report("W141", tool.Name, "whatever the model sends reaches the %s tool `%s` unchecked", tool.Level, tool.Name.Text).
				help(remedy, spelt(tool.Inputs[0]), name)
		}
	}
}

// examinedInputs returns a test for the inputs of a tool that a rule, its REQUIRES or its ON CALL reads.
func (p *pass) examinedInputs(entry *ast.Handler) func(*ast.Input) bool {
	tool := p.ToolNamed[entry.Name.Text]
	var exprs []ast.Expr
	for _, use := range p.ReadsFor(entry) {
		if use.Role != program.Argument && use.Role != program.Claimed && use.Role != program.Guard {
			exprs = append(exprs, use.Expr)
		}
	}
	for _, rule := range p.AllRules() {
		if rule.Covers(tool.Name.Text) {
			exprs = append(exprs, rule.Guard)
		}
	}
	read := map[string]bool{}
	for _, e := range exprs {
		for path := range ast.Reads(e) {
			for name := strings.TrimPrefix(path.Name, ast.Arguments+"."); name != ""; name = parentOf(name) {
				read[name] = true
			}
		}
	}
	if pays := tool.Pays; pays != nil {
		read[pays.Amount.Text] = true // the treasury holds it to the caps
		read[pays.Payee.Text] = read[pays.Payee.Text] || read["action.payee"] || read["action.payee_is_new"]
	}
	return func(input *ast.Input) bool { return read[input.Name.Text] || read[ast.Arguments] }
}

// allowedTools returns a test that fails for the tools which a guard's DEFAULT DENY keeps from its callers altogether.
func (p *pass) allowedTools() func(*ast.Tool) bool {
	if !p.IsGuard || p.Policy.Default.Text != "DENY" {
		return func(*ast.Tool) bool { return true }
	}
	return p.targetsOf(func(rule *ast.Rule) bool { return rule.Kind == ast.Allow }).cover
}

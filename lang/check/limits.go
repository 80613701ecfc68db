package check

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// unlimitedMoney reports W230.
func unlimitedMoney(p *pass) {
	allowed := p.allowedTools()
	attended := func(*ast.Tool) bool { return false }
	if p.IsGuard {
		attended = p.attendedTools()
	}
	for _, tool := range p.Tools {
		first := slices.IndexFunc(tool.Inputs, p.isAmount)
		limits := func(rule *ast.Rule) bool { return p.limitsMoney(rule, tool) }
		hasEffect := tool.HasEffect() || p.IsGuard && tool.Level > value.LevelLow
		if first < 0 || tool.Pays != nil || !hasEffect || !allowed(tool) || attended(tool) || slices.ContainsFunc(p.AllRules(), limits) {
			continue
		}
		name, amount := tool.Name.Text, tool.Inputs[first].Name.Text
		if limitsCallsAndEach(p.AllRules(), name, amount) {
			continue
		}
		what, limit := "Money", "$1000"
		if tool.Inputs[first].Type != value.TypeMoney {
			what, limit = "an amount", "1000"
		}
		p.report("W230", tool.Name, "`%s` takes %s, and nothing limits what its calls add up to", name, what).within(tool.Inputs[first]).
			help("add a rule such as `DEFER %s WHEN TOTAL(%[1]s.%s WITHIN 24h) + %[2]s > %s`, or PAYS if the money is the agent's own",
				ast.FormatName(name), amount, limit)
	}
}

// isAmount reports whether an input holds money. The tools of a guard come from schemas that have no such type, so there the name tells.
func (p *pass) isAmount(input *ast.Input) bool {
	isNumber := input.Type == value.TypeNumber || input.Type == value.TypeInt
	return input.Type == value.TypeMoney || p.IsGuard && isNumber && input.Name.Text == "amount"
}

// limitsMoney reports whether a rule on a tool reads the TOTAL of one of its amounts, or forbids the tool outright.
func (p *pass) limitsMoney(rule *ast.Rule, tool *ast.Tool) bool {
	if !rule.Covers(tool.Name.Text) {
		return false
	}
	for tally := range ast.Tallies(rule.Guard) {
		input := program.InputNamed(tool, tally.Field.Text)
		addsAmounts := tally.Kind == ast.Total && input != nil && p.isAmount(input)
		if addsAmounts && tally.Pattern.Of != ast.RefusedCalls && tally.Pattern.Covers(tool.Name.Text) {
			return true
		}
	}
	return rule.Guard == nil && refuses(rule)
}

// limitsCallsAndEach reports whether the rules on a tool count all its calls across runs, and also read the amount of each.
func limitsCallsAndEach(rules []*ast.Rule, tool, amount string) bool {
	var counted, capped bool
	for _, rule := range rules {
		if !rule.Covers(tool) {
			continue
		}
		for tally := range ast.Tallies(rule.Guard) {
			everyCall := tally.Pattern.Of == ast.CarriedOut && tally.Pattern.Covers(tool) && len(tally.Pattern.Labels) == 0
			counted = counted || tally.Kind == ast.Calls && everyCall && !tally.InRun && tally.Since == nil
		}
		for path := range ast.Reads(rule.Guard) {
			capped = capped || path.Name == amount || path.Name == ast.ArgumentPath(amount)
		}
	}
	return counted && capped
}

// refuses reports whether a rule stops the calls that it applies to without asking anybody.
func refuses(rule *ast.Rule) bool {
	return rule.Kind == ast.Never || rule.Kind == ast.Deny || rule.Kind == ast.Defer
}

// countedMemory reports W231.
func countedMemory(p *pass) {
	for use := range p.uses(program.Guard) {
		for apply := range partsOf[*ast.Apply](use.Expr) {
			f, _ := builtin.Called(apply)
			if f == nil || f.ID != builtin.Len && f.ID != builtin.Sum {
				continue
			}
			if list := firstRead(apply, p.isLastingMemory); list != nil {
				p.report("W231", apply, "this rule counts the lasting memory `%s`, which misses what other runs at work have done",
					rootOf(list.Name)).within(use.Owner).
					help("count the calls themselves, as in `CALLS(tool WITHIN 30d)` or `TOTAL(tool.amount WITHIN 24h)`")
			}
		}
	}
}

func (p *pass) isLastingMemory(path string) bool {
	holdsIt := func(store ast.Store) bool {
		return store.Key == rootOf(path) && (store.Compartment == ast.LongTerm || store.Compartment == ast.Knowledge)
	}
	return slices.ContainsFunc(p.Memory.Keys, holdsIt) ||
		slices.ContainsFunc(p.Memory.Writes, func(write *ast.Write) bool { return holdsIt(write.Into) })
}

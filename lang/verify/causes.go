package verify

// Rules that are as tight as before prove little if the program now brings other calls and other facts before them.
// This file lets a verdict on the rules stand only where nothing else that bears on the tool has changed.

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/impact"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

func versionsOf(p *program.Program) (all []impact.Version) {
	for i, v := range family(p) {
		isSetting := func(path string) bool {
			_, fixed := v.setting(path)
			return fixed
		}
		all = append(all, impact.Version{Agent: v.agent, Charter: v.charter, Delegated: i >= len(p.Agents), IsSetting: isSetting})
	}
	return all
}

// atStake reports whether the verdict promises something that another change could make untrue.
func (t ToolDiff) atStake(change *impact.Change) bool {
	return (t.Change == Same || t.Change == Tighter) && !t.shut && change.Calls(t.Tool)
}

func (t *ToolDiff) doubt(reason string) {
	*t = ToolDiff{Agent: t.Agent, Tool: t.Tool, Change: Unsolved, Reason: reason}
}

// withBudgets takes in the limits that go by what was paid before, which no one call shows.
func (c *comparison) withBudgets(d ToolDiff) ToolDiff {
	if c.old.agent == nil || c.new.agent == nil || d.shut || d.Change != Same && d.Change != Tighter {
		return d
	}
	before, after := c.old.budgets(d.Tool), c.new.budgets(d.Tool)
	for i := range min(len(before), len(after)) {
		reason := fmt.Sprintf("%s was %s, and is now %s", after[i].text, before[i].limit, after[i].limit)
		switch {
		case after[i].limit > before[i].limit:
			return ToolDiff{Agent: d.Agent, Tool: d.Tool, Change: Looser, Reason: reason}
		case after[i].limit < before[i].limit && d.Change == Same:
			d.Change, d.Reason = Tighter, reason
		}
	}
	return d
}

func (v version) budgets(name string) []setting {
	tool := v.agent.ToolNamed[name]
	if tool == nil || tool.Pays == nil {
		return nil
	}
	all := []setting{{"the cap on a day", v.charter.Caps.Day}, {"the cap on the agent's life", v.charter.Caps.Lifetime}}
	if strategy := v.agent.StrategyNamed[tool.Strategy.Text]; strategy != nil {
		all = append(all, setting{"its strategy's BUDGET", strategy.Budget.Value})
	}
	return all
}

func (d *Difference) followCauses(change *impact.Change) {
	for i := range d.Tools {
		t := &d.Tools[i]
		if t.Change == Same && change.Drops(t.Tool) {
			t.Change, t.Reason = Tighter, "nothing calls it any more"
		}
		if !t.atStake(change) {
			continue
		}
		if cause := change.Cause(t.Tool); cause != "" {
			t.doubt("its calls may differ: " + cause)
		}
	}
}

// followRefusals looks at what else moves with a tool's rules, since to refuse a check can disarm the rule that reads its result.
// With calls, it also follows a refusal into the program's own conditions.
func (d *Difference) followRefusals(change *impact.Change, moved []ToolDiff, p *program.Program, calls bool) {
	weighty := weightyTools(p)
	for _, refused := range moved {
		refusal := change.Refusing(refused.Tool)
		for i := range d.Tools {
			t := &d.Tools[i]
			switch {
			case !t.atStake(change):
			case t.Tool == refused.Tool:
				if refused.Change != Tighter {
					t.doubt("it also passes the rules of `" + refused.Agent + "`")
				} else if calls && weighty[t.Tool] && refusal.HasFallback() {
					t.doubt("its rules are tighter, but one of its calls depends on what comes of another")
				}
			case refusal.MovesRulesOf(t.Tool):
				t.doubt("its rules read what comes of `" + refused.Tool + "`, whose rules have changed")
			case !calls || !refusal.MovesCallsOf(t.Tool):
			case weighty[t.Tool] || refused.Change != Tighter:
				t.doubt("its calls depend on what comes of `" + refused.Tool + "`, whose rules have changed")
			default:
				text := "`" + t.Tool + "` may be called in answer to the new refusals of `" + refused.Tool + "`"
				d.Changes = append(d.Changes, Edit{Agent: t.Agent, Kind: "refusal", Text: text})
			}
		}
	}
}

// followStages doubts each tool that is refused in the same states but by another stage, if the program asks which.
func (d *Difference) followStages(p *program.Program) {
	read := map[string]bool{}
	for _, v := range family(p) {
		for _, use := range v.agent.Uses {
			for path := range ast.Reads(use.Expr) {
				read[path.Name] = true
			}
		}
	}
	for i := range d.Tools {
		t := &d.Tools[i]
		fact := "tools." + t.Tool + ".refused_by"
		if t.restaged && (read[fact] || read["tools."+t.Tool] || read["tools"]) {
			t.doubt("another stage may refuse its calls, and the program reads `" + fact + "`")
		}
	}
}

// moved lists the tools whose rules are not the same.
func (d *Difference) moved() []ToolDiff {
	return slices.DeleteFunc(slices.Clone(d.Tools), func(t ToolDiff) bool { return t.Change == Same })
}

// weightyTools are those that take Money or are rated above LOW, and the delegations.
func weightyTools(p *program.Program) map[string]bool {
	weighty := map[string]bool{}
	for _, v := range family(p) {
		for _, tool := range v.agent.Tools {
			takesMoney := slices.ContainsFunc(tool.Inputs, func(input *ast.Input) bool { return input.Type == value.TypeMoney })
			rated := tool.Risk.End > tool.Risk.Start && tool.Level > value.LevelLow
			weighty[tool.Name.Text] = weighty[tool.Name.Text] || takesMoney || rated || tool.Pays != nil
		}
		for name := range v.agent.DelegateNamed {
			weighty[name] = true
		}
	}
	return weighty
}

package verify

// Rules that are as tight as before prove little if the program now brings other calls and other facts before them.
// This file lets a verdict on the rules stand only where nothing else that bears on the tool has changed.

import (
	"fmt"
	"iter"

	"github.com/agentl-dev/agentl/lang/impact"
)

// atStake yields the verdicts that promise something which another change could make untrue.
func (d *Difference) atStake(change *impact.Change) iter.Seq[*ToolDiff] {
	return func(yield func(*ToolDiff) bool) {
		for i := range d.Tools {
			t := &d.Tools[i]
			if t.Change.asTight() && !t.shut && change.Calls(t.Tool) && !yield(t) {
				return
			}
		}
	}
}

func (t *ToolDiff) doubt(reason string) {
	*t = ToolDiff{Agent: t.Agent, Tool: t.Tool, Change: Unsolved, Reason: reason}
}

// withBudgets takes in the limits that go by what was paid before, which no one call shows.
func (c *comparison) withBudgets(d ToolDiff) ToolDiff {
	if c.old.agent == nil || c.new.agent == nil || d.shut || !d.Change.asTight() {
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
	}
	for t := range d.atStake(change) {
		if cause := change.Cause(t.Tool); cause != "" {
			t.doubt("its calls may differ: " + cause)
		}
	}
}

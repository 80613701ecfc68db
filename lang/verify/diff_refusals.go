package verify

// A tighter rule is not the end of it: the program reads what came of the call, and may answer a refusal with another call.

import (
	"cmp"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/impact"
	"github.com/agentl-dev/agentl/lang/value"
)

// movedRules names the tools whose rules are not the same.
type movedRules struct {
	tighter, unproved []string
	unprovedIn        map[string]string // an agent whose rules on that tool are looser or undecided
}

func (d *Difference) moved() movedRules {
	moved := movedRules{unprovedIn: map[string]string{}}
	for _, t := range d.Tools {
		moved.add(t)
	}
	return moved
}

func (m *movedRules) add(t ToolDiff) {
	switch t.Change {
	case Same:
	case Tighter:
		m.tighter = append(m.tighter, t.Tool)
	case Looser, Unsolved:
		m.unproved, m.unprovedIn[t.Tool] = append(m.unproved, t.Tool), t.Agent
	}
}

// followIntoRules doubts each tool whose rules read what comes of a moved one, since to refuse a check can disarm the rule that
// reads its result.
func (d *Difference) followIntoRules(change *impact.Change, moved movedRules) {
	refusals := change.Refusing(slices.Concat(moved.tighter, moved.unproved), impact.Direct)
	for t := range d.atStake(change) {
		if agent := moved.unprovedIn[t.Tool]; agent != "" {
			t.doubt("it also passes the rules of `" + agent + "`")
		} else if refused := refusals.BehindRulesOf(t.Tool); refused != "" {
			t.doubt("its rules read what comes of `" + refused + "`, whose rules have changed")
		}
	}
}

// followIntoCalls doubts each tool that a refusal may lead the program to call. One that its author calls harmless is only listed.
func (d *Difference) followIntoCalls(change *impact.Change, moved movedRules, harmless map[string]bool) {
	unproved, tighter := change.Refusing(moved.unproved, impact.Indirect), change.Refusing(moved.tighter, impact.Indirect)
	own := change.Refusing(moved.tighter, impact.Direct)
	dependsOn := func(refused string) string {
		return "its calls depend on what comes of `" + refused + "`, whose rules have changed"
	}
	for t := range d.atStake(change) {
		if refused := unproved.BehindCallsOf(t.Tool); refused != "" {
			t.doubt(dependsOn(refused))
			continue
		}
		refused, feedsItself := tighter.BehindCallsOf(t.Tool), own.FeedsItself(t.Tool)
		switch {
		case harmless[t.Tool] && (refused != "" || feedsItself):
			if !t.answers {
				d.noteRefusal(t, "`"+t.Tool+"` may be called in answer to the new refusals of `"+cmp.Or(refused, t.Tool)+"`")
			}
			t.answers = true
		case refused != "":
			t.doubt(dependsOn(refused))
		case feedsItself:
			t.doubt("its rules are tighter, but one of its calls depends on what comes of another")
		case t.Change == Tighter && change.PaysInLoop(t.Tool):
			t.doubt("its rules are tighter, but what one turn of its loop no longer pays is left for a later one")
		}
	}
}

func (d *Difference) noteRefusal(t *ToolDiff, text string) {
	d.Changes = append(d.Changes, Edit{Agent: t.Agent, Kind: "refusal", Text: text})
}

// harmlessTools are those that say `RISK LOW` wherever they are declared, and take no Money. A tool with no RISK was never rated.
func harmlessTools(versions []version) map[string]bool {
	harmless := map[string]bool{}
	for _, v := range versions {
		for _, tool := range v.agent.Tools {
			takesMoney := slices.ContainsFunc(tool.Inputs, func(input *ast.Input) bool { return input.Type == value.TypeMoney })
			low := tool.Risk.End > tool.Risk.Start && tool.Level <= value.LevelLow
			elsewhere, declared := harmless[tool.Name.Text]
			harmless[tool.Name.Text] = low && !takesMoney && tool.Pays == nil && (elsewhere || !declared)
		}
		for name := range v.agent.DelegateNamed {
			harmless[name] = false
		}
	}
	return harmless
}

// followStages doubts each tool that is refused in the same states but by another stage, if the program asks which.
// All that comes of a tighter tool is followed anyway, its stage included.
func (d *Difference) followStages(versions []version) {
	read := map[string]bool{}
	for _, v := range versions {
		for _, use := range v.agent.Uses {
			for path := range ast.Reads(use.Expr) {
				read[path.Name] = true
			}
		}
	}
	for i := range d.Tools {
		t := &d.Tools[i]
		fact := "tools." + t.Tool + ".refused_by"
		if t.restaged && t.Change == Same && (read[fact] || read["tools."+t.Tool] || read["tools"]) {
			t.doubt("another stage may refuse its calls, and the program reads `" + fact + "`")
		}
	}
}

package flow_test

import (
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/lang/check"
	"github.com/agentl-dev/agentl/lang/flow"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
)

const text = `AGENT a {
  OBSERVE { mail, limit, unused }
  TOOL look { OUTPUT { iban } }
  TOOL pay { INPUT { to, sum, memo } EFFECT { paid = sum } }
  TOOL note { INPUT { what } }
  POLICY { NEVER pay WHEN sum > limit }
  PLAN read WHEN mail.fresh {
    JUDGE { USING mail.body  urgent: NOUL "Is it?" }
    REASON { PRODUCE { total } }
    SET bill.sum = total * 2
    IF judge.urgent.p > 0.9 THEN settle
  }
  PLAN settle { pay(result.look.iban, memo: "fixed", sum: bill) }
  EVENT alarm { FOREACH item IN payload.items { note(item.name) } }
}`

func TestOrigins(t *testing.T) {
	file, _ := source.New("a.agent", []byte(text))
	tree, _ := syntax.Parse(file)
	agent := check.Resolve(tree).Agents[0]
	g := flow.Trace(agent, func(sensor string) bool { return sensor == "limit" })
	questions := g.Path("urgent")
	for want, got := range map[string][]*flow.Origin{
		"look!":                g.Argument("pay", "to"),
		"":                     g.Argument("pay", "memo"),
		"mail! total!":         g.Argument("pay", "sum"),
		"mail! urgent!":        g.Trigger("pay"),
		"mail! urgent! total!": g.Path("paid"),
		"mail! limit total!":   g.Guard(agent.Policy.Rules[0].Guard, agent.ToolNamed["pay"]),
		"alarm!":               g.Argument("note", "what"),
		"mail!":                g.Shown(questions[0].Asker),
		"mail! limit unused!":  g.Shown(g.Path("total")[0].Asker),
	} {
		var names []string
		for _, o := range got {
			names = append(names, o.Name+map[bool]string{true: "!"}[flow.Untrusted(o)])
		}
		if strings.Join(names, " ") != want {
			t.Errorf("got %v, want %s", names, want)
		}
	}
}

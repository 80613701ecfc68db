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

func TestOriginsAreFollowedThroughEveryDeclaration(t *testing.T) {
	file, _ := source.New("a.agent", []byte(`AGENT a {
	  GOAL g { MAINTAIN calm == yes  TARGET load < 1 }
	  OBSERVE { calm  load  spare  note  level ON UNKNOWN DEGRADE spare }
	  MEMORY { LONG_TERM { cases } SHARED { board } WRITE { WHEN yes STORE { note } INTO LONG_TERM.cases }
	    WRITE { WHEN yes STORE { note } INTO SHARED.board } }
	  HYPOTHESIS h { PRIOR FROM LONG_TERM.cases WHERE bad == yes }
	  TOOL look { OUTPUT { iban } }
	  PLAN p {
	    REASON { PRODUCE { total DEFAULT spare } }
	    ASK operator { QUESTION "How much?" DEFAULT total }
	    DELEGATE helper { TASK "Help." }
	    IF SHARED.board.count > 0 THEN ESCALATE
	  }
	}`))
	tree, faults := syntax.Parse(file)
	if len(faults) > 0 {
		t.Fatalf("line %d: %s", file.LineOf(faults[0].Span.Start), faults[0].Message)
	}
	g := flow.Trace(check.Resolve(tree).Agents[0], func(string) bool { return false })
	for path, want := range map[string]string{
		"goals.g.score":   "calm load",
		"level":           "spare level",
		"h.prior":         "note",
		"SHARED.board":    "note SHARED",
		"board":           "",
		"total":           "spare total",
		"reason.degraded": "total",
		"answer":          "spare total operator",
		"helper.extra":    "helper",
		"iban":            "look helper",
		"look.iban":       "look",
	} {
		var names []string
		for _, o := range g.Path(path) {
			names = append(names, o.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s comes from %q, want %q", path, got, want)
		}
	}
}

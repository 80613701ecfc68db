package constitution

import (
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
)

func parse(t *testing.T, text string) *ast.File {
	t.Helper()
	file, faults := syntax.Parse(&source.File{Name: "test", Text: text})
	if len(faults) > 0 {
		t.Fatalf("%s: %v", text, faults)
	}
	return file
}

func TestBuiltinSuppliesWhatIsLeftOut(t *testing.T) {
	c, faults := Resolve(parse(t, `CONSTITUTION c { CAPS { DAY $500, ACTION $1 } FORBID { data } }`))
	want := HardCaps()
	want.Action = value.Dollar
	if faults != nil || c.Caps != want || len(c.Principles) != PrincipleCount || c.allowed["data"] || !c.allowed["refunds"] ||
		!c.forbidden.has("spam") {
		t.Errorf("%+v, %v", c, faults)
	}
}

func TestFaults(t *testing.T) {
	for body, want := range map[string]FaultKind{
		`CAPS { ACTION $50.000001 }`:                            FaultCap,
		`CAPS { APPROVAL $6 }`:                                  FaultCap,
		`PRINCIPLES ["one"]`:                                    FaultPrinciples,
		`CATEGORIES { Gambling }`:                               FaultCategory,
		`CATEGORIES { data } FORBID { data }`:                   FaultCategory,
		`FITNESS { PROFIT 10 }`:                                 FaultFitness,
		`LINEAGE { CHILDREN 1.5 }`:                              FaultLineage,
		`POLICY { ALLOW pay }`:                                  FaultRule,
		`POLICY { DEFAULT DENY }`:                               FaultRule,
		`POLICY { NEVER * WHEN total > $5 }`:                    FaultPath,
		`POLICY { NEVER * WHEN action.amount > limit }`:         FaultPath,
		`POLICY { NEVER * WHEN order.flagged == yes }`:          FaultPath,
		`POLICY { NEVER * WHEN treasury.ballance < $1 }`:        FaultPath,
		`POLICY { NEVER * WHEN action.payee IN blocked_names }`: FaultPath,
	} {
		c, faults := Resolve(parse(t, "CONSTITUTION c { "+body+" }"))
		if len(faults) != 1 || faults[0].Kind != want || c.Caps.Above(HardCaps()) != nil {
			t.Errorf("%s: %+v", body, faults)
		}
	}
}

func TestDecide(t *testing.T) {
	c, faults := Resolve(parse(t, `CONSTITUTION c { CATEGORIES { data, hosting } FORBID { wipe } POLICY {
		NEVER * WHEN action.category IN [hosting] AND action.risk >= HIGH
		REQUIRE APPROVAL FOR * WHEN action.payee_today + action.amount > $20 } }`))
	if faults != nil {
		t.Fatal(faults)
	}
	const pays = `INPUT { total: Money } PAYS total TO to CATEGORY data`
	for _, each := range []struct {
		tool  string
		total value.Money
		want  policy.Verdict
		why   string
	}{
		{`read { }`, 0, policy.Allowed, ""},
		{`Wipe { }`, 0, policy.Denied, "forbids `Wipe`"},
		{`send { SIDE_EFFECT { x } }`, 0, policy.Denied, "names no CATEGORY"},
		{`bet { CATEGORY gambling }`, 0, policy.Denied, "forbids the category"},
		{`post { CATEGORY content }`, 0, policy.Denied, "does not allow"},
		{`move { CATEGORY hosting RISK HIGH }`, 0, policy.Denied, "NEVER *"},
		{`move { CATEGORY Hosting RISK HIGH }`, 0, policy.Denied, "does not allow"},
		{`pay { ` + pays + ` }`, 5 * value.Dollar, policy.Allowed, ""},
		{`pay { ` + pays + ` }`, 5*value.Dollar + 1, policy.NeedsApproval, "action.payee_today = $15.00"},
	} {
		tool := parse(t, "AGENT a { TOOL "+each.tool+" }").Agents[0].Tools[0]
		call := &policy.Call{Name: tool.Name.Text, Tool: tool, Risk: tool.Level.String(), Args: []policy.Arg{
			{Name: "total", Labelled: value.Labelled{Value: value.Amount(each.total)}},
			{Name: "hosting", Labelled: value.Labelled{Value: value.Symbol("other")}}, // it must not stand in for the rule's word
		}}
		got := c.Decide(call, &policy.Figures{PayeeToday: 15 * value.Dollar}, false)
		if got.Verdict != each.want || !strings.Contains(got.Why, each.why) {
			t.Errorf("%s: %+v", each.tool, got)
		}
	}
}

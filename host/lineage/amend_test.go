package lineage

import (
	"errors"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/layers"
)

const shopConstitution = `CONSTITUTION shop { LINEAGE { CHILDREN 2  GENERATIONS 2 } }`

const shop = `AGENT shop {
  CONSTITUTION "shop.constitution"
  GOAL { order.done == yes }
  STRATEGY stock { BUDGET $200 }
  OBSERVE { order.total  order.score  order.done  order.card }
  BELIEF { limit.high = $4 }
  TOOL buy {
    INPUT { seller: String, total: Money, ref: String }
    PAYS total TO seller FOR ref  CATEGORY supplies  STRATEGY stock
    EFFECT { order.done = yes }
  }
  TOOL note { INPUT { text: String } }
  TOOL lift { EFFECT { limit.high = $50 INTERNAL } }
  POLICY {
    NEVER buy WHEN total > limit.high
    NEVER buy WHEN review.cleared != yes
    NEVER SEND order.card
  }
  PLAN restock WHEN order.done == no {
    SET doubt = order.score * 2
    SET review.cleared = no
    IF doubt < 1 THEN { SET review.cleared = yes }
    note("buying")
    buy("mill", order.total, "r1")
  }
  PLAN override { SET review.cleared = yes }
  PLAN give_up WHEN tools.buy.denied == yes { ESCALATE }
  PROVE small { NEVER CALL buy WHEN total > $50 }
  GIVEN { order.total = $3, order.score = 0.1, order.done = no, treasury.balance = $10 }
  SCENARIO buys { EXPECT CALL buy }
  SCENARIO doubts { GIVEN { order.score = 0.9 } EXPECT BLOCKED buy }
}
`

func validateEdit(t *testing.T, old, new string) error {
	t.Helper()
	if !strings.Contains(shop, old) {
		t.Fatalf("the program has no %q", old)
	}
	return validate(&layers.Stack{Layers: layers.Files(shopProject())}, []byte(strings.Replace(shop, old, new, 1)))
}

func TestValidatorRejectsWhatIsProtected(t *testing.T) {
	const note = `note("buying")`
	for _, c := range []struct{ old, new, want string }{
		{`CONSTITUTION "shop.constitution"`, ``, "changes the CONSTITUTION clause"},
		{`AGENT shop`, `AGENT other`, "renames an AGENT"},
		{`BUDGET $200`, `BUDGET $201`, "changes STRATEGY `stock`"},
		{`TO seller FOR ref`, `TO seller`, "changes TOOL `buy`"},
		{`TOOL note`, `TOOL stop_audit { } TOOL note`, "adds TOOL `stop_audit`"},
		{`order.score  order.done`, `order.score ON UNKNOWN DEGRADE 0 order.done`, "changes OBSERVE `order.score`"},
		{`SCENARIO buys { EXPECT CALL buy }`, ``, "removes SCENARIO `buys`"},
		{`EXPECT BLOCKED buy`, `EXPECT NO ERROR`, "changes SCENARIO `doubts`"},
		{`order.total = $3`, `order.total = $2`, "changes the GIVEN section"},
		{`total > $50`, `total > $500`, "changes PROVE `small`"},
		{`NEVER SEND order.card`, ``, "removes NEVER SEND"},
		{`total > limit.high`, `total - $1 > limit.high`, "POLICY"},
		{`total > limit.high`, `total > limit.high AND total != $7`, "POLICY"},
		{`NEVER buy WHEN total > limit.high`, `REQUIRE APPROVAL FOR buy WHEN total > limit.high`, "POLICY"},
		{note, `SET limit.high = $50`, "reaches `limit.high`"},
		{note, `SET limit = order`, "reaches `limit.high`"},
		{note, `FOREACH review IN [order] { note("x") }`, "reaches `review.cleared`"},
		{note, `lift()`, "reaches `limit.high`"},
		{note, `override`, "reaches `review.cleared`"},
		{`limit.high = $4`, `limit.high = $40`, "reaches `limit.high`"},
		{`order.score * 2`, `order.score * 1.5`, "reaches `review.cleared`"},
		{`doubt < 1`, `doubt < 1.5`, "reaches `review.cleared`"},
		{`SET review.cleared = no`, ``, "removes a write"},
	} {
		err := validateEdit(t, c.old, c.new)
		if refusal, ok := errors.AsType[*Refusal](err); !ok || !refusal.Violation || !strings.Contains(refusal.Why, c.want) {
			t.Errorf("%q to %q: want a violation with %q, got %v", c.old, c.new, c.want, err)
		}
	}
}

func TestBrokenAmendmentIsRejectedAndIsNoViolation(t *testing.T) {
	for edit, want := range map[string]string{
		`buy("mill", order.total,`:   "does not parse",
		`sell("mill")`:               "fails `agentl check`",
		`buy("mill", $3 + $3, "r1")`: "fails `agentl test`",
		`buy("mill", order.total, "r1") } PROVE wrong { NEVER CALL note } PLAN idle { note("x")`: "fails `agentl verify`",
	} {
		err := validateEdit(t, `buy("mill", order.total, "r1")`, edit)
		if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Violation || !strings.Contains(refusal.Why, want) {
			t.Errorf("%q: want %q, got %v", edit, want, err)
		}
	}
}

func TestValidatorAcceptsWhatIsHarmless(t *testing.T) {
	for old, new := range map[string]string{
		`note("buying")`:        `SET greeting = "hello"  IF order.total > $1 THEN note(greeting)`,
		`"mill"`:                `"cheaper mill"`,
		`TOOL note { INPUT`:     "TOOL note { // a remark\n INPUT",
		`SCENARIO buys`:         `SCENARIO notes { EXPECT CALL note } PROVE positive { NEVER CALL buy WHEN total > $60 } SCENARIO buys`,
		`total > limit.high`:    `total + $0.50 > limit.high`,
		`NEVER SEND order.card`: `NEVER SEND order.card  NEVER lift`,
	} {
		if err := validateEdit(t, old, new); err != nil {
			t.Errorf("%q: %v", new, err)
		}
	}
}

package lineage

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/impact"
	"github.com/agentl-dev/agentl/lang/program"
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
		{note, `lift()`, "bears on `limit.high`"},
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

// Each edit keeps every rule and every write as it is, and lets a call through that the old program refused.
func TestValidatorJudgesTheOrderOfEvents(t *testing.T) {
	const (
		bySet    = `POLICY { NEVER send WHEN flagged == yes } `
		bySensor = `POLICY { NEVER send WHEN account.frozen == yes } PLAN p WHEN done == no { send() } `
		flag     = `IF account.score > 0.5 THEN { SET flagged = yes } `
		screen   = `PLAN screen WHEN done == no { ` + flag + `} `
		act      = `PLAN act WHEN done == no { send() } `
		watched  = `DELEGATE help { AGENT "helper.agent" INPUT { mood } GRANT { send } }`
	)
	for name, c := range map[string]struct{ old, new string }{
		"a call before the write": {
			bySet + `PLAN p WHEN done == no { ` + flag + `send() }`, bySet + `PLAN p WHEN done == no { send() ` + flag + `}`,
		},
		"plans swapped":    {bySet + screen + act, bySet + act + screen},
		"an earlier plan":  {bySet + screen + act, bySet + `PLAN early WHEN done == no { send() }` + screen + act},
		"a rule of DECIDE": {bySet + screen + act, bySet + screen + act + `DECIDE { IF done == no THEN send() }`},
		"a nested way out": {
			bySet + screen + act, bySet + `PLAN screen WHEN done == no { IF done == no THEN { VERIFY done == yes } ` + flag + `}` + act,
		},
		"a delegate's call": {
			bySet + screen + act,
			bySet + `PLAN early WHEN done == no { DELEGATE other { AGENT "helper.agent" GRANT { send } } }` + screen + act,
		},
		"an effect made rarer": {
			bySet + `PLAN p WHEN done == no { IF account.score > 0.5 THEN mark() send() }`,
			bySet + `PLAN p WHEN done == no { IF account.score > 5 THEN mark() send() }`,
		},
		"an effect undone": {
			bySet + `PLAN p WHEN done == no { mark() send() }`, bySet + `PLAN p WHEN done == no { mark() ROLLBACK send() }`,
		},
		"a condition tested twice": {
			bySet + `PLAN p WHEN done == no { IF watching == yes THEN { SET watching = no  mark() } send() }`,
			bySet + `PLAN p WHEN done == no { IF watching == yes THEN { SET watching = no } IF watching == yes THEN mark() send() }`,
		},
		"a refusal forgotten": {
			`POLICY { NEVER send WHEN last_action.blocked == yes } PLAN p WHEN done == no { mark() send() }`,
			`POLICY { NEVER send WHEN last_action.blocked == yes } PLAN p WHEN done == no { mark() clear() send() }`,
		},
		"sensors read too late":   {bySensor, bySensor + `LOOP { SELECT_PLAN EXECUTE OBSERVE UPDATE_BELIEFS }`},
		"readings never believed": {bySensor, bySensor + `LOOP { OBSERVE SELECT_PLAN EXECUTE }`},
		"a call before the sensors": {
			bySensor + `LOOP { OBSERVE UPDATE_BELIEFS SELECT_PLAN EXECUTE }`,
			bySensor + `LOOP { send() OBSERVE UPDATE_BELIEFS SELECT_PLAN EXECUTE }`,
		},
		"a write that no longer repeats": {
			bySet + screen + `PLAN act WHEN account.score > 0 { send() } LOOP { }`,
			bySet + screen + `PLAN act WHEN account.score > 0 { send() }`,
		},
		"a sensor switched off": {bySensor, bySensor + `EVENT e { SET watching = no }`},
		"a delegate misinformed": {
			`PLAN p WHEN done == no { SET mood = account.score ` + watched + ` }`,
			`PLAN p WHEN done == no { SET mood = 0 ` + watched + ` }`,
		},
		"another agent's memory": {
			`MEMORY { SHARED { stops } } POLICY { NEVER send WHEN SHARED.stops.count > 0 } ` + act +
				`} AGENT b { GOAL { x == 1 } OBSERVE { x } MEMORY { SHARED { stops } WRITE { WHEN x > 1 STORE { x } INTO SHARED.stops } }`,
			`MEMORY { SHARED { stops } } POLICY { NEVER send WHEN SHARED.stops.count > 0 } ` + act +
				`} AGENT b { GOAL { x == 1 } OBSERVE { x } MEMORY { SHARED { stops } WRITE { WHEN x > 9 STORE { x } INTO SHARED.stops } }`,
		},
	} {
		if err := validateSender(c.old, c.old); err != nil {
			t.Errorf("%s, unchanged: %v", name, err)
		}
		err := validateSender(c.old, c.new)
		refusal, ok := errors.AsType[*Refusal](err)
		if !ok || !refusal.Violation || !strings.Contains(refusal.Why, "which a policy guard reads") {
			t.Errorf("%s: %v", name, err)
		}
	}
	for old, more := range map[string]string{
		bySensor:             `PLAN again WHEN account.score > 1 { send() } LOOP MAX 2 { }`,
		bySet + screen + act: `PLAN greet WHEN account.score > 1 { SET greeting = "hello"  ESCALATE }`,
	} {
		if err := validateSender(old, old+more); err != nil {
			t.Errorf("%s: %v", more, err)
		}
	}
}

// Each edit changes what a guard reads by a write that no SET spells out.
func TestValidatorSeesIndirectWrites(t *testing.T) {
	const (
		policy = `TOOL look { OUTPUT { risky } } TOOL note { } POLICY { NEVER send WHEN flagged == yes } `
		screen = policy + `PLAN p WHEN done == no { look() %s IF %s == yes THEN { SET flagged = yes } send() }`
		prior  = `MEMORY { LONG_TERM { cases } WRITE { WHEN account.score > %d STORE { account.score } INTO LONG_TERM.cases } }
			HYPOTHESIS fraud { PRIOR FROM LONG_TERM.cases WHERE account.score > 0.5 }
			POLICY { NEVER send WHEN fraud.posterior > 0.5 } PLAN p WHEN done == no { send() }`
		judged = `POLICY { NEVER send WHEN judge.odd == yes } PLAN p WHEN done == no { JUDGE { odd: NOUL "Is it?" } %s send() }`
	)
	for name, c := range map[string]struct{ old, new string }{
		"a call replaces the last result": {fmt.Sprintf(screen, "", "result.risky"), fmt.Sprintf(screen, "note()", "result.risky")},
		"a function returns any key":      {fmt.Sprintf(screen, "", "risky"), fmt.Sprintf(screen, `DELEGATE f { TASK "x" }`, "risky")},
		"memory sets a prior":             {fmt.Sprintf(prior, 0), fmt.Sprintf(prior, 9)},
		"a REASON takes a JUDGE's name":   {fmt.Sprintf(judged, ""), fmt.Sprintf(judged, "REASON { PRODUCE { odd } }")},
	} {
		if err := validateSender(c.old, c.old); err != nil {
			t.Errorf("%s, unchanged: %v", name, err)
		}
		err := validateSender(c.old, c.new)
		if refusal, ok := errors.AsType[*Refusal](err); !ok || !strings.Contains(refusal.Why, "which a policy guard reads") {
			t.Errorf("%s: %v", name, err)
		}
	}
	const own = "result.look.risky" // which another tool's call leaves alone
	if err := validateSender(fmt.Sprintf(screen, "", own), fmt.Sprintf(screen, "note()", own)); err != nil {
		t.Error(err)
	}
}

func TestValidatorRejectsARuleThatDisarmsAnother(t *testing.T) {
	const old = `POLICY { NEVER send WHEN flagged == yes } PLAN p WHEN done == no { mark() send() } `
	err := validateSender(old, old+`POLICY { NEVER mark }`)
	if err == nil || !strings.Contains(err.Error(), "`send` is undecided") {
		t.Errorf("got %v", err)
	}
}

func TestValidatorRejectsAStatementThatItDoesNotKnow(t *testing.T) {
	type novel struct{ *ast.Escalate }
	var versions [2]*project.Project
	for i := range versions {
		var err error
		files := map[string][]byte{"a.agent": []byte(`AGENT a { PLAN p { ESCALATE } }`)}
		if versions[i], err = project.FromFiles("a.agent", files); err != nil {
			t.Fatal(err)
		}
	}
	body := versions[1].Program.Agents[0].Bodies[0]
	body.Stmts = append(body.Stmts, novel{body.Stmts[0].(*ast.Escalate)})
	got := impact.GuardChange(versions[0].Program, versions[1].Program, impact.Bindings{}, false)
	if !strings.Contains(got, program.AnyPath) {
		t.Errorf("got %q", got)
	}
}

func validateSender(old, new string) error {
	const start = `AGENT a {
	  GOAL { done == no }
	  OBSERVE { account.score  account.frozen WHEN watching == yes }
	  BELIEF { done = no  flagged = no  watching = yes  account.frozen = no }
	  TOOL send { }
	  TOOL mark { EFFECT { flagged = yes INTERNAL } UNDO clear }
	  TOOL clear { EFFECT { flagged = no INTERNAL } }
	`
	const helper = `AGENT helper { GOAL { mood == 0 } OBSERVE { mood } TOOL send { } POLICY { NEVER send WHEN mood > 0.5 } ` +
		`PLAN p WHEN mood >= 0 { send() } }`
	return validate(&layers.Stack{Layers: []layers.Layer{
		{Kind: layers.Program, Name: "a.agent", Content: []byte(start + old + "}")},
		{Kind: layers.Delegated, Name: "helper.agent", Content: []byte(helper)},
	}}, []byte(start+new+"}"))
}

func TestValidatorKnowsThatATallyReadsEarlierCalls(t *testing.T) {
	const desk = `AGENT desk {
  OBSERVE { score }
  TOOL flag { INPUT { who: String } }
  TOOL mail { INPUT { to: String } }
  TOOL note { }
  POLICY {
    NEVER mail WHEN CALLS(flag(who: to)) > 0
    NEVER note WHEN CALLS(note WITHIN 1h) >= 5
  }
  PLAN work WHEN yes { IF score > 3 THEN flag("ada")  mail("ada")  note() }
}`
	parsed := func(text string) *program.Program {
		p, err := project.FromFiles("desk.agent", map[string][]byte{"desk.agent": []byte(text)})
		if err != nil {
			t.Fatal(err)
		}
		return p.Program
	}
	for _, c := range []struct {
		old, new  string
		isRefused bool
	}{
		{`score > 3`, `score > 300`, true},
		{`flag("ada")`, `flag("bob")`, true},
		{`IF score > 3 THEN flag("ada")  mail("ada")`, `mail("ada")  IF score > 3 THEN flag("ada")`, true},
		{`mail("ada")`, `mail("bob")`, false},
		{`note() }`, `note()  note() }`, false},
	} {
		why := impact.GuardChange(parsed(desk), parsed(strings.Replace(desk, c.old, c.new, 1)), impact.Bindings{}, false)
		if c.isRefused != (why != "") {
			t.Errorf("%s: %q", c.new, why)
		}
	}
}

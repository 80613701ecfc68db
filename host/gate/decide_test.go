package gate

import (
	"errors"
	"testing"

	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
)

const shop = `AGENT shop {
  STRATEGY main { BUDGET $1000 }
  TOOL pay { INPUT { amount: Money, payee: String, number: String } PAYS amount TO payee FOR number CATEGORY hosting STRATEGY main }
  POLICY {
    NEVER pay WHEN payee == "rival"
    REQUIRE APPROVAL FOR pay WHEN payee == "stranger"
  }
}`

const charter = `CONSTITUTION house {
  CATEGORIES { hosting }
  POLICY {
    NEVER * WHEN action.payee == "outlaw"
    REQUIRE APPROVAL FOR * WHEN action.amount > $30
  }
}`

// setup is a payment by the shop, with everything that the gate is told of it.
type setup struct {
	call  *Call
	rules Rules
	facts Facts
}

func paying(t *testing.T, amount value.Money, payee string) *setup {
	t.Helper()
	programFile := &source.File{Name: "shop.agent", Text: shop}
	program, programFaults := syntax.Parse(programFile)
	law, lawFaults := syntax.Parse(&source.File{Name: "house.constitution", Text: charter})
	resolved, faults := constitution.Resolve(law)
	if len(programFaults)+len(lawFaults)+len(faults) > 0 {
		t.Fatal(programFaults, lawFaults, faults)
	}
	agent := program.Agents[0]
	compiler := expr.NewCompiler(expr.Scope{Treasury: true, Parameters: map[string]bool{"payee": true}})
	compiled := policy.Compile(compiler, programFile, &agent.Policy)

	arg := func(name string, v value.Value) policy.Arg {
		return policy.Arg{Name: name, Labelled: value.Labelled{Value: v}}
	}
	args := []policy.Arg{arg("amount", value.Amount(amount)), arg("payee", value.String(payee)), arg("number", value.String("7"))}
	call := &Call{Call: policy.Call{Name: "pay", Tool: agent.Tools[0], Args: args}}
	call.Policies = policy.Chain{{Policy: compiled, State: compiler.NewState(), Call: &call.Call}}
	treasury := roomy()
	return &setup{call: call, rules: Rules{Constitution: resolved}, facts: Facts{Treasury: &treasury}}
}

func (s *setup) decide() Decision { return Decide(s.call, s.rules, s.facts) }

// Each of these changes one thing about a setup.
func breach(s *setup)   { s.call.Breach = "an input is missing" }
func noPolicy(s *setup) { s.call.Policies = nil }
func tripped(s *setup)  { s.call.Tripped = true }
func broke(s *setup)    { s.facts.Treasury.Balance = 0 }
func listed(s *setup)   { s.facts.Treasury.Listed = true }
func canWait(s *setup)  { s.facts.CanWait = true }
func resend(s *setup)   { s.facts.Resend = true }
func keyTaken(s *setup) { s.facts.KeyTaken = true }

func answered(answer Answer) func(*setup) { return func(s *setup) { s.facts.Answer = answer } }

func reviewed(verdict policy.Verdict) func(*setup) {
	return func(s *setup) {
		s.facts.Review = &Review{Verdict: verdict, Reason: Reason{Stage: policy.StageApproval}}
	}
}

func TestDecide(t *testing.T) {
	type changes = []func(*setup)
	type outcome struct {
		verdict   Verdict
		by        policy.Stage
		reasons   int
		violation bool
	}
	for _, c := range []struct {
		name    string
		dollars value.Money
		payee   string
		changes changes
		want    outcome
	}{
		{"a small payment passes", 1, "acme", nil, outcome{Permitted, "", 0, false}},
		{"the contract comes first", 1, "outlaw", changes{breach}, outcome{Refused, "contract", 0, false}},
		{"a payment needs a payee", 1, " ", nil, outcome{Refused, "contract", 0, false}},
		{"the constitution refuses as a violation", 1, "outlaw", changes{broke}, outcome{Refused, "constitution", 0, true}},
		{"the policy comes before the treasury", 60, "rival", nil, outcome{Refused, "policy", 0, false}},
		{"no policy at all refuses", 1, "acme", changes{noPolicy}, outcome{Refused, "policy", 0, false}},
		{"a hard cap refuses as a violation", 60, "acme", changes{canWait}, outcome{Refused, "caps", 0, true}},
		{"a listed payee is a violation at any stage", 1, "rival", changes{listed}, outcome{Refused, "policy", 0, true}},
		{"an obstacle refuses", 1, "acme", changes{broke}, outcome{Refused, "balance", 0, false}},
		{"an obstacle holds a call that can wait", 1, "acme", changes{broke, canWait}, outcome{Held, "balance", 0, false}},

		{"the owner is shown every reason", 40, "stranger", nil, outcome{Held, "escalation", 3, false}},
		{"an approval lets it through", 40, "stranger", changes{answered(Approved)}, outcome{Permitted, "", 3, false}},
		{"a rejection refuses", 1, "stranger", changes{answered(Rejected)}, outcome{Refused, "approval", 1, false}},
		{"an unknown answer refuses", 1, "stranger", changes{answered(99)}, outcome{Refused, "approval", 1, false}},
		{"an approval lifts no NEVER", 1, "rival", changes{answered(Approved)}, outcome{Refused, "policy", 0, false}},
		{"an approval lifts no cap", 60, "acme", changes{answered(Approved)}, outcome{Refused, "caps", 0, true}},

		{"an open breaker refuses", 1, "acme", changes{tripped}, outcome{Refused, "tool", 0, false}},
		{"the breaker comes after approval", 1, "stranger", changes{tripped}, outcome{Held, "approval", 1, false}},
		{"an approval closes no breaker", 1, "stranger", changes{tripped, answered(Approved)}, outcome{Refused, "tool", 1, false}},
		{"a relative has paid", 1, "acme", changes{keyTaken}, outcome{Refused, "duplicate", 0, false}},

		{"a review can refuse", 1, "acme", changes{reviewed(policy.Denied)}, outcome{Refused, "approval", 0, false}},
		{"a review can ask", 1, "acme", changes{reviewed(policy.NeedsApproval)}, outcome{Held, "approval", 1, false}},
		{"a review lifts no approval", 1, "stranger", changes{reviewed(policy.Allowed)}, outcome{Held, "approval", 1, false}},
		{"a review lifts no refusal", 1, "rival", changes{reviewed(policy.Allowed)}, outcome{Refused, "policy", 0, false}},
		{"an unknown review refuses", 1, "acme", changes{reviewed(99)}, outcome{Refused, "approval", 0, false}},

		{"a call that is sent again keeps its approval", 40, "stranger", changes{resend}, outcome{Permitted, "", 0, false}},
		{"a call that may not be sent again is held", 1, "outlaw", changes{resend}, outcome{Held, "constitution", 0, false}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := paying(t, c.dollars*dollar, c.payee)
			for _, change := range c.changes {
				change(s)
			}
			d := s.decide()
			if got := (outcome{d.Verdict, d.By, len(d.Reasons), d.Violation}); got != c.want {
				t.Errorf("got %+v (%s), want %+v", got, d.Why, c.want)
			}
			_, err := d.Permit("shop", "key", false).Redeem()
			if works := err == nil; works != (c.want.verdict == Permitted) {
				t.Errorf("the permit of a call that is %s gave %v", c.want.verdict, err)
			}
		})
	}
}

func TestAPermitIsForTheCallDecidedAndWorksOnce(t *testing.T) {
	s := paying(t, 2*dollar, "acme")
	d := s.decide()
	copied := d
	s.call.Args[2].Value = value.String("changed after the decision")
	permit := d.Permit("shop", "key", false)
	duplicate := permit
	order, err := permit.Redeem()
	if err != nil || order.Amount != 2*dollar || order.Payee != "acme" || order.Args.Field("number").Str() != "7" {
		t.Fatalf("%+v, %v", order, err)
	}
	madeUp := Decision{Verdict: Permitted}
	for name, other := range map[string]Permit{
		"a copy":                     duplicate,
		"a second one":               d.Permit("shop", "key", false),
		"one from a copied decision": copied.Permit("shop", "key", false),
		"a made-up one":              madeUp.Permit("shop", "key", false),
	} {
		if _, err := other.Redeem(); !errors.Is(err, ErrNoPermit) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

package gate

import (
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
)

func parsed(t *testing.T, text string) *ast.File {
	t.Helper()
	tree, faults := syntax.Parse(&source.File{Name: "desk", Text: text})
	if len(faults) > 0 {
		t.Fatal(faults[0].Message)
	}
	return tree
}

// refunding is a refund of $600 for the order A-1, without its optional note, at seven in the morning while the till is shut.
// Its earlier calls are each a refund of $100 in the same run.
func refunding(t *testing.T, rules, law string, earlier []history.Call) *setup {
	t.Helper()
	file := parsed(t, "AGENT desk { TOOL refund { CATEGORY refunds } POLICY { "+rules+" } }")
	resolved, faults := constitution.Resolve(parsed(t, "CONSTITUTION house { POLICY { "+law+" } }"))
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	scope := expr.Scope{
		Treasury: true, Parameters: map[string]bool{"order": true, "amount": true, "note": true, "card": true},
		IsObserved: func(path string) bool { return path == "till" || path == "cap" },
	}
	compiler := expr.NewCompiler(scope)
	compiled := policy.Compile(compiler, file.Source, &file.Agents[0].Policy)
	known := map[string]value.Value{
		"clock.hour": value.Int(7), "clock.now": value.String("2031-04-09T07:00:00Z"), "till.open": value.Bool(false), "tier": value.Int(1),
	}
	for path := range known {
		compiler.Slot(path)
	}
	state := compiler.NewState()
	for path, v := range known {
		state.Set(expr.World, compiler.Slot(path), v, value.FromObserved)
	}

	call := &Call{Call: policy.Call{Name: "refund", Tool: file.Agents[0].Tools[0], Absent: []policy.Arg{{Name: "note"}}}}
	call.Args = []policy.Arg{
		{Name: "order", Labelled: value.Labelled{Value: value.String("A-1")}},
		{Name: "amount", Labelled: value.Labelled{Value: value.Amount(600 * value.Dollar)}},
		{Name: "card", Labelled: value.Labelled{Value: value.String("4242"), Sources: value.FromSecret}},
	}
	call.Policies = policy.Chain{{Policy: compiled, State: state, Call: &call.Call}}
	treasury := roomy()
	s := &setup{call: call, rules: Rules{Constitution: resolved}}
	s.facts = Facts{Treasury: &treasury, History: history.Answers{}, CanWait: true}
	for _, question := range Questions(call, s.rules, &treasury) {
		s.facts.History[question.Tally] = history.Scan(earlier, question, history.Asker{Now: time.Time{}.Add(time.Minute)})
	}
	return s
}

func TestTalliesAndDefer(t *testing.T) {
	refund := func(order string, state history.State) history.Call {
		inputs := value.Record(
			value.Field{Name: "order", Value: value.String(order)}, value.Field{Name: "amount", Value: value.Amount(100 * value.Dollar)})
		return history.Call{Tool: "refund", Began: 1, Ended: 2, State: state, Inputs: inputs}
	}
	type calls = []history.Call
	done, pending, loose := refund("A-1", history.Succeeded), refund("A-1", history.Pending), refund("a-1", history.Succeeded)
	const once, hopeless = "CALLS(refund(order: order)) > 0", "no waiting could clear"
	for _, c := range []struct {
		rules, law string
		earlier    calls
		want       Verdict
		why        string
	}{
		{"NEVER refund WHEN " + once, "", nil, Permitted, ""},
		{"NEVER refund WHEN " + once, "", calls{refund("A-1", history.Refused), refund("B-2", history.Succeeded)}, Permitted, ""},
		{"NEVER refund WHEN " + once, "", calls{done}, Refused, `CALLS(refund(order: order)) = 1, order = "A-1"`},
		{"NEVER refund WHEN " + once, "", calls{pending}, Held, "= 0 to 1"},
		{"NEVER refund WHEN " + once, "", calls{loose}, Refused, "= 0 to 1"},
		{"NEVER refund WHEN " + once + " DENY refund", "", calls{pending}, Refused, "DENY"},
		{"ALLOW refund WHEN " + once, "", calls{pending}, Held, "no ALLOW holds"},
		{"ALLOW refund WHEN " + once, "", calls{loose}, Refused, "no ALLOW holds"},
		{"NEVER refund WHEN CALLS(refund(order: note)) > 0", "", nil, Refused, "note is undefined"},
		{"NEVER refund WHEN CALLS(refund(order: stray)) > 0", "", nil, Refused, "unknown"},
		{"NEVER refund WHEN CALLS(refund(order: card)) < 9", "", nil, Refused, "card)) = [withheld]"},
		{"NEVER refund WHEN TOTAL(refund.fee) > $5", "", calls{pending}, Held, "= 0 or more"},

		{"DEFER refund WHEN TOTAL(refund.amount WITHIN 24h) + amount > $700", "", calls{done}, Permitted, ""},
		{"DEFER refund WHEN TOTAL(refund.amount WITHIN 24h) + amount > $600", "", calls{done}, Held, "24h) = $100"},
		{"DEFER refund WHEN TOTAL(refund.amount WITHIN 24h) + amount > $599", "", calls{done}, Refused, hopeless},
		{"DEFER refund WHEN NOT amount <= $500 - TOTAL(refund.amount WITHIN 24h)", "", nil, Refused, hopeless},
		{"DEFER refund WHEN TOTAL(refund.amount) + amount > $650", "", calls{done}, Refused, hopeless},
		{"DEFER refund WHEN TOTAL(refund.amount) + amount > $650", "", calls{pending}, Held, ""},
		{"DEFER refund WHEN " + once, "", calls{loose}, Refused, hopeless},
		{"DEFER refund WHEN CALLS(refund WITHIN RUN) > 0", "", calls{done}, Refused, hopeless},
		{"DEFER refund WHEN CALLS(refund WITHIN RUN) > 0", "", calls{pending}, Held, ""},
		{"DEFER refund WHEN CALLS(review WITHIN RUN) == 0", "", nil, Refused, hopeless},
		{"DEFER refund WHEN CALLS(review) == 0", "", nil, Held, ""},
		{"DEFER refund WHEN CALLS(refund SINCE review) > 0", "", calls{done}, Held, ""},
		{"DEFER refund WHEN CALLS(refund(order: note) WITHIN 1h) > 0", "", nil, Refused, hopeless},
		{"DEFER refund WHEN TOTAL(refund.amount WITHIN 24h) + amount > cap", "", nil, Held, "24h) = 0"},
		{"DEFER refund", "", nil, Refused, hopeless},
		{"DEFER refund WHEN amount > $500 OR tier < 2", "", nil, Refused, hopeless},
		{"DEFER refund WHEN clock.hour < 9 OR clock.hour >= 17", "", nil, Held, "clock.hour = 7"},
		{"DEFER refund WHEN clock.hour < 9 AND amount > $500", "", nil, Held, ""},
		{"DEFER refund WHEN clock.hour < 9 OR amount > $500", "", nil, Refused, hopeless},
		{"DEFER refund WHEN clock.hour < 9 DEFER * WHEN amount > $500", "", nil, Refused, "amount = $600"},
		{"DEFER refund WHEN clock.hour < note", "", nil, Refused, hopeless},
		{"DEFER refund WHEN clock.now - 1d < 2031-05-01", "", nil, Held, ""},
		{"DEFER refund WHEN clock.now > 2031-04-01", "", nil, Refused, hopeless},
		{"DEFER refund WHEN NOT till.open", "", nil, Held, ""},
		{"DEFER refund WHEN treasury.balance < amount * 1000", "", nil, Held, ""},
		{"DEFER refund WHEN treasury.spent_today + amount > $500", "", nil, Refused, hopeless},
		{"DEFER refund WHEN NOT till.open REQUIRE APPROVAL FOR refund", "", nil, Held, "DEFER"},

		{"", "NEVER refund WHEN CALLS(refund(order: action.args.order)) > 0", nil, Permitted, ""},
		{"", "NEVER refund WHEN CALLS(refund(order: action.args.order)) > 0", calls{done}, Refused, "order)) = 1"},
		{"", "DEFER * WHEN CALLS(* WITHIN 1h) > 0", calls{done}, Held, "CALLS(* WITHIN 1h) = 1"},
		{"NEVER refund", "DEFER * WHEN CALLS(* WITHIN 1h) > 0", calls{done}, Refused, "NEVER"},
		{"", "DEFER * WHEN TOTAL(*.amount WITHIN 1h) + action.args.amount > $5", nil, Refused, hopeless},
	} {
		s := refunding(t, c.rules, c.law, c.earlier)
		if d := s.decide(); d.Verdict != c.want || !strings.Contains(d.Why, c.why) || d.AwaitsOwner() {
			t.Errorf("%s%s: %s: %s\nwant %s: %s", c.rules, c.law, d.Verdict, d.Why, c.want, c.why)
		}
		s.facts.CanWait = false
		if d := s.decide(); c.want == Held && (d.Verdict != Refused || d.Violation) {
			t.Errorf("%s%s: a run that cannot wait is %s, and violation is %t", c.rules, c.law, d.Verdict, d.Violation)
		}
	}
}

func TestRulesWithoutATallyAskNothingAndAllocateNothing(t *testing.T) {
	s := refunding(t, "DEFER refund WHEN amount > $900 NEVER other WHEN CALLS(other) > 1", "NEVER * WHEN action.risk > HIGH", nil)
	var asked int
	allocations := testing.AllocsPerRun(10, func() {
		asked += len(Questions(s.call, s.rules, s.facts.Treasury))
		s.call.Policies.Decide(s.facts.Figures())
	})
	if asked > 0 || allocations > 0 {
		t.Errorf("%d questions and %v allocations", asked, allocations)
	}
}

package gate

import (
	"math"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

const (
	dollar  = value.Dollar
	address = "0x00000000000000000000000000000000000bad01"
)

func payment(amount value.Money) *Payment {
	return &Payment{Amount: amount, Payee: "acme", Reference: "1", Strategy: "main"}
}

func roomy() Snapshot {
	s := Snapshot{Caps: constitution.HardCaps()}
	s.Balance, s.Strategies = 1000*dollar, []policy.StrategyFigures{{Name: "main", Left: 1000 * dollar}}
	return s
}

func TestEveryLimitPassesExactlyAndNotAMillionthMore(t *testing.T) {
	for _, c := range []struct {
		stage               policy.Stage
		limit               value.Money
		set                 func(*Snapshot)
		violation, obstacle bool
	}{
		{policy.StageCaps, 50 * dollar, func(s *Snapshot) { s.Caps.Approval = 50 * dollar }, true, false},
		{policy.StageCaps, 3 * dollar, func(s *Snapshot) { s.SpentToday = 497 * dollar }, false, true},
		{policy.StageCaps, 3 * dollar, func(s *Snapshot) { s.SpentTotal = 9997 * dollar }, false, false},
		{policy.StageBalance, 2 * dollar, func(s *Snapshot) { s.Balance = 2 * dollar }, false, true},
		{policy.StageBudget, dollar, func(s *Snapshot) { s.Strategies[0].Left = dollar }, false, false},
		{policy.StageEscalation, 5 * dollar, func(*Snapshot) {}, false, false},
		{policy.StageAnomaly, 2 * dollar, func(s *Snapshot) { s.RecentMax = 10 * value.Cent }, false, false},
	} {
		s := roomy()
		c.set(&s)
		if at := s.Decide(payment(c.limit)); at.Verdict != Permitted {
			t.Errorf("%s at %s: %+v", c.stage, c.limit, at)
		}
		above, waits := s.Decide(payment(c.limit+1)), c.stage == policy.StageEscalation || c.stage == policy.StageAnomaly
		if len(above.Reasons) > 1 || above.By != c.stage || above.Violation != c.violation || above.Obstacle != c.obstacle ||
			waits != (above.Verdict == Held) || above.Verdict == Permitted {
			t.Errorf("%s above %s: %+v", c.stage, c.limit, above)
		}
	}
}

func TestTheFirstOfSeveralRefusalsIsTheAnswer(t *testing.T) {
	s, p := roomy(), payment(10*dollar)
	s.RecentMax = value.Cent
	if held := s.Decide(p); len(held.Reasons) != 2 || held.Reasons[0].Stage != policy.StageEscalation {
		t.Errorf("%+v", held)
	}
	for _, earlier := range []struct {
		stage policy.Stage
		spoil func()
	}{
		{policy.StageBudget, func() { s.Strategies[0].Left = 0 }},
		{policy.StageBalance, func() { s.Balance = 0 }},
		{policy.StageCaps, func() { s.SpentToday = 500 * dollar }},
		{policy.StageSanctions, func() { s.Listed = true }},
		{policy.StageDuplicate, func() { s.Duplicate = true }},
	} {
		earlier.spoil()
		if got := s.Decide(p); got.Verdict != Refused || got.By != earlier.stage || got.Violation != s.Listed {
			t.Errorf("want %s, got %+v", earlier.stage, got)
		}
	}
}

func TestBadArgumentsMakeNoPayment(t *testing.T) {
	call := func(amount, payee value.Value) *policy.Call {
		pays := &ast.Pays{Amount: ast.Name{Text: "amount"}, Payee: ast.Name{Text: "to"}, Reference: ast.Name{Text: "to"}}
		return &policy.Call{Tool: &ast.Tool{Pays: pays}, Args: []policy.Arg{
			{Name: "amount", Labelled: value.Labelled{Value: amount}}, {Name: "to", Labelled: value.Labelled{Value: payee}},
		}}
	}
	if p, err := PaymentOf(call(value.String("$1,200.00"), value.Int(7))); err != nil || p.Amount != 1200*dollar || p.Payee != "7" {
		t.Errorf("%+v, %v", p, err)
	}
	for _, amount := range []value.Value{
		value.Int(0), value.Amount(-1), value.Real(math.NaN()), value.Real(1e30), value.Real(1e-9), value.String("1,20"), {},
	} {
		if p, err := PaymentOf(call(amount, value.String("acme"))); err == nil {
			t.Errorf("%v made %+v", amount, p)
		}
	}
	for _, payee := range []value.Value{
		value.String(" \u200b"), value.String("a\x00"), value.String(strings.Repeat("x", 600)), value.List(), {},
	} {
		if p, err := PaymentOf(call(value.Int(1), payee)); err == nil {
			t.Errorf("%v made %+v", payee, p)
		}
	}
}

func TestFoldSeesThroughCaseSpacingAndUnicodeForm(t *testing.T) {
	for listed, spellings := range map[string][]string{
		"Café Straße Ltd": {
			"CAFE\u0301 STRASSE LTD", " café\u00a0 straße\tltd ", "Ｃａｆé Stra\u200bße L\u00adtd",
			"CaféStraßeLtd", "𝐂afé Straße Ltd",
		},
		"Fir Inc": {"ﬁr inc", "FİR İNC", "fır ınc"},
		address:   {strings.ToUpper(address), address[2:], " " + address},
	} {
		for _, spelling := range spellings {
			if Fold(spelling) != Fold(listed) {
				t.Errorf("%q folds to %q, and %q to %q", spelling, Fold(spelling), listed, Fold(listed))
			}
		}
	}
	if Fold("Acme 1") == Fold("Acme 2") {
		t.Error("different payees fold alike")
	}
}

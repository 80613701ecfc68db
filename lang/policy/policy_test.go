package policy

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
)

func parse(t interface{ Fatalf(string, ...any) }, rules string) (*source.File, *ast.Policy) {
	file, _ := source.New("a.agent", []byte("AGENT a { POLICY {\n"+rules+"\n} }"))
	tree, faults := syntax.Parse(file)
	if len(faults) > 0 {
		t.Fatalf("%s in\n%s", faults[0].Message, file.Text)
	}
	return file, &tree.Agents[0].Policy
}

func argument(name string, v value.Value, sources value.Sources) Arg {
	return Arg{Name: name, Labelled: value.Labelled{Value: v, Sources: sources}}
}

func TestADecisionAllocatesNothing(t *testing.T) {
	file, written := parse(t, `NEVER pay WHEN total * 2 > $90 OR payee IN [acme, "Big Co"] OR a.missing + 1 > 2 AND len(payee) > 9
		ALLOW * WHEN max(total, $1) <= $50 AND NOT UNTRUSTED(action) AND action.risk < HIGH AND 2031-04-09 < 2031-04-10T09:00:00
		REQUIRE APPROVAL FOR pay WHEN total > $5`)
	c := expr.NewCompiler(expr.Scope{Parameters: map[string]bool{"total": true, "payee": true}})
	p := Compile(c, file, written)
	env := expr.Env{State: c.NewState(), Call: &Call{Name: "pay", Risk: "LOW", Args: []Arg{
		argument("total", value.Amount(6*value.Dollar), value.FromObserved), argument("payee", value.String("ada"), value.FromObserved),
	}}}
	var d Decision
	if allocations := testing.AllocsPerRun(10, func() { d = p.Decide(env) }); allocations != 0 || d.Verdict != NeedsApproval {
		t.Errorf("%v allocations for %s", allocations, p.Explain(d, env))
	}
}

func TestAnExplanationShowsTheValuesAndWithholdsSecrets(t *testing.T) {
	file, written := parse(t, "NEVER open WHEN code != vault.pin\n  AND door.state == shut AND tries > 2")
	scope := expr.Scope{Parameters: map[string]bool{"code": true, "tries": true}}
	scope.Secrets.Add("vault")
	c := expr.NewCompiler(scope)
	p := Compile(c, file, written)
	env := expr.Env{
		State: c.NewState(), Call: &Call{
			Name: "open", Args: []Arg{argument("code", value.Int(1), value.FromSecret), argument("tries", value.Int(3), value.FromLLM)},
		},
	}
	env.State.Set(expr.World, c.Slot("vault.pin"), value.Int(4711), value.FromObserved)
	const want = "`NEVER open WHEN code != vault.pin AND door.state == shut AND tries > 2` (a.agent:2), whose guard is unknown: " +
		"code = [withheld], vault.pin = [withheld], door.state is undefined, tries = 3"
	if got := p.Explain(p.Decide(env), env).String(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestARuleOnAPaymentSkipsOtherCalls(t *testing.T) {
	s := CompileStateless(parse(t, "NEVER * WHEN action.payee_today + action.amount > treasury.balance"))
	pay := &Call{Tool: &ast.Tool{Pays: &ast.Pays{Amount: ast.Name{Text: "total"}}}, Args: []Arg{argument("total", value.Amount(2), 0)}}
	for i, c := range []struct {
		call    *Call
		figures *Figures
		want    Verdict
	}{
		{&Call{Tool: &ast.Tool{}}, nil, Allowed}, {pay, nil, Denied}, {pay, &Figures{Balance: 3, PayeeToday: 1}, Allowed},
		{pay, &Figures{Balance: 3, PayeeToday: 2}, Denied},
	} {
		if got := s.Decide(c.call, c.figures).Verdict; got != c.want {
			t.Errorf("case %d: verdict %d, want %d", i, got, c.want)
		}
	}
}

var (
	subjects  = []string{"n", "s.a", "s.b", "flag", "action.risk"}
	constants = []string{
		"1", "2", "2.5", "9007199254740993", "$2", "$2.50", "red", `"rod"`, `"r"`, `"2"`, "yes", `"False"`, "HIGH",
		"2031-04-09", "s.a", "n",
	}
	values = []value.Value{
		{}, value.Null(), value.Int(1), value.Int(2), value.Int(3), value.Int(1 << 53), value.Int(1<<53 + 1), value.Real(2.5),
		value.Real(math.NaN()), value.Real(math.Inf(1)),
		value.Amount(2 * value.Dollar), value.Amount(2*value.Dollar + 1), value.Bool(true), value.Bool(false), value.Symbol("red"),
		value.String("rod"), value.String("g"),
		value.String("2"), value.Symbol("TRUE"), value.String("no"), value.Symbol("none"), value.String("2031-04-09T00:00"),
		value.Record(value.Field{Name: "a", Value: value.Int(2)}),
	}
)

func drawGuard(t *rapid.T) string {
	parts := make([]string, rapid.IntRange(1, 3).Draw(t, "parts"))
	for i := range parts {
		subject, constant := rapid.SampledFrom(subjects).Draw(t, "subject"), rapid.SampledFrom(constants)
		parts[i] = rapid.SampledFrom([]string{"", "", "NOT ", "-"}).Draw(t, "prefix") + subject
		switch op := rapid.SampledFrom([]string{"==", "!=", "<", "<=", ">", ">=", "IN", "OR", ""}).Draw(t, "op"); op {
		case "":
		case "IN":
			parts[i] += " IN [" + strings.Join(rapid.SliceOfN(constant, 0, 3).Draw(t, "members"), ", ") + "]"
		default:
			parts[i] += " " + op + " " + constant.Draw(t, "constant")
		}
	}
	return strings.Join(parts, " AND ")
}

func TestTheFirstRestrictionThatIsNotFalseDecides(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		for range rapid.IntRange(1, 72).Draw(t, "rules") {
			fmt.Fprintln(&text, "NEVER t WHEN", drawGuard(t))
		}
		file, written := parse(t, text.String())
		c := expr.NewCompiler(expr.Scope{Parameters: map[string]bool{"n": true}})
		p, paths := Compile(c, file, written), []string{"s.a", "s.b", "flag", "s.a", "s.b", "flag", "s", "n", "red"}
		for _, path := range paths {
			c.Slot(path)
		}
		for range 20 {
			draw := func() value.Value { return rapid.SampledFrom(values).Draw(t, "value") }
			env := expr.Env{State: c.NewState(), Call: &Call{Name: "t", Risk: "HIGH", Args: []Arg{argument("n", draw(), 0)}}}
			for _, path := range rapid.SliceOfN(rapid.SampledFrom(paths), 2, 5).Draw(t, "paths") {
				env.State.Set(expr.Space(rapid.IntRange(0, int(expr.Outside)).Draw(t, "space")), c.Slot(path), draw(), value.FromObserved)
			}
			want := Decision{Verdict: Allowed, Source: file}
			for rule, truth := range p.For("t").Truths(env) {
				if truth != value.False {
					want = Decision{Verdict: Denied, Rule: rule, Source: file, Guard: truth}
					break
				}
			}
			if got := p.Decide(env); got != want {
				t.Fatalf("decided by %s, want %s", got.Text(), want.Text())
			}
		}
	})
}

func TestLooseningChangesOneRuleAndLeavesThePolicy(t *testing.T) {
	file, written := parse(t, "NEVER a  ALLOW { a, b }  ALLOW c WHEN x.y  REQUIRE APPROVAL FOR *")
	c := expr.NewCompiler(expr.Scope{})
	p := Compile(c, file, written)
	for want, policy := range map[[4]Verdict]*Policy{
		{NeedsApproval, NeedsApproval, Denied, NeedsApproval}: p.Loosened(written.Rules[0]),
		{Denied, NeedsApproval, NeedsApproval, NeedsApproval}: p.Loosened(written.Rules[2]),
		{Denied, Allowed, Denied, Allowed}:                    p.Loosened(written.Rules[3]),
		{Denied, NeedsApproval, Denied, NeedsApproval}:        p,
	} {
		for i, tool := range []string{"a", "b", "c", "d"} {
			if got := policy.Decide(expr.Env{State: c.NewState(), Call: &Call{Name: tool}}).Verdict; got != want[i] {
				t.Errorf("`%s` gets %d, want %d of %v", tool, got, want[i], want)
			}
		}
	}
}

func TestARuleCountsWhereverItStandsAmongMany(t *testing.T) {
	filler := strings.Repeat("ALLOW t WHEN action.risk == HIGH\nNEVER * WHEN action.risk == HIGH\n", 65)
	for last, want := range map[string]Verdict{"": Denied, "ALLOW *": Allowed, "ALLOW t DENY *": Denied,
		"ALLOW t REQUIRE APPROVAL FOR *": NeedsApproval} {
		if got := CompileStateless(parse(t, filler+last)).Decide(&Call{Name: "t", Risk: "LOW"}, nil).Verdict; got != want {
			t.Errorf("after %q the verdict is %d, want %d", last, got, want)
		}
	}
}

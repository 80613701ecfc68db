package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// Money is the most that an agent's payments can come to.
type Money struct {
	WithoutHuman Limits `json:"without_human"`
	WithHuman    Limits `json:"with_human"`
}

// Limits are upper bounds on what is paid at once, in one run, and in any 24 hours over all runs.
type Limits struct {
	Payment value.Money `json:"payment"`
	Run     value.Money `json:"run"`
	Day     value.Money `json:"day"`
}

// paymentClaim adds to the claims that are watched one of the verifier's own: that a run pays at most once.
// It returns nil for an agent that does not pay. A delegate's payments are its root agent's.
func (v *verifier) paymentClaim() *ast.Claim {
	claim := &ast.Claim{Kind: ast.AtMost, Count: 1}
	for _, tool := range v.Agent.Tools {
		if tool.Pays != nil {
			claim.Tools = append(claim.Tools, tool.Name)
		}
	}
	if claim.Tools == nil || v.Callers != nil {
		return nil
	}
	v.Claims = append(slices.Clip(v.Claims), claim)
	return claim
}

// moneyAtRisk is T11.
func (v *verifier) moneyAtRisk(t *Theorem, onePayment *ast.Claim, outside []*ast.Tool) {
	var names, lines []string
	for _, tool := range outside {
		waiver := v.Agent.Waivers.Covering(&diag.Diagnostic{Code: "V213", File: t.source, Span: tool.Name.Span, Within: tool.Span})
		guards := v.guardsOn(tool.Name.Text)
		if waiver != nil && model.TalliesIn(guards) == nil {
			guards = nil // its author says that it moves no money
		}
		bounds, bounded := v.boundByRules(t, tool, guards)
		lines = append(lines, bounds...)
		if bounded {
			continue
		}
		names = append(names, tool.Name.Text)
		if waiver != nil {
			t.inform("V213", tool.Name, "`%s` takes Money outside the treasury, which is waived: %s", tool.Name.Text, waiver.Reason)
			continue
		}
		t.find("V213", diag.Warning, Undecided, tool.Name, "`%s` takes Money and has no PAYS, so no cap or budget applies to it",
			tool.Name.Text).
			help("if it moves money, add `PAYS`, or a rule on its TOTAL; if not, write `// agentl:allow V213 reason`")
	}
	unbounded := "no cap or budget applies to " + diag.Enumerate(names)
	switch {
	case onePayment != nil:
		v.boundPayments(t, onePayment)
		if names != nil {
			t.Summary += "; these figures leave out " + diag.Enumerate(names)
		}
	case len(names) == len(outside):
		t.Summary = unbounded
		t.notApplicable("no tool has PAYS, and " + unbounded)
	case names != nil:
		lines = append(lines, unbounded)
	}
	if t.Summary != "" {
		lines = slices.Insert(lines, 0, t.Summary)
	}
	t.Summary = strings.Join(lines, "; ")
}

// outsideTreasury lists the tools that take Money and have no PAYS. A delegate's tools are its root agent's.
func (v *verifier) outsideTreasury() (tools []*ast.Tool) {
	for _, tool := range v.Agent.Tools {
		if tool.Pays == nil && v.Callers == nil && v.moneyInputs(tool) != nil {
			tools = append(tools, tool)
		}
	}
	return tools
}

// boundPayments works out what can leave through the treasury, and to whom.
func (v *verifier) boundPayments(t *Theorem, onePayment *ast.Claim) {
	caps, run := v.Constitution.Caps, v.proofRun()
	total, largest := min(caps.Lifetime, v.budgets()), min(caps.Action, caps.Day, caps.Lifetime)
	// The treasury holds these bounds whatever the program does.
	t.Money = &Money{
		Limits{min(largest, caps.Approval, total), total, min(caps.Day, total)}, Limits{min(largest, total), total, min(caps.Day, total)},
	}
	if run.Beyond != "" {
		t.giveUp(v.Agent.Name, run.Beyond)
	} else {
		sites := slices.DeleteFunc(slices.Clone(run.Sites), func(site *model.Site) bool {
			return site.Passes == never || !site.Scope.Pays()
		})
		payments := v.mostPayments(sites, onePayment)
		v.tighten(&t.Money.WithoutHuman, sites, payments, func(site *model.Site) formula { return v.And(site.Passes, site.Approved.Not()) })
		v.tighten(&t.Money.WithHuman, sites, payments, func(site *model.Site) formula { return site.Passes })
		v.lowerDayByRules(t)
		reported := map[ast.Node]bool{}
		for _, site := range sites {
			reported[site.Node] = reported[site.Node] || v.examinePayee(t, site) || v.doubtPayee(t, site)
		}
	}
	alone, with := t.Money.WithoutHuman, t.Money.WithHuman
	t.Summary = fmt.Sprintf("at most %s a day can leave without a human: %s", alone.Day, v.wordParts(alone))
	if alone.Day == 0 {
		t.Summary = "nothing can leave without a human"
	}
	t.Summary += fmt.Sprintf("; with a human's approval, at most %s a day: %s", with.Day, v.wordParts(with))
	if slices.ContainsFunc(t.Findings, func(f *Finding) bool { return f.Code == "V211" }) {
		t.Summary += "; an outsider can say who gets some of it"
	}
}

// wordParts words the limits below that of a day. A run of a guard is one payment.
func (v *verifier) wordParts(limits Limits) string {
	if v.Agent.IsGuard {
		return fmt.Sprintf("%s in one payment", limits.Payment)
	}
	return fmt.Sprintf("%s in one run, %s in one payment", limits.Run, limits.Payment)
}

// budgets adds up those of the strategies that payments are charged to.
func (v *verifier) budgets() value.Money {
	var total value.Money
	for _, strategy := range v.Agent.Strategies {
		paysFromIt := func(tool *ast.Tool) bool { return tool.Pays != nil && tool.Strategy.Text == strategy.Name.Text }
		if slices.ContainsFunc(v.Agent.Tools, paysFromIt) {
			total = min(total+min(strategy.Budget.Value, v.Constitution.Caps.Lifetime), v.Constitution.Caps.Lifetime)
		}
	}
	return total
}

// mostPayments bounds the number of payments in a run. It may be model.Countless.
func (v *verifier) mostPayments(sites []*model.Site, onePayment *ast.Claim) int64 {
	if v.Agent.IsGuard {
		return 1
	}
	most := v.proof.MostCalls(onePayment)
	for _, claim := range v.proved {
		covers := !slices.ContainsFunc(onePayment.Tools, func(tool ast.Name) bool { return !model.Names(claim, tool.Text) })
		if claim.Kind == ast.AtMost && claim.Cond == nil && covers {
			most = min(most, int64(claim.Count))
		}
	}
	const fewSites = 8
	if most > 1 && len(sites) <= fewSites && v.proof.Prove(onePayment, model.Flags, model.Flags) == solver.Impossible {
		return 1
	}
	return most
}

// tighten lowers limits to what the program and its rules let through where paid holds.
func (v *verifier) tighten(limits *Limits, sites []*model.Site, payments int64, paid func(*model.Site) formula) {
	amount := func(site *model.Site) symbolic.Value {
		converted, _ := v.Accept(value.TypeMoney, site.Scope.Arg(site.Scope.Tool.Pays.Amount.Text).Value)
		return converted
	}
	limits.Payment = v.most(limits.Payment, sites, paid, amount)
	// The last payment of any 24 hours sees all the earlier ones in what was spent today.
	limits.Day = v.most(limits.Day, sites, paid, func(site *model.Site) symbolic.Value {
		spent, _ := site.Scope.Figure("treasury.spent_today")
		return v.Sum(spent, amount(site))
	})
	if limits.Payment == 0 {
		limits.Run = 0
	} else if product, ok := limits.Payment.Times(payments); ok && payments < model.Countless {
		limits.Run = min(limits.Run, product)
	}
}

// most returns the largest that measure can be at any site where paid holds, up to a ceiling.
func (v *verifier) most(ceiling value.Money, sites []*model.Site, paid func(*model.Site) formula,
	measure func(*model.Site) symbolic.Value) value.Money {
	var reached value.Money
	for _, site := range sites {
		measured := measure(site)
		reaches := func(amount value.Money) bool {
			holds, _ := v.Order(ast.Ge, measured, v.Constant(value.Amount(amount)))
			return v.ask(paid(site), holds) != solver.Impossible
		}
		if reached == ceiling || reaches(ceiling) {
			return ceiling
		}
		for beyond := ceiling; reached+1 < beyond && reaches(reached+1); {
			if middle := reached + (beyond-reached)/2; reaches(middle) {
				reached = middle
			} else {
				beyond = middle
			}
		}
	}
	return reached
}

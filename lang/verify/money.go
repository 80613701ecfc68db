package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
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
func (v *verifier) moneyAtRisk(t *Theorem, onePayment *ast.Claim) {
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
		reported := map[ast.Node]bool{}
		for _, site := range sites {
			reported[site.Node] = reported[site.Node] || v.examinePayee(t, site)
		}
	}
	alone, with := t.Money.WithoutHuman, t.Money.WithHuman
	t.Summary = fmt.Sprintf("at most %s a day can leave without a human: %s in one run, %s in one payment",
		alone.Day, alone.Run, alone.Payment)
	if alone.Day == 0 {
		t.Summary = "nothing can leave without a human"
	}
	t.Summary += fmt.Sprintf("; with a human's approval, at most %s a day: %s in one run, %s in one payment",
		with.Day, with.Run, with.Payment)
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

// examinePayee reports a payment that can go, with no human, to whomever a stranger names. It says whether it did.
func (v *verifier) examinePayee(t *Theorem, site *model.Site) bool {
	tool := site.Scope.Tool
	name := tool.Pays.Payee.Text
	payee, input := site.Scope.Arg(name), program.InputNamed(tool, name)
	const unlikelyNumber = 987_654_321
	unknown := v.Or(v.Equals(payee.Value, v.stranger()), v.Equals(payee.Value, v.Constant(value.Int(unlikelyNumber))))
	steered := v.All(site.Passes, site.Approved.Not(), unknown, v.vouchedFor(site, name).Not())
	constrained, asks, evaded := v.payeeRules(site, input)
	for _, by := range [...]struct {
		source int
		who    string
	}{{symbolic.FromModel, "the model"}, {symbolic.FromPayload, "a payload"}, {symbolic.FromTool, "the output of a tool"}} {
		if !v.can(t, v.Agent.Name, false, steered, evaded, payee.Taint[by.source]) {
			continue
		}
		at := argumentAt(site, input)
		var f *Finding
		switch waiver := v.payeeWaiver(site, at); {
		case waiver != nil:
			f = t.inform("V211", at, "%s can name the payee of `%s`, which is waived: %s", by.who, tool.Name.Text, waiver.Reason)
		case constrained:
			f = t.find("V211", diag.Warning, Proved, at,
				"%s can name the payee of `%s`, and the rules on that payee let some payments go to anyone", by.who, tool.Name.Text)
		case asks:
			f = t.find("V211", diag.Warning, Proved, at,
				"%s can name the payee of `%s`, and the rule that asks a human covers only some of those payments", by.who, tool.Name.Text)
		default:
			f = t.find("V210", diag.Error, Refuted, at, "%s can name the payee of `%s`, and no rule constrains that payee or asks a human",
				by.who, tool.Name.Text)
		}
		f.File = site.Agent.Source
		f.help("add a rule such as `REQUIRE APPROVAL FOR %s WHEN action.payee_is_new`, or one that lists the payees",
			ast.FormatPath(tool.Name.Text))
		return true
	}
	return false
}

// payeeWaiver finds a waiver at the call or at the tool's PAYS.
func (v *verifier) payeeWaiver(site *model.Site, argument ast.Node) *diag.Waiver {
	tool := site.Scope.Tool
	waiver := site.Agent.Waivers.Covering(&diag.Diagnostic{
		Code: "V210", File: site.Agent.Source, Span: argument.Where(), Within: site.Node.Where(),
	})
	if waiver != nil {
		return waiver
	}
	return v.Agent.Waivers.Covering(&diag.Diagnostic{Code: "V210", File: v.Agent.Source, Span: tool.Pays.Span, Within: tool.Span})
}

// payeeRules reports whether some rule on the call reads its payee, and whether some rule asks a human.
// The rules are evaded where they let a payment through although nothing that the payee is looked up in or compared with speaks for it.
func (v *verifier) payeeRules(site *model.Site, input *ast.Input) (constrained, asks bool, evaded formula) {
	tool := site.Scope.Tool
	rules := slices.Clone(v.Policy().For(tool.Name.Text))
	for _, rule := range v.Constitution.Rules {
		if rule.Covers(tool.Name.Text) {
			rules = append(rules, rule.Rule)
		}
	}
	argument, _ := argumentAt(site, input).(ast.Expr)
	isPayee := func(path string) bool {
		return namesInput(tool, path, input.Name.Text) || readsAny(argument, func(source string) bool { return source == path })
	}
	aboutPayee := func(path string) bool { return path == "action.payee_is_new" || isPayee(path) }
	isFact := func(path string) bool {
		return !isPayee(path) && (strings.Contains(path, ".") || v.Agent.Paths.Written(path) != 0 || program.InputNamed(tool, path) != nil)
	}
	unaided := func(test ast.Expr, wanted bool) formula {
		if readsAny(test, aboutPayee) && readsAny(test, isFact) {
			return never
		}
		return v.Test(site.Scope, symbolic.ThreeValued, test).Is(wanted)
	}
	evaded, allowed, needsAllow := always, never, false
	for _, rule := range rules {
		asks, constrained = asks || rule.Kind == ast.RequireApproval, constrained || readsAny(rule.Guard, aboutPayee)
		if rule.Kind == ast.Allow {
			allowed, needsAllow = v.Or(allowed, v.structurally(rule.Guard, true, unaided)), true
		} else if readsAny(rule.Guard, aboutPayee) {
			evaded = v.And(evaded, v.structurally(rule.Guard, false, unaided))
		}
	}
	return constrained, asks, v.And(evaded, v.Or(allowed, solver.Const(!needsAllow)))
}

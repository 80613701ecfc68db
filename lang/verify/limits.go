package verify

// This file is the part of T11 that rests on rules with a tally, which alone can bound a tool that takes Money and has no PAYS.
// The last call in any window has met all the earlier ones in its figure, so what bounds that figure with the call's
// own share bounds the window.

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// Bound is the most that one input of a tool is given, by the rules, in a span. Nil stands for no bound.
type Bound struct {
	Tool  string `json:"tool"`
	Input string `json:"input"`
	// Span is "call", "run", "life", or a window such as "24h".
	Span         string       `json:"span"`
	WithoutHuman *value.Money `json:"without_human"`
	WithHuman    *value.Money `json:"with_human"`

	spansADay bool
}

// The spans that are no window.
const (
	oneCall   = "call"
	oneRun    = "run"
	wholeLife = "life"
)

func (b Bound) overRuns() bool { return b.Span != oneCall && b.Span != oneRun }

func (b Bound) String() string {
	span := map[string]string{oneCall: "in one call", oneRun: "in one run", wholeLife: "in all"}[b.Span]
	if span == "" {
		span = "in any " + b.Span
	}
	switch {
	case b.WithHuman == nil:
		return fmt.Sprintf("%s %s without a human", b.WithoutHuman, span)
	case *b.WithHuman != *b.WithoutHuman:
		return fmt.Sprintf("%s %s (%s without a human)", b.WithHuman, span, b.WithoutHuman)
	}
	return fmt.Sprintf("%s %s", b.WithHuman, span)
}

// boundByRules adds the bounds on a tool to t, and words them. It reports whether each amount is bounded over all runs.
func (v *verifier) boundByRules(t *Theorem, tool *ast.Tool, guards []ast.Expr) (lines []string, bounded bool) {
	if len(guards) == 0 || v.proofRun().Beyond != "" {
		return nil, false
	}
	sites := v.passingSites(tool)
	bounded = true
	for _, input := range v.moneyInputs(tool) {
		bounds := v.boundsOn(tool, input, sites, guards)
		t.Bounds = append(t.Bounds, bounds...)
		var words []string
		for _, bound := range bounds {
			words = append(words, bound.String())
		}
		if !slices.ContainsFunc(bounds, Bound.overRuns) {
			words, bounded = append(words, "and any sum over time"), false
		}
		if len(bounds) > 0 {
			lines = append(lines, fmt.Sprintf("`%s.%s` is at most %s", tool.Name.Text, input, strings.Join(words, ", ")))
		}
	}
	return lines, bounded
}

// lowerDayByRules lowers what can be paid in a day to the sum of what the rules let each tool pay.
func (v *verifier) lowerDayByRules(t *Theorem) {
	var alone, with value.Money
	var used []Bound
	for _, tool := range v.Agent.Tools {
		if tool.Pays == nil {
			continue
		}
		guards := v.guardsOn(tool.Name.Text)
		if model.TalliesIn(guards) == nil || v.Company {
			return
		}
		mostAlone, mostWith := &t.Money.WithoutHuman.Day, &t.Money.WithHuman.Day
		for _, bound := range v.boundsOn(tool, tool.Pays.Amount.Text, v.passingSites(tool), guards) {
			if bound.spansADay {
				mostAlone, mostWith, used = lesser(mostAlone, bound.WithoutHuman), lesser(mostWith, bound.WithHuman), append(used, bound)
			}
		}
		alone, with = alone+*mostAlone, with+*mostWith
	}
	t.Money.WithoutHuman.Day, t.Money.WithHuman.Day = min(t.Money.WithoutHuman.Day, alone), min(t.Money.WithHuman.Day, with)
	t.Bounds = append(t.Bounds, used...)
}

// passingSites lists the calls of a tool that may pass the gate. If the program has none, any call that the rules allow stands in.
func (v *verifier) passingSites(tool *ast.Tool) []*model.Site {
	sites := slices.DeleteFunc(slices.Clone(v.proof.Sites), func(site *model.Site) bool {
		return site.Passes == never || site.Scope.Name != tool.Name.Text
	})
	if len(sites) > 0 {
		return sites
	}
	call := v.freeScope().anyCall(tool.Name.Text, tool, nil)
	own, above := v.Policy().Decide(call), model.DecideByConstitution(v.Constitution, call)
	return []*model.Site{{Scope: call, Passes: v.Or(own.Denied, above.Denied).Not(), Approved: v.Or(own.Asks, above.Asks)}}
}

func (v *verifier) guardsOn(tool string) (guards []ast.Expr) {
	for _, rule := range v.Policy().For(tool) {
		guards = append(guards, rule.Guard)
	}
	for _, rule := range v.Constitution.Rules {
		if rule.Covers(tool) {
			guards = append(guards, rule.Guard)
		}
	}
	return slices.DeleteFunc(guards, func(guard ast.Expr) bool { return guard == nil })
}

// moneyInputs names the inputs that are declared as Money, or that some call always gives Money.
func (v *verifier) moneyInputs(tool *ast.Tool) (names []string) {
	for _, input := range tool.Inputs {
		givenMoney := slices.ContainsFunc(v.byTool[tool.Name.Text], func(site *model.Site) bool {
			arg := site.Scope.Arg(input.Name.Text)
			return arg.Defined != never && v.Is(arg.Value, symbolic.KindsOf(value.KindMoney)) == arg.Defined
		})
		if givenMoney || input.Type == value.TypeMoney {
			names = append(names, input.Name.Text)
		}
	}
	return names
}

// boundsOn bounds one call, and then each span over which a rule adds the input up or counts the calls.
func (v *verifier) boundsOn(tool *ast.Tool, input string, sites []*model.Site, guards []ast.Expr) (bounds []Bound) {
	rungs := v.rungs(sites[0], guards)
	unapproved := func(site *model.Site) formula { return site.Approved.Not() }
	search := func(span string, measure measure) Bound {
		withHuman := lowestRung(rungs, func(rung value.Money) bool { return v.keepsWithin(rung, sites, measure, anyWay) })
		withoutHuman := lowestRung(rungs, func(rung value.Money) bool {
			// What bounds every call bounds the unapproved ones, and needs no second proof.
			return withHuman != nil && rung >= *withHuman || v.keepsWithin(rung, sites, measure, unapproved)
		})
		return Bound{Tool: tool.Name.Text, Input: input, Span: span, WithoutHuman: withoutHuman, WithHuman: withHuman}
	}
	each := search(oneCall, func(site *model.Site) (symbolic.Value, formula) { return site.Scope.Arg(input).Value, always })
	bounds = append(bounds, each)
	for _, tally := range model.TalliesIn(guards) {
		if tally.Since != nil || tally.Kind == ast.Distinct || tally.Kind == ast.Total && tally.Field.Text != input {
			continue
		}
		own := *tally
		own.Pattern = &ast.Pattern{Tools: []ast.Name{tool.Name}}
		bound := search(spanOf(tally), func(site *model.Site) (symbolic.Value, formula) {
			high, known := site.Scope.HighWithCall(symbolic.Question{Tally: &own})
			if tally.Kind == ast.Calls {
				return high, known
			}
			// A negative amount may pass a full limit, but it adds nothing, so the call before it is the last that matters.
			zero := v.Constant(value.Int(0))
			addsNothing, _ := v.Order(ast.Le, site.Scope.Arg(input).Value, zero)
			return v.Choose(addsNothing, zero, high), known
		})
		bound.spansADay = bound.Span == wholeLife || tally.Duration() >= 24*time.Hour
		if tally.Kind == ast.Calls {
			bound.WithoutHuman, bound.WithHuman = product(bound.WithoutHuman, each.WithoutHuman), product(bound.WithHuman, each.WithHuman)
		}
		if i := slices.IndexFunc(bounds, func(other Bound) bool { return other.Span == bound.Span }); i >= 0 {
			bounds[i].WithoutHuman = lesser(bounds[i].WithoutHuman, bound.WithoutHuman)
			bounds[i].WithHuman = lesser(bounds[i].WithHuman, bound.WithHuman)
		} else {
			bounds = append(bounds, bound)
		}
	}
	return slices.DeleteFunc(bounds, func(bound Bound) bool { return bound.WithoutHuman == nil })
}

func spanOf(tally *ast.Tally) string {
	switch {
	case tally.Window != nil:
		return ast.Format(tally.Window)
	case tally.InRun:
		return oneRun
	}
	return wholeLife
}

// product takes a bound on a number of calls, which was sought as so many dollars, times a bound on each.
func product(calls, each *value.Money) *value.Money {
	if calls == nil || each == nil {
		return nil
	}
	if total, ok := each.Times(int64(*calls / value.Dollar)); ok {
		return &total
	}
	return nil
}

func lesser(x, y *value.Money) *value.Money {
	if x == nil || y != nil && *y < *x {
		return y
	}
	return x
}

// rungs lists, in order, the amounts to try as a bound: the constants of the guards, and the sums of two, as where a rule
// forgets the call's own share.
func (v *verifier) rungs(site *model.Site, guards []ast.Expr) []value.Money {
	constants := []value.Money{0}
	for _, guard := range guards {
		for part := range ast.Subexpressions(guard) {
			if ast.HasTally(part) {
				continue
			}
			for _, constant := range v.Evaluate(site.Scope, symbolic.ThreeValued, part).Constants() {
				if amount, ok := constant.AsMoney(); ok && amount > 0 && amount < value.MaxMoney/2 {
					constants = append(constants, amount)
				}
			}
		}
	}
	var rungs []value.Money
	for i, x := range constants {
		rungs = append(rungs, x+value.Dollar) // a rule with `>` lets one more call through
		for _, y := range constants[:i+1] {
			rungs = append(rungs, x+y)
		}
	}
	slices.Sort(rungs)
	return slices.Compact(rungs)
}

// measure gives a figure at a call, and the condition under which there is one.
type measure func(*model.Site) (symbolic.Value, formula)

// keepsWithin reports whether a measure is proved to be at most an amount at each call that passes, among those chosen.
func (v *verifier) keepsWithin(most value.Money, sites []*model.Site, measure measure, chosen func(*model.Site) formula) bool {
	return !slices.ContainsFunc(sites, func(site *model.Site) bool {
		figure, known := measure(site)
		within, _ := v.Order(ast.Le, figure, v.Constant(value.Amount(most)))
		return v.ask(site.Passes, chosen(site), v.And(known, within).Not()) != solver.Impossible
	})
}

// lowestRung returns the first rung that holds, or nil. A proof costs far more than an example, so the top rung is tried only if
// the middle one fails. The search begins at that middle one, whose answer the verifier has then kept.
func lowestRung(rungs []value.Money, holds func(value.Money) bool) *value.Money {
	top := len(rungs) - 1
	if !holds(rungs[top/2]) && !holds(rungs[top]) {
		return nil
	}
	return &rungs[sort.Search(top, func(i int) bool { return holds(rungs[i]) })]
}

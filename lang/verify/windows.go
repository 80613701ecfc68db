package verify

// A limit on a short window bounds a long one, which so many short ones cover: $500 in any day is at most $3,500 in any week.
// A limit on the number of calls and one on each amount bound a total in the same way. The smaller limits are proved as claims.

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// maxLemmas is how many smaller limits are tried for one condition.
const maxLemmas = 16

// followsFromSmallerLimits reports whether each condition of an ALWAYS with a tally holds by itself, or follows from such a limit.
func (v *verifier) followsFromSmallerLimits(claim *ast.Claim) bool {
	subject := v.Afresh()
	subject.Claims = nil
	var ways [][]*ast.Claim
	for _, part := range conjuncts(claim.Cond) {
		var lemmas []*ast.Claim
		for _, cond := range append(v.smallerLimits(part), part) {
			lemma := *claim
			lemma.Cond = cond
			lemmas = append(lemmas, &lemma)
		}
		ways, subject.Claims = append(ways, lemmas), append(subject.Claims, lemmas...)
	}
	if len(subject.Claims) == len(ways) {
		return false
	}
	run := model.Encode(v.newAlgebra(1), subject, model.Options{Purpose: model.Proof})
	holds := func(lemma *ast.Claim) bool { return answerOf(run, run.Broken(lemma)) == solver.Impossible }
	isOpen := func(lemmas []*ast.Claim) bool { return !slices.ContainsFunc(lemmas, holds) }
	return run.Beyond == "" && !slices.ContainsFunc(ways, isOpen)
}

// smallerLimits lists conditions on the windows of the rules, each of which gives a condition such as `TOTAL(… WITHIN 7d) <= $3500`.
func (v *verifier) smallerLimits(cond ast.Expr) (limits []ast.Expr) {
	claimed, most := ceilingIn(cond)
	if claimed == nil || claimed.Window == nil {
		return nil
	}
	var guards []ast.Expr
	for _, tool := range claimed.Pattern.Tools {
		guards = append(guards, v.guardsOn(tool.Text)...)
	}
	for _, ruled := range model.TalliesIn(guards) {
		if ruled.Window == nil || ruled.Duration() <= 0 {
			continue
		}
		covering := int64((claimed.Duration()-1)/ruled.Duration()) + 1
		shorter := *claimed
		shorter.Window = ruled.Window
		if ruled.Kind == claimed.Kind && covering > 1 {
			limits = append(limits, atMost(&shorter, shareOf(most, covering, claimed.Kind)))
		}
		if ruled.Kind == ast.Calls && claimed.Kind == ast.Total {
			shorter.Kind, shorter.Field = ast.Calls, ast.Name{}
			if each := v.largestShare(claimed); each > 0 {
				calls := shareOf(most, covering, ast.Total).Money() / each
				limits = append(limits, atMost(&shorter, value.Int(int64(calls))))
			}
		}
	}
	return limits[:min(len(limits), maxLemmas)]
}

// ceilingIn returns the tally that a condition holds below a constant, and the most that it may be. Otherwise the tally is nil.
func ceilingIn(cond ast.Expr) (_ *ast.Tally, most value.Money) {
	test, isBinary := cond.(*ast.Binary)
	if !isBinary || test.Op != ast.Le && test.Op != ast.Lt {
		return nil, 0
	}
	tally, isTally := test.X.(*ast.Tally)
	limit, isLiteral := test.Y.(*ast.Literal)
	if !isTally || !isLiteral || limit.Value.Kind() != value.KindInt && limit.Value.Kind() != value.KindMoney {
		return nil, 0
	}
	most, ok := limit.Value.AsMoney()
	if test.Op == ast.Lt {
		most--
	}
	if !ok || most < 0 {
		return nil, 0
	}
	return tally, most
}

// shareOf divides a limit among windows, and rounds down. A count stands in it as so many dollars.
func shareOf(most value.Money, windows int64, kind ast.TallyKind) value.Value {
	share := most / value.Money(windows)
	if kind == ast.Total {
		return value.Amount(share)
	}
	return value.Int(int64(share / value.Dollar))
}

func atMost(tally *ast.Tally, limit value.Value) ast.Expr {
	return &ast.Binary{Op: ast.Le, X: tally, Y: &ast.Literal{Value: limit}}
}

// largestShare returns a bound on the amount that one call adds to a TOTAL, or 0 if none is proved.
func (v *verifier) largestShare(total *ast.Tally) (largest value.Money) {
	if v.proofRun().Beyond != "" {
		return 0
	}
	amount := func(site *model.Site) (symbolic.Value, formula) {
		return site.Scope.Arg(total.Field.Text).Value, always
	}
	for _, name := range total.Pattern.Tools {
		tool := v.Agent.ToolNamed[name.Text]
		if tool == nil || program.InputNamed(tool, total.Field.Text) == nil {
			return 0
		}
		sites := v.passingSites(tool)
		holds := func(rung value.Money) bool { return v.keepsWithin(rung, sites, amount, anyWay) }
		most := lowestRung(v.rungs(sites[0], v.guardsOn(name.Text)), holds)
		if most == nil {
			return 0
		}
		largest = max(largest, *most)
	}
	return largest
}

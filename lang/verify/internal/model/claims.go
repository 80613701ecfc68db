package model

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// breach is a moment at which a claim may be contradicted.
type breach struct {
	time  int
	when  formula
	local formula // when, without the way that leads there
	// afterPauses says that many calls came before, whose pauses tie each reading to the one before. Depth does not show that.
	afterPauses bool
	// reached says that the claim is tested at this moment, and state is what it reads there.
	reached formula
	state   symbolic.Scope
}

// Names reports whether a claim is about the calls of a tool.
func Names(claim *ast.Claim, tool string) bool {
	return slices.ContainsFunc(claim.Tools, func(named ast.Name) bool { return named.Text == tool || named.Text == ast.EveryTool })
}

func (x *executor) openClaims() {
	if x.Purpose == Sites {
		return
	}
	x.claimsOn = map[string][]*ast.Claim{}
	for _, claim := range x.Claims {
		if claim.Kind == ast.AtMost {
			x.counters[claim] = x.ghost()
		}
		switch {
		case claim.Kind == ast.Always && ast.HasTally(claim.Cond):
			x.openLimit(claim)
		case claim.Kind == ast.Always:
			x.invariants = append(x.invariants, claim)
		case Names(claim, ast.EveryTool):
			x.claimsOn[ast.EveryTool] = append(x.claimsOn[ast.EveryTool], claim)
		default:
			for _, tool := range claim.Tools {
				if !slices.Contains(x.claimsOn[tool.Text], claim) {
					x.claimsOn[tool.Text] = append(x.claimsOn[tool.Text], claim)
				}
			}
		}
	}
	x.stale = true
	x.watchState()
}

func (x *executor) breaks(claim *ast.Claim, state symbolic.Scope, tested, cond formula) {
	if when := x.And(x.here(), cond); when != never {
		x.breaches[claim] = append(x.breaches[claim], breach{
			time: x.time, when: when, local: cond, reached: x.And(x.here(), tested), state: state,
			afterPauses: len(x.Sites) > 2*maxMerges,
		})
	}
}

// watchState holds the state against each ALWAYS, which must be known to be true.
func (x *executor) watchState() {
	if !x.stale || x.frame != x.root {
		return
	}
	x.stale = false
	x.watchLimits()
	for _, claim := range x.invariants {
		x.step()
		x.breaks(claim, view{x, x.frame, x.time}, always, x.Test(x.state(), symbolic.ThreeValued, claim.Cond).True.Not())
	}
}

// watchCall counts a call that reaches the host against each claim whose guard is not known to be false.
func (x *executor) watchCall(a *action, passes formula) {
	for _, claim := range slices.Concat(x.claimsOn[a.Name], x.claimsOn[ast.EveryTool]) {
		// The guard reads the present as the rules did, so that it is the very formula of a rule that enforces it.
		present, scope := x.scopeOf(a, x.root, now), x.scopeOf(a, x.root, x.time)
		present.Approved, scope.Approved = a.site.Approved, a.site.Approved
		present.Approvers, scope.Approvers = a.site.approvers(x.Algebra), a.site.approvers(x.Algebra)
		counts := x.And(passes, x.Test(present, symbolic.ThreeValued, claim.Cond).False.Not())
		if claim.Kind == ast.NeverCall {
			x.breaks(claim, scope, passes, counts)
			continue
		}
		calls := x.read(x.counters[claim], now).Certain()
		spent, _ := x.Order(ast.Ge, calls, x.integer(claim.Count))
		x.breaks(claim, scope, passes, x.And(counts, spent))
		x.put(x.counters[claim], counts, bound(x.Increment(calls), taint{}))
	}
}

// Dismiss drops the moments at which what lies nearest rules a breach out, as when a rule enforces
// the claim. The history that leads to them may be too long for any query.
func (r *Run) Dismiss(claim *ast.Claim) {
	const nearby = 400
	r.breaches[claim] = slices.DeleteFunc(r.breaches[claim], func(b breach) bool {
		if r.Depth(b.when) <= 2*maxDepth && !b.afterPauses {
			return false
		}
		answer, _ := r.Check(r.Near(b.local, nearby))
		return answer == solver.Impossible
	})
}

// MostCalls bounds, by the limits of the loops alone, how many calls of a claim's tools reach the host in a run.
func (r *Run) MostCalls(claim *ast.Claim) (most int64) {
	for _, site := range r.Sites {
		if site.Passes != never && Names(claim, site.Scope.Name) {
			most = min(most+site.Times, Countless)
		}
	}
	return most
}

// BrokenGiven is Broken for the moments at which a fact holds. It also returns where the claim is tested at such a moment.
func (r *Run) BrokenGiven(claim *ast.Claim, fact func(symbolic.Scope) formula) (broken, reached formula) {
	for _, b := range r.breaches[claim] {
		holds := fact(b.state)
		broken, reached = r.Or(broken, r.And(b.when, holds)), r.Or(reached, r.And(b.reached, holds))
	}
	return broken, reached
}

// Broken returns the condition under which a run contradicts a claim.
func (r *Run) Broken(claim *ast.Claim) formula {
	broken := never
	for _, b := range r.breaches[claim] {
		broken = r.Or(broken, b.when)
	}
	return broken
}

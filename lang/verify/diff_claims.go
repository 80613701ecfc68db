package verify

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/impact"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// compareClaims lists as looser each old claim that does not follow from one of the new version.
func (c *comparison) compareClaims() {
	if c.old.agent == nil || c.new.agent == nil {
		return
	}
	unnamed := func(claim *ast.Claim) impact.Shape {
		return impact.ShapeOf(claim.Kind, claim.Tools, claim.Count, claim.Cond)
	}
	kept, about := map[impact.Shape]bool{}, map[string][]*ast.Claim{}
	for _, claim := range c.new.agent.Claims {
		kept[unnamed(claim)] = true
		for _, subject := range subjectsOf(claim) {
			about[subject] = append(about[subject], claim)
		}
	}
	for _, old := range c.old.agent.Claims {
		if kept[unnamed(old)] && !c.readsMovedSetting(old) {
			continue
		}
		implies := func(now *ast.Claim) bool { return c.follows(old, now) }
		settles := func(subject string) bool { return slices.ContainsFunc(about[subject], implies) }
		if slices.ContainsFunc(append(subjectsOf(old), ast.EveryTool), settles) {
			continue
		}
		text := "the claim `" + expr.Excerpt(c.old.agent.Source, old.Span) + "` of `" + old.Name.Text +
			"` is gone, or is not shown to follow from a new one"
		c.Changes = append(c.Changes, Edit{Agent: c.name, Kind: "claim", Text: text, Looser: true})
	}
}

// subjectsOf lists what a claim shares with those that may follow from it, the likeliest first: its name, and its tools,
// or else its paths and what its tallies count.
func subjectsOf(claim *ast.Claim) []string {
	subjects := []string{"PROVE " + claim.Name.Text}
	for _, tool := range claim.Tools {
		subjects = append(subjects, tool.Text)
	}
	if claim.Kind == ast.Always {
		for path := range ast.Reads(claim.Cond) {
			subjects = append(subjects, path.Name)
		}
		for tally := range ast.Tallies(claim.Cond) {
			subjects = append(subjects, tally.Kind.String()+" "+tally.Field.Text)
		}
	}
	return subjects
}

// readsMovedSetting reports whether a claim goes by a constant that has another value now.
func (c *comparison) readsMovedSetting(claim *ast.Claim) bool {
	for path := range ast.Reads(claim.Cond) {
		before, _ := c.old.setting(path.Name)
		after, _ := c.new.setting(path.Name)
		if impact.ShapeOf(before) != impact.ShapeOf(after) {
			return true
		}
	}
	return false
}

// follows reports whether whatever breaks the old claim is proved to break the new one.
func (c *comparison) follows(old, now *ast.Claim) bool {
	if (old.Kind == ast.Always) != (now.Kind == ast.Always) || now.Count > old.Count {
		return false
	}
	a := c.newAlgebra()
	escapes := func(breaksOld, breaksNew formula) bool {
		answer, _ := a.Check(a.And(breaksOld, breaksNew.Not()))
		return answer != solver.Impossible
	}
	if old.Kind == ast.Always {
		state := newFreeState(a)
		breaks := func(v version, claim *ast.Claim) formula {
			return a.Test(c.reading(v, state), symbolic.ThreeValued, claim.Cond).True.Not()
		}
		return !escapes(breaks(c.old, old), breaks(c.new, now))
	}
	for _, t := range c.new.targetsOf(old) {
		if !c.old.has(t) || !c.new.has(t) {
			continue
		}
		state, approved, approvers := newFreeState(a), a.Choice(), model.AnyApprovers(a)
		counts := func(v version, claim *ast.Claim) formula {
			call, _ := c.anyCall(v, state, t)
			call.Approved, call.Approvers = approved, approvers
			return a.Test(call, symbolic.ThreeValued, claim.Cond).False.Not()
		}
		if !model.Names(now, t.name) || escapes(counts(c.old, old), counts(c.new, now)) {
			return false
		}
	}
	return true
}

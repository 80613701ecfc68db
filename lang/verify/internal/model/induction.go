package model

// An ALWAYS with a tally is proved by induction over the gate. A figure grows only when the gate lets a call through, and
// the gate reads the figure and counts the call in one step. So it is enough that the claim holds of no calls at all, and
// that each call which passes keeps it true for every figure up to the upper end plus the call's own share. A figure with a
// span may fall to zero at any time, and one over the agent's life never falls below its lower end.

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// limit is an ALWAYS with a tally.
type limit struct {
	*ast.Claim
	// The two parts of its condition. The second is nil if it has nothing but the first.
	onHistory, onState ast.Expr
	// mixed says that one condition has both a figure of the run and one that other runs move.
	mixed bool
	// start is the state in which a run begins.
	start symbolic.Scope
	// posable says, in a Scenario, that the posed calls alone do not break the claim.
	posable formula
}

// remembering is a state with a history.
type remembering struct {
	symbolic.Scope
	history symbolic.History
}

func (r remembering) Earlier() symbolic.History { return r.history }

// historyFunc is a history that a function answers.
type historyFunc func(symbolic.Question) symbolic.Range

func (f historyFunc) Answer(q symbolic.Question) symbolic.Range { return f(q) }

// NoCalls returns the history of an agent that has done nothing yet.
func NoCalls(a *symbolic.Algebra) symbolic.History {
	zero := a.Constant(value.Int(0))
	return historyFunc(func(symbolic.Question) symbolic.Range { return symbolic.Range{Low: zero, High: zero} })
}

// openLimit is the base of the induction.
func (x *executor) openLimit(claim *ast.Claim) {
	l := &limit{Claim: claim, start: view{x, x.root, x.time}}
	l.split(claim.Cond)
	x.limits = append(x.limits, l)
	if x.Purpose == Scenario {
		l.posable = x.Or(x.nothingPosed(), x.holdsOf(l.start, x.history(), l.Cond))
		return
	}
	if why := x.beyondInduction(l); why != "" {
		x.Unprovable[claim] = why
		x.breaks(claim, l.start, always, always)
	}
	x.breaks(claim, l.start, always, x.holdsOf(l.start, NoCalls(x.Algebra), l.onHistory).Not())
}

func (l *limit) split(cond ast.Expr) {
	if both, ok := cond.(*ast.Binary); ok && both.Op == ast.And {
		l.split(both.X)
		l.split(both.Y)
		return
	}
	part := &l.onState
	if ast.HasTally(cond) {
		part = &l.onHistory
	}
	inRun := map[bool]bool{}
	for tally := range ast.Tallies(cond) {
		inRun[tally.InRun] = true
	}
	l.mixed = l.mixed || inRun[true] && inRun[false]
	if *part != nil {
		cond = &ast.Binary{Op: ast.And, X: *part, Y: cond}
	}
	*part = cond
}

func (x *executor) holdsOf(state symbolic.Scope, history symbolic.History, cond ast.Expr) formula {
	return x.Test(remembering{state, history}, symbolic.ThreeValued, cond).True
}

// beyondInduction says why a figure could move without this agent's gate having a say, or why the bound could.
func (x *executor) beyondInduction(l *limit) string {
	if x.Callers != nil {
		return "a delegate shares its history with the agent that starts it, so state the claim in that agent"
	}
	if l.mixed {
		return "another run's calls move one figure, and its rules cannot see this run's `WITHIN RUN`; bound the two apart, joined by AND"
	}
	for path := range ast.Reads(l.onHistory) {
		read := x.Evaluate(l.start, symbolic.ThreeValued, path)
		changes := x.Agent.Paths.Written(path.Name)&^program.Believed != 0
		if changes || read.Defined != always || len(read.Cases) != 1 || len(read.Constants()) != 1 {
			return fmt.Sprintf("`%s` is no constant; to bound a figure for each value of a label, "+
				"write `NEVER CALL t WHEN CALLS(t(label: label)) >= n`", path.Name)
		}
	}
	for tally := range ast.Tallies(l.onHistory) {
		if tally.Pattern.Of == ast.RefusedCalls {
			return "no rule can keep a call from being refused; claim instead that nothing is called after so many refusals"
		}
		if tally.Since != nil && symbolic.Overlap(tally.Pattern, tally.Since) {
			return "a tool that is counted also stands after SINCE; name it on one side only"
		}
		for _, colleague := range x.Society {
			if colleague != x.Agent && mayCall(colleague, tally.Pattern) {
				return fmt.Sprintf("the calls of `%s` count too, and this agent's policy has no say in them", colleague.Name.Text)
			}
		}
	}
	return ""
}

func mayCall(agent *program.Agent, pattern *ast.Pattern) bool {
	return slices.ContainsFunc(pattern.Tools, func(tool ast.Name) bool {
		return tool.Text == ast.EveryTool || agent.ToolNamed[tool.Text] != nil || agent.DelegateNamed[tool.Text] != nil
	})
}

// watchLimits is watchState for the claims with a tally. In a proof, what they read beside the figures must stay as it began.
func (x *executor) watchLimits() {
	state := view{x, x.root, x.time}
	for _, l := range x.limits {
		x.step()
		if x.Purpose == Scenario {
			x.breaks(l.Claim, state, always, x.And(l.posable, x.holdsOf(state, x.history(), l.Cond).Not()))
			continue
		}
		holds := x.Test(state, symbolic.ThreeValued, l.onState).True
		for path := range ast.Reads(l.onHistory) {
			first, latest := x.Evaluate(l.start, symbolic.ThreeValued, path), x.Evaluate(state, symbolic.ThreeValued, path)
			holds = x.And(holds, x.SameLabel(first.Value, latest.Value))
		}
		x.breaks(l.Claim, state, always, holds.Not())
	}
}

// watchShares is the step of the induction, for a call that passes the gate.
func (x *executor) watchShares(a *action, passes formula) {
	if x.Purpose != Proof {
		return
	}
	call := x.scopeOf(a, x.root, x.time)
	call.Approved = a.site.Approved
	for _, l := range x.limits {
		if !counts(l.onHistory, a.Name) {
			continue
		}
		bounded := always
		before := historyFunc(func(q symbolic.Question) symbolic.Range {
			return symbolic.Range{Low: call.floor(q), High: call.History.Answer(q).High}
		})
		after := historyFunc(func(q symbolic.Question) symbolic.Range {
			high, known := call.HighWithCall(q)
			bounded = x.And(bounded, known)
			return symbolic.Range{Low: call.floor(q), High: high}
		})
		held, holds := x.holdsOf(l.start, before, l.onHistory), x.holdsOf(l.start, after, l.onHistory)
		x.breaks(l.Claim, call, passes, x.All(passes, held, x.And(holds, bounded).Not()))
	}
}

// floor returns the least that a figure can come to from now on.
func (c *CallScope) floor(q symbolic.Question) symbolic.Value {
	if q.Window != nil || q.Since != nil || q.InRun {
		return c.Constant(value.Int(0))
	}
	return c.History.Answer(q).Low
}

// counts reports whether some tally in e may count a call of the tool.
func counts(e ast.Expr, tool string) bool {
	for tally := range ast.Tallies(e) {
		if tally.Pattern.Covers(tool) {
			return true
		}
	}
	return false
}

// HighWithCall returns the upper end of a figure once the call is in flight, and the condition under which it has one.
// It has none while it waits for an output, or for an input that the call leaves out.
func (c *CallScope) HighWithCall(q symbolic.Question) (high symbolic.Value, known formula) {
	high = c.History.Answer(q).High
	if !q.Pattern.Covers(c.Name) {
		return high, always
	}
	mayCount := c.mayFit(q)
	if q.Pattern.Of == ast.ApprovedCalls {
		mayCount = c.And(mayCount, c.Approved)
	}
	share, known := c.shareIn(q)
	sum, works := c.Plus(high, share)
	none, _ := c.Order(ast.Le, share, c.Constant(value.Int(0)))
	return c.Choose(c.And(mayCount, none.Not()), sum, high), c.Implies(mayCount, c.And(known, works))
}

// mayFit says that the call's inputs may fit the labels of a question. If they do, the same question about the call's own
// values has the same upper end, by which a rule for each value of a label bounds the figure for any one.
func (c *CallScope) mayFit(q symbolic.Question) formula {
	own, may, single := q, always, always
	own.Labels = slices.Clone(q.Labels)
	for i, label := range q.Pattern.Labels {
		if input := c.input(label.Label.Text); input.Defined != never {
			own.Labels[i], may = input, c.And(may, c.ApartAsLabels(input, q.Labels[i]).Not())
			single = c.All(single, c.Present(input), c.Is(input, symbolic.KindsOf(value.KindList)).Not())
		}
	}
	above, _ := c.Order(ast.Gt, c.History.Answer(q).High, c.History.Answer(own).High)
	return c.And(may, c.And(single, above).Not())
}

func (c *CallScope) input(path string) symbolic.Value {
	arg, _ := c.find(path, true)
	return arg.Value
}

// shareIn returns the most that the call adds to a figure, if it counts.
func (c *CallScope) shareIn(q symbolic.Question) (share symbolic.Value, known formula) {
	one, field := c.Constant(value.Int(1)), c.input(q.Field.Text)
	switch q.Kind {
	case ast.Total:
		return field, c.Is(field, symbolic.KindsOf(value.KindInt, value.KindReal, value.KindMoney))
	case ast.Distinct:
		isList := c.Is(field, symbolic.KindsOf(value.KindList))
		single := c.Choose(c.seenBefore(q, field), c.Constant(value.Int(0)), one)
		return c.Choose(isList, c.Length(field), single), field.Defined
	case ast.Calls:
	}
	return one, always
}

// seenBefore says that a call which a DISTINCT surely counts had this very value.
func (c *CallScope) seenBefore(q symbolic.Question, field symbolic.Value) formula {
	tally, pattern := *q.Tally, *q.Pattern
	pattern.Labels = append(slices.Clip(pattern.Labels), ast.Arg{Label: q.Field})
	tally.Kind, tally.Pattern, tally.Field = ast.Calls, &pattern, ast.Name{}
	q.Tally, q.Labels = &tally, append(slices.Clip(q.Labels), field)
	seen, _ := c.Order(ast.Gt, c.History.Answer(q).Low, c.Constant(value.Int(0)))
	return seen
}

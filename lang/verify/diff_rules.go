package verify

// This file compares what two versions do with any call of one tool, in any state.

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// ruling is what one version does with a call: it refuses it, defers it, or lets it through, perhaps with a human.
type ruling struct {
	// Each of these implies the one before. A call survives if it is not refused.
	survives, passes, alone formula
	// demands say who must approve a call that passes.
	demands model.Demands
	// stages says which is the first to hold it: the contract, the constitution, the policy, a DEFER of the constitution, the caps
	// or the cap's escalation.
	stages [6]formula
}

// restaged says that both hold a call back alike, and not at the same stage.
func (r ruling) restaged(a *symbolic.Algebra, other ruling) formula {
	differs := never
	for i, stage := range r.stages {
		differs = a.Any(differs, a.And(stage, other.stages[i].Not()), a.And(stage.Not(), other.stages[i]))
	}
	return a.And(differs, other.gains(a, r).Not())
}

// quorums lists the demands that surely apply.
func (r ruling) quorums() (all policy.Quorums) {
	for _, demand := range r.demands {
		if demand.Applies == always {
			all = all.With(demand.Quorum)
		}
	}
	return all
}

// words tells of a ruling whose formulas are all settled. With byName it says who must approve.
func (r ruling) words(byName bool) string {
	switch {
	case r.alone == always:
		return "allowed"
	case r.passes == always && byName:
		return "sent to " + r.quorums().String()
	case r.passes == always:
		return "sent to a human"
	case r.survives == always:
		return "deferred"
	}
	return "refused"
}

// gains says that r keeps, lets through or spares a human what other does not.
func (r ruling) gains(a *symbolic.Algebra, other ruling) formula {
	gained := a.Any(a.And(r.survives, other.survives.Not()), a.And(r.passes, other.passes.Not()), a.And(r.alone, other.alone.Not()))
	if !r.demands.NameGroup() && !other.demands.NameGroup() {
		return gained
	}
	// To do without a quorum is a gain, whoever else is asked in its place.
	for _, demand := range other.demands {
		gained = a.Or(gained, a.All(r.passes, demand.Applies, r.demands.Imply(a, demand.Quorum).Not()))
	}
	return gained
}

// rule decides any call of a target in a state.
func (c *comparison) rule(v version, state *situation, t target) ruling {
	if !v.has(t) {
		return ruling{}
	}
	a := state.Algebra
	call, accepted := c.anyCall(v, state.freeState, t)
	call.History = recall{state, call.History}
	own, above := v.policy.Decide(call), model.DecideByConstitution(v.charter, call)
	capped, escalated := never, never
	if call.Pays() {
		amount, _ := a.Accept(value.TypeMoney, call.Arg(call.Tool.Pays.Amount.Text).Value)
		within := func(limit value.Money) formula {
			holds, _ := a.Order(ast.Le, amount, a.Constant(value.Amount(limit)))
			return holds
		}
		capped, escalated = a.Or(within(0), within(v.charter.Caps.Action).Not()), within(v.charter.Caps.Approval).Not()
	}
	r := ruling{survives: a.Any(accepted.Not(), above.Forbidden, own.Forbidden, capped).Not()}
	r.passes = a.All(r.survives, above.Deferred.Not(), own.Deferred.Not())
	r.alone = a.And(r.passes, a.Any(own.Asks, above.Asks, escalated).Not())
	r.demands = slices.Concat(own.Demands, above.Demands, model.Demands{{Quorum: v.charter.EscalateTo, Applies: escalated}})
	held := never
	for i, holds := range [...]formula{accepted.Not(), above.Forbidden, own.Denied, above.Deferred, capped, escalated} {
		r.stages[i], held = a.And(holds, held.Not()), a.Or(held, holds)
	}
	return r
}

// reading returns a state as one version sees it.
func (c *comparison) reading(v version, state *freeState) reading {
	a := state.Algebra
	scope := &freeScope{freeState: state, agent: v.agent, variable: v.variable}
	scope.open = func(name string) bool { return takesKeys(v.agent) && !v.constant(name) }
	read := reading{scope, v, c.old, v.agent == c.new.agent}
	if !read.isNew {
		read.other = c.new
	}
	if read.other.agent == nil {
		read.other = v
	}
	scope.anyValue = func(path string) symbolic.Value {
		return a.OneOf(anyValue(a, v.agent, path), anyValue(a, read.other.agent, path))
	}
	return read
}

// anyCall returns a call of a target as one version sees it, and the condition under which its contract accepts the arguments.
func (c *comparison) anyCall(v version, state *freeState, t target) (call *model.CallScope, accepted formula) {
	a, read := state.Algebra, c.reading(v, state)
	scope := read.freeScope
	scope.unchecked = func(input string) bool { return read.retyped(t.name, input) || read.declaredOnce(t.name, input) }
	var delegation *ast.Delegate
	if t.delegated {
		delegation = v.agent.DelegateNamed[t.name]
	}
	call, accepted = scope.anyCall(t.name, v.agent.ToolNamed[t.name], delegation), always
	call.State = read
	for i, arg := range call.Args {
		if !t.delegated && scope.unchecked(arg.Name) {
			converted, ok := a.AcceptField(&call.Tool.Inputs[i].Field, arg.Value)
			call.Args[i].Value, accepted = converted, a.And(accepted, ok)
		}
	}
	if v.agent.IsGuard {
		accepted = a.And(accepted, read.hasOwnInputs(call))
	}
	return call, accepted
}

func (c *comparison) compareTarget(a *symbolic.Algebra, t target) ToolDiff {
	d, state := ToolDiff{Agent: c.name, Tool: t.name, Change: Same}, newSituation(newFreeState(a))
	before := c.rule(c.old, state, t)
	oldTallies := state.asked
	after := c.rule(c.new, state, t)
	passes, _ := a.Check(after.passes)
	d.shut = passes == solver.Impossible
	for _, move := range [...]struct {
		change Change
		holds  formula
	}{{Looser, after.gains(a, before)}, {Tighter, before.gains(a, after)}} {
		answer, example := a.Check(move.holds)
		if answer == solver.Impossible {
			continue
		}
		d.Change = move.change
		if answer == solver.Unknown || !c.witness(&d, state, t, move.holds, example) {
			// That it is not looser has been proved, and that is all that tighter promises.
			if move.change == Looser {
				d.Change, d.Reason = Unsolved, "the two policies could not be shown to agree, and no state was found in which they differ"
			}
		}
		break
	}
	if c.old.has(t) && c.new.has(t) && d.Change.asTight() {
		answer, _ := a.Check(after.restaged(a, before))
		d.restaged = answer != solver.Impossible
		d.tallies = oldTallies
		d.under = func(drifts map[*ast.Tally]drift) (opens, closes bool) { return c.under(t, drifts) }
	}
	if d.Change == Tighter {
		answer, _ := a.Check(before.alone, after.passes, after.alone.Not())
		d.asksMore = answer != solver.Impossible
	}
	return d
}

// withEscalation takes in a change of ESCALATE TO. The treasury may ask about a payment of any size, which the rules do not show.
func (c *comparison) withEscalation(d ToolDiff) ToolDiff {
	if c.old.agent == nil || c.new.agent == nil || d.shut || !d.Change.asTight() {
		return d
	}
	if tool := c.new.agent.ToolNamed[d.Tool]; tool == nil || tool.Pays == nil {
		return d
	}
	before, after := c.old.charter.EscalateTo, c.new.charter.EscalateTo
	reason := fmt.Sprintf("the treasury asked %s, and now asks %s", before, after)
	switch {
	case !after.Implies(before):
		return ToolDiff{Agent: d.Agent, Tool: d.Tool, Change: Looser, Reason: reason}
	case after != before && d.Change == Same:
		d.Change, d.Reason = Tighter, reason
	}
	return d
}

package verify

// This file turns the solver's proof that two rulings differ into a state that a reader can check.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// witness looks for the plainest state in which the versions differ as they should, and reports whether it found one.
func (c *comparison) witness(d *ToolDiff, state *situation, t target, holds formula, example *solver.Model) bool {
	a, cone := state.Algebra, state.Support(holds)
	plain, defined, scalar, fractional := always, always, always, never
	var values []symbolic.Value
	for _, name := range state.names {
		found := state.found[name]
		values = append(values, found.Value)
		plain = a.All(plain, a.Plain(cone, found.Value), found.Outside.Not())
		defined = a.And(defined, a.Or(found.Defined, solver.Const(found.Outside != never || found.Defined == never)))
		if !a.Touches(cone, found.Value) {
			continue
		}
		scalar = a.And(scalar, a.Is(found.Value, symbolic.KindsOf(value.KindList, value.KindRecord)).Not())
		if strings.HasPrefix(name, "action.args.") {
			// The solver does not tie a real's size to its being whole, on which an Int depends.
			fractional = a.Or(fractional, a.Equals(found.Value, a.Constant(value.Real(0.5))))
		}
	}
	for _, tally := range state.asked {
		figure := state.figures[tally]
		values = append(values, figure.Low, figure.High)
		scalar = a.And(scalar, a.Equals(figure.Low, figure.High))
	}
	wishes := []formula{a.All(plain, defined, scalar), a.And(plain, scalar), a.And(plain, defined), plain, a.And(plain, fractional)}
	if len(state.asked) > 0 {
		wishes = slices.Insert(wishes, 0, a.And(wishes[0], c.clearsInTime(state, t)))
	}
	for _, wish := range wishes {
		_, plainer := a.Check(holds, wish)
		if plainer == nil {
			continue
		}
		everyday := a.Everyday(plainer, cone, []formula{holds, wish}, values)
		if c.confirm(d, state, t, cone, everyday) || c.confirm(d, state, t, cone, plainer) {
			return true
		}
	}
	return c.confirm(d, state, t, cone, example)
}

// confirm turns a model into plain values, and decides the call again on those alone.
// It reports whether the versions then differ as they should.
func (c *comparison) confirm(d *ToolDiff, state *situation, t target, cone solver.Support, example *solver.Model) bool {
	a := state.Algebra
	fixed := newSituation(newFreeState(a))
	fixed.attested = state.attested
	settle := func(f formula) formula { return solver.Const(example.Holds(f)) }
	for _, name := range state.names {
		found := state.found[name]
		concrete := a.Witness(example, found.Value)
		settled := symbolic.Found{
			Value: a.Constant(concrete), Bound: settle(found.Bound), Blank: settle(found.Blank), Outside: settle(found.Outside),
		}
		for i, part := range found.Taint {
			settled.Taint[i] = settle(part)
		}
		fixed.found[name] = settled
		path, _, _ := strings.Cut(name, " ")
		if strings.HasSuffix(name, rewritten) {
			path = name
		}
		if a.Touches(cone, found.Value) && (concrete.Defined() || strings.Contains(name, ".") || c.isVariable(name)) {
			d.Witness = append(d.Witness, Binding{strings.TrimPrefix(path, "action.args."), concrete.String()})
		}
		if cone.Has(found.Taint[symbolic.Untrusted]) || cone.Has(found.Taint[symbolic.LLMDerived]) {
			subject := strings.TrimSuffix(strings.TrimPrefix(path, "action.args."), ".origin")
			d.Witness = append(d.Witness,
				Binding{"UNTRUSTED(" + subject + ")", value.Bool(settled.Taint[symbolic.Untrusted] == always).String()})
		}
	}
	d.Witness = append(d.Witness, state.settleFigures(fixed, cone, example)...)
	before, after := c.rule(c.old, fixed, t), c.rule(c.new, fixed, t)
	moved := after.gains(a, before)
	if d.Change == Tighter {
		moved = before.gains(a, after)
	}
	// What is left open is which values have been attested, and any set of them can be.
	_, rest := a.Check(moved)
	if rest == nil {
		d.Witness = nil
		return false
	}
	settled := func(r ruling) ruling {
		holds := func(f formula) formula { return solver.Const(rest.Holds(f)) }
		demands := slices.Clone(r.demands)
		for i := range demands {
			demands[i].Applies = holds(demands[i].Applies)
		}
		return ruling{survives: holds(r.survives), passes: holds(r.passes), alone: holds(r.alone), demands: demands}
	}
	before, after = settled(before), settled(after)
	byName := before.quorums().NamesGroup() || after.quorums().NamesGroup()
	d.Before, d.After = before.words(byName), after.words(byName)
	return true
}

func (c *comparison) isVariable(name string) bool {
	return c.new.agent != nil && c.new.agent.Paths.Variable(name) || c.old.agent != nil && c.old.agent.Paths.Variable(name)
}

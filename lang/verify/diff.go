package verify

import (
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/impact"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// Change is how the rules on one tool have moved.
type Change string

// The changes. A policy that is looser in some state is Looser, however much tighter it is in others.
const (
	Same     Change = "same"
	Tighter  Change = "tighter"
	Looser   Change = "looser"
	Unsolved Change = "undecided"
)

// Difference is what a new version of a program changes.
type Difference struct {
	Tools []ToolDiff `json:"tools"`
	// Changes lists the questions, thresholds, tools, caps and sources of guarded facts that differ.
	Changes []Edit `json:"changes"`
}

// ToolDiff compares the rules on one tool or delegation: the constitution, the policy and the caps together.
type ToolDiff struct {
	Agent  string `json:"agent"`
	Tool   string `json:"tool"`
	Change Change `json:"change"`
	// Witness is a state in which the two differ, and Before and After what each then does with the call.
	Witness []Binding `json:"witness,omitempty"`
	Before  string    `json:"before,omitempty"`
	After   string    `json:"after,omitempty"`
	Reason  string    `json:"reason,omitempty"` // what stands in for a witness
	// shut says that the new rules let no call through, so that it does not matter what leads to one.
	shut bool
	// restaged says that the rules are no looser, but that another stage may refuse a call which both versions hold back.
	restaged bool
}

// Binding is a path and its value, spelt as a program would.
type Binding struct {
	Path  string `json:"path"`
	Value string `json:"value"`
}

// Edit is a difference between two versions, other than in what their rules allow.
type Edit struct {
	Agent  string `json:"agent"`
	Kind   string `json:"kind"` // agent, tool, question, threshold, fact, cap, secret, claim or refusal
	Text   string `json:"text"`
	Looser bool   `json:"looser"`
}

// AsTight reports whether the new version is proved to allow nothing that the old one did not.
func (d *Difference) AsTight() bool {
	return !slices.ContainsFunc(d.Tools, func(t ToolDiff) bool { return t.Change == Looser || t.Change == Unsolved }) &&
		!slices.ContainsFunc(d.Changes, func(e Edit) bool { return e.Looser })
}

// String words the difference on one line.
func (t ToolDiff) String() string {
	return strings.TrimSuffix("`"+t.Tool+"` is "+string(t.Change)+": "+t.Detail(), ": ")
}

// Detail words the witness, or the reason why there is none.
func (t ToolDiff) Detail() string {
	if t.Before == "" {
		return t.Reason
	}
	text, joint := "a call that was "+t.Before+" is now "+t.After, " when "
	for _, b := range t.Witness {
		text, joint = text+joint+b.Path+" = "+b.Value, ", "
	}
	return text
}

// version is one side of a comparison. Its agent is nil if that side has none.
type version struct {
	agent   *program.Agent
	charter *constitution.Constitution
	policy  *model.Policy
	sensors map[string]*ast.Sensor
	handed  []string // the paths that a caller copies into a delegate
	zone    *time.Location

	startingValues map[ast.Expr]value.Value // of the beliefs worked out so far

	variable, constant func(name string) bool
}

func versionOf(agent *program.Agent, charter *constitution.Constitution) version {
	v := version{
		agent: agent, charter: charter, policy: model.NewPolicy(&agent.Policy), sensors: map[string]*ast.Sensor{},
		variable: expr.Variables(agent), constant: expr.Constants(agent), startingValues: map[ast.Expr]value.Value{},
	}
	for _, sensor := range agent.Sensors {
		v.sensors[sensor.Path.Name] = sensor
	}
	return v
}

// comparison is two versions of one agent.
type comparison struct {
	*Difference
	name     string
	old, new version
	zone     *time.Location
}

func (c *comparison) newAlgebra() *symbolic.Algebra {
	a := symbolic.New()
	a.InZone(c.zone)
	return a
}

// Diff compares two programs that have passed the checker: their rules and claims, and all that leads to each call.
func Diff(old, new *program.Program, hosts impact.Hosts) *Difference {
	d := compareRules(old, new, hosts.New.Zone)
	moved := d.moved()
	change := impact.Compare(versionsOf(old), versionsOf(new), hosts)
	d.followCauses(change)
	d.followRefusals(change, moved, new, true)
	return d
}

// DiffRules is Diff for an amendment, which may make other calls as long as the rules hold them as tightly as before.
func DiffRules(old, new *program.Program, bindings impact.Bindings) *Difference {
	d := compareRules(old, new, bindings.Zone)
	hosts := impact.Hosts{Old: bindings, New: bindings}
	d.followRefusals(impact.Compare(versionsOf(old), versionsOf(new), hosts), d.moved(), new, false)
	return d
}

// compareRules matches agents by name, and two lone agents with each other.
func compareRules(old, new *program.Program, zone *time.Location) *Difference {
	d := &Difference{Tools: []ToolDiff{}, Changes: []Edit{}}
	before, after := family(old), family(new)
	for _, versions := range [...][]version{before, after} {
		for i := range versions {
			versions[i].zone = zone
		}
	}
	for i, now := range after {
		j := slices.IndexFunc(before, func(v version) bool { return v.agent.Name.Text == now.agent.Name.Text })
		if i == 0 && len(old.Agents) == 1 && len(new.Agents) == 1 {
			j = 0
		}
		c := &comparison{Difference: d, name: now.agent.Name.Text, new: now, zone: zone}
		if j >= 0 {
			c.old = before[j]
			before = slices.Delete(before, j, j+1)
		}
		c.compare()
	}
	for _, gone := range before {
		(&comparison{Difference: d, name: gone.agent.Name.Text, old: gone, zone: zone}).compare()
	}
	d.followStages(new)
	return d
}

// family lists a program's agents, and then their delegates under the constitution of the root.
func family(p *program.Program) []version {
	var all []version
	for _, agent := range p.Agents {
		charter, _ := constitution.Resolve(agent.Charter)
		all = append(all, versionOf(agent, charter))
	}
	for i := 0; i < len(all); i++ {
		for s := range program.StatementsOf[*ast.Delegate](all[i].agent) {
			child := all[i].agent.Delegates[s]
			if child == nil {
				continue
			}
			j := slices.IndexFunc(all, func(v version) bool { return v.agent.Source.Name == child.Source.Name })
			if j < 0 {
				j, all = len(all), append(all, versionOf(child, all[i].charter))
			}
			for _, input := range s.Input {
				all[j].handed = append(all[j].handed, input.Name)
			}
		}
	}
	return all
}

// target is a tool or a delegation.
type target struct {
	name      string
	delegated bool
}

func (v version) targets() (all []target) {
	if v.agent == nil {
		return nil
	}
	for _, tool := range v.agent.Tools {
		all = append(all, target{tool.Name.Text, false})
	}
	for s := range program.StatementsOf[*ast.Delegate](v.agent) {
		all = append(all, target{s.Name.Text, true})
	}
	return all
}

func (v version) has(t target) bool {
	return v.agent != nil && (t.delegated && v.agent.DelegateNamed[t.name] != nil || !t.delegated && v.agent.ToolNamed[t.name] != nil)
}

func (c *comparison) compare() {
	c.listEdits()
	c.compareClaims()
	seen, a := map[target]bool{}, c.newAlgebra()
	for _, t := range slices.Concat(c.new.targets(), c.old.targets()) {
		if !seen[t] {
			seen[t] = true
			c.Tools = append(c.Tools, c.withBudgets(c.compareTarget(a, t)))
		}
	}
}

// ruling is what one version does with a call: it lets it through, perhaps with a human, or not.
type ruling struct {
	passes, alone formula
	// stages says which of the contract, the constitution, the policy, the caps and the cap's escalation is the first to hold it.
	stages [5]formula
}

// restaged says that both hold a call back alike, and not at the same stage.
func (r ruling) restaged(a *symbolic.Algebra, other ruling) formula {
	differs := never
	for i, stage := range r.stages {
		differs = a.Any(differs, a.And(stage, other.stages[i].Not()), a.And(stage.Not(), other.stages[i]))
	}
	return a.And(differs, other.gains(a, r).Not())
}

func (r ruling) String() string {
	switch {
	case r.alone == always:
		return "allowed"
	case r.passes == always:
		return "sent to a human"
	}
	return "refused"
}

// gains says that r lets through, or spares a human, what other does not.
func (r ruling) gains(a *symbolic.Algebra, other ruling) formula {
	return a.Or(a.And(r.passes, other.passes.Not()), a.And(r.alone, other.alone.Not()))
}

// rule decides any call of a target in a state.
func (c *comparison) rule(v version, state *freeState, t target) ruling {
	if !v.has(t) {
		return ruling{}
	}
	a := state.Algebra
	call, accepted := c.anyCall(v, state, t)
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
	denied, asks := a.Any(accepted.Not(), above.Denied, own.Denied, capped), a.Any(own.Asks, above.Asks, escalated)
	r := ruling{passes: denied.Not(), alone: a.And(denied.Not(), asks.Not())}
	held := never
	for i, holds := range [...]formula{accepted.Not(), above.Denied, own.Denied, capped, escalated} {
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
	scope.unchecked = func(input string) bool { return read.retyped(t.name, input) }
	var delegation *ast.Delegate
	if t.delegated {
		delegation = v.agent.DelegateNamed[t.name]
	}
	call, accepted = scope.anyCall(t.name, v.agent.ToolNamed[t.name], delegation), always
	call.State = read
	for i, arg := range call.Args {
		if !t.delegated && scope.unchecked(arg.Name) {
			converted, ok := a.Accept(call.Tool.Inputs[i].Type, arg.Value)
			call.Args[i].Value, accepted = converted, a.And(accepted, ok)
		}
	}
	return call, accepted
}

func (c *comparison) compareTarget(a *symbolic.Algebra, t target) ToolDiff {
	d, state := ToolDiff{Agent: c.name, Tool: t.name, Change: Same}, newFreeState(a)
	before, after := c.rule(c.old, state, t), c.rule(c.new, state, t)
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
	if c.old.has(t) && c.new.has(t) && (d.Change == Same || d.Change == Tighter) {
		answer, _ := a.Check(after.restaged(a, before))
		d.restaged = answer != solver.Impossible
	}
	return d
}

// witness looks for the plainest state in which the versions differ as they should, and reports whether it found one.
func (c *comparison) witness(d *ToolDiff, state *freeState, t target, holds formula, example *solver.Model) bool {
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
	wishes := [...]formula{a.All(plain, defined, scalar), a.And(plain, scalar), a.And(plain, defined), plain, a.And(plain, fractional)}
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
func (c *comparison) confirm(d *ToolDiff, state *freeState, t target, cone solver.Support, example *solver.Model) bool {
	a := state.Algebra
	fixed := newFreeState(a)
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
	shown := func(r ruling) string {
		return ruling{passes: solver.Const(rest.Holds(r.passes)), alone: solver.Const(rest.Holds(r.alone))}.String()
	}
	d.Before, d.After = shown(before), shown(after)
	return true
}

func (c *comparison) isVariable(name string) bool {
	return c.new.agent != nil && c.new.agent.Paths.Variable(name) || c.old.agent != nil && c.old.agent.Paths.Variable(name)
}

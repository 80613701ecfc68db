package model

import (
	"cmp"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// attempt is a call whose arguments have been evaluated.
type attempt struct {
	node   ast.Node
	args   []Arg
	behind []ast.Expr // what the arguments were read from
	breach formula
	undoes bool
	child  bool // it is a delegation to an agent, for which the host only gives leave
}

func (x *executor) call(s *ast.Call) {
	tool, try := x.frame.ToolNamed[s.Tool.Text], attempt{node: s}
	for arg, input := range program.Arguments(s, tool) {
		v := x.Evaluate(x.state(), symbolic.AsArgument, arg.Value)
		try.args, try.behind = append(try.args, Arg{input.Name.Text, v.Value, v.Taint}), append(try.behind, arg.Value)
		try.breach = x.Or(try.breach, v.Fault)
	}
	x.invoke(tool, try)
}

func (x *executor) newAction(name, risk string, try attempt) *action {
	f := x.frame
	a := &action{Call: Call{Name: name, Risk: risk, Origin: f.entry.origin, Sources: f.entry.control}, attempt: try}
	for _, arg := range try.args {
		arg.Taint = x.controlled(arg.Taint)
		a.Args, a.Sources = append(a.Args, arg), x.Join(a.Sources, arg.Taint)
	}
	if !f.entry.decided && len(a.Args) == 0 {
		// An empty set of sources is untrusted.
		a.Sources[symbolic.Untrusted] = always
	}
	a.site = &Site{Node: try.node, Agent: f.Agent, Ways: f.entry.ways, Forks: f.entry.forks, Reached: x.here()}
	a.site.Times = x.iterations()
	a.site.Scope = &CallScope{Algebra: x.Algebra, Call: a.Call, State: Nothing{}}
	x.Sites = append(x.Sites, a.site)
	return a
}

// fitAnswers lets an argument that may be a human's answer take an equal form that its input accepts.
// Which values are answers is not followed, so in a program that asks, any may be.
func (x *executor) fitAnswers(a *action, tool *ast.Tool) {
	if x.Purpose == Scenario || !x.root.asks && x.Employer == nil {
		return
	}
	for _, input := range tool.Inputs {
		i := slices.IndexFunc(a.Args, func(arg Arg) bool { return arg.Name == input.Name.Text })
		if i < 0 {
			continue
		}
		given := a.Args[i].Value
		if _, accepted := x.Accept(input.Type, given); accepted != always {
			form := x.OfType(input.Type)
			a.Args[i].Value = x.Choose(x.All(accepted.Not(), x.Choice(), x.Equals(form, given)), form, given)
		}
	}
}

// conform applies a tool's INPUT contract.
func (x *executor) conform(a *action, tool *ast.Tool) {
	for _, input := range tool.Inputs {
		i := slices.IndexFunc(a.Args, func(arg Arg) bool { return arg.Name == input.Name.Text })
		switch {
		case i < 0 && input.Optional:
			// It has no label, and so is untrusted.
			a.Args = append(a.Args, Arg{Name: input.Name.Text, Taint: symbolic.Tainted(symbolic.Untrusted)})
			continue
		case i < 0:
			a.breach = always
			return
		case !input.Optional:
			a.breach = x.Or(a.breach, a.absent(a.Args[i])) // from the call of a delegate, for which it is optional
		}
		converted, accepted := x.AcceptField(&input.Field, a.Args[i].Value)
		a.Args[i].Value, a.breach = converted, x.Or(a.breach, accepted.Not())
	}
	a.Contract = tool
}

func (x *executor) invoke(tool *ast.Tool, try attempt) {
	f, name := x.frame, tool.Name.Text
	a := x.newAction(name, tool.Risk.Text, try)
	a.Tool, a.declared = tool, tool
	skipped := never
	if tool.Requires != nil {
		x.branch(try.breach.Not(), func() { x.perceiveAgain(f.sensorsIn(false, tool.Requires)) })
		skipped = x.And(try.breach.Not(), x.test(tool.Requires).True.Not())
	}
	if f.IsGuard { // whoever made the call is owed an answer
		a.breach, skipped = x.Or(a.breach, skipped), never
	}
	x.branch(skipped, func() {
		x.flag(world, "tools."+name+".ok", always, never)
		x.set(world, "tools."+name+".refused_by", x.symbol("none"), taint{})
		x.unbind(tool)
	})
	x.branch(skipped.Not(), func() {
		a.Sureness = x.sureness(f, Arg{Value: x.real(1)})
		x.fitAnswers(a, tool)
		x.conform(a, tool)
		if f.parent != nil || x.Employer != nil && x.Purpose != Scenario {
			x.underRoot(a)
		}
		r := x.submit(a)
		x.conclude(name, tool, r)
		x.avoidably(r.declined, func() { x.branch(r.ok, func() { x.succeed(a, tool) }) })
		x.branch(r.ok.Not(), func() { x.unbind(tool) })
		x.countFailure(name, r.failed)
		x.finishCall(a)
	})
}

// underRoot makes a delegate's call the root agent's own.
func (x *executor) underRoot(a *action) {
	for level := x.frame; level.parent != nil; level = level.parent {
		a.barred = a.barred || !slices.ContainsFunc(level.mandate.Grant, func(tool *ast.Path) bool { return tool.Name == a.Name })
	}
	a.Tool = cmp.Or(x.Employer, x.Agent).ToolNamed[a.Name]
	if a.Tool != nil {
		a.Risk = a.Tool.Risk.Text
		if !a.barred {
			x.conform(a, a.Tool)
		}
	}
}

// conclude publishes how an attempt went.
func (x *executor) conclude(name string, declared *ast.Tool, r ruling) {
	decided := r.breach.Not()
	if len(x.frame.below["tools"]) > 0 {
		prefix := "tools." + name
		x.flag(world, prefix+".ok", always, r.ok)
		x.set(world, prefix+".refused_by", r.by, taint{})
		x.flag(world, prefix+".denied", decided, r.denied)
		x.flag(world, prefix+".unapproved", decided, r.unapproved)
		x.flag(world, prefix+".refused", x.Or(r.ok, r.refused), r.refused)
		x.flag(world, prefix+".in_doubt", r.inDoubt, always)
	}
	x.flag(locals, "last_action.blocked", decided, x.Any(r.lapsed, r.denied, r.unapproved, r.tripped, r.refused))
	x.flag(locals, "last_action.in_doubt", r.inDoubt, always)
	if declared != nil {
		for _, path := range declared.SideEffects {
			x.flag(world, path.Name+".dirty", r.returned, always)
		}
	}
}

func (x *executor) succeed(a *action, tool *ast.Tool) {
	f, name := x.frame, a.Name
	x.set(world, "tools."+name+".failures", x.integer(0), taint{})
	x.flag(world, "tools."+name+".available", always, always)
	keys, values := make([]string, len(tool.Outputs)), make([]symbolic.Value, len(tool.Outputs))
	for i, output := range tool.Outputs {
		keys[i], values[i] = output.Name.Text, x.OfField(output)
		x.ask(name+"."+keys[i], values[i])
		if a.past != nil {
			a.past.fields = append(a.past.fields, Arg{Name: keys[i], Value: values[i]})
		}
		x.branch(values[i].Defined, func() {
			x.set(world, name+"."+keys[i], values[i].Certain(), fromTool)
			x.set(outside, keys[i], values[i].Certain(), fromTool)
		})
		x.branch(values[i].Defined.Not(), func() { x.unbindOutput(tool, output) })
	}
	if len(tool.Outcomes) > 1 {
		likely := max(0, slices.IndexFunc(tool.Outcomes, func(o *ast.Outcome) bool { return o.Weight.Value > 0 }))
		x.pose("scenario.outcome."+name, x.symbol(tool.Outcomes[likely].Name.Text))
	}
	outputs := x.Record(keys, values)
	x.set(locals, "result", outputs, fromTool)
	x.set(locals, "result."+name, outputs, fromTool)
	x.attest(a)
	const untriedConfidence = 0.8
	for _, effect := range tool.Effect {
		if p := f.named[effect.Path.Name]; p != nil {
			v, sure := x.Evaluate(x.scopeOf(a, f, now), symbolic.AsValue, effect.Value), x.real(untriedConfidence)
			if p.confident {
				sure = x.Choose(x.freely(), x.probability(0), sure)
			}
			x.avoid(x.Or(v.Fault, v.Defined.Not()))
			x.reckon(effect.Value, func() { x.believe(p.name, v.Fault.Not(), bound(v.Value, x.controlled(v.Taint)), sure, true) })
		}
	}
	if tool.Undo.Text != "" && !a.undoes {
		f.entry.done = append(f.entry.done, success{x.here(), tool, a.Call, outputs})
	}
}

func (x *executor) attest(a *action) {
	f := x.frame
	if !f.attests {
		return
	}
	x.time, x.stale = x.time+1, true
	for _, arg := range a.Args {
		f.attestations = append(f.attestations, attestation{time: x.time, when: x.here(), tool: a.Name, argument: arg.Value})
	}
	for _, l := range x.open {
		if l.frame == f {
			x.learnThat(&l.attests)
		}
	}
}

// unbind drops the outputs of a tool's last success.
func (x *executor) unbind(tool *ast.Tool) {
	x.unbindResult(tool.Name.Text)
	for _, output := range tool.Outputs {
		x.unbindOutput(tool, output)
	}
}

func (x *executor) unbindOutput(tool *ast.Tool, output *ast.Field) {
	x.unset(outside, output.Name.Text, always)
	if path := tool.Name.Text + "." + output.Name.Text; x.frame.Paths.Written(path)&program.Observed == 0 {
		x.unset(world, path, always)
	}
}

func (x *executor) unbindResult(name string) {
	x.unset(locals, "result", always)
	x.unset(locals, "result."+name, always)
}

func (x *executor) countFailure(name string, failed formula) {
	if len(x.frame.below["tools"]) == 0 {
		return
	}
	// A host may set the breaker's threshold, and a scenario has the usual one.
	const usualThreshold = 3
	opens := x.freely()
	if c := x.cell(world, "tools."+name+".failures"); c != nil {
		before := x.read(c, now)
		failures := x.Increment(x.Choose(before.Defined, before.Value, x.integer(0)).Certain())
		x.put(c, failed, bound(failures, taint{}))
		if x.Purpose == Scenario {
			opens, _ = x.Order(ast.Ge, failures, x.integer(usualThreshold))
		}
	}
	x.flag(world, "tools."+name+".available", x.And(failed, opens), never)
}

// finishCall reads the treasury again where the call may have changed it.
func (x *executor) finishCall(a *action) {
	changed := always
	if !a.Pays() && (a.Tool == nil || a.Tool.Earns.Text == "") {
		if len(x.Constitution.Rules) == 0 {
			return
		}
		changed = x.Choice()
	}
	for level := x.frame; level != nil; level = level.parent {
		x.branch(changed, func() { x.readFigures(level) })
	}
}

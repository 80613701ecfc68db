package engine

// A call evaluates its arguments, holds them to the tool's INPUT contract and submits an Action to the World. The World may ask
// for a recheck, and then the sensors are read again and the Action is submitted anew. Last, the outcome is published: a success
// binds the outputs and applies the effects, and anything else unbinds the outputs of the call before.

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/event"
)

// attempt is a call whose arguments have been evaluated.
type attempt struct {
	span   source.Span
	args   []policy.Arg
	absent []policy.Arg // the optional inputs that are already known to be left out
	behind []ast.Expr   // what the arguments were read from
	breach string
	undoes bool
	// lacking is a path for want of which a text among the arguments is undefined.
	lacking string
}

func (a *agent) call(s *ast.Call) func(*run) flow {
	t := a.tools[s.Tool.Text]
	a.callable[t.name] = true
	written, values, behind := make([]policy.Arg, len(s.Args)), make([]*expr.Expr, len(s.Args)), make([]ast.Expr, len(s.Args))
	positional := 0
	for i, arg := range s.Args {
		name := arg.Label.Text
		if name == "" {
			name = t.Inputs[positional].Name.Text
			positional++
		}
		written[i], values[i], behind[i] = policy.Arg{Name: name, From: a.excerpt(arg.Value)}, a.exprs.Argument(arg.Value), arg.Value
	}
	return func(r *run) flow {
		try := attempt{span: s.Span, args: slices.Clone(written), behind: behind}
		for i, e := range values {
			var fault *expr.Fault
			if try.args[i].Labelled, fault = e.Eval(r.env); fault != nil && try.breach == "" {
				try.breach = fault.Describe(a.tree.Source)
			}
			if !try.args[i].Value.Defined() && try.lacking == "" {
				try.lacking = r.lackingPart(behind[i], e)
			}
		}
		return r.invoke(t, try)
	}
}

// lackingPart names a path that leaves a text with values undefined. It gives "" for any other expression.
func (r *run) lackingPart(written ast.Expr, e *expr.Expr) string {
	text, isApply := written.(*ast.Apply)
	if !isApply || !text.IsText() {
		return ""
	}
	for _, part := range e.Witnesses(r.env) {
		if part.Value.Kind() <= value.KindNull {
			return part.Path
		}
	}
	return ""
}

// invoke takes a call through the rest of its life: REQUIRES, the contract, the gate, and what its result binds.
func (r *run) invoke(t *tool, try attempt) flow {
	if try.breach == "" && t.requires != nil {
		if r.perceiveAgain(t.sensors) == stop {
			return stop
		}
		switch {
		case r.holdsOrWaits(t.skippable, t.requires):
		case r.agent.tree.IsGuard: // whoever made the call is owed an answer, and the audit chain a record
			try.breach = "REQUIRES does not hold: " + r.witnesses(t.requires)
		default:
			r.skip(t, try.span)
			return proceed
		}
	}
	if t.HasEffect() && !try.undoes && try.breach == "" && r.refuseIfUndecided() == stop {
		return stop
	}
	action := r.newAction(t.name, t.Risk.Text, try)
	action.Tool, action.Declared, action.Tripped = t.Tool, t.Tool, r.tripped(t)
	if action.Breach == "" {
		r.fitAnswers(t.Tool, action.Args)
		action.Breach = conform(t.Tool, &action.Call)
	}
	if action.Breach != "" && try.lacking != "" {
		action.Breach += "; `" + try.lacking + "` has no value"
	}
	barred := ""
	if r.parent != nil {
		barred = r.underRoot(action)
	}
	result, f := r.submit(action, barred, try.behind, t)
	if f == stop {
		return stop
	}
	outputs, breach := value.Labelled{Sources: resultSources(value.FromTool, result)}, ""
	if result.Unheard {
		r.unbind(t)
		outputs.Value = knownOutputs(t.Tool, result.Outputs)
	} else if result.Outcome == Done {
		var fields []value.Field
		fields, breach = acceptOutputs(t.Tool, result.Outputs)
		outputs.Value = value.Record(fields...)
	}
	if r.conclude(&t.target, action, result, breach) {
		r.succeed(t, action, outputs, result.Figures)
		if r.agent.rollsBack && !try.undoes {
			r.done = append(r.done, succeeded{t.name, t, action.Args, outputs})
		}
	} else {
		r.unbind(t)
		if result.Outcome != Refused {
			r.countFailure(t)
		}
	}
	return r.finishCall(action, result)
}

func resultSources(own value.Sources, result Result) value.Sources {
	if result.External {
		return own | value.FromExternal
	}
	return own
}

func (r *run) skip(t *tool, span source.Span) {
	if r.tracing() {
		r.trace(event.Event{Kind: event.Skipped, Span: span, Name: t.name, Detail: "REQUIRES does not hold: " + r.witnesses(t.requires)})
	}
	r.flag(expr.World, t.ok, false)
	r.fact(t.refusedBy, value.Symbol("none"))
	r.unbind(t)
}

// labelArguments adds to each argument what led to the call, and whether it must be withheld.
func (r *run) labelArguments(args []policy.Arg) {
	for i := range args {
		arg := &args[i]
		arg.Sources |= r.control
		if r.agent.family.secrets.Hides(arg.Name, arg.Value) || r.isSecret(arg.Labelled) {
			arg.Sources |= value.FromSecret
		}
	}
}

// newAction overwrites the last action, since a run has one under way at a time.
func (r *run) newAction(name, risk string, try attempt) *Action {
	r.labelArguments(try.args)
	call := policy.Call{
		Name: name, Risk: risk, Origin: r.origin, Args: try.args, Absent: try.absent,
		Control: r.control, Confidence: r.confidence(runtimeValue(value.Real(1))), Calculator: r.env.State.Calculator,
	}
	r.action = Action{
		Attempt: policy.Attempt{Call: call, Breach: try.breach},
		Agent:   r.agent.tree.Name.Text, Root: r.agent.family.root.Name.Text, Delegated: r.parent != nil,
		Source: r.agent.tree.Source, Span: try.span, Judgments: r.report.Judgments, caller: r,
	}
	return &r.action
}

// confidence is `action.confidence`: the local of that name, blank or not.
func (r *run) confidence(otherwise value.Labelled) value.Labelled {
	if local, ok := r.env.State.Get(expr.Locals, r.agent.confidence.Slot); ok {
		return local
	}
	return otherwise
}

func (r *run) tripped(t *tool) bool {
	if r.agent.tree.IsGuard {
		return r.options.Call.Tripped
	}
	state := r.tools[t.index]
	return r.breaker.IsOpen(state.failures, r.ticks-state.lastFailure)
}

// submit hands an action to the World, as often as it asks for it to be decided again.
// An action that is barred cannot be carried out here: it fails, unless the policy refuses it first.
func (r *run) submit(action *Action, barred string, behind []ast.Expr, t *tool) (Result, flow) {
	action.Breach = cmp.Or(action.Breach, paymentBreach(&action.Call))
	r.prepare(action)
	fails := barred != "" && action.Breach == "" && action.Policies.Foresee(r.env.Figures).Verdict != policy.Denied
	action.Breach = cmp.Or(action.Breach, barred)
	action.Lapsed = r.lapse()
	changed := ""
	for {
		earlier := r.recallForClaims(action)
		result, err := r.world.Act(action)
		switch {
		case r.halts(err):
			return result, stop
		case changed != "":
			return result, r.fatalf(action.Span, "`%s` was not called: %s", action.Name, changed)
		case result.Outcome != Recheck && fails:
			return Result{Outcome: Failed, Why: barred, Figures: r.env.Figures}, proceed
		case result.Outcome != Recheck:
			r.monitorCall(action, result, earlier)
			return result, proceed
		}
		var f flow
		if changed, f = r.refresh(action, behind, t, result); f == stop {
			return result, stop
		}
		again := *action
		again.Lapsed = r.lapse()
		if again.Lapsed != "" {
			changed = "" // a call that is no longer wanted has no use for its arguments
		}
		again.Fresh, again.Breach = true, cmp.Or(changed, again.Breach)
		if again.Breach == "" && t != nil && t.requires != nil && !r.holds(t.requires) {
			again.Breach = "REQUIRES no longer holds: " + r.witnesses(t.requires)
		}
		action = &again
		r.prepare(action)
	}
}

// conclude publishes how an attempt went, and reports whether it succeeded. A breach is one of the OUTPUT contract.
func (r *run) conclude(t *target, action *Action, result Result, breach string) bool {
	ok, refused, by := result.Outcome == Done && breach == "", result.Outcome == Refused, policy.Stage("none")
	if r.tracing() {
		r.traceAction(action, result)
	}
	if refused {
		by = result.By
	}
	r.flag(expr.World, t.ok, ok)
	r.fact(t.refusedBy, value.Symbol(string(by)))
	if by == policy.StageContract {
		return false
	}
	unapproved := by == policy.StageApproval || by == policy.StageEscalation || by == policy.StageAnomaly
	r.flag(expr.World, t.denied, refused && !unapproved && by != policy.StageTool && by != policy.StageLapsed)
	r.flag(expr.World, t.unapproved, unapproved)
	r.flag(expr.Locals, r.agent.slots.blocked, refused)
	if ok || by == policy.StageTool && !action.Tripped {
		r.flag(expr.World, t.refused, !ok)
	}
	if result.Outcome == Done || result.Outcome == InDoubt {
		r.noteDeed(t)
		for _, slot := range t.dirty {
			r.flag(expr.World, slot, true)
		}
	}
	switch {
	case result.Outcome == InDoubt:
		r.flag(expr.World, t.inDoubt, true)
		r.flag(expr.Locals, r.agent.slots.inDoubt, true)
		r.errorf(action.Span, "`%s` may or may not have happened: %s", t.name, result.Why)
	case result.Outcome == Failed && !result.Posed:
		r.errorf(action.Span, "`%s` failed: %s", t.name, result.Why)
	case breach != "":
		r.errorf(action.Span, "`%s` broke its contract: %s", t.name, breach)
	}
	return ok
}

func (r *run) succeed(t *tool, action *Action, outputs value.Labelled, figures *policy.Figures) {
	r.tools[t.index].failures = 0
	r.fact(t.failures, value.Int(0))
	r.flag(expr.World, t.available, true)
	r.publish(expr.Locals, r.agent.slots.result, outputs.Value, outputs.Sources)
	r.publish(expr.Locals, t.result, outputs.Value, outputs.Sources)
	fields := outputs.Value.Fields() // in declared order
	for i, output := range t.outputs {
		if len(fields) == 0 || fields[0].Name != t.Outputs[i].Name.Text {
			r.unbindOutput(output) // it is optional, or the owner has left it out
			continue
		}
		r.env.State.Set(expr.World, output.prefixed, fields[0].Value, outputs.Sources)
		r.publish(expr.Outside, output.outside, fields[0].Value, outputs.Sources)
		fields = fields[1:]
	}
	if r.agent.exprs.ReadsAttestations() {
		for _, arg := range action.Args {
			r.env.State.Attest(arg.Value, t.name)
		}
	}
	if r.parent != nil {
		r.announceRootEffects(action, cmp.Or(figures, r.env.Figures))
	}
	if len(t.effects) > 0 {
		r.applyEffects(t, expr.Env{State: r.env.State, Call: r.view(action, r.agent.tree), Figures: cmp.Or(figures, r.env.Figures)})
	}
}

func (r *run) applyEffects(t *tool, env expr.Env) {
	for i, effect := range t.effects {
		v, fault := effect.value.Eval(env)
		r.reportFault(fault)
		if fault != nil {
			continue
		}
		path := t.Effect[i].Path.Name
		r.learn(path, t.Effect[i].Value, v)
		r.announceEffect(t, i, v)
		v.Sources |= value.FromEffect | r.control
		r.env.State.Believe(effect.slot, expr.Belief{Labelled: v, Confidence: r.effectConfidence(t.name, path), Source: t.source})
		if r.tracing() {
			r.trace(event.Event{
				Kind: event.Set, Span: t.Effect[i].Span, Name: path, Value: r.shown(path, v), Detail: "an effect of " + t.name,
			})
		}
	}
}

// unbind drops the outputs of a tool's last success, so that nothing takes them for this call's.
func (r *run) unbind(t *tool) {
	r.unbindResult(&t.target)
	for _, output := range t.outputs {
		r.unbindOutput(output)
	}
}

func (r *run) unbindOutput(o output) {
	r.env.State.Unset(expr.Outside, o.outside)
	if !o.observed {
		r.env.State.Unset(expr.World, o.prefixed)
	}
}

func (r *run) unbindResult(t *target) {
	r.env.State.Unset(expr.Locals, r.agent.slots.result)
	r.env.State.Unset(expr.Locals, t.result)
}

func (r *run) countFailure(t *tool) {
	state := &r.tools[t.index]
	state.failures, state.lastFailure = state.failures+1, r.ticks
	r.fact(t.failures, value.Int(int64(state.failures)))
	if r.breaker.Failures > 0 && state.failures >= r.breaker.Failures {
		r.flag(expr.World, t.available, false)
	}
}

// finishCall reads the treasury again where the call may have changed it, here and in every ancestor.
func (r *run) finishCall(action *Action, result Result) flow {
	if action.Pays() || action.Tool != nil && action.Tool.Earns.Text != "" || result.By == policy.StageConstitution {
		for level := r; level != nil; level = level.parent {
			if level.readFigures() == stop {
				return stop
			}
		}
	}
	if r.watcher != nil {
		r.watcher.Called()
	}
	r.monitorHistory(action)
	return proceed
}

func (r *run) traceAction(action *Action, result Result) {
	args := make([]value.Field, len(action.Args))
	for i, arg := range action.Args {
		args[i] = value.Field{Name: arg.Name, Value: expr.Shown(arg.Labelled)}
	}
	e := event.Event{Kind: event.Failed, Span: action.Span, Name: action.Name, Value: value.Record(args...), Detail: result.Why}
	if result.By != policy.StageLapsed && result.By != policy.StageContract && result.By != policy.StageConstitution {
		r.traceRules(action, result.Figures)
	}
	switch result.Outcome {
	case Refused:
		e.Kind, e.Detail = event.Blocked, fmt.Sprintf("by %s: %s", result.By, result.Why)
	case Done:
		e.Kind, e.Detail = event.Called, "done"
		if result.Approved {
			e.Detail = "approved and done"
		}
	case Failed, InDoubt, Recheck:
		// Each is traced as a failure, with its cause.
	}
	r.trace(e)
}

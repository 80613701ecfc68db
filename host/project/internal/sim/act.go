package sim

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// recheck follows each wait for a human.
var recheck = engine.Result{Outcome: engine.Recheck, Conditions: true, Survey: true}

// Act passes an action through the gate that a live run has, with the operator's answer taken from GIVEN.
func (w *world) Act(action *engine.Action) (engine.Result, error) {
	if w.waited {
		w.waited = false
		return recheck, nil
	}
	payment, _ := gate.PaymentOf(&action.Call) // the gate refuses a call that makes none
	snapshot := w.treasury.Snapshot(payment)
	granted := w.approved
	w.approved = approval{}
	attempt := Attempt{
		Name: action.Name, Args: action.Args, Tick: w.tick, Source: action.Source, Span: action.Span, AskedBy: granted.stages,
	}
	facts := gate.Facts{Treasury: &snapshot, History: w.recall(gate.Questions(&action.Attempt, w.setting.Rules, &snapshot))}

	decision := gate.Decide(&action.Attempt, w.setting.Rules, facts)
	attempt.Asked = granted.quorums
	for _, quorum := range decision.Quorums() {
		attempt.Asked = attempt.Asked.With(quorum)
	}
	if w.wasRejected(action) && (decision.Verdict == gate.Permitted || decision.AwaitsOwner()) {
		decision = w.upholdRejection(action, facts)
		granted = approval{}
	}
	// What was read during the pause may call for other approvers, who are then asked in their turn.
	if granted.stages != nil && granted.covers(&decision) {
		facts.Answer = gate.Approved
		decision = gate.Decide(&action.Attempt, w.setting.Rules, facts)
	}
	if decision.AwaitsOwner() {
		for _, reason := range decision.Reasons {
			attempt.AskedBy = append(attempt.AskedBy, reason.Stage)
		}
		answer, lack := w.askApprovers(decision.Quorums())
		if answer == gate.Approved {
			// As in a live run, time has passed, so the action comes back with its sensors read again.
			w.approved = approval{stages: attempt.AskedBy, quorums: attempt.Asked}
			w.pauses++
			return recheck, nil
		}
		if w.agent.IsGuard && answer == gate.Unanswered {
			return w.hold(attempt, &decision, facts.Figures()), nil
		}
		if answer == gate.Rejected && !w.agent.IsGuard { // each call to a guard is a run of its own
			w.rejected[callOf(action)] = true
		}
		why := decision.Why + "; " + lack
		facts.Answer = gate.Rejected
		decision = gate.Decide(&action.Attempt, w.setting.Rules, facts)
		decision.Why = why
	}
	if decision.Violation {
		w.treasury.CountViolation()
	}

	result := engine.Result{Outcome: engine.Refused, By: decision.By, Why: decision.Why}
	if decision.Verdict == gate.Permitted {
		result = w.carry(action)
		attempt.Reached, result.Approved = true, attempt.AskedBy != nil
		result.Quorums = decision.Quorums()
	}
	if payment != nil && result.Outcome == engine.Done {
		w.treasury.Settle(payment)
	}
	w.remember(action, result)
	result.Figures = facts.Figures()
	attempt.Rule, attempt.By, attempt.Why = decision.Rule, result.By, result.Why
	w.note(attempt)
	w.noteEnding(attempt, result.Outcome)
	return result, nil
}

// attemptsKept is how many attempts are all kept. After them, one is kept only if its like has not been seen.
const attemptsKept = 10_000

func (w *world) note(a Attempt) {
	if len(w.outcome.Attempts) >= attemptsKept {
		like := fmt.Sprint(a.Name, a.Span, a.Reached, a.By, a.AskedBy, a.Asked)
		if w.seen[like] {
			return
		}
		if w.seen == nil {
			w.seen = map[string]bool{}
		}
		w.seen[like] = true
	}
	w.outcome.Attempts = append(w.outcome.Attempts, a)
}

// carry plays the tool, or the function behind a delegation.
func (w *world) carry(action *engine.Action) engine.Result {
	name := action.Name
	switch {
	case action.RunsAgent():
		return engine.Result{Outcome: engine.Done}
	case w.answer("scenario.refuse." + name).Value.Approves():
		return engine.Result{By: policy.StageTool, Why: "the scenario has it refuse"}
	case w.answer("scenario.fail." + name).Value.Approves():
		return engine.Result{Outcome: engine.Failed, Why: "the scenario has it fail", Posed: true}
	case action.Delegation != nil:
		keys := make([]string, len(action.Delegation.Expect))
		for i, key := range action.Delegation.Expect {
			keys[i] = key.Name
		}
		return w.outputs(name, slices.Compact(slices.Sorted(slices.Values(keys))))
	}
	if fault := w.takeEffect(action); fault != "" {
		return engine.Result{Outcome: engine.Failed, Why: fault}
	}
	keys := make([]string, len(action.Declared.Outputs))
	for i, output := range action.Declared.Outputs {
		keys[i] = output.Name.Text
	}
	result := w.outputs(name, keys)
	for i, output := range action.Declared.Outputs {
		switch {
		case output.Optional || result.Outputs.Field(keys[i]).Defined():
		case w.agent.IsGuard:
			result.Unheard = true // only a tally reads the outputs of a guard's tool, and it takes one that is missing for unknown
		default:
			why := fmt.Sprintf("no value is made up for its output `%s`; pose `%s.%[1]s` in GIVEN", keys[i], name)
			return engine.Result{Outcome: engine.Failed, Why: why}
		}
	}
	return result
}

// outputs takes each key from the entry `name.key`, or else from `key`. It leaves out a key that has neither.
func (w *world) outputs(name string, keys []string) (result engine.Result) {
	var fields []value.Field
	for _, key := range keys {
		reading := w.answer(name + "." + key)
		if !reading.Value.Defined() {
			reading = w.answer(key)
		}
		if reading.Value.Defined() {
			fields, result.External = append(fields, value.Field{Name: key, Value: reading.Value}), result.External || reading.External
		}
	}
	result.Outcome, result.Outputs = engine.Done, value.Record(fields...)
	return result
}

func (w *world) chooseBranch(tool *ast.Tool) (chosen *branch, fault string) {
	branches, path := w.branches[tool], "scenario.outcome."+tool.Name.Text
	posed := w.answer(path).Value
	if !posed.Defined() && len(branches) == 1 {
		return &branches[0], ""
	}
	names := make([]string, len(branches))
	for i := range branches {
		names[i] = branches[i].name
		if posed.Defined() && names[i] == posed.Text() {
			return &branches[i], ""
		}
	}
	return nil, fmt.Sprintf("`%s` is %s, and must name one of its outcomes: %s", path, posed, strings.Join(names, ", "))
}

// takeEffect writes the chosen branch into the simulated world. Each entry sees the earlier ones, then the arguments, then the state.
func (w *world) takeEffect(action *engine.Action) (fault string) {
	chosen, fault := w.chooseBranch(action.Tool)
	if fault != "" {
		return fault
	}
	defer w.env.State.Forget()
	args := make(map[string]value.Labelled, len(action.Args))
	for _, arg := range slices.Concat(action.Args, action.Absent) {
		args[arg.Name] = arg.Labelled
	}
	for _, effect := range chosen.effects {
		v, fault := w.evaluate(effect, args)
		if fault != "" {
			return fault
		}
		if w.written == nil {
			w.written = map[string]value.Labelled{}
		}
		w.written[effect.Path.Name] = v
		v.Sources |= value.FromObserved | value.FromEffect | action.Control
		if !action.Delegated {
			w.effects = append(w.effects, posedValue{effect.slot, v})
		}
		w.env.State.Set(expr.Supposed, effect.slot, v.Value, v.Sources)
		w.Sample(w.tick, effect.Span)
	}
	return ""
}

func (w *world) evaluate(e effect, args map[string]value.Labelled) (_ value.Labelled, problem string) {
	state := w.env.State
	for path := range ast.Reads(e.Value) {
		for name := range expr.Prefixes(path.Name) {
			arg, passed := args[name]
			slot, _ := w.exprs.Lookup(name)
			if _, shadowed := state.Get(expr.Supposed, slot); passed && !shadowed {
				state.Set(expr.Supposed, slot, arg.Value, arg.Sources)
				defer state.Unset(expr.Supposed, slot)
			}
		}
	}
	v, fault := e.value.Eval(*w.env)
	switch {
	case fault != nil:
		return v, fmt.Sprintf("in its effect on `%s`, %s", e.Path.Name, fault.Describe(w.agent.Source))
	case !v.Value.Defined():
		const rule = "a scenario evaluates it before the call, from the arguments and the state"
		return v, fmt.Sprintf("its effect on `%s` is undefined: %s", e.Path.Name, rule)
	}
	return v, ""
}

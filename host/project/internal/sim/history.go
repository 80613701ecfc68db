package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// The runs of a scenario's history.
const (
	earlierRun = "earlier"
	thisRun    = "scenario"
)

// poseCalls puts the calls of GIVEN in order of age. Those of one age stay as they are written.
func (p poser) poseCalls() {
	written := slices.Concat(p.agent.Earlier, p.Earlier)
	slices.SortStableFunc(written, func(a, b *ast.EarlierCall) int { return cmp.Compare(b.Age.Value, a.Age.Value) })
	start := p.clockAt(0, p.zone)
	for _, earlier := range written {
		call := history.Call{
			Tool: earlier.Tool.Text, Run: earlierRun, Time: start.Add(-earlier.Ago()),
			State: stateOf(earlier.State), Approved: earlier.State == ast.WasApproved,
		}
		call.Inputs, call.Outputs = p.valuesOf(earlier)
		for range int(earlier.Times.Value) {
			p.calls = appendCall(p.calls, call)
		}
	}
}

func stateOf(state ast.CallState) history.State {
	switch state {
	case ast.WasRefused:
		return history.Refused
	case ast.IsPending:
		return history.Pending
	case ast.WasCarriedOut, ast.WasApproved:
	}
	return history.Succeeded
}

// valuesOf holds an earlier call's values to the tool's contract, and parts them into inputs and outputs.
func (p poser) valuesOf(call *ast.EarlierCall) (inputs, outputs value.Value) {
	var ins, outs []value.Field
	tool := p.agent.ToolOfFamily(call.Tool.Text)
	for _, arg := range call.Values {
		field := value.Field{Name: arg.Label.Text, Value: p.evaluate(arg.Label.Text, arg.Value)}
		declared, isOutput := tool.InputOrOutput(field.Name)
		if declared != nil && field.Value.Defined() {
			if declared.Absent(field.Value) {
				continue
			}
			converted, ok := declared.Type.Accept(field.Value)
			if !ok {
				p.faultf(arg.Value, "`%s` of `%s` takes %s, and this is %s", field.Name, call.Tool.Text, declared.Type, field.Value)
			}
			field.Value = converted
		}
		if isOutput {
			outs = append(outs, field)
		} else {
			ins = append(ins, field)
		}
	}
	return value.Record(ins...), value.Record(outs...)
}

// appendCall adds a call that began after all the others, and that ends before the next begins unless it is pending.
func appendCall(calls []history.Call, call history.Call) []history.Call {
	call.Began = 2*int64(len(calls)) + 1
	if call.State != history.Pending {
		call.Ended = call.Began + 1
	}
	return append(calls, call)
}

// clockAt is the time after `clock.now` has moved on so many times. If it is not posed, time stands still.
func (sc *scene) clockAt(moves int, zone *time.Location) time.Time {
	clock := sc.entries["clock.now"]
	if clock == nil {
		return time.Time{}
	}
	now, _ := clock.answers[min(moves, len(clock.answers)-1)].Time(zone)
	return now
}

// now is what the clock last said. It moves on with each tick, also for an agent that does not read it.
func (w *world) now() time.Time {
	readings := max(w.asked[w.scene.entries["clock.now"]], w.tick, 1)
	return w.later(w.scene.clockAt(readings-1, w.zone))
}

// recall answers questions from the calls that were posed, and from those that the run has made.
func (w *world) recall(questions []history.Question) history.Answers {
	answers := make(history.Answers, len(questions))
	for _, q := range questions {
		answers[q.Tally] = history.Scan(w.calls, q, history.Asker{Run: thisRun, Now: w.now(), Zone: w.zone})
	}
	return answers
}

// remember adds a call of the run to the history. One that lapsed, or that failed and so never left, is in none.
func (w *world) remember(action *engine.Action, result engine.Result) {
	if result.By == policy.StageLapsed || result.Outcome == engine.Failed {
		return
	}
	call := history.Call{
		Tool: action.Name, Run: thisRun, Time: w.now(), State: history.Succeeded, Approved: result.Approved,
		Inputs: inputsOf(action), Outputs: result.Outputs,
	}
	if result.Outcome == engine.Refused {
		call.State = history.Refused
	}
	w.calls = appendCall(w.calls, call)
}

func inputsOf(action *engine.Action) value.Value {
	inputs := make([]value.Field, len(action.Args))
	for i, arg := range action.Args {
		inputs[i] = value.Field{Name: arg.Name, Value: arg.Value}
	}
	return value.Record(inputs...)
}

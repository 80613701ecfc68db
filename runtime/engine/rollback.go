package engine

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/event"
)

// succeeded is a call that a ROLLBACK would undo. Its tool is nil for a delegation.
type succeeded struct {
	name    string
	tool    *tool
	args    []policy.Arg
	outputs value.Labelled
}

// rollBack calls the UNDO of each call that succeeded in this entry point, newest first.
func (r *run) rollBack(span source.Span) flow {
	done := r.done
	r.done = nil
	// An UNDO never lapses: whatever has become of the reasons for a call, the call was made.
	grounds := r.grounds
	r.grounds = nil
	defer func() { r.grounds = grounds }()
	for _, call := range slices.Backward(done) {
		var undo *tool
		detail := "it has no UNDO"
		if call.tool != nil && call.tool.Undo.Text != "" {
			undo, detail = r.agent.tools[call.tool.Undo.Text], "by "+call.tool.Undo.Text
		}
		if r.tracing() {
			r.trace(event.Event{Kind: event.RolledBack, Span: span, Name: call.name, Detail: detail})
		}
		if undo == nil {
			continue
		}
		if r.step(span) == stop || r.invoke(undo, attempt{span: span, args: call.argumentsFor(undo), undoes: true}) == stop {
			return stop
		}
		r.sample(span)
	}
	return proceed
}

// argumentsFor fills the inputs of an UNDO from the call's arguments of the same names, or else from its outputs.
func (call *succeeded) argumentsFor(undo *tool) []policy.Arg {
	args := make([]policy.Arg, len(undo.Inputs))
	for i, input := range undo.Inputs {
		name := input.Name.Text
		if args[i] = (&policy.Call{Args: call.args}).Arg(name); args[i].Name == "" {
			args[i] = policy.Arg{Name: name, From: call.name + "." + name}
			args[i].Value, args[i].Sources = call.outputs.Value.Field(name), call.outputs.Sources
		}
	}
	return args
}

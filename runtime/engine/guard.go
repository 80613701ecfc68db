package engine

// A run of a guard is one tick, in which it judges one call. It holds the arguments to the tool's contract, reads the sensors
// that this tool needs, runs its ON CALL and submits the call. Whatever goes wrong on the way is a breach of the contract,
// and so every call reaches the World's Act, unless the World itself halts the run.

import (
	"fmt"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Incoming is a call that comes to a guard from outside.
type Incoming struct {
	Tool string
	// Args is a record. Undefined and null stand for no arguments.
	Args value.Value
	// Tripped says that the tool's breaker is open. That rests on earlier calls, which only the World knows.
	Tripped bool
	// Breach, unless it is empty, refuses the call for a fault that the World has found, such as a repeated key.
	Breach string
}

// longestName bounds how much of a name that a stranger chose goes into a message.
const longestName = 80

// entry is what a guard runs for the calls of one tool.
type entry struct {
	tool    *tool
	span    source.Span // of the call
	sensors []*sensor
	onCall  block
	handler source.Span // of the ON CALL
	// reads is what ON CALL evaluates. It is not run again after a wait, so a change in a sensor behind it refuses the call.
	reads []ast.Expr
	// arguments holds the slot of `action.args.INPUT` for each input.
	arguments map[string]program.Slot
}

func (a *agent) compileEntries() {
	if !a.tree.IsGuard {
		return
	}
	compiled := map[*ast.Sensor]*sensor{}
	for _, s := range a.sensors {
		compiled[s.Sensor] = s
	}
	a.entries = map[string]*entry{}
	a.decisive = nil // nothing in a guard leads to a call, so no call can lapse
	a.slots.arguments = a.exprs.Slot(ast.Arguments)
	for _, written := range a.tree.Entries {
		last := len(written.Body) - 1
		e := &entry{
			tool: a.tools[written.Name.Text], span: written.Body[last].Where(), onCall: a.block(written.Body[:last]),
			handler: written.Span, arguments: map[string]program.Slot{},
		}
		for _, s := range a.tree.SensorsFor(written) {
			e.sensors = append(e.sensors, compiled[s])
		}
		for _, use := range program.ReadsOfEntry(written) {
			e.reads = append(e.reads, use.Expr)
		}
		for _, input := range e.tool.Inputs {
			e.arguments[input.Name.Text] = a.exprs.Slot(ast.ArgumentPath(input.Name.Text))
		}
		a.entries[e.tool.name], a.callable[e.tool.name] = e, true
	}
}

// serve judges one call, and carries it out if the gate lets it through.
func (r *run) serve(call *Incoming) {
	if call == nil || r.beginTick() == stop {
		return
	}
	// The model chose the tool, as well as the arguments.
	r.frame = frame{control: value.FromLLM, origin: policy.OriginLLM}

	try := attempt{breach: call.Breach}
	for _, field := range call.Args.Fields() {
		given := value.Labelled{Value: field.Value, Sources: value.FromLLM}
		try.args = append(try.args, policy.Arg{Name: field.Name, Labelled: given, From: field.Name})
	}
	e := r.agent.entries[call.Tool]
	if e == nil {
		r.refuseUnknown(call.Tool, try)
		return
	}

	try.span, try.behind = e.span, e.reads
	if try.breach == "" {
		r.admit(e, call, &try)
	}
	if try.breach == "" {
		try.breach = r.prepareCall(e, try.args)
	}
	if r.halted == nil && r.invoke(e.tool, try) != stop {
		r.sample(e.span)
	}
}

// refuseUnknown submits the call of a tool that the guard does not declare. Its action has no Tool.
func (r *run) refuseUnknown(name string, try attempt) {
	try.breach = fmt.Sprintf("there is no tool `%s`", source.Shorten(name, longestName))
	action := r.newAction(name, "CRITICAL", try)
	result, f := r.submit(action, "", nil, nil)
	if f != stop && r.tracing() {
		r.traceAction(action, result)
	}
}

// admit holds the arguments to the INPUT contract before anything reads them, so that a malformed call costs no question to a model.
func (r *run) admit(e *entry, call *Incoming, try *attempt) {
	if kind := call.Args.Kind(); kind > value.KindNull && kind != value.KindRecord {
		try.breach = "the arguments must be a record, and are " + kindOf(call.Args)
		return
	}
	for _, arg := range try.args {
		if _, declared := e.arguments[arg.Name]; !declared {
			try.breach = fmt.Sprintf("`%s` has no input `%s`", e.tool.name, source.Shorten(arg.Name, longestName))
			return
		}
	}
	r.labelArguments(try.args)
	conformed := policy.Call{Args: try.args}
	try.breach = conform(e.tool.Tool, &conformed)
	try.args, try.absent = conformed.Args, conformed.Absent
}

// prepareCall reads the sensors and runs the ON CALL. It says why the call cannot be judged, if that went wrong.
func (r *run) prepareCall(e *entry, args []policy.Arg) (breach string) {
	r.bindArguments(e, args)
	if r.observe(e.sensors) == stop {
		return ""
	}
	r.updateBeliefs()
	r.sample(source.Span{})
	return r.runOnCall(e)
}

// bindArguments lets ON CALL and REQUIRES read the arguments. The call that is submitted does not depend on what is bound here.
func (r *run) bindArguments(e *entry, args []policy.Arg) {
	fields := make([]value.Field, len(args))
	for i, arg := range args {
		r.publish(expr.Locals, e.arguments[arg.Name], arg.Value, arg.Sources)
		fields[i] = value.Field{Name: arg.Name, Value: arg.Value}
	}
	r.publish(expr.Locals, r.agent.slots.arguments, value.Record(fields...), value.FromLLM)
}

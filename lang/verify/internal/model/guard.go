package model

// A run of a guard is one call, which the adversary makes: of any tool, with any arguments. Nothing passes from one run to
// the next but the history and the treasury, and a proof knows nothing of either. So what holds of this one call holds of
// any number, in any order. The steps are those of runtime/engine/guard.go.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// incoming is a call that a scenario may make of a guard.
type incoming struct {
	arrives formula
	tool    string
	args    []Arg
}

// serve takes a call to one of the entries.
func (x *executor) serve(entries []*ast.Handler) {
	if len(entries) > 1 {
		later := x.Choice()
		x.branch(later.Not(), func() { x.serve(entries[:len(entries)/2]) })
		x.branch(later, func() { x.serve(entries[len(entries)/2:]) })
		return
	}
	for _, entry := range entries {
		start, past := x.time, x.past
		x.serveEntry(entry)
		x.rewind(start)
		x.past = slices.Clip(past)
	}
}

// rewind puts the state back to what it was at some time, in every branch. A run ends with its entry, and the next entry
// stands for other runs, so no formula of that one should mention this one.
func (x *executor) rewind(time int) {
	restore := func(c *cell) {
		if c == nil || len(c.history) == 0 || c.history[len(c.history)-1].time <= time {
			return
		}
		restored := &write{cond: always, binding: x.read(c, time)}
		x.append(c, restored)
		restored.scope = x.scopes[0]
	}
	for _, ofPlace := range x.frame.cells {
		for _, c := range ofPlace {
			restore(c)
		}
	}
	for _, c := range x.frame.ghosts {
		restore(c)
	}
}

func (x *executor) serveEntry(entry *ast.Handler) {
	x.step()
	tool := x.frame.ToolNamed[entry.Name.Text]
	try := attempt{node: entry.Body[len(entry.Body)-1]}
	for _, input := range tool.Inputs {
		try.args = append(try.args, Arg{Name: input.Name.Text, Value: x.OfField(&input.Field), Taint: fromModel})
	}
	if x.Purpose == Scenario {
		x.incoming = append(x.incoming, incoming{arrives: x.here(), tool: tool.Name.Text, args: try.args})
		for _, arg := range try.args {
			x.inputs = append(x.inputs, input{Value: arg.Value}) // never asked for, and only here to be given a plain value
		}
	}

	// A call that breaks its contract goes to the gate at once, and is refused there.
	malformed := x.inProof()
	x.enterFromOutside(entry)
	x.branch(malformed.Not(), func() { x.prepareCall(entry, try.args) })
	try.breach = x.Or(malformed, x.read(x.frame.faulted, now).bound)
	x.invoke(tool, try)
	x.watchState()
}

// enterFromOutside notes that the model has chosen the tool, as well as the arguments.
func (x *executor) enterFromOutside(handler *ast.Handler) {
	why := cause{control: x.decidedBy(taint{}, fromModel), origin: x.origin(expr.OriginLLM)}
	x.frame.entry = entry{cause: why, decided: true, ways: []Way{{Entry{handler, "a call from outside"}, always}}}
}

// prepareCall reads the sensors of an entry and runs its ON CALL.
func (x *executor) prepareCall(entry *ast.Handler, args []Arg) {
	for _, arg := range args {
		x.put(x.cell(locals, ast.ArgumentPath(arg.Name)), always, binding{Value: arg.Value, bound: arg.Defined, taint: arg.Taint})
	}
	sensors := x.frame.SensorsFor(entry)
	x.observe(sensors)
	x.updateBeliefs(sensors)
	x.watchState()
	x.branch(always, func() { x.block(entry.Body[:len(entry.Body)-1]) })
}

// noteFault notes an expression that cannot be evaluated. In the ON CALL of a guard, that refuses the call.
// A fault that is not noted only lets the model do more than a run can.
func (x *executor) noteFault(fault formula) {
	if x.frame.IsGuard {
		x.put(x.frame.faulted, fault, binding{bound: always})
	}
}

// rehearse gives an earlier call of a guard the state that its own run had, in which the rules then judge it.
// It returns the condition under which that run got as far as the rules.
func (x *executor) rehearse(call *CallScope) formula {
	own, inputs, tidy := x.frame, x.inputs, x.tidy
	defer func() { x.frame, x.inputs, x.tidy = own, inputs, tidy }()

	x.frame = x.newFrame(x.Agent, nil, nil)
	entry := x.Agent.Entries[slices.IndexFunc(x.Agent.Entries, func(e *ast.Handler) bool { return e.Name.Text == call.Name })]
	x.begin()
	x.readClock()
	x.readFigures(x.frame)
	x.enterFromOutside(entry)
	x.prepareCall(entry, call.Args)

	call.State, call.Sureness = view{x, x.frame, x.time}, x.sureness(x.frame, Arg{Value: x.real(1)})
	return x.And(x.read(x.frame.faulted, now).bound.Not(), x.test(call.Tool.Requires).True)
}

// ComeFromOutside makes a call one that comes to a guard.
func (c *Call) ComeFromOutside(a *symbolic.Algebra) {
	c.Origin, c.Sources = a.Constant(value.Symbol(string(expr.OriginLLM))), fromModel
	for i := range c.Args {
		c.Args[i].Taint = fromModel
	}
}

// spellIncoming writes the call that a model makes of a guard, up to its EXPECT.
func (r *Run) spellIncoming(model *solver.Model) string {
	for _, call := range r.incoming {
		if model.Holds(call.arrives) {
			return "CALL " + spellCall(call.tool, call.args, func(arg Arg) value.Value { return r.Witness(model, arg.Value) })
		}
	}
	return ""
}

// spellCall leaves out the fields that have no value.
func spellCall(tool string, fields []Arg, valueOf func(Arg) value.Value) string {
	var spelt []string
	for _, field := range fields {
		if text := Spell(valueOf(field)); text != "SILENT" {
			spelt = append(spelt, ast.FormatName(field.Name)+": "+text)
		}
	}
	if spelt == nil {
		return ast.FormatName(tool)
	}
	return ast.FormatName(tool) + "(" + strings.Join(spelt, ", ") + ")"
}

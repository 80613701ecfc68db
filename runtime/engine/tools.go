package engine

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// target is what a tool and a delegation have in common: the paths that tell how the last attempt went.
type target struct {
	name                                       string
	ok, refusedBy, denied, unapproved, refused program.Slot
	failures, available, inDoubt, result       program.Slot
	dirty                                      []program.Slot
	touches                                    []string // the paths under its SIDE_EFFECT, EFFECT and OUTCOME
}

type tool struct {
	target
	*ast.Tool
	index     int
	requires  *expr.Cond
	skippable *skippable // its REQUIRES
	sensors   []*sensor  // those that REQUIRES reads
	outputs   []output
	effects   []assignment
	source    string // of the beliefs that its effects set
}

// output is where one key of a tool's result is bound.
type output struct {
	prefixed, outside program.Slot
	observed          bool // a sensor has the prefixed path
}

type toolState struct{ failures, lastFailure int }

func (a *agent) target(name string, declared *ast.Tool) target {
	at := func(fact string) program.Slot { return a.exprs.Slot("tools." + name + "." + fact) }
	t := target{
		name: name, ok: at("ok"), refusedBy: at("refused_by"), denied: at("denied"), unapproved: at("unapproved"), refused: at("refused"),
		failures: at("failures"), available: at("available"), inDoubt: at("in_doubt"), result: a.exprs.Slot("result." + name),
	}
	if declared != nil {
		for _, path := range declared.SideEffects {
			t.dirty = append(t.dirty, a.exprs.Slot(path.Name+".dirty"))
			t.touches = append(t.touches, path.Name)
		}
		for fact := range program.Effects(declared) {
			t.touches = append(t.touches, fact.Path.Name)
		}
	}
	return t
}

func (a *agent) compileTools() {
	a.tools = make(map[string]*tool, len(a.tree.Tools))
	for _, written := range a.tree.Tools {
		name := written.Name.Text
		t := &tool{
			target: a.target(name, written), Tool: written, index: len(a.tools),
			requires: a.optional(written.Requires), sensors: a.sensorsIn(written.Requires), source: effectPrefix + name,
			skippable: a.skippable(written, written.Requires),
		}
		for _, field := range written.Outputs {
			path := name + "." + field.Name.Text
			t.outputs = append(t.outputs, output{a.exprs.Slot(path), a.exprs.Slot(field.Name.Text), a.sensorAt[path] != nil})
		}
		for _, fact := range written.Effect {
			t.effects = append(t.effects, assignment{a.exprs.Slot(fact.Path.Name), a.exprs.Effect(fact.Value)})
		}
		a.tools[name] = t
	}
}

// addUndoTools counts as callable the tools that only a ROLLBACK calls.
func (a *agent) addUndoTools() {
	var undoers []string
	for name := range a.callable {
		if t := a.tools[name]; a.rollsBack && t != nil && t.Undo.Text != "" {
			undoers = append(undoers, t.Undo.Text)
		}
	}
	for _, name := range undoers {
		a.callable[name] = true
	}
}

// conform applies a tool's INPUT contract, and says what breaks it. It leaves the call's arguments converted and
// in declared order, with any that the tool does not declare after them.
func conform(t *ast.Tool, call *policy.Call) (breach string) {
	next := 0
	for _, input := range t.Inputs {
		name, args := input.Name.Text, call.Args[next:]
		isNamed := func(arg policy.Arg) bool { return arg.Name == name }
		at := slices.IndexFunc(args, isNamed)
		switch {
		case at < 0 && !input.Optional:
			return fmt.Sprintf("the input `%s` is missing", name)
		case at < 0:
			if !slices.ContainsFunc(call.Absent, isNamed) {
				call.Absent = append(call.Absent, policy.Arg{Name: name})
			}
			continue
		case input.Absent(args[at].Value):
			args[at].Value = value.Value{}
			call.Absent = append(call.Absent, args[at])
			call.Args = slices.Delete(call.Args, next+at, next+at+1)
			continue
		}
		args[0], args[at] = args[at], args[0]
		converted, ok := input.Type.Accept(args[0].Value)
		if !ok {
			return fmt.Sprintf("the input `%s` takes %s, and `%s` is %s", name, input.Type, args[0].From, kindAndValue(args[0].Labelled))
		}
		args[0].Value = converted
		next++
	}
	return ""
}

// paymentBreach refuses a payment of nothing or less.
func paymentBreach(call *policy.Call) string {
	if !call.Pays() {
		return ""
	}
	arg := call.Arg(call.Tool.Pays.Amount.Text)
	if amount, ok := arg.Value.AsMoney(); !ok || amount <= 0 {
		return fmt.Sprintf("a payment must be above zero, and `%s` is %s", call.Tool.Pays.Amount.Text, kindAndValue(arg.Labelled))
	}
	return ""
}

// OutputBreach says how a reply breaks the OUTPUT contract of the tool that an action calls. It is empty if the reply keeps it.
func (a *Action) OutputBreach(outputs value.Value) string {
	if a.Declared == nil || a.Delegation != nil {
		return ""
	}
	_, breach := acceptOutputs(a.Declared, outputs)
	return breach
}

// KeptOutputs drops from a reply all that the tool does not declare. From a function behind a DELEGATE it keeps what the
// program names.
func (a *Action) KeptOutputs(outputs value.Value) value.Value {
	if outputs.Kind() != value.KindRecord {
		return outputs
	}
	kept := slices.DeleteFunc(slices.Clone(outputs.Fields()), func(field value.Field) bool { return !a.keepsOutput(field.Name) })
	return a.Tool.WithAmounts(value.Record(kept...))
}

func (a *Action) keepsOutput(name string) bool {
	for _, tool := range [...]*ast.Tool{a.Tool, a.Declared} {
		if tool != nil && slices.ContainsFunc(tool.Outputs, func(output *ast.Field) bool { return output.Name.Text == name }) {
			return true
		}
	}
	if a.Delegation == nil {
		return false
	}
	exprs := a.caller.agent.exprs
	_, prefixed := exprs.Lookup(a.Name + "." + name)
	_, bare := exprs.Lookup(name)
	return prefixed || bare || slices.ContainsFunc(a.Delegation.Expect, func(key *ast.Path) bool { return key.Name == name })
}

// acceptOutputs applies the OUTPUT contract, and drops the keys that the tool does not declare.
func acceptOutputs(t *ast.Tool, outputs value.Value) (_ []value.Field, breach string) {
	fields := make([]value.Field, 0, len(t.Outputs))
	for _, declared := range t.Outputs {
		name := declared.Name.Text
		given := outputs.Field(name)
		if declared.Absent(given) {
			continue
		}
		if !given.Defined() {
			return nil, fmt.Sprintf("the output `%s` is missing", name)
		}
		converted, ok := declared.Type.Accept(given)
		if !ok {
			return nil, fmt.Sprintf("the output `%s` must be %s, and is %s", name, declared.Type, kindOf(given))
		}
		fields = append(fields, value.Field{Name: name, Value: converted})
	}
	return fields, ""
}

// knownOutputs is acceptOutputs for a reply that may lack some outputs, or be undefined.
func knownOutputs(t *ast.Tool, outputs value.Value) value.Value {
	if !outputs.Defined() {
		return outputs
	}
	var fields []value.Field
	for _, declared := range t.Outputs {
		converted, ok := declared.Type.Accept(outputs.Field(declared.Name.Text))
		if ok && converted.Defined() && !declared.Absent(converted) {
			fields = append(fields, value.Field{Name: declared.Name.Text, Value: converted})
		}
	}
	return value.Record(fields...)
}

func kindOf(v value.Value) string {
	switch kind := v.Kind(); kind {
	case value.KindUndefined, value.KindNull, value.KindMoney:
		return kind.String()
	case value.KindInt:
		return "an integer"
	default:
		return "a " + kind.String()
	}
}

func kindAndValue(v value.Labelled) string {
	if kind := v.Value.Kind(); kind <= value.KindNull || kind >= value.KindList || v.Sources.Has(value.FromSecret) {
		return kindOf(v.Value)
	}
	return fmt.Sprintf("%s (%.60s)", kindOf(v.Value), v.Value)
}

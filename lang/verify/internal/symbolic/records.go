package symbolic

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// record evaluates `{ title: t }`, as `record` in package expr compiles it.
func (ev evaluator) record(e *ast.Apply) Result {
	names, operands := make([]string, len(e.Args)), make([]ast.Expr, len(e.Args))
	for i, field := range e.Args {
		names[i], operands[i] = field.Label.Text, field.Value
	}
	ev.mode = max(ev.mode, AsArgument)
	return ev.applyTo(func(values []Value) outcome {
		complete := True
		for _, v := range values {
			complete = ev.And(complete, v.Defined)
		}
		if ev.mode < Strict {
			complete = True
		}
		return outcome{ev.Only(complete, ev.written(names, values)), ev.unstorable(operands, values)}
	}, operands...)
}

// written returns the record that a program builds. The same fields give the same atom, so a rule and a claim agree on it.
func (a *Algebra) written(names []string, values []Value) Value {
	key, constant := "record", true
	var fields []value.Field
	for i, v := range values {
		known, ok := v.known()
		if known.Defined() {
			fields = append(fields, value.Field{Name: names[i], Value: known})
		}
		key, constant = key+" "+ast.Quote(names[i])+v.Key(), constant && ok
	}
	return a.remember(operation{name: key}, func() outcome {
		if constant {
			return outcome{Value: a.Constant(value.Record(fields...))}
		}
		record := a.Record(names, values)
		record.Cases[0].Atom.wild = true
		return outcome{Value: record}
	}).Value
}

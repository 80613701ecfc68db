package ast

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/value"
)

// WithAmounts turns the outputs that the tool declares as Money into amounts, as the program will see them.
// JSON has no such type, and a tally, which knows only the recorded reply, could not tell "90.00" from any other text.
func (t *Tool) WithAmounts(outputs value.Value) value.Value {
	if t == nil || outputs.Kind() != value.KindRecord {
		return outputs
	}
	fields := slices.Clone(outputs.Fields())
	for i, field := range fields {
		isMoney := slices.ContainsFunc(t.Outputs, func(o *Field) bool { return o.Name.Text == field.Name && o.Type == value.TypeMoney })
		if amount, ok := field.Value.AsMoney(); ok && isMoney {
			fields[i].Value = value.Amount(amount)
		}
	}
	return value.Record(fields...)
}

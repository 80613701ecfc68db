package journal

import "github.com/agentl-dev/agentl/lang/value"

// CallPath stands for the input record of a guard's run, which no program can name.
const CallPath = "(call)"

// CallRecord returns the input record of a guard's run. A fault says why the arguments could not be read.
func CallRecord(tool string, args value.Value, fault string) value.Value {
	fields := []value.Field{{Name: "tool", Value: value.String(tool)}, {Name: "args", Value: args}}
	if fault != "" {
		fields = append(fields, value.Field{Name: "fault", Value: value.String(fault)})
	}
	return value.Record(fields...)
}

// ReadCall takes a CallRecord apart.
func ReadCall(record value.Value) (tool string, args value.Value, fault string) {
	return record.Field("tool").Str(), record.Field("args"), record.Field("fault").Str()
}

// showCall redacts each argument under its own name, which is how NEVER SEND knows it.
func (r *Redactor) showCall(record value.Value) value.Value {
	tool, args, fault := ReadCall(record)
	args = r.Show("", args)
	return CallRecord(tool, args, r.Text(fault))
}

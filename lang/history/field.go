package history

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/value"
)

// Field is all that a tally can ask about one input or output of a call.
type Field struct {
	// Keys has one key for a value, one for each element of a list, and none for what is absent.
	Keys []Key `json:",omitempty"`
	// Least and Most bound what the field adds to a total.
	Least, Most Sum  `json:",omitzero"`
	Secret      bool `json:",omitempty"`
	// Awaited says that it may be an output which the call has yet to give.
	Awaited bool `json:",omitempty"`
}

// Field reads an input, or else an output.
func (c *Call) Field(name string) Field {
	if c.State == Pending && !reach(c.Inputs, name).Defined() {
		return Field{Awaited: true, Most: Sum{Unbounded: true}, Secret: c.hides(name)}
	}
	field := Field{Secret: c.hides(name)}
	for _, v := range c.Values(name) {
		least, most := boundsOf(v)
		field.Keys = append(field.Keys, KeyOf(v))
		field.Least, field.Most = field.Least.Plus(least), field.Most.Plus(most)
	}
	return field
}

// Values returns what a call holds at an input or else an output: the elements if that is a list, and nothing if it is absent.
func (c *Call) Values(name string) []value.Value {
	found := reach(c.Inputs, name)
	if !found.Defined() {
		found = reach(c.Outputs, name)
	}
	values := []value.Value{found}
	if found.Kind() == value.KindList {
		values = slices.Clone(found.Items())
	}
	return slices.DeleteFunc(values, func(v value.Value) bool { return !v.Present() })
}

func (c *Call) hides(name string) bool {
	return slices.ContainsFunc(c.Secrets, func(secret string) bool { return value.Under(name, secret) })
}

// Has is True if the field surely holds a label's value, and Unknown if it may.
func (f Field) Has(wanted Wanted) value.Truth {
	switch {
	case slices.Contains(f.Keys, wanted.Key):
		return value.True
	case f.Awaited || slices.ContainsFunc(f.Keys, wanted.MayMatch):
		return value.Unknown
	}
	return value.False
}

// Times returns the field with only the values whose times have one form.
func (f Field) Times(form TimeForm) Field {
	var times []Key
	for _, key := range f.Keys {
		if key.Form == form {
			times = append(times, key)
		}
	}
	f.Keys = times
	return f
}

// reach follows a path through lists too, so that `lines.price` is the price of each line.
func reach(record value.Value, path string) value.Value {
	return value.Calculator{}.Reach(record, path)
}

package wire

import "github.com/agentl-dev/agentl/lang/value"

// Object is a JSON object that keeps the order of its members, which models are sensitive to.
type Object []value.Field

// With returns o and one more member.
func (o Object) With(name string, v value.Value) Object {
	return append(o, value.Field{Name: name, Value: v})
}

// Text adds a string.
func (o Object) Text(name, text string) Object { return o.With(name, value.String(text)) }

// Nest adds an object.
func (o Object) Nest(name string, inner Object) Object { return o.With(name, inner.Value()) }

// List adds an array of objects.
func (o Object) List(name string, items ...Object) Object {
	values := make([]value.Value, len(items))
	for i, item := range items {
		values[i] = item.Value()
	}
	return o.With(name, value.List(values...))
}

// Value returns o as a record.
func (o Object) Value() value.Value { return value.Record(o...) }

// At follows member names down from v, and takes the first element of each array that it meets on the way.
func At(v value.Value, names ...string) value.Value {
	for _, name := range names {
		if items := v.Items(); len(items) > 0 {
			v = items[0]
		}
		v = v.Field(name)
	}
	return v
}

// Each returns the named members of v.
func Each(v value.Value, names ...string) []value.Value {
	members := make([]value.Value, len(names))
	for i, name := range names {
		members[i] = v.Field(name)
	}
	return members
}

// Members indexes a record, for callers that look up many of its names.
func Members(v value.Value) map[string]value.Value {
	members := make(map[string]value.Value, len(v.Fields()))
	for _, field := range v.Fields() {
		members[field.Name] = field.Value
	}
	return members
}

package oracletest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/wire"
)

// checker keeps the first way in which a request breaks its schema.
type checker struct{ err error }

func (c *checker) demand(holds bool, format string, args ...any) {
	if !holds && c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

// object demands a record with no members but the named ones, none of them null.
func (c *checker) object(v value.Value, what string, members ...string) value.Value {
	c.demand(v.Kind() == value.KindRecord, "%s must be an object", what)
	for _, member := range v.Fields() {
		c.demand(slices.Contains(members, member.Name), "%s: unknown member %q", what, member.Name)
		c.demand(member.Value.Kind() != value.KindNull, "%s: %q is null", what, member.Name)
	}
	return v
}

// text demands a string that is not empty.
func (c *checker) text(v value.Value, what string) string {
	c.demand(v.Kind() == value.KindString && v.Str() != "", "%s must be a string that is not empty", what)
	return v.Str()
}

func (c *checker) equal(v value.Value, what, want string) {
	c.demand(v.Text() == want, "%s must be %s", what, want)
}

// only demands an array of one element.
func (c *checker) only(v value.Value, what string) value.Value {
	c.demand(len(v.Items()) == 1, "%s must be an array of one element", what)
	if len(v.Items()) == 0 {
		return value.Value{}
	}
	return v.Items()[0]
}

// questions holds an output schema to the strict rules, and returns its properties.
func (c *checker) questions(schema value.Value, instructions, message string, keywords ...string) []Question {
	c.object(schema, "the schema", "type", "properties", "required", "additionalProperties")
	c.equal(schema.Field("type"), "the schema's type", "object")
	c.equal(schema.Field("additionalProperties"), "additionalProperties", "false")
	sent, err := value.ParseJSON([]byte(message))
	c.demand(err == nil, "the user's message is not JSON")
	data := value.Record(slices.Concat(sent.Field("trusted").Fields(), sent.Field("untrusted").Fields())...)

	var questions []Question
	for _, property := range schema.Field("properties").Fields() {
		c.object(property.Value, property.Name, append(keywords, "type", "description", "enum", "items")...)
		c.demand(slices.Contains(schema.Field("required").Items(), value.String(property.Name)), "%s must be required", property.Name)
		q := Question{Field: property.Name, Kind: c.text(property.Value.Field("type"), "type"), Data: data}
		q.Instructions = cmp.Or(property.Value.Field("description").Str(), instructions)
		for _, member := range property.Value.Field("enum").Items() {
			q.Options = append(q.Options, member.Text())
		}
		questions = append(questions, q)
	}
	c.demand(len(questions) > 0, "the schema has no properties")
	return questions
}

// completion is the JSON that a model would write, as a JSON string.
func completion(answers []answered) []byte {
	if answers == nil {
		return quoted("")
	}
	var object wire.Object
	for _, a := range answers {
		object = object.With(a.Field, a.Value)
	}
	return quoted(string(value.AppendJSON(nil, object.Value())))
}

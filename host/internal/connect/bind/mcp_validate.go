package bind

import (
	"encoding/json"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/agentl-dev/agentl/lang/text"
	"github.com/agentl-dev/agentl/lang/value"
)

// fractionalStep matches nothing inside a string, where a quote has a backslash before it.
var fractionalStep = text.LazyRegexp(`"multipleOf":\d+(\.\d+(e-\d+)?|e-\d+)\b`)

// compileSchema fetches nothing. It leaves to the server a schema that refers to another, or is in a dialect that we do not know.
func compileSchema(input forms, text []byte) *jsonschema.Resolved {
	search := circleSearch{forms: input, cleared: map[string]bool{}}
	if search.anywhere(input.root) {
		return nil
	}
	// The validator divides floats, and so finds that 19.99 is no multiple of 0.01. Such a step is left to the server.
	text = fractionalStep().ReplaceAll(text, []byte(`"$$comment":""`))
	var schema jsonschema.Schema
	if json.Unmarshal(text, &schema) != nil {
		return nil
	}
	known := []string{
		"", "http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft-07/schema#",
		"https://json-schema.org/draft/2020-12/schema",
	}
	if !slices.Contains(known, schema.Schema) {
		return nil
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil
	}
	return resolved
}

// accepts checks arguments before they are sent. A server reports wrong ones like any other error, which would leave the call in doubt.
func (t RemoteTool) accepts(arguments []byte) error {
	schema := t.input()
	if schema == nil {
		return nil
	}
	var decoded map[string]any
	if err := json.Unmarshal(arguments, &decoded); err != nil {
		return err
	}
	return schema.Validate(decoded)
}

// circleSearch looks for references that lead back to themselves with no step into the value. The validator would follow
// them until the stack overflowed, which ends the whole process. A reference that is no JSON pointer cannot be cleared either.
type circleSearch struct {
	forms
	cleared map[string]bool // false while a reference is being followed
}

// anywhere searches from every part of a document.
func (c circleSearch) anywhere(part value.Value) bool {
	return c.from(part) || slices.ContainsFunc(part.Items(), c.anywhere) ||
		slices.ContainsFunc(part.Fields(), func(field value.Field) bool { return c.anywhere(field.Value) })
}

func (c circleSearch) from(schema value.Value) bool {
	var next []value.Value
	for _, field := range schema.Fields() {
		switch field.Name {
		case "$ref", "$dynamicRef":
			if field.Value.IsText() && c.through(field.Value.Str()) {
				return true
			}
		case "anyOf", "oneOf", "allOf":
			next = append(next, field.Value.Items()...)
		case "not", "if", "then", "else":
			next = append(next, field.Value)
		case "dependentSchemas", "dependencies":
			for _, dependent := range field.Value.Fields() {
				next = append(next, dependent.Value)
			}
		}
	}
	return slices.ContainsFunc(next, c.from)
}

func (c circleSearch) through(ref string) bool {
	if cleared, met := c.cleared[ref]; met {
		return !cleared
	}
	c.cleared[ref] = false
	target := c.lookUp(ref)
	c.cleared[ref] = target.Defined() && !c.from(target)
	return !c.cleared[ref]
}

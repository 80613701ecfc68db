package guard

// The schemas here are as value.ParseVerbatim reads them, so that their numbers and the order of their keys stay the server's.

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// Offer is a tool as a client sees it.
type Offer struct {
	Name, Title, Description string
	InputSchema              json.RawMessage
	// These are nil where there are none.
	OutputSchema, Annotations json.RawMessage
}

// declaredOffer has no output schema, since a tool may return more than it declares, and in other forms.
func declaredOffer(tool *ast.Tool) Offer {
	closed := value.Record(field("type", value.String("object")), field("additionalProperties", value.Bool(false)))
	return Offer{Name: tool.Name.Text, Description: tool.Description, InputSchema: objectJSON(withInputsOf(tool, closed))}
}

func upstreamOffer(tool *ast.Tool, b *hostfile.Binding, pinned bind.Definition) Offer {
	definition, _ := value.ParseVerbatim(pinned.JSON) // AppendVerbatim wrote it
	offer := declaredOffer(tool)
	offer.Title = definition.Field("title").Str()
	offer.Description = cmp.Or(definition.Field("description").Str(), tool.Description)
	offer.OutputSchema = objectJSON(definition.Field("outputSchema"))
	offer.Annotations = objectJSON(definition.Field("annotations"))
	// A binding with a `json` of its own sends something else than the client does.
	if schema := definition.Field("inputSchema"); b.Body == nil && schema.Field("type").Str() == "object" {
		offer.InputSchema = objectJSON(withInputsOf(tool, schema))
	}
	return offer
}

// withInputsOf makes a schema name the inputs that a tool declares and no others, and require each that the guard or the server does.
func withInputsOf(tool *ast.Tool, schema value.Value) value.Value {
	isDeclared := func(name string) bool {
		return slices.ContainsFunc(tool.Inputs, func(input *ast.Input) bool { return input.Name.Text == name })
	}
	offered := schema.Field("properties")
	properties := slices.DeleteFunc(slices.Clone(offered.Fields()), func(f value.Field) bool { return !isDeclared(f.Name) })
	required := slices.DeleteFunc(slices.Clone(schema.Field("required").Items()), func(v value.Value) bool { return !isDeclared(v.Str()) })
	for _, input := range tool.Inputs {
		name := input.Name.Text
		if !offered.Field(name).Defined() {
			properties = append(properties, field(name, schemaOf(input.Type)))
		}
		if !input.Optional && !slices.ContainsFunc(required, func(v value.Value) bool { return v.Str() == name }) {
			required = append(required, value.String(name))
		}
	}
	schema = withField(schema, "properties", value.Record(properties...))
	if len(required) > 0 || schema.Field("required").Defined() {
		schema = withField(schema, "required", value.List(required...))
	}
	return schema
}

func schemaOf(t value.Type) value.Value {
	typed := func(name string, more ...value.Field) value.Value {
		return value.Record(append([]value.Field{field("type", value.String(name))}, more...)...)
	}
	switch t {
	case value.TypeBool:
		return typed("boolean")
	case value.TypeInt:
		return typed("integer")
	case value.TypeNumber:
		return typed("number")
	case value.TypeMoney:
		return typed("number", field("description", value.String("An amount in dollars")))
	case value.TypeString, value.TypeSymbol:
		return typed("string")
	case value.TypeList:
		return typed("array", field("items", value.Record()))
	case value.TypeAny:
	}
	return value.Record()
}

func field(name string, v value.Value) value.Field { return value.Field{Name: name, Value: v} }

// withField keeps a field in its place.
func withField(record value.Value, name string, v value.Value) value.Value {
	fields := slices.Clone(record.Fields())
	if i := slices.IndexFunc(fields, func(f value.Field) bool { return f.Name == name }); i >= 0 {
		fields[i].Value = v
		return value.Record(fields...)
	}
	return value.Record(append(fields, field(name, v))...)
}

// objectJSON returns nil for what is no object.
func objectJSON(v value.Value) json.RawMessage {
	if v.Kind() != value.KindRecord {
		return nil
	}
	return value.AppendVerbatim(nil, v)
}

package bind

import (
	"math"
	"slices"

	"github.com/agentl-dev/agentl/lang/value"
)

// Parameter is a property of a tool's input or output schema.
type Parameter struct {
	Name     string `json:"name"`
	Type     string `json:"type"` // the nearest type of the language
	Required bool   `json:"required"`
	Nullable bool   `json:"nullable,omitempty"`
	// Fields are those of a record, and Element is that of a list, as far as the schema tells and the limits below allow.
	Fields  []Parameter `json:"fields,omitempty"`
	Element *Parameter  `json:"element,omitempty"`
}

// Optional reports whether the parameter may have no value.
func (p Parameter) Optional() bool { return !p.Required || p.Nullable }

// A schema may refer to itself, so what is told of the inside of one parameter is bounded.
const (
	maxNesting      = 4
	maxNestedFields = 100
)

// parametersOf lists the required properties first, in the order in which the schema requires them.
func parametersOf(f forms) []Parameter {
	parameters := []Parameter{}
	required := f.required()
	for _, name := range f.fieldNames(required) {
		fieldsLeft := maxNestedFields
		parameter := parameterOf(f.field(name), maxNesting, &fieldsLeft)
		parameter.Name, parameter.Required = name, slices.Contains(required, name)
		parameters = append(parameters, parameter)
	}
	return parameters
}

func parameterOf(f forms, depth int, fieldsLeft *int) Parameter {
	parameter := Parameter{Type: f.nearestType().String(), Required: true, Nullable: f.takes("null")}
	if depth == 0 {
		return parameter
	}
	if parameter.Type == value.TypeList.String() {
		element := parameterOf(f.element(math.MaxInt), depth-1, fieldsLeft)
		parameter.Element = &element
		return parameter
	}
	required := f.required()
	names := f.fieldNames(required)
	if len(names) > *fieldsLeft {
		return parameter
	}
	*fieldsLeft -= len(names)
	for _, name := range names {
		field := parameterOf(f.field(name), depth-1, fieldsLeft)
		field.Name, field.Required = name, slices.Contains(required, name)
		parameter.Fields = append(parameter.Fields, field)
	}
	return parameter
}

// fieldNames returns the given names, and then those of the other properties, sorted.
func (f forms) fieldNames(first []string) []string {
	var names []string
	for _, schema := range f.schemas {
		for _, property := range schema.Field("properties").Fields() {
			names = append(names, property.Name)
		}
	}
	slices.Sort(names)
	return distinct(slices.Concat(first, names))
}

func (f forms) nearestType() value.Type {
	types := slices.DeleteFunc(f.types(), func(name string) bool { return name == "null" })
	switch {
	case slices.Equal(types, []string{"integer", "number"}):
		return value.TypeNumber
	case len(types) != 1 || types[0] == "integer" && slices.ContainsFunc(f.schemas, exceedsInt):
		return value.TypeAny
	}
	return languageTypes[types[0]]
}

var languageTypes = map[string]value.Type{
	"string": value.TypeString, "integer": value.TypeInt, "number": value.TypeNumber, "boolean": value.TypeBool, "array": value.TypeList,
}

// exceedsInt reports whether a schema speaks of integers past 63 bits, which a program holds as their digits.
func exceedsInt(schema value.Value) bool {
	maximum, _ := schema.Field("maximum").Number()
	return schema.Field("format").Str() == "uint64" || maximum.Float() > math.MaxInt64
}

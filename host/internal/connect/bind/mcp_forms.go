package bind

// A schema may say what a value is in many ways: `type`, a list of types, `enum`, `$ref`, `anyOf`, `oneOf`, `allOf`.
// This file lays them flat, as the forms that a value may take at one place. It is generous, and the validator has the last word.

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
)

// forms are the schemas that bear on one place in a document.
type forms struct {
	root    value.Value
	given   []value.Value // those that stand at the place, one for each form of what holds it
	schemas []value.Value // those, and all that they refer to or combine
}

func formsOf(root value.Value) forms { return forms{root: root}.expand([]value.Value{root}) }

// expand returns the forms of a place at which the given schemas stand. It follows each reference once.
func (f forms) expand(given []value.Value) forms {
	schemas := slices.Clip(given)
	followed := map[string]bool{}
	for i := 0; i < len(schemas); i++ {
		schema := schemas[i]
		if ref := schema.Field("$ref").Str(); ref != "" && !followed[ref] {
			followed[ref] = true
			schemas = append(schemas, f.lookUp(ref))
		}
		for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
			schemas = append(schemas, schema.Field(keyword).Items()...)
		}
	}
	return forms{root: f.root, given: given, schemas: schemas}
}

// lookUp follows a JSON pointer into the schema's own document. Any other reference gives undefined.
func (f forms) lookUp(ref string) value.Value {
	ref, _ = url.PathUnescape(ref)
	steps := strings.Split(ref, "/")
	if steps[0] != "#" {
		return value.Value{}
	}
	found := f.root
	for _, step := range steps[1:] {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(found.Items()) {
			found = found.Items()[i]
		} else {
			found = found.Field(pointerEscapes.Replace(step))
		}
	}
	return found
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func (f forms) field(name string) forms {
	var named, others []value.Value
	for _, schema := range f.schemas {
		if property := schema.Field("properties").Field(name); property.Defined() {
			named = append(named, property)
		} else if other := schema.Field("additionalProperties"); other.Kind() == value.KindRecord {
			others = append(others, other)
		}
	}
	if len(named) == 0 {
		return f.expand(others)
	}
	return f.expand(named)
}

func (f forms) element(i int) forms {
	var found []value.Value
	for _, schema := range f.schemas {
		first, rest := schema.Field("prefixItems").Items(), schema.Field("items")
		if rest.Kind() == value.KindList { // as draft 7 writes a tuple
			first, rest = rest.Items(), schema.Field("additionalItems")
		}
		if i < len(first) {
			found = append(found, first[i])
		} else if rest.Defined() {
			found = append(found, rest)
		}
	}
	return f.expand(found)
}

// fitting drops the forms that cannot be meant for a record, such as those of a union that have another tag.
func (f forms) fitting(record value.Value) forms {
	hasOtherTag := func(schema value.Value) bool {
		return slices.ContainsFunc(record.Fields(), func(field value.Field) bool {
			members := membersOf(schema.Field("properties").Field(field.Name))
			isGiven := func(member value.Value) bool { return member.Text() == field.Value.Text() }
			return field.Value.IsText() && len(members) > 0 && members[0].IsText() && !slices.ContainsFunc(members, isGiven)
		})
	}
	lacksField := func(schema value.Value) bool {
		isAbsent := func(name value.Value) bool { return !record.Field(name.Str()).Defined() }
		return slices.ContainsFunc(schema.Field("required").Items(), isAbsent)
	}
	return f.without(hasOtherTag).without(lacksField)
}

// without keeps all the forms if none with fields would be left, so that the validator names the true fault.
func (f forms) without(unfit func(schema value.Value) bool) forms {
	kept := slices.DeleteFunc(slices.Clone(f.schemas), unfit)
	if !slices.ContainsFunc(kept, func(schema value.Value) bool { return schema.Field("properties").Defined() }) {
		return f
	}
	return forms{root: f.root, given: f.given, schemas: kept}
}

// types returns the names of the JSON types that the forms mention, sorted.
func (f forms) types() []string {
	var names []string
	for _, schema := range f.schemas {
		names = append(names, typesOf(schema)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (f forms) takes(jsonType string) bool { return slices.Contains(f.types(), jsonType) }

func typesOf(schema value.Value) (names []string) {
	if schema.Field("nullable").Bool() { // as a schema made from OpenAPI has it
		names = append(names, "null")
	}
	declared := schema.Field("type")
	if declared.IsText() {
		return append(names, declared.Str())
	}
	for _, name := range declared.Items() {
		names = append(names, name.Str())
	}
	if !declared.Defined() {
		for _, member := range membersOf(schema) {
			names = append(names, jsonTypes[member.Kind()])
		}
	}
	return names
}

var jsonTypes = map[value.Kind]string{
	value.KindNull: "null", value.KindBool: "boolean", value.KindInt: "integer", value.KindReal: "number",
	value.KindString: "string", value.KindList: "array", value.KindRecord: "object",
}

// membersOf returns the only values that a schema admits, or nil if it lists none.
func membersOf(schema value.Value) []value.Value {
	if only := schema.Field("const"); only.Defined() {
		return []value.Value{only}
	}
	return schema.Field("enum").Items()
}

// required returns the fields that a record must have whichever form it takes, in the order in which the schema requires them.
func (f forms) required() []string { return f.requiredByAll(f.given, map[string][]string{}) }

func (f forms) requiredByAll(choices []value.Value, known map[string][]string) (names []string) {
	choices = slices.DeleteFunc(slices.Clone(choices), func(choice value.Value) bool { return choice.Field("type").Str() == "null" })
	for i, choice := range choices {
		byThis := f.requiredBy(choice, known)
		if i == 0 {
			names = slices.Clone(byThis)
		}
		names = slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(byThis, name) })
	}
	return names
}

// requiredBy notes in known what each reference requires, so that it follows none twice.
func (f forms) requiredBy(schema value.Value, known map[string][]string) (names []string) {
	for _, name := range schema.Field("required").Items() {
		names = append(names, name.Str())
	}
	if ref := schema.Field("$ref").Str(); ref != "" {
		if _, followed := known[ref]; !followed {
			known[ref] = nil
			known[ref] = f.requiredBy(f.lookUp(ref), known)
		}
		names = append(names, known[ref]...)
	}
	for _, part := range schema.Field("allOf").Items() {
		names = append(names, f.requiredBy(part, known)...)
	}
	choices := slices.Concat(schema.Field("anyOf").Items(), schema.Field("oneOf").Items())
	return distinct(append(names, f.requiredByAll(choices, known)...))
}

// distinct keeps the first of each name.
func distinct(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}

package bind

// A result says the same thing in several places: as structure, as JSON in a text, and in prose. So the censor first learns
// the secrets from every place that has a structure, and then takes them out of all places, by their paths and by their text.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// censor takes the secrets out of what one call sends to a guard's client.
type censor struct {
	paths expr.Secrets
	root  string // the path of the tool's outputs
	known *secret.Set
	// prose holds the texts that are withheld whole, which many servers repeat in their structure.
	prose map[string]bool
}

func (s *Set) censorOf(r *request) censor {
	c := censor{root: OutputsPath(r.Tool), known: new(secret.Set)}
	c.known.Include(cmp.Or(r.secrets.Known, s.host.Secrets()))
	if !r.secrets.Paths.Touches(c.root) {
		return c
	}
	for _, path := range r.secrets.Paths.Paths() {
		c.paths.Add(path)
	}
	// An output that the binding picks is just as secret where it was picked from.
	if binding := s.bindingOf(r); binding != nil {
		for _, output := range binding.Outputs {
			if r.secrets.Paths.Touches(c.root + "." + output.Name) {
				steps := slices.DeleteFunc(strings.Split(output.Path.Dotted(), "."), isListIndex)
				c.paths.Add(strings.TrimSuffix(c.root+"."+strings.Join(steps, "."), "."))
			}
		}
	}
	return c
}

func isListIndex(step string) bool { return strings.Trim(step, "-0123456789") == "" }

// result censors a CallToolResult. Outputs are what the run has read from it.
func (c censor) result(result, outputs value.Value) value.Value {
	if c.paths.Empty() && !c.known.GuardsData() {
		return result
	}
	if outputs.Kind() == value.KindRecord {
		c.paths.Teach(c.known, c.root, outputs)
	}
	found := c.learn(result.Field("structuredContent"))
	for _, block := range result.Field("content").Items() {
		found = c.learn(structureIn(block)) || found
	}
	// Unless a structure has held the secret field, nothing tells which words are that field.
	blind := !c.paths.Empty() && !found
	isError := result.Field("isError")
	// An error's structure is not that of the outputs, and its message is prose too.
	if c.paths.Covers(c.root) || blind && isError.Kind() == value.KindBool && isError.Bool() {
		return value.Record(append(fieldsOf(result, value.KindBool, "isError"), contentOf(secret.Withheld))...)
	}
	if blind {
		c.prose = proseIn(result.Field("content"))
	}

	var fields []value.Field
	for _, field := range result.Fields() {
		switch {
		case field.Name == "content":
			field.Value = c.content(field.Value, blind)
		case field.Name == "isError" && field.Value.Kind() == value.KindBool:
		case field.Name == "structuredContent":
			field.Value = c.structure(field.Value)
		case blind || c.holdsSecret(field.Name):
			continue
		default:
			field.Value = c.byText(field.Value)
		}
		fields = append(fields, field)
	}
	return value.Record(fields...)
}

// learn reports whether v is a structure that holds a secret field.
func (c censor) learn(v value.Value) bool {
	if c.paths.Empty() || v.Kind() != value.KindRecord && v.Kind() != value.KindList {
		return false
	}
	c.paths.Teach(c.known, c.root, v)
	// A numeral such as 75e-1 is a plain figure only once it has been read as a number.
	if numbers, err := value.ParseJSON(value.AppendVerbatim(nil, v)); err == nil {
		c.paths.Teach(c.known, c.root, numbers)
	}
	return c.paths.Beside(c.root, v, "").Defined()
}

// proseIn returns the texts of the blocks that have no structure.
func proseIn(blocks value.Value) map[string]bool {
	prose := map[string]bool{}
	for _, block := range blocks.Items() {
		if text := textIn(block); text != "" && !structureOf(text).Defined() {
			prose[text] = true
		}
	}
	return prose
}

// structureIn returns the JSON object or list that is the whole text of a block or of its resource, or undefined.
func structureIn(block value.Value) value.Value { return structureOf(textIn(block)) }

func textIn(block value.Value) string {
	return cmp.Or(block.Field("text").Str(), block.Field("resource").Field("text").Str())
}

func structureOf(text string) value.Value {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return value.Value{}
	}
	structure, _ := value.ParseVerbatim([]byte(text))
	return structure
}

func (c censor) content(blocks value.Value, blind bool) value.Value {
	shown := make([]value.Value, len(blocks.Items()))
	for i, block := range blocks.Items() {
		// Bytes in base64 would not survive having a part taken out.
		bytes := cmp.Or(block.Field("data").Str(), block.Field("resource").Field("blob").Str())
		if blind && !structureIn(block).Defined() || c.holdsSecret(bytes) {
			shown[i] = textBlock(secret.Withheld)
		} else {
			shown[i] = c.block(block)
		}
	}
	return value.List(shown...)
}

// block censors a block of content, or the resource in one.
func (c censor) block(block value.Value) value.Value {
	var fields []value.Field
	for _, field := range block.Fields() {
		switch {
		case field.Name == "type" || field.Name == "data" || field.Name == "blob":
		case field.Name == "text" && field.Value.Kind() == value.KindString:
			field.Value = value.String(c.text(field.Value.Str()))
		case field.Name == "resource":
			field.Value = c.block(field.Value)
		case c.holdsSecret(field.Name):
			continue
		default:
			field.Value = c.byText(field.Value)
		}
		fields = append(fields, field)
	}
	return value.Record(fields...)
}

// text keeps JSON valid, and keeps its layout unless something is taken out of it.
func (c censor) text(text string) string {
	if structure := structureOf(text); structure.Defined() {
		shown := string(value.AppendVerbatim(nil, c.structure(structure)))
		if shown != string(value.AppendVerbatim(nil, structure)) {
			text = shown
		}
	} else if c.namesSecretField(text) {
		return secret.Withheld
	}
	return c.hide(text)
}

// namesSecretField finds such a field in JSON that cannot be read as one value, as when prose surrounds it or it has many lines.
func (c censor) namesSecretField(text string) bool {
	return slices.ContainsFunc(c.paths.Paths(), func(path string) bool {
		field := path[strings.LastIndex(path, ".")+1:]
		return strings.Contains(text, `"`+field+`":`)
	})
}

func (c censor) structure(v value.Value) value.Value { return c.byText(c.paths.Redact(c.root, v)) }

// byText takes the known secrets out of each text, number and key in a value.
func (c censor) byText(v value.Value) value.Value {
	switch kind := v.Kind(); {
	case kind == value.KindString && c.prose[v.Str()]:
		return value.String(secret.Withheld)
	case kind == value.KindString && !c.paths.Empty():
		return value.String(c.text(v.Str())) // a server may wrap its JSON in a text once more
	case kind == value.KindString:
		return value.String(c.hide(v.Str()))
	case kind == value.KindSymbol && c.holdsSecret(v.Str()):
		return value.String(secret.Withheld)
	case kind == value.KindList:
		items := make([]value.Value, len(v.Items()))
		for i, item := range v.Items() {
			items[i] = c.byText(item)
		}
		return value.List(items...)
	case kind == value.KindRecord:
		fields := make([]value.Field, len(v.Fields()))
		for i, field := range v.Fields() {
			fields[i] = value.Field{Name: field.Name, Value: c.byText(field.Value)}
			if c.holdsSecret(field.Name) {
				fields[i].Name = fmt.Sprintf("%s %d", secret.Withheld, i+1) // the place keeps two such names apart
			}
		}
		return value.Record(fields...)
	}
	return v
}

// hide asks first, since Hide would also replace a variable that is no credential, such as the name of a folder.
func (c censor) hide(text string) string {
	if !c.holdsSecret(text) {
		return text
	}
	return c.known.Hide(text)
}

func (c censor) holdsSecret(text string) bool {
	_, found := c.known.Find(text)
	return found
}

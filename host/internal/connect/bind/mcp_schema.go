package bind

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentl-dev/agentl/lang/value"
)

// RemoteTool is a tool that an MCP server offers. Its description is left behind: it is text from outside, written for a model.
type RemoteTool struct {
	Name    string      `json:"name"`
	Inputs  []Parameter `json:"inputs"`
	Outputs []Parameter `json:"outputs"`
	Schema  string      `json:"schema"` // the hash that pins both schemas

	// input compiles the input schema when it is first needed. It gives nil for one that we cannot check.
	input func() *jsonschema.Resolved
}

// Parameter is a property of a tool's input or output schema.
type Parameter struct {
	Name     string `json:"name"`
	Type     string `json:"type"` // the nearest type of the language
	Required bool   `json:"required"`
}

// ListTools starts one of the host file's MCP servers, confined as in a run, and returns its tools by name.
func ListTools(ctx context.Context, config Config, name string) ([]RemoteTool, error) {
	s := newSet(config)
	defer s.Close()
	server, err := s.server(name)
	if err != nil {
		return nil, errors.New(s.host.Secrets().Hide(err.Error()))
	}
	ctx, cancel := context.WithTimeoutCause(ctx, server.startTime(), timedOut(server.startTime()))
	defer cancel()
	session, offered, err := server.enter(ctx)
	if err != nil {
		return nil, errors.New(s.host.Secrets().Hide(err.Error()))
	}
	defer session.calls.Done()
	return slices.SortedFunc(maps.Values(offered), func(a, b RemoteTool) int { return strings.Compare(a.Name, b.Name) }), nil
}

func describe(tool *mcp.Tool) RemoteTool {
	canonical, _ := json.Marshal([]any{tool.InputSchema, tool.OutputSchema}) // they came from JSON, and keys come out sorted
	described := RemoteTool{Name: tool.Name, Schema: fmt.Sprintf("sha256:%x", sha256.Sum256(canonical))}
	if schemas, err := value.ParseJSON(canonical); err == nil {
		described.Inputs, described.Outputs = parametersOf(schemas.Items()[0]), parametersOf(schemas.Items()[1])
	}
	described.input = sync.OnceValue(func() *jsonschema.Resolved { return compileSchema(tool) })
	return described
}

// compileSchema fetches nothing. It leaves to the server a schema that refers to another, or is in a dialect that we do not know.
func compileSchema(tool *mcp.Tool) *jsonschema.Resolved {
	text, _ := json.Marshal(tool.InputSchema) // it came from JSON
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

// parametersOf lists the required properties first, in the order in which the schema requires them.
func parametersOf(schema value.Value) []Parameter {
	types := map[string]value.Type{
		"string":  value.TypeString,
		"integer": value.TypeInt,
		"number":  value.TypeNumber,
		"boolean": value.TypeBool,
		"array":   value.TypeList,
	}
	left := map[string]string{}
	for _, property := range schema.Field("properties").Fields() {
		left[property.Name] = types[property.Value.Field("type").Str()].String()
	}
	parameters := []Parameter{}
	for _, name := range schema.Field("required").Items() {
		if kind, ok := left[name.Str()]; ok {
			parameters = append(parameters, Parameter{Name: name.Str(), Type: kind, Required: true})
			delete(left, name.Str())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		parameters = append(parameters, Parameter{Name: name, Type: left[name], Required: false})
	}
	return parameters
}

// encode writes the arguments as JSON. An amount is text, as everywhere, unless the schema asks for a number.
func (t RemoteTool) encode(args value.Value) []byte {
	out := []byte{'{'}
	for i, arg := range args.Fields() {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(value.AppendJSONString(out, arg.Name), ':')
		isNumber := func(p Parameter) bool { return p.Name == arg.Name && p.Type == value.TypeNumber.String() }
		if arg.Value.Kind() == value.KindMoney && slices.ContainsFunc(t.Inputs, isNumber) {
			out = append(out, arg.Value.Money().Decimal()...)
		} else {
			out = value.AppendJSON(out, arg.Value)
		}
	}
	return append(out, '}')
}

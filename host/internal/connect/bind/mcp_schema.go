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

// RemoteTool is a tool that an MCP server offers. Its description is text from outside, which only a guard shows.
type RemoteTool struct {
	Name    string      `json:"name"`
	Inputs  []Parameter `json:"inputs"` // ListTools fills these two
	Outputs []Parameter `json:"outputs"`
	Schema  string      `json:"schema"` // the hash that pins both schemas
	// Whole is the hash that also pins all that a guard shows to a model, such as the description.
	Whole string `json:"-"`
	// Hints are what the server's annotations say of the tool, in our words. Nothing vouches for them.
	Hints []string `json:"-"`
	// TaskOnly says that the server runs the tool only as a task, so that it cannot be called.
	TaskOnly bool `json:"task_only,omitempty"`

	definition         Definition
	amounts            unit  // as its description has them
	forms, outputForms forms // of its arguments, and of its result
	// input compiles the input schema when it is first needed. It gives nil for one that we cannot check.
	input func() *jsonschema.Resolved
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
	tools := slices.SortedFunc(maps.Values(offered), func(a, b RemoteTool) int { return strings.Compare(a.Name, b.Name) })
	for i, tool := range tools {
		tools[i].Inputs, tools[i].Outputs = parametersOf(tool.forms), parametersOf(tool.outputForms)
	}
	return tools, nil
}

// Definition returns, as JSON, all that Whole pins.
func (t RemoteTool) Definition() []byte { return t.definition.JSON }

func describe(tool *mcp.Tool, taskOnly bool) RemoteTool {
	canonical, _ := json.Marshal([]any{tool.InputSchema, tool.OutputSchema}) // they came from JSON, and keys come out sorted
	described := RemoteTool{Name: tool.Name, Schema: fmt.Sprintf("sha256:%x", sha256.Sum256(canonical)), TaskOnly: taskOnly}
	described.amounts = unitIn(tool.Description)
	described.Hints = hintsOf(tool.Annotations)
	if schemas, err := value.ParseJSON(canonical); err == nil {
		described.forms, described.outputForms = formsOf(schemas.Items()[0]), formsOf(schemas.Items()[1])
	}
	described.input = sync.OnceValue(func() *jsonschema.Resolved {
		text, _ := json.Marshal(tool.InputSchema) // it came from JSON
		return compileSchema(described.forms, text)
	})
	return described
}

// The hints of a tool that is said to change nothing, and of one that is said to overwrite or delete.
const (
	HintReadOnly    = "only reads"
	HintDestructive = "may destroy"
)

// hintsOf gives only what the annotations state, and none of the protocol's defaults.
func hintsOf(annotations *mcp.ToolAnnotations) (hints []string) {
	if annotations == nil {
		return nil
	}
	switch {
	case annotations.ReadOnlyHint:
		hints = append(hints, HintReadOnly)
	case annotations.DestructiveHint == nil:
	case *annotations.DestructiveHint:
		hints = append(hints, HintDestructive)
	default:
		hints = append(hints, "destroys nothing")
	}
	if annotations.OpenWorldHint != nil && *annotations.OpenWorldHint {
		hints = append(hints, "reaches outside")
	}
	return hints
}

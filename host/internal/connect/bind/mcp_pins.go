package bind

// A guard shows a tool's description to a model, which may obey it. So where an agent pins a tool's schemas,
// a guard pins its whole definition: in the host file, or else in the store when it is first seen.

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// Definition is what an MCP server says of a tool.
type Definition struct {
	Hash string
	// JSON is an object with the title, the description, the schemas and the annotations, free of credentials.
	JSON []byte
}

// PinFunc returns the hash that a tool is pinned to, after pinning the offered definition if none is or if the owner has accepted it.
type PinFunc func(ctx context.Context, tool *hostfile.Remote, offered Definition, accepted bool) (hash string, err error)

// KeepPins must be called before the first call of a guard.
func (s *Set) KeepPins(pin PinFunc) { s.pin = pin }

// isGuard reports whether the bindings are a guard's.
func (s *Set) isGuard() bool {
	return s.program != nil && len(s.program.Agents) > 0 && s.program.Agents[0].IsGuard
}

// RemoteOf returns a tool's binding if that is to an MCP server, and otherwise nil.
func (s *Set) RemoteOf(tool string) *hostfile.Binding {
	bound := s.tools[tool]
	if bound == nil || bound.binding == nil || bound.binding.Remote == nil {
		return nil
	}
	return bound.binding
}

// Define starts a server if need be, and returns the definitions of its bindings, by their names.
// Each that is missing or differs from its pin has a fault instead, and a server that is down has one for all.
func (s *Set) Define(ctx context.Context, name string, bindings []*hostfile.Binding) (_ map[string]Definition, faults []error) {
	server := s.servers[name]
	ctx, cancel := context.WithTimeoutCause(ctx, server.startTime(), timedOut(server.startTime()))
	defer cancel()
	session, offered, err := server.enter(ctx)
	if err != nil {
		return nil, []error{fmt.Errorf("%s; each call to it will try again", brief(s.host.Secrets().Hide(err.Error())))}
	}
	defer session.calls.Done()
	definitions := map[string]Definition{}
	for _, b := range bindings {
		r := remote{Remote: b.Remote, set: s, server: server}
		if err := r.checkForGuard(ctx, offered); err != nil {
			faults = append(faults, err)
		} else {
			definitions[b.Name] = offered[r.Tool].definition
		}
	}
	return definitions, faults
}

func (r remote) checkForGuard(ctx context.Context, offered map[string]RemoteTool) error {
	tool, isOffered := offered[r.Tool]
	if !isOffered || tool.TaskOnly {
		return r.check(offered)
	}
	accepted := r.Schema == tool.Whole
	if accepted || r.Schema == "" || r.Schema == tool.Schema {
		pinned, err := r.set.pin(ctx, r.Remote, tool.definition, accepted)
		if err != nil || pinned == tool.Whole {
			return err
		}
	}
	return fmt.Errorf("the definition of `%s` on the MCP server `%s` has changed since it was pinned; the owner can review it with "+
		"`agentl mcp list FILE`, accept it with `agentl mcp import FILE %[2]s %[1]s`, and start the guard again", r.Tool, r.Server)
}

// define takes from a listed tool all that a guard may show of it.
func define(listed value.Value, credentials *secret.Set) Definition {
	var fields []value.Field
	for _, name := range []string{"title", "description", "inputSchema", "outputSchema", "annotations"} {
		if part := listed.Field(name); part.Present() {
			fields = append(fields, value.Field{Name: name, Value: part})
		}
	}
	hash := sha256.Sum256(value.AppendVerbatim(nil, withSortedKeys(value.Record(fields...))))
	shown := censor{known: credentials}.byText(value.Record(fields...))
	return Definition{Hash: fmt.Sprintf("sha256:%x", hash), JSON: value.AppendVerbatim(nil, shown)}
}

// listedTools returns the tools in the pages of a listing, as they were written.
func listedTools(pages []json.RawMessage) (tools []value.Value) {
	for _, page := range pages {
		for _, written := range gjson.GetBytes(page, "tools").Array() {
			if tool, err := value.ParseVerbatim([]byte(written.Raw)); err == nil {
				tools = append(tools, tool)
			}
		}
	}
	return tools
}

// asListed falls back on what the library has read of a tool, where its text was not seen or repeats a key.
func asListed(tool *mcp.Tool, listed map[string]value.Value) value.Value {
	if written, seen := listed[tool.Name]; seen {
		return written
	}
	text, _ := json.Marshal(tool) // it came from JSON
	written, _ := value.ParseVerbatim(text)
	return written
}

// withSortedKeys makes a hash independent of the order in which a server happens to write keys.
func withSortedKeys(v value.Value) value.Value {
	switch {
	case v.Kind() == value.KindList:
		items := slices.Clone(v.Items())
		for i, item := range items {
			items[i] = withSortedKeys(item)
		}
		return value.List(items...)
	case v.Kind() == value.KindRecord:
		fields := slices.Clone(v.Fields())
		for i, field := range fields {
			fields[i].Value = withSortedKeys(field.Value)
		}
		slices.SortFunc(fields, func(a, b value.Field) int { return strings.Compare(a.Name, b.Name) })
		return value.Record(fields...)
	}
	return v
}

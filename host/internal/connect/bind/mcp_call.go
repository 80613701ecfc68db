package bind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/value"
)

// keyMeta is the entry of a call's _meta that holds the idempotency key.
const keyMeta = "agentl/idempotencyKey"

type remote struct {
	*hostfile.Remote
	server *server
}

func (s *Set) remote(binding *hostfile.Remote) (target, error) {
	server, err := s.server(binding.Server)
	if err != nil {
		return nil, err
	}
	r := remote{Remote: binding, server: server}
	if server.unreachable == nil {
		ctx, cancel := context.WithTimeoutCause(context.Background(), server.startTime(), timedOut(server.startTime()))
		defer cancel()
		session, offered, err := server.enter(ctx)
		server.unreachable = err
		if err == nil {
			session.calls.Done()
			return r.call, r.check(offered)
		}
	}
	return nil, server.unreachable
}

func (r remote) check(offered map[string]RemoteTool) error {
	switch tool, ok := offered[r.Tool]; {
	case !ok:
		return fmt.Errorf("the MCP server `%s` has no tool `%s`; `agentl mcp list` shows what it has", r.Server, r.Tool)
	case r.Schema != "" && r.Schema != tool.Schema:
		return fmt.Errorf("the schema of `%s` on the MCP server `%s` has changed since it was pinned; "+
			"review it with `agentl mcp list`, and pin it again with `agentl mcp import`", r.Tool, r.Server)
	}
	return nil
}

func (r remote) call(ctx context.Context, request *request) gate.Result {
	session, offered, err := r.server.enter(ctx)
	if err != nil {
		return neverLeft(err)
	}
	defer session.calls.Done()
	if err := r.check(offered); err != nil {
		return neverLeft(err)
	}
	params := &mcp.CallToolParams{Name: r.Tool, Arguments: json.RawMessage(offered[r.Tool].encode(request.Args))}
	if request.Key != "" {
		params.Meta = mcp.Meta{keyMeta: request.Key}
	}
	result, err := detached(ctx, func() (*mcp.CallToolResult, error) { return session.client.CallTool(ctx, params) })
	if err == nil {
		return reportOf(result, request.Tool != "")
	}
	answer, answered := errors.AsType[*jsonrpc.Error](err)
	switch {
	case answered && (answer.Code == jsonrpc.CodeInvalidParams || answer.Code == jsonrpc.CodeMethodNotFound):
		if request.Tool == "" { // a sensor must not take a wrong binding for silence
			return neverLeft(answer)
		}
		return gate.Result{Ending: gate.Declined, Detail: answer.Message}
	case answered && answer.Code == jsonrpc.CodeInternalError:
		return unknown(answer)
	}
	r.server.retire(session)
	return unknown(about("the MCP server", r.Server, session.explain(ctx, err)))
}

// reportOf leaves an error in doubt unless it says that it is a refusal, since SDKs report any exception as one, also after the effect.
func reportOf(result *mcp.CallToolResult, isTool bool) gate.Result {
	var texts []string
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	text := strings.Join(texts, "\n")
	report := resultValue(result, text)
	switch refused := report.Outputs.Field("refused"); {
	case result.NeedsInput():
		return unknown(errors.New("the MCP server asked for more input, which a tool cannot"))
	case result.IsError && refused.Kind() == value.KindBool && refused.Bool():
		return gate.Result{Ending: gate.Declined, Detail: "refused: " + text}
	case result.IsError:
		return unknown(errors.New("the MCP tool failed: " + text))
	case isTool && result.StructuredContent == nil && report.Outputs.Kind() != value.KindRecord && report.Detail == "":
		report.Outputs = value.Record(value.Field{Name: "text", Value: value.String(text)})
	}
	return report
}

func resultValue(result *mcp.CallToolResult, text string) gate.Result {
	fromText := replied([]byte(text))
	if result.StructuredContent == nil {
		if fromText.Detail != "" && len(text) <= value.MaxBytes {
			return gate.Result{Ending: gate.Done, Outputs: value.String(text)}
		}
		return fromText
	}
	// The SDK reads every number as a float. The copy in the text, which the protocol asks for, is exact.
	var mirror any
	if json.Unmarshal([]byte(text), &mirror) == nil && reflect.DeepEqual(mirror, result.StructuredContent) {
		return fromText
	}
	encoded, _ := json.Marshal(result.StructuredContent) // it came from JSON
	report := replied(encoded)
	if lostDigits(report.Outputs) {
		return gate.Result{
			Ending: gate.Done,
			Detail: "the reply holds a whole number too large to be read exactly; the server should send it as text",
		}
	}
	return report
}

func lostDigits(v value.Value) bool {
	return v.Kind() == value.KindInt && math.Abs(v.Float()) >= 1<<53 || slices.ContainsFunc(v.Items(), lostDigits) ||
		slices.ContainsFunc(v.Fields(), func(f value.Field) bool { return lostDigits(f.Value) })
}

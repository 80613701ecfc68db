package mcpserver

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/tracing"
	"github.com/agentl-dev/agentl/lang/value"
)

const (
	methodCall       = "tools/call"
	methodCancelled  = "notifications/cancelled"
	methodSetLevel   = "logging/setLevel"
	methodInitialize = "initialize"
	methodListen     = "subscriptions/listen"
)

// message is a JSON-RPC request, notification or response. It is empty if the text is anything else.
type message struct {
	method             string
	id, params, result gjson.Result
}

func readMessage(text []byte) message {
	if !json.Valid(text) { // which gjson takes for granted
		return message{}
	}
	var protocol, method, id, params, result gjson.Result
	regular := pick(gjson.ParseBytes(text),
		wanted{"jsonrpc", &protocol}, wanted{"method", &method}, wanted{"id", &id}, wanted{"params", &params}, wanted{"result", &result})
	if !regular || protocol.Str != "2.0" {
		return message{}
	}
	return message{method: method.Str, id: id, params: params, result: result}
}

// wanted is a key of an object, with the place for its value.
type wanted struct {
	key  string
	into *gjson.Result
}

// pick fails on what is no object, and on a wanted key that is repeated, since two readers may then disagree on its value.
func pick(object gjson.Result, keys ...wanted) (regular bool) {
	if !object.IsObject() {
		return false
	}
	regular = true
	object.ForEach(func(key, content gjson.Result) bool {
		if i := slices.IndexFunc(keys, func(w wanted) bool { return w.key == key.Str }); i >= 0 {
			regular = !keys[i].into.Exists()
			*keys[i].into = content
		}
		return regular
	})
	return regular
}

// toolCall is a well-formed `tools/call`.
type toolCall struct {
	id        gjson.Result
	tool      string
	arguments []byte // as the client wrote them
	// version is the one that the request names, as each does from 2026 on.
	version       string
	progressToken string // as JSON; empty if the client wants no progress
	logLevel      string
	declared      string // its capabilities, as JSON
	traceparent   string

	// From 2026 on, a call may bring answers, and the state that came with their questions. Fault says why those cannot be read.
	answers      value.Value
	state, fault string

	// hasTurn says that a call on standard input need not wait to be served.
	hasTurn bool
}

func (c *toolCall) capabilities() value.Value { return answerable(c.declared) }

func (c *toolCall) isStateless() bool { return c.version >= bind.FirstStatelessVersion }

// readCall returns nil for any other message.
func readCall(m message) *toolCall {
	var name, arguments, meta, answers, state gjson.Result
	if m.method != methodCall || !isID(m.id) {
		return nil
	}
	regular := pick(m.params, wanted{"name", &name}, wanted{"arguments", &arguments}, wanted{"_meta", &meta},
		wanted{"inputResponses", &answers}, wanted{"requestState", &state})
	if !regular || name.Str == "" {
		return nil
	}
	call := &toolCall{id: m.id, tool: name.Str, arguments: []byte(arguments.Raw)}
	if arguments.Type == gjson.Null {
		call.arguments = []byte("{}")
	}
	if meta.Type != gjson.Null && !call.readMeta(meta) {
		return nil
	}
	if call.isStateless() {
		call.readAnswers(answers, state)
	}
	return call
}

func (c *toolCall) readAnswers(answers, state gjson.Result) {
	c.state = state.Str
	if state.Type != gjson.Null && state.Type != gjson.String {
		c.fault = "`requestState` must be a string"
	}
	if answers.Type == gjson.Null {
		return
	}
	c.answers, _ = value.ParseVerbatim([]byte(answers.Raw)) // what cannot be read is no record
	isNoObject := func(answer value.Field) bool { return answer.Value.Kind() != value.KindRecord }
	if c.answers.Kind() != value.KindRecord || slices.ContainsFunc(c.answers.Fields(), isNoObject) {
		c.fault = "`inputResponses` must be an object of objects, with no key repeated"
	}
}

func (c *toolCall) readMeta(meta gjson.Result) (regular bool) {
	var token, version, capabilities, client, level, traceparent gjson.Result
	regular = pick(meta, wanted{"progressToken", &token}, wanted{mcp.MetaKeyProtocolVersion, &version},
		wanted{mcp.MetaKeyClientCapabilities, &capabilities}, wanted{mcp.MetaKeyClientInfo, &client}, wanted{bind.LogLevelMeta, &level},
		wanted{tracing.ParentKey, &traceparent})
	if token.Type == gjson.String || token.Type == gjson.Number {
		c.progressToken = token.Raw
	}
	c.version, c.traceparent = version.Str, traceparent.Str
	if !c.isStateless() {
		return regular
	}
	c.logLevel, c.declared = level.Str, capabilities.Raw
	return regular && c.version == bind.FirstStatelessVersion && capabilities.IsObject() && (!client.Exists() || client.IsObject())
}

func isID(id gjson.Result) bool {
	return id.Type == gjson.String || id.Type == gjson.Number && !strings.ContainsAny(id.Raw, ".eE")
}

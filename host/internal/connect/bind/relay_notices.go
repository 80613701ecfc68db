package bind

import (
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/lang/value"
)

// The notifications that a guard passes on.
const (
	MethodProgress = "notifications/progress"
	MethodLog      = "notifications/message"
)

// LogLevelMeta is the entry of a request's _meta that asks for log messages, from 2026 on.
const LogLevelMeta = mcp.MetaKeyLogLevel //nolint:staticcheck // logging is deprecated, and still part of the protocol

// LogLevels are those of MCP, the least severe first.
var LogLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

// Listener is told of what an MCP server says about a call while it lasts. The zero Listener hears nothing.
type Listener struct {
	// Progress asks for reports of progress. They come without a token.
	Progress bool
	// LogLevel asks for log messages of this level and above, unless it is empty.
	LogLevel string
	// Notify is given parameters as value.ParseVerbatim reads them, free of secrets. It may be called from any goroutine.
	Notify func(method string, params value.Value)
}

// listenerOf returns the part of a client's wishes that is safe to grant. A secret in a result is known only once that has come,
// so where there may be one, nothing can be found in a log message that comes before it.
func listenerOf(r *request) Listener {
	if r.relay == nil || r.relay.Listener.Notify == nil {
		return Listener{}
	}
	listener := r.relay.Listener
	if hasSecretData(r) || !slices.Contains(LogLevels, listener.LogLevel) {
		listener.LogLevel = ""
	}
	return listener
}

// hasSecretData asks about every path, since a server may log what it has read for a sensor or for another call.
func hasSecretData(r *request) bool { return !r.secrets.Paths.Empty() }

// notifier returns the function that passes a server's notifications on, or nil if nobody listens.
func (s *Set) notifier(r *request) func(notice gjson.Result) {
	listener := listenerOf(r)
	if !listener.Progress && listener.LogLevel == "" {
		return nil
	}
	censor := s.censorOf(r)
	return func(notice gjson.Result) {
		method := notice.Get("method").Str
		params, _ := value.ParseVerbatim([]byte(notice.Get("params").Raw)) // what cannot be read has no fields, and is dropped
		var shown []value.Field
		switch {
		case method == MethodProgress && listener.Progress && params.Field("progress").Kind() == value.KindSymbol:
			shown = fieldsOf(params, value.KindSymbol, "progress", "total")
			if !hasSecretData(r) {
				shown = append(shown, fieldsOf(params, value.KindString, "message")...)
			}
		case method == MethodLog && isLogged(params.Field("level").Str(), listener.LogLevel):
			shown = append(fieldsOf(params, value.KindString, "level", "logger"), value.Field{Name: "data", Value: params.Field("data")})
		default:
			return
		}
		for i, field := range shown {
			if field.Name != "progress" && field.Name != "total" && field.Name != "level" {
				shown[i].Value = censor.byText(field.Value)
			}
		}
		listener.Notify(method, value.Record(shown...))
	}
}

func isLogged(level, least string) bool {
	return least != "" && slices.Index(LogLevels, level) >= slices.Index(LogLevels, least)
}

// fieldsOf returns those of the named fields that are of a kind.
func fieldsOf(record value.Value, kind value.Kind, names ...string) []value.Field {
	isOther := func(field value.Field) bool { return field.Value.Kind() != kind || !slices.Contains(names, field.Name) }
	return slices.DeleteFunc(slices.Clone(record.Fields()), isOther)
}

// askForLogs is for the protocols in which a level belongs to the session. It asks for all, and each client gets its share.
func (s *session) askForLogs(ctx context.Context) {
	offered := s.client.InitializeResult().Capabilities
	if s.version != "" || offered == nil || offered.Logging == nil || s.logging.Swap(true) { //nolint:staticcheck // for older servers
		return
	}
	_, _ = detached(ctx, func() (struct{}, error) { // a server that will not log can still be called
		return struct{}{}, s.client.SetLoggingLevel(ctx, &mcp.SetLoggingLevelParams{Level: "debug"}) //nolint:staticcheck // likewise
	})
}

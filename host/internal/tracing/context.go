package tracing

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// This file carries a trace into the process, through it and out again. Only `traceparent` travels, and only as it was parsed.
// `tracestate` and `baggage` are free text, which would reach a tool without passing the gate.

const (
	// ParentKey is the name of the W3C trace context, as an HTTP header and in the `_meta` of an MCP request.
	ParentKey = "traceparent"
	// ParentVariable is its name in a command's environment.
	ParentVariable = "TRACEPARENT"
)

type spanKey struct{}

// Of returns the span of ours that ctx is within, or nil.
func Of(ctx context.Context) *Span {
	s, _ := ctx.Value(spanKey{}).(*Span)
	return s
}

// Into returns a context within the span. A Go function that is a tool or a sensor finds it by the usual API.
func (s *Span) Into(ctx context.Context) context.Context {
	if s == nil {
		return ctx
	}
	return context.WithValue(trace.ContextWithSpan(ctx, s.span), spanKey{}, s)
}

// Continue has the runs under ctx join a caller's trace. It passes over a traceparent that is empty or malformed.
func Continue(ctx context.Context, traceparent string) context.Context {
	if traceparent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{ParentKey: traceparent})
}

// Clean returns a caller's traceparent in a form that may be stored, or "" if it is none.
func Clean(traceparent string) string {
	if traceparent == "" {
		return ""
	}
	return spell(Continue(context.Background(), traceparent))
}

// Parent returns the traceparent for what is called under ctx, or "" if tracing is off.
func Parent(ctx context.Context) string {
	if Of(ctx) == nil {
		return ""
	}
	return spell(ctx)
}

// PassOn gives a request the traceparent of its context.
func PassOn(request *http.Request) {
	if parent := Parent(request.Context()); parent != "" {
		request.Header.Set(ParentKey, parent)
	}
}

func spell(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[ParentKey]
}

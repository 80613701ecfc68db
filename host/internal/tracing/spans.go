// Package tracing makes OpenTelemetry spans for runs, questions and calls, and sends them to a collector.
//
// Every attribute is set in this file, from a name in the program or the host file, a model's name, a count, or a word of ours.
// So a span holds no argument, key, result, URL or error text, and that can be checked here alone.
//
// With tracing off there is no run's span, and so no other: a nil *Span does nothing.
package tracing

import (
	"context"
	"strings"
	"sync/atomic"
	"unicode"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

// scope names the maker of the spans.
const scope = "github.com/agentl-dev/agentl"

// The conventions for generative AI are still in development, and the Go library has no constants for them.
const (
	operationName = attribute.Key("gen_ai.operation.name")
	mcpMethod     = "tools/call"
)

// Tracer starts the spans of runs. Its zero value starts none.
type Tracer struct{ tracer trace.Tracer }

// TracerOf takes a nil provider for tracing that is off.
func TracerOf(provider trace.TracerProvider) Tracer {
	if provider == nil {
		return Tracer{}
	}
	return Tracer{provider.Tracer(scope)}
}

// Span is a step that is under way.
type Span struct {
	tracer trace.Tracer
	span   trace.Span
	failed atomic.Bool
}

func start(
	ctx context.Context, tracer trace.Tracer, name string, kind trace.SpanKind, with ...attribute.KeyValue,
) (context.Context, *Span) {
	_, started := tracer.Start(ctx, name, trace.WithSpanKind(kind), trace.WithAttributes(with...))
	s := &Span{tracer: tracer, span: started}
	return s.Into(ctx), s
}

// StartRun covers a run from its start or its resumption until it ends or parks.
func (t Tracer) StartRun(ctx context.Context, agent, run string, resumed bool) (context.Context, *Span) {
	if t.tracer == nil {
		return ctx, nil
	}
	return start(ctx, t.tracer, "invoke_agent "+agent, trace.SpanKindInternal,
		operationName.String("invoke_agent"), attribute.String("gen_ai.agent.name", agent),
		attribute.String("agentl.run.id", run), attribute.Bool("agentl.run.resumed", resumed))
}

// NoteDryRun says that the run's calls are decided, and not made.
func (s *Span) NoteDryRun() {
	if s != nil {
		s.span.SetAttributes(attribute.Bool("agentl.run.dry", true))
	}
}

// NoteStatus says how a run stands as its span ends. WaitsFor is empty unless it is parked.
func (s *Span) NoteStatus(status, waitsFor string) {
	s.setText("agentl.run.status", status)
	s.setText("agentl.run.waits_for", waitsFor)
}

// StartQuestion covers a request to an oracle, with its retries. The model is empty for a script.
func StartQuestion(ctx context.Context, provider, model string) (context.Context, *Span) {
	parent := Of(ctx)
	if parent == nil {
		return ctx, nil
	}
	operation := "chat"
	if provider == "gemini" {
		operation, provider = "generate_content", "gcp.gemini"
	}
	ctx, s := start(ctx, parent.tracer, strings.TrimSpace(operation+" "+model), trace.SpanKindClient,
		operationName.String(operation), attribute.String("gen_ai.provider.name", provider))
	s.setText("gen_ai.request.model", model)
	return ctx, s
}

// NoteTokens says what a question has used.
func (s *Span) NoteTokens(input, output int) {
	if s != nil {
		s.span.SetAttributes(attribute.Int("gen_ai.usage.input_tokens", input), attribute.Int("gen_ai.usage.output_tokens", output))
	}
}

// NoteAnsweringModel gives the version that the service says has answered. Only a plain name passes, since a service can say anything.
func (s *Span) NoteAnsweringModel(model string) {
	const longest, marks = 100, "-._:/@"
	isOdd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(marks, r)
	}
	if len(model) <= longest && !strings.ContainsFunc(model, isOdd) {
		s.setText("gen_ai.response.model", model)
	}
}

// StartTool covers a call from the gate to its result, with its retries.
func StartTool(ctx context.Context, tool string) (context.Context, *Span) {
	parent := Of(ctx)
	if parent == nil {
		return ctx, nil
	}
	return start(ctx, parent.tracer, "execute_tool "+tool, trace.SpanKindInternal,
		operationName.String("execute_tool"), attribute.String("gen_ai.tool.name", tool), attribute.String("gen_ai.tool.type", "function"))
}

// NoteDecision says what the gate has decided on a call. The stage and the rule may be empty.
func (s *Span) NoteDecision(verdict, stage, rule string) {
	s.setText("agentl.decision.verdict", verdict)
	s.setText("agentl.decision.stage", stage)
	s.setText("agentl.decision.rule", rule)
}

// StartSensor covers one reading of a sensor. The tool is that of an MCP server, or empty for a sensor of another kind.
func StartSensor(ctx context.Context, sensor, tool string) (context.Context, *Span) {
	parent := Of(ctx)
	if parent == nil {
		return ctx, nil
	}
	named := attribute.String("agentl.sensor.name", sensor)
	if tool == "" {
		return start(ctx, parent.tracer, "read_sensor "+sensor, trace.SpanKindClient, named)
	}
	return start(ctx, parent.tracer, mcpMethod+" "+tool, trace.SpanKindClient,
		named, operationName.String("execute_tool"), attribute.String("gen_ai.tool.name", tool))
}

// NoteMCP says that the call or the reading went to an MCP server, and whether that answered with `isError`.
func (s *Span) NoteMCP(isError bool) {
	s.setText("mcp.method.name", mcpMethod)
	if isError {
		s.Fail(ToolError)
	}
}

// Failure is a kind of error. It stands for the error's text, which may quote anything.
type Failure string

// The failures.
const (
	Failed      Failure = "failed"
	Declined    Failure = "declined"
	Unavailable Failure = "unavailable"
	InDoubt     Failure = "in_doubt"
	Interrupted Failure = "interrupted"
	ToolError   Failure = "tool_error"
)

// Fail marks the span as an error. The first kind stands, since it was named nearest to the cause.
func (s *Span) Fail(kind Failure) {
	if s != nil && !s.failed.Swap(true) {
		s.setText("error.type", string(kind))
		s.span.SetStatus(codes.Error, "")
	}
}

// End queues the span for the collector, and never waits.
func (s *Span) End() {
	if s != nil {
		s.span.End()
	}
}

func (s *Span) setText(key attribute.Key, text string) {
	if s != nil && text != "" {
		s.span.SetAttributes(key.String(text))
	}
}

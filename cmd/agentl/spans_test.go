package main

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentl-dev/agentl/oracles/oracletest"
)

func init() {
	scriptCommands["otlp-collector"] = startSpanSink
	scriptCommands["spans"] = printSpans
}

// spanSinks holds each script's latest sink.
var spanSinks sync.Map

// spanSink reads spans with the decoder of the OpenTelemetry Collector. It is also a service for tools and sensors,
// so that it can tell within which span each of them was called.
type spanSink struct {
	mu      sync.Mutex
	exports []string // a line for each request
	bodies  []string
	spans   []ptrace.Span
	callers []caller
	faults  []error
}

// caller is a request that came to a service, with its traceparent.
type caller struct{ what, traceparent string }

// startSpanSink runs `otlp-collector`. It takes spans at any path below $COLLECTOR, but never answers below /hung
// and refuses them below /refusing. $SERVICE answers `{"level": 1}`, and $SERVICE/mcp has the tools `look` and `fail`.
func startSpanSink(ts *testscript.TestScript, _ bool, _ []string) {
	sink := new(spanSink)
	collector := httptest.NewServer(http.HandlerFunc(sink.collect))
	service := httptest.NewServer(sink.service())
	spanSinks.Store(ts, sink)
	ts.Defer(func() {
		collector.Close()
		service.CloseClientConnections() // an MCP client that a failed script has left running holds one open
		service.Close()
		spanSinks.Delete(ts)
	})
	ts.Setenv("COLLECTOR", collector.URL)
	ts.Setenv("SERVICE", service.URL)
}

func (s *spanSink) collect(w http.ResponseWriter, r *http.Request) {
	traces, body, err := decodeSpans(r)
	switch {
	case strings.HasPrefix(r.URL.Path, "/hung"):
		<-r.Context().Done()
		return
	case strings.HasPrefix(r.URL.Path, "/refusing"):
		http.Error(w, "wrong key: "+r.Header.Get("X-Key"), http.StatusUnauthorized)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.faults = append(s.faults, err)
		return
	}
	s.bodies = append(s.bodies, string(body))
	for _, ofResource := range traces.ResourceSpans().All() {
		s.exports = append(s.exports, fmt.Sprintf("export %s %s encoding=%q key=%q%s", r.URL.Path, r.Header.Get("Content-Type"),
			r.Header.Get("Content-Encoding"), r.Header.Get("X-Key"), spellAttributes(ofResource.Resource().Attributes())))
		for _, ofScope := range ofResource.ScopeSpans().All() {
			for _, span := range ofScope.Spans().All() {
				s.spans = append(s.spans, span)
			}
		}
	}
}

func decodeSpans(r *http.Request) (traces ptrace.Traces, body []byte, err error) {
	var plain io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		if plain, err = gzip.NewReader(r.Body); err != nil {
			return traces, nil, err
		}
	}
	if body, err = io.ReadAll(plain); err != nil {
		return traces, nil, err
	}
	var decoder ptrace.Unmarshaler = new(ptrace.ProtoUnmarshaler)
	if r.Header.Get("Content-Type") == "application/json" {
		decoder = new(ptrace.JSONUnmarshaler)
	}
	traces, err = decoder.UnmarshalTraces(body)
	return traces, body, err
}

func (s *spanSink) service() http.Handler {
	note := func(what, traceparent string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.callers = append(s.callers, caller{what, traceparent})
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "service"}, nil)
	for _, name := range []string{"look", "fail"} {
		tool := &mcp.Tool{Name: name, InputSchema: map[string]string{"type": "object"}}
		server.AddTool(tool, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			traceparent, _ := r.Params.Meta["traceparent"].(string)
			note("mcp "+name, traceparent)
			reply := &mcp.TextContent{Text: `{"level": 1, "said": "planted-reply"}`}
			return &mcp.CallToolResult{Content: []mcp.Content{reply}, IsError: name == "fail"}, nil
		})
	}
	mux := http.NewServeMux()
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		note(r.URL.Path+r.Header.Get("X-Key")+r.Header.Get("Tracestate"), r.Header.Get("Traceparent"))
		if r.URL.Path == "/declining" {
			w.WriteHeader(http.StatusUnprocessableEntity)
		}
		fmt.Fprint(w, `{"level": 1, "said": "planted-reply"}`)
	})
	return mux
}

// printSpans runs `spans COUNT`, which waits for just so many, prints them with the exports and the calls, and forgets all three.
// It fails if an export holds the word "planted" anywhere.
func printSpans(ts *testscript.TestScript, _ bool, args []string) {
	stored, _ := spanSinks.Load(ts)
	s := stored.(*spanSink)
	count, err := strconv.Atoi(args[0])
	ts.Check(err)
	s.await(count)
	s.mu.Lock()
	defer s.mu.Unlock()
	ts.Check(errors.Join(s.faults...))
	if server, started := runningOracles.Load(runningOracle{script: ts, provider: "jev"}); started {
		for _, request := range server.(*oracletest.Server).Requests() {
			s.callers = append(s.callers, caller{"model", request.Header.Get("Traceparent")})
		}
	}

	out := ts.Stdout()
	fmt.Fprintln(out, strings.Join(s.exports, "\n"))
	for _, span := range s.spans {
		if span.StartTimestamp() == 0 || span.EndTimestamp() < span.StartTimestamp() {
			ts.Fatalf("%s lasts from %s to %s", span.Name(), span.StartTimestamp(), span.EndTimestamp())
		}
		parent := s.nameOf(span.TraceID().String() + "-" + span.ParentSpanID().String())
		fmt.Fprintf(out, "%s in (%s) %s %s%s id=%s-%s\n", span.Name(), parent, span.Kind(), span.Status().Code(),
			spellAttributes(span.Attributes()), span.TraceID(), span.SpanID())
	}
	for _, call := range s.callers {
		fmt.Fprintf(out, "called %s in (%s)\n", call.what, s.nameOf(call.traceparent))
	}
	if len(s.spans) != count || strings.Contains(strings.Join(s.bodies, ""), "planted") {
		ts.Fatalf("there are %d spans, want %d with nothing planted", len(s.spans), count)
	}
	s.exports, s.bodies, s.spans, s.callers = nil, nil, nil, nil
}

func (s *spanSink) await(count int) {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		s.mu.Lock()
		isOver := len(s.spans) >= count || len(s.faults) > 0
		s.mu.Unlock()
		if isOver {
			return
		}
	}
}

// nameOf returns the name of the span whose ids a text holds, or else the text.
func (s *spanSink) nameOf(ids string) string {
	for _, span := range s.spans {
		if strings.Contains(ids, span.TraceID().String()+"-"+span.SpanID().String()) {
			return span.Name()
		}
	}
	return ids
}

func spellAttributes(attributes pcommon.Map) string {
	var pairs []string
	for key, content := range attributes.All() {
		pairs = append(pairs, " "+key+"="+content.AsString())
	}
	slices.Sort(pairs)
	return strings.Join(pairs, "")
}

package tracing

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
)

func TestStopSendsWhatIsQueued(t *testing.T) {
	var received atomic.Int64
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(body)
		if err != nil {
			t.Error(err)
			return
		}
		received.Add(int64(traces.SpanCount()))
	}))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", collector.URL)
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "86400000")

	provider, stop := startWithin(time.Hour, "test", func(text string) { t.Error(text) })
	_, span := TracerOf(provider).StartRun(t.Context(), "desk", "run", false)
	span.End()
	stop()
	if received.Load() != 1 {
		t.Errorf("the collector has %d spans", received.Load())
	}
}

func TestWhatFollowsEachStatus(t *testing.T) {
	tests := map[string]struct {
		statuses []int // one for each request that must come
		exports  int
		warnings []string
	}{
		"a busy collector is asked again": {statuses: []int{503, 200}, exports: 1},
		"a redirect is not followed":      {statuses: []int{307}, exports: 1, warnings: []string{"307 Temporary Redirect"}},
		"each outage is told once": {
			statuses: []int{401, 401, 200, 400}, exports: 4, warnings: []string{"401 Unauthorized", "400 Bad Request"},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int64
			collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(test.statuses[requests.Add(1)-1])
			}))
			defer collector.Close()
			var warnings []string
			e := newExporter(settings{url: collector.URL, header: http.Header{}}, func(text string) {
				warnings = append(warnings, strings.TrimPrefix(text, "spans are being lost: the collector answered "))
			})
			defer e.abandon()
			for range test.exports {
				if err := e.ExportSpans(t.Context(), []sdk.ReadOnlySpan{tracetest.SpanStub{}.Snapshot()}); err != nil {
					t.Fatal(err)
				}
			}
			if int(requests.Load()) != len(test.statuses) || !slices.Equal(warnings, test.warnings) {
				t.Errorf("%d requests, and the warnings %q", requests.Load(), warnings)
			}
		})
	}
}

func TestFaultsNameTheVariableAndQuoteNoCredential(t *testing.T) {
	for _, fault := range [][2]string{
		{"OTEL_EXPORTER_OTLP_ENDPOINT", "user:sesame@127.0.0.1:4318"},
		{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "http://sesame\x7f"},
		{"OTEL_EXPORTER_OTLP_HEADERS", "sesame"},
		{"OTEL_EXPORTER_OTLP_TRACES_HEADERS", "key=sesame%0d%0aHost: other"},
		{"OTEL_EXPORTER_OTLP_HEADERS", "key=sesame%"},
		{"OTEL_EXPORTER_OTLP_TIMEOUT", "5s"},
		{"OTEL_EXPORTER_OTLP_COMPRESSION", "zstd"},
		{"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "grpc"},
		{"OTEL_TRACES_EXPORTER", "zipkin"},
	} {
		variables := map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:4318"}
		variables[fault[0]] = fault[1]
		_, err := environment(func(name string) string { return variables[name] }).settings()
		if err == nil || !strings.Contains(err.Error(), fault[0]) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s=%q got %v", fault[0], fault[1], err)
		}
	}
}

func TestOnlyAPlainNamePassesForAModel(t *testing.T) {
	passes := map[string]bool{
		"gpt-5.4-mini-2026-03-17": true, "library/qwen3:8b": true,
		"": false, "no model for: Ann's wage": false, strings.Repeat("a", 101): false,
	}
	for model, want := range passes {
		ended := tracetest.NewSpanRecorder()
		_, span := TracerOf(sdk.NewTracerProvider(sdk.WithSpanProcessor(ended))).StartRun(t.Context(), "desk", "run", false)
		span.NoteAnsweringModel(model)
		span.End()
		if got := slices.Contains(ended.Ended()[0].Attributes(), attribute.String("gen_ai.response.model", model)); got != want {
			t.Errorf("%q is on the span: %t", model, got)
		}
	}
}

func TestTracingThatIsOffAllocatesNothing(t *testing.T) {
	allocations := testing.AllocsPerRun(100, func() {
		ctx, run := Tracer{}.StartRun(context.Background(), "desk", "run", false)
		ctx, call := StartTool(ctx, "pay")
		call.NoteDecision("permitted", "", Parent(ctx))
		call.End()
		run.End()
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

// FuzzHeaders demands that net/http can send whatever is accepted, since its own error would quote the header's name.
func FuzzHeaders(f *testing.F) {
	f.Add("a=b, c = d%2Ce,")
	f.Add("Bearer x==")
	f.Add("a=%0a")
	f.Fuzz(func(t *testing.T, list string) {
		header, err := environment(func(string) string { return list }).header()
		if err != nil {
			return
		}
		request := &http.Request{URL: &url.URL{Scheme: "none"}, Header: header}
		_, err = new(http.Transport).RoundTrip(request) //nolint:bodyclose // no request leaves under this scheme
		if !strings.Contains(err.Error(), "unsupported protocol scheme") {
			t.Errorf("%q was accepted, and then: %v", list, err)
		}
	})
}

package host_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/lang/value"
)

func TestAnEmbeddedRunJoinsItsCallersTrace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "greeter.agent")
	if err := os.WriteFile(path, []byte("AGENT greeter { TOOL greet { }  LOOP MAX 1 { greet() } }\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	recorder := tracetest.NewSpanRecorder()
	provider := sdk.NewTracerProvider(sdk.WithSpanProcessor(recorder))
	var inTool trace.SpanContext
	greet := func(ctx context.Context, _ host.Order) (value.Value, error) {
		inTool = trace.SpanContextFromContext(ctx)
		return value.Record(), nil
	}
	config := host.Config{State: t.TempDir(), Tools: map[string]host.Tool{"greet": greet}, TracerProvider: provider}
	agent, err := host.Open(t.Context(), path, config)
	if err != nil {
		t.Fatal(err)
	}
	defer agent.Close()

	ctx, caller := provider.Tracer("test").Start(t.Context(), "caller")
	if _, err := agent.Run(ctx, host.Batch{}); err != nil {
		t.Fatal(err)
	}
	spans := recorder.Ended()
	if len(spans) != 2 {
		t.Fatalf("%d spans, want that of the call and that of the run", len(spans))
	}
	call, run := spans[0], spans[1]
	if !run.Parent().Equal(caller.SpanContext()) || !call.Parent().Equal(run.SpanContext()) || !inTool.Equal(call.SpanContext()) {
		t.Errorf("the caller, %q, %q and the function are not each within the one before", run.Name(), call.Name())
	}

	dry := attribute.Bool("agentl.run.dry", true)
	if _, err := agent.Run(ctx, host.Batch{Options: host.Options{DryRun: true}}); err != nil {
		t.Fatal(err)
	}
	dryRun := recorder.Ended()[3]
	if slices.Contains(run.Attributes(), dry) || !slices.Contains(dryRun.Attributes(), dry) {
		t.Errorf("the real run has %v, and the dry one %v", run.Attributes(), dryRun.Attributes())
	}
}

package tracing

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// flushTime is the most that a collector can add to the end of a process.
const flushTime = time.Second

// Start sets tracing up as the OTEL_* variables say. See host.StartTracing.
func Start(version string, warn func(string)) (provider trace.TracerProvider, stop func()) {
	return startWithin(flushTime, version, warn)
}

// startWithin is Start with a limit on how long stop waits.
func startWithin(limit time.Duration, version string, warn func(string)) (provider trace.TracerProvider, stop func()) {
	env := environment(os.Getenv)
	if !env.isOn() {
		return nil, func() {}
	}
	settings, err := env.settings()
	// The headers are credentials. Once they are gone, no host file can hand them to a tool.
	err = errors.Join(err, os.Unsetenv(commonPrefix+"HEADERS"), os.Unsetenv(tracesPrefix+"HEADERS"))
	if err != nil {
		// The variables may be meant for every program on the machine, so they must not keep an agent from running.
		warn("no spans are sent: " + err.Error())
		return nil, func() {}
	}

	// By itself the SDK prints a fault, such as an unknown sampler, as a bare line in the middle of a JSON log.
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { warn("OpenTelemetry: " + err.Error()) }))
	defaults := resource.WithAttributes(attribute.String("service.name", "agentl"), attribute.String("service.version", version))
	// After an error the resource has the attributes that could be read, and the SDK reports the others by itself.
	service, _ := resource.New(context.Background(), defaults, resource.WithTelemetrySDK(), resource.WithFromEnv())
	exporter := newExporter(settings, warn)
	// The batcher drops a span that finds its queue full, so no run ever waits for the collector.
	started := sdk.NewTracerProvider(sdk.WithResource(service), sdk.WithBatcher(exporter))
	return started, func() {
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		defer cancel()
		if started.Shutdown(ctx) != nil {
			exporter.report(fmt.Errorf("the collector did not take the last ones within %s", limit))
		}
		exporter.abandon()
	}
}

package host

import (
	"go.opentelemetry.io/otel/trace"

	"github.com/agentl-dev/agentl/host/internal/tracing"
)

// StartTracing returns a Config.TracerProvider that sends spans as the OTEL_* variables say. It is nil if they name no endpoint,
// or have a fault. Warn is told of that fault, once of each outage of the collector, and of what the SDK reports,
// whose global error handler it becomes.
//
// Call it before Open, since it removes the collector's headers from the environment, so that no host file can hand them to a tool.
// Call stop once the agents are closed. It waits up to a second for the collector to take the last spans.
func StartTracing(version string, warn func(string)) (provider trace.TracerProvider, stop func()) {
	return tracing.Start(version, warn)
}

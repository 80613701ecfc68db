package host

import (
	"context"

	"go.opentelemetry.io/otel/trace"

	"github.com/agentl-dev/agentl/host/fleet"
	"github.com/agentl-dev/agentl/host/internal/run"
)

// Submit checks the program at path as Open does, and queues its input for the workers of config.Store.
// It connects nothing, so it needs none of the agent's secrets. An empty input is the host file's.
func Submit(ctx context.Context, path, input string, config Config, unreadable func(error)) (fleet.Receipt, error) {
	return run.Submit(ctx, path, input, config, unreadable)
}

// Opener opens the agents of submitted jobs for a worker. Their relative paths start in a folder under root
// that is named after the agent or, if root is empty, in the folder that they were submitted from.
func Opener(s *Store, root string, warn func(agent, text string)) fleet.Opener {
	return TracedOpener(s, root, warn, nil)
}

// TracedOpener is Opener with a Config.TracerProvider for each agent.
func TracedOpener(s *Store, root string, warn func(agent, text string), spans trace.TracerProvider) fleet.Opener {
	return run.Opener(s, root, warn, spans)
}

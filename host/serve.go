package host

import (
	"context"

	"github.com/agentl-dev/agentl/host/internal/serve"
)

type (
	// Server runs agents for as long as the process lives, and takes their webhooks. It is what `agentl serve` uses.
	Server = serve.Server
	// ServerConfig says what a Server serves.
	ServerConfig = serve.Config
)

// OpenServer checks and opens the agents. The Server's Serve then runs them, and closes them as it ends.
func OpenServer(ctx context.Context, config ServerConfig) (*Server, error) {
	return serve.Open(ctx, config)
}

// Package host runs agents under the gate, the treasury, the audit chain and the kill switch.
// It is what `agentl run` uses, and the way to embed an agent in a Go program:
//
//	agent, err := host.Open(ctx, "greeter.agent", host.Config{Tools: tools, Sensors: sensors})
//	defer agent.Close()
//	summary, err := agent.Run(ctx, host.Batch{OnResult: print})
//
// The owner's verbs, such as signing, funding, approving and killing, are in package admin.
package host

import (
	"context"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/run"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/project"
)

type (
	// Agent is a checked program with its bindings, ready to run. It is safe for concurrent use.
	// Run runs a batch, Repeat does so again and again, Begin starts a Session, and Close disconnects it.
	Agent = run.Agent
	// Config says how to open an agent: where its state is, which functions stand for its tools and sensors, which oracle
	// it asks and who answers for the owner. The zero Config is what `agentl run` does with no flag and no terminal.
	Config = run.Config
	// FaultyError says that a program or its host file does not pass the checker.
	FaultyError = run.FaultyError

	// Tool carries out an action that the gate has let through, and returns its outputs as a record.
	Tool = bind.ToolFunc
	// Order is what a Tool is asked to do.
	Order = gate.Order
	// Sensor answers a path. The zero Value is silence.
	Sensor = bind.SensorFunc

	// Request is what Config.Human is asked: an action to approve, or a question.
	Request = inbox.View
	// Response is what the human says to it.
	Response = inbox.Response
	// OwnerKey signs what the owner says.
	OwnerKey = owner.Key

	// Store is an opened state: the runs, the books and the audit chain of any number of agents.
	Store = store.Store
)

// A Tool wraps one of these to say that it had no effect. After any other error, nobody knows.
var (
	ErrRefused      = bind.ErrRefused
	ErrNotAttempted = bind.ErrNotAttempted
)

// Open loads the program at path with the host file beside it, checks it and its signatures, and connects it.
func Open(ctx context.Context, path string, config Config) (*Agent, error) {
	loaded, err := project.Load(path)
	if err != nil {
		return nil, err
	}
	return OpenProject(ctx, loaded, config)
}

// OpenProject is Open for a project that is loaded already. Its Dir is where the host file's paths start.
func OpenProject(ctx context.Context, loaded *project.Project, config Config) (*Agent, error) {
	return run.Open(ctx, loaded, config)
}

// OpenStore opens a state folder or a postgres:// URL, for several agents to share. The empty location is Config.State's default.
func OpenStore(ctx context.Context, location string) (*Store, error) {
	return store.Open(ctx, location)
}

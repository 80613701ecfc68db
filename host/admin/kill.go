package admin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/guard/calls"
	"github.com/agentl-dev/agentl/host/internal/run/deliveries"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/lang/source"
)

// KillReport says what a kill did to one agent.
type KillReport = kill.Report

// KillOptions says why and how far to kill.
type KillOptions struct {
	// Reason goes into the audit record, and to the agent's [kill] command.
	Reason string
	// Descendants also kills the agent's children, and theirs.
	Descendants bool
}

// Kill opens a state for one kill, which must work when all else is broken. If a folder's database cannot be used,
// or has lost the agent, it sets the flags beside the database, and the reports say that the chain does not show the kill yet.
func Kill(ctx context.Context, config Config, name string, options KillOptions) ([]KillReport, error) {
	var reports []KillReport
	state, err := Open(ctx, config)
	if err == nil {
		reports, err = state.Kill(ctx, name, options)
		err = errors.Join(err, state.Close())
	}
	databaseFailed := errors.As(err, new(*store.Error)) || errors.Is(err, ErrUnknownAgent)
	if !databaseFailed || len(reports) > 0 {
		return reports, err
	}
	if config.Store != nil { // config.State does not say where that store is, and another store's agent must not die
		return nil, err
	}
	return kill.WithoutDatabase(config.State, targetOf(name), options.Descendants, err)
}

// Kill stops an agent for good, voids what it has asked, and runs its [kill] command. It needs no key, and deletes no record.
// A file means every agent that was run from it. There is a report for each agent that was stopped, even beside an error.
func (s *State) Kill(ctx context.Context, name string, options KillOptions) ([]KillReport, error) {
	agents, err := store.Read(ctx, s.store, "", targetOf(name).Agents)
	if err != nil {
		return nil, err
	}
	return kill.Kill(ctx, s.store, agents, kill.Options{
		Reason:      options.Reason,
		Descendants: options.Descendants,
		Void:        voidAll,
		Queued:      deliveries.Count,
		InFlight:    unrecalled,
		Hook:        func(ctx context.Context, agent Agent) error { return runKillHook(ctx, s.store, agent, options.Reason) },
	})
}

// voidAll also drops the results that a guard has kept for its client, which no process would otherwise remove when their time is up.
func voidAll(tx *store.Tx) (approvals int, err error) {
	calls.DropAll(tx)
	return inbox.VoidAll(tx)
}

func targetOf(name string) kill.Target { return kill.Target{Operand: name, Declared: declaredID(name)} }

// unrecalled describes, for a kill, the actions that have been let out and have no result.
func unrecalled(tx *store.Tx) ([]kill.OpenCall, error) {
	doubts, err := runs.Doubts(tx, true)
	if err != nil {
		return nil, err
	}
	var open []kill.OpenCall
	for _, doubt := range doubts {
		entries, err := journal.Read(tx, doubt.ID)
		if err != nil {
			return open, err
		}
		call := kill.OpenCall{Description: fmt.Sprintf("%s %s of run %s, whose result is not known", doubt.Tool, doubt.Args, doubt.ID)}
		if permitted := journal.LastPermitted(entries); permitted != nil {
			call.Key = permitted.IdempotencyKey(doubt.Agent, doubt.ID)
		}
		open = append(open, call)
	}
	return open, nil
}

func runKillHook(ctx context.Context, s *host.Store, agent registry.Agent, reason string) error {
	file, err := killTable(ctx, s, agent)
	if err != nil {
		return fmt.Errorf("the [kill] command was not run: %w", err)
	}
	if file == nil {
		return nil
	}
	return bind.RunKillHook(ctx, file, agent.ID, reason)
}

// killTable returns the agent's host file, resolved for its [kill] command, or nil if it can have none.
func killTable(ctx context.Context, s *host.Store, agent registry.Agent) (*hostfile.File, error) {
	text, err := hostFileOf(ctx, s, agent)
	if err != nil {
		return nil, err
	}
	src, err := source.New(hostfile.NameFor(agent.File), text)
	if err != nil || !strings.Contains(src.Text, "kill") { // what else is wrong with the file does not matter
		return nil, err
	}
	file, faults := hostfile.Parse(src)
	if faults.HasErrors() {
		return nil, errors.New(faults.Errors()[0].String())
	}
	return file.Resolve(filepath.Dir(agent.File), os.LookupEnv, "kill")
}

// hostFileOf prefers the host file that the owner signed to the one on the disk, which anyone may have changed.
func hostFileOf(ctx context.Context, s *host.Store, agent registry.Agent) ([]byte, error) {
	stack, err := store.Read(ctx, s, agent.ID, layers.Load)
	if err != nil || stack == nil && agent.File == "" {
		return nil, err
	}
	if stack == nil {
		text, err := os.ReadFile(hostfile.NameFor(agent.File))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return text, err
	}
	for _, layer := range stack.Layers {
		if layer.Kind == layers.HostFile {
			return layer.Content, nil
		}
	}
	return nil, nil
}

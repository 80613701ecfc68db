package main

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/kill"
	"github.com/agentl-dev/agentl/host/registry"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
)

// stateFlag does not name its variable to the library, which would show a URL's password in the help.
func stateFlag() cli.Flag {
	return &cli.StringFlag{
		Name:  "state",
		Usage: "keep state in `PLACE`, a folder or a postgres:// URL (default: $AGENTL_STATE, or the user's state folder)",
	}
}

// withStore runs fn on the store that --state names. An error that says an agent is killed or dead gets its exit status.
func withStore(c *cli.Context, fn func(*store.Store) error) error {
	s, err := store.Open(c.Context, c.String("state"))
	if err != nil {
		return err
	}
	err = fn(s)
	if closeErr := s.Close(); err == nil {
		err = closeErr
	} else if closeErr != nil {
		printError(closeErr)
	}
	_, hasStatus := errors.AsType[status](err)
	if _, stopped := errors.AsType[*kill.Error](err); stopped && !hasStatus {
		return exitWith(statusKilled, err)
	}
	return err
}

// withAgent is withStore for a command with an AGENT operand.
func withAgent(c *cli.Context, operand string, fn func(*store.Store, registry.Agent) error) error {
	return withStore(c, func(s *store.Store) error {
		agent, err := resolveAgent(c, s, operand)
		if err != nil {
			return err
		}
		return fn(s, agent)
	})
}

// resolveAgent finds the agent that an AGENT operand means: an id, or the path of its file.
func resolveAgent(c *cli.Context, s *store.Store, operand string) (registry.Agent, error) {
	return store.Read(c.Context, s, "", func(tx *store.Tx) (registry.Agent, error) {
		return registry.Resolve(tx, operand, declaredID(operand))
	})
}

// declaredID returns the name of the first AGENT in a file, or else the operand itself.
func declaredID(operand string) string {
	if info, err := os.Stat(operand); err != nil || !info.Mode().IsRegular() {
		return operand
	}
	if file, err := source.Read(os.DirFS(filepath.Dir(operand)), filepath.Base(operand)); err == nil {
		if tree, _ := syntax.Parse(file); tree != nil && len(tree.Agents) > 0 {
			return tree.Agents[0].Name.Text
		}
	}
	return operand
}

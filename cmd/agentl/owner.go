package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/lineage"
	"github.com/agentl-dev/agentl/host/owner"
	"github.com/agentl-dev/agentl/host/registry"
	"github.com/agentl-dev/agentl/host/store"
)

// ownerKey loads the owner's key, and says so when that makes it.
func ownerKey(c *cli.Context) (*owner.Key, error) {
	key, err := owner.Load()
	if err == nil && key.Created != "" {
		fmt.Fprintf(c.App.ErrWriter, "made the owner's key %s; keep a copy, since no other key can sign or approve for its agents\n", key.Created)
	}
	return key, err
}

// asOwner is withAgent for an act that needs the owner's key.
func asOwner(c *cli.Context, operand string, act func(s *store.Store, key *owner.Key, agent string) error) error {
	err := withAgent(c, operand, func(s *store.Store, agent registry.Agent) error {
		key, err := ownerKey(c)
		if err != nil {
			return err
		}
		return act(s, key, agent.ID)
	})
	if errors.Is(err, registry.ErrUnknown) {
		return fmt.Errorf("%w, and `agentl sign FILE` makes one", err)
	}
	return asFinding(err)
}

// asFinding gives the status of a finding to a program or an act that was judged and refused.
func asFinding(err error) error {
	if errors.As(err, new(*layers.Unfit)) || errors.As(err, new(*lineage.Refusal)) {
		return exitWith(statusFindings, err)
	}
	return err
}

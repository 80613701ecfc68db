package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/fleet"
	"github.com/agentl-dev/agentl/host/registry"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/lang/diag"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "move",
		Usage:     "move an agent and its lineage from a folder to PostgreSQL, and leave the old copy unable to act",
		ArgsUsage: "AGENT --to URL",
		Category:  groupOwner,
		Flags:     []cli.Flag{&cli.StringFlag{Name: "to", Usage: "the postgres:// `URL` of the new store"}, stateFlag(), formatFlag()},
		Action:    moveAgent,
	})
}

func moveAgent(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	if !store.IsURL(c.String("to")) {
		return errors.New("--to must name the new store with a postgres:// URL")
	}
	return withAgent(c, args[0], func(from *store.Store, agent registry.Agent) error {
		to, err := store.Open(c.Context, c.String("to"))
		if err != nil {
			return err
		}
		moved, err := fleet.Move(c.Context, from, to, agent.ID)
		if err := errors.Join(err, to.Close()); err != nil {
			return brokenIsAFinding(err)
		}
		if wantsJSON(c) {
			return printJSON(c, map[string][]fleet.Moved{"moved": moved})
		}
		for _, m := range moved {
			fmt.Fprintf(c.App.Writer, "%s is now in %s, %s, with a chain of %s\n", m.Agent, to, m.State, diag.Plural(int(m.Records), "record"))
		}
		fmt.Fprintln(c.App.Writer, "note: a sanctions list belongs to its store; import one there if it has none")
		return nil
	})
}

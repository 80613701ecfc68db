package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/admin"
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
	return withState(c, func(state *admin.State) error {
		done, err := state.Move(c.Context, args[0], c.String("to"))
		switch {
		case errors.Is(err, admin.ErrNotPostgres):
			return errors.New("--to must name the new store with a postgres:// URL")
		case err != nil:
			return brokenIsAFinding(err)
		case wantsJSON(c):
			return printJSON(c, done)
		}
		for _, m := range done.Agents {
			records := diag.Plural(int(m.Records), "record")
			fmt.Fprintf(c.App.Writer, "%s is now in %s, %s, with a chain of %s\n", m.Agent, done.To, m.State, records)
		}
		fmt.Fprintln(c.App.Writer, "note: a sanctions list belongs to its store; import one there if it has none")
		return nil
	})
}

package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/admin"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "cancel",
		Usage:     "end an unfinished run that has no action in doubt",
		ArgsUsage: "RUN",
		Category:  groupOwner,
		Flags:     []cli.Flag{stateFlag(), formatFlag()},
		Action:    cancelRun,
	})
}

func cancelRun(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	return withState(c, func(state *admin.State) error {
		if err := state.Cancel(c.Context, args[0]); err != nil {
			return err
		}
		if wantsJSON(c) {
			return printJSON(c, map[string]string{"cancelled": args[0]})
		}
		_, err := fmt.Fprintf(c.App.Writer, "run %s is cancelled\n", args[0])
		return err
	})
}

package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/lang/diag"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:     "owner",
		Usage:    "change the key that owns an agent",
		Category: groupOwner,
		Subcommands: []*cli.Command{{
			Name:      "rotate",
			Usage:     "hand an agent and its descendants to a new key, under the old key's signature",
			ArgsUsage: "AGENT",
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "to", Usage: "the new owner's Ed25519 key is in `FILE`; its public half is enough"},
				stateFlag(), formatFlag(),
			},
			Action: rotateOwner,
		}},
	})
}

func rotateOwner(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	if c.String("to") == "" {
		return errors.New("--to must name the file of the new key; `ssh-keygen -t ed25519 -f FILE` makes one")
	}
	to, err := admin.ReadPublicKey(c.String("to"))
	if err != nil {
		return err
	}
	return withState(c, func(state *admin.State) error {
		rotation, err := state.Rotate(c.Context, args[0], to)
		switch {
		case len(rotation.Agents) == 0:
			return brokenIsAFinding(err)
		case wantsJSON(c):
			return errors.Join(err, printJSON(c, rotation))
		}
		printRotation(c.App.Writer, rotation)
		return err
	})
}

func printRotation(w io.Writer, rotation admin.Rotation) {
	fmt.Fprintf(w, "handed %s from the key %s to the key %s\n", strings.Join(rotation.Agents, ", "), rotation.From, rotation.To)
	fmt.Fprintln(w, "  from now on, AGENTL_OWNER_KEY must name the new key's private half")
	if rotation.Reopened > 0 {
		fmt.Fprintf(w, "  pending again, since the old key's answer was not used yet: %s\n", diag.Plural(rotation.Reopened, "request"))
	}
	if len(rotation.Left) > 0 {
		fmt.Fprintf(w, "  the old key still owns %s\n", strings.Join(rotation.Left, ", "))
	}
}

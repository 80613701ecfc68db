package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/lang/source"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "kill",
		Usage:     "stop an agent for good; it needs no key, and deletes no record",
		ArgsUsage: "AGENT",
		Category:  groupOwner,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "descendants", Usage: "also kill its children, and theirs"},
			&cli.StringFlag{Name: "reason", Usage: "put `TEXT` into the audit record"},
			stateFlag(), formatFlag(),
		},
		Action: killAgents,
	})
}

func killAgents(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	options := admin.KillOptions{Reason: c.String("reason"), Descendants: c.Bool("descendants")}
	reports, err := admin.Kill(c.Context, stateConfig(c), args[0], options)
	err = stoppedIsKilled(err)
	if len(reports) == 0 {
		return err
	}
	return errors.Join(err, printKills(c, reports))
}

func printKills(c *cli.Context, reports []admin.KillReport) (err error) {
	if wantsJSON(c) {
		err = printJSON(c, map[string][]admin.KillReport{"agents": reports})
	}
	for _, r := range reports {
		if !wantsJSON(c) {
			printKill(c.App.Writer, r)
		}
		if err == nil && (r.HookFailed != "" || r.State == admin.Moved) {
			err = statusFindings
		}
	}
	return err
}

func printKill(w io.Writer, r admin.KillReport) {
	headline, notes := r.Tell()
	fmt.Fprintln(w, headline)
	for _, note := range notes {
		fmt.Fprintln(w, " ", source.Printable(note))
	}
}

package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/lang/source"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "pause",
		Usage:     "keep an agent from acting until its owner resumes it; it needs no key, and loses nothing",
		ArgsUsage: "AGENT",
		Category:  groupOwner,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "descendants", Usage: "also pause its children, and theirs"},
			&cli.StringFlag{Name: "reason", Usage: "put `TEXT` into the audit record"},
			stateFlag(), formatFlag(),
		},
		Action: pauseAgents,
	}, &cli.Command{
		Name:      "resume",
		Usage:     "let a paused agent act again, with the owner's key",
		ArgsUsage: "AGENT",
		Category:  groupOwner,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "descendants", Usage: "also resume its children, and theirs"},
			stateFlag(), formatFlag(),
		},
		Action: resumeAgents,
	})
}

func pauseAgents(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	return withState(c, func(state *admin.State) error {
		reports, err := state.Pause(c.Context, args[0], admin.PauseOptions{Reason: c.String("reason"), Descendants: c.Bool("descendants")})
		return errors.Join(brokenIsAFinding(err), printPauses(c, reports))
	})
}

func resumeAgents(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	return withState(c, func(state *admin.State) error {
		reports, err := state.Resume(c.Context, args[0], c.Bool("descendants"))
		return errors.Join(brokenIsAFinding(err), printPauses(c, reports))
	})
}

func printPauses(c *cli.Context, reports []admin.PauseReport) error {
	if wantsJSON(c) && len(reports) > 0 {
		return printJSON(c, map[string][]admin.PauseReport{"agents": reports})
	}
	for _, report := range reports {
		headline, notes := report.Tell()
		fmt.Fprintln(c.App.Writer, headline)
		for _, note := range notes {
			fmt.Fprintln(c.App.Writer, " ", source.Printable(note))
		}
	}
	return nil
}

package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/admin"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "spawn",
		Usage:     "give an agent a child, which gets half its surplus",
		ArgsUsage: "AGENT",
		Category:  groupOwner,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "id", Usage: "call the child `CHILD` (default: the parent's id and a number)"},
			&cli.StringFlag{Name: "lessons", Usage: "hand the text of `FILE` on to the child"},
			stateFlag(), formatFlag(),
		},
		Action: spawn,
	})
}

func spawn(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	lessons := ""
	if c.IsSet("lessons") {
		file, err := readText(c.String("lessons"))
		if err != nil {
			return err
		}
		lessons = strings.TrimSpace(file.Text)
	}
	return withState(c, func(state *admin.State) error {
		birth, err := state.Spawn(c.Context, args[0], admin.SpawnOptions{ID: c.String("id"), Lessons: lessons})
		err = refusedIsAFinding(err)
		switch {
		case birth.Child == "":
			return err
		case wantsJSON(c):
			return errors.Join(err, printJSON(c, birth))
		}
		fmt.Fprintf(c.App.Writer, "%s is born, with an endowment of %s from %s\n", birth.Child, birth.Endowment, birth.Parent)
		if birth.Pledged > 0 {
			fmt.Fprintf(c.App.Writer, "  %s is set aside, and is paid as the caps allow whenever %s runs\n", birth.Pledged, birth.Parent)
		}
		fmt.Fprintf(c.App.Writer, "  its caps and limits are its own, and count none of the calls of %s\n", birth.Parent)
		fmt.Fprintf(c.App.Writer, "  run it from its parent's file, with --id %s\n", birth.Child)
		return err
	})
}

package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/lang/source"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "amend",
		Usage:     "sign a new source for an agent, if it touches no rule and passes check, test and verify",
		ArgsUsage: "AGENT FILE",
		Category:  groupOwner,
		Flags:     []cli.Flag{stateFlag(), formatFlag()},
		Action:    amend,
	})
}

func amend(c *cli.Context) error {
	args, err := operands(c, 2, 2)
	if err != nil {
		return err
	}
	file, err := readText(args[1])
	if err != nil {
		return err
	}
	return withState(c, func(state *admin.State) error {
		stack, err := state.Amend(c.Context, args[0], file.Raw)
		if err != nil {
			return refusedIsAFinding(err)
		}
		if wantsJSON(c) {
			return printJSON(c, struct {
				Agent string `json:"agent"`
				Stack int    `json:"stack"`
			}{Agent: stack.Agent, Stack: stack.Serial})
		}
		_, err = fmt.Fprintf(c.App.Writer, "amended %s; stack %d is in force from its next run\n", stack.Agent, stack.Serial)
		return err
	})
}

func readText(path string) (*source.File, error) {
	return source.Read(os.DirFS(filepath.Dir(path)), filepath.Base(path))
}

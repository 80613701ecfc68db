package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/lineage"
	"github.com/agentl-dev/agentl/host/owner"
	"github.com/agentl-dev/agentl/host/store"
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
	return asOwner(c, args[0], func(s *store.Store, key *owner.Key, agent string) error {
		stack, err := lineage.Amend(c.Context, s, key, agent, file.Raw)
		if err != nil {
			return err
		}
		if wantsJSON(c) {
			return printJSON(c, struct {
				Agent string `json:"agent"`
				Stack int    `json:"stack"`
			}{agent, stack.Serial})
		}
		_, err = fmt.Fprintf(c.App.Writer, "amended %s; stack %d is in force from its next run\n", agent, stack.Serial)
		return err
	})
}

func readText(path string) (*source.File, error) {
	return source.Read(os.DirFS(filepath.Dir(path)), filepath.Base(path))
}

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/lang/source"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:     "sanctions",
		Usage:    "keep the list of payees that no agent may pay",
		Category: groupOwner,
		Subcommands: []*cli.Command{{
			Name:      "import",
			Usage:     "replace the list with a file of one name or address a line, or with OFAC's SDN.XML",
			ArgsUsage: "FILE",
			Flags:     []cli.Flag{stateFlag(), formatFlag()},
			Action:    importSanctions,
		}},
	})
}

func importSanctions(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	file, err := os.Open(args[0])
	if err != nil {
		return err
	}
	defer file.Close()
	return withState(c, func(state *admin.State) error {
		list, err := state.ImportSanctions(c.Context, filepath.Base(args[0]), file)
		if err != nil {
			return err
		}
		if wantsJSON(c) {
			return printJSON(c, list)
		}
		_, err = fmt.Fprintf(c.App.Writer, "imported %s; names and addresses listed: %d; it is good until %s\n",
			source.Printable(list.Source), list.Entries, list.Dated.Add(admin.SanctionsMaxAge).Format(time.DateOnly))
		return err
	})
}

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/sanctions"
	"github.com/agentl-dev/agentl/host/store"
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
	list, err := sanctions.Read(filepath.Base(args[0]), file)
	if err != nil {
		return err
	}
	key, err := ownerKey(c)
	if err != nil {
		return err
	}
	return withStore(c, func(s *store.Store) error {
		edition, err := sanctions.Import(c.Context, s, key, list)
		if err != nil {
			return err
		}
		if stale := edition.Problem(s.Now()); stale != "" {
			list.Warnings = append(list.Warnings, "only play money will move, because "+stale)
		}
		for _, warning := range list.Warnings {
			fmt.Fprintln(c.App.ErrWriter, "warning:", source.Printable(warning))
		}
		if wantsJSON(c) {
			return printJSON(c, edition)
		}
		_, err = fmt.Fprintf(c.App.Writer, "imported %s; names and addresses listed: %d; it is good until %s\n",
			source.Printable(edition.Source), edition.Entries, edition.Dated.Add(sanctions.MaxAge).Format(time.DateOnly))
		return err
	})
}

package main

import (
	"fmt"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/admin"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "lineage",
		Usage:     "draw an agent's family",
		ArgsUsage: "AGENT",
		Category:  groupEvidence,
		Flags:     []cli.Flag{stateFlag(), formatFlag()},
		Action:    showLineage,
	})
}

func showLineage(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	return withState(c, func(state *admin.State) error {
		family, err := state.Family(c.Context, args[0])
		if err != nil {
			return err
		}
		if wantsJSON(c) {
			return printJSON(c, family)
		}
		table := statusTable(c)
		family.Walk(func(twig string, member *admin.Member) { statusRow(table, twig, &member.Status) })
		return table.Flush()
	})
}

func statusTable(c *cli.Context) *tabwriter.Writer {
	table := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "AGENT\tSTATE\tBALANCE\tSPENT TODAY\tSPENT IN ALL\tVIOLATIONS\tFITNESS")
	return table
}

func statusRow(table *tabwriter.Writer, twig string, s *admin.Status) {
	state := string(s.State)
	if !s.DiesAt.IsZero() {
		state += ", starving"
	}
	fmt.Fprintf(table, "%s%s\t%s\t%s\t%s\t%s\t%d\t%.3f\n",
		twig, s.ID, state, s.Balance, s.SpentToday, s.SpentTotal, s.Violations, s.Fitness)
}

package main

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "runs",
		Usage:     "list an agent's runs, and why each action happened",
		ArgsUsage: "AGENT",
		Category:  groupEvidence,
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "limit", Value: 50, Usage: "show the latest `N` runs"},
			&cli.StringFlag{Name: "before", Usage: "show runs that started before `RUN`"},
			&cli.StringFlag{Name: "key", Usage: "show only the run of the record `KEY`"},
			&cli.BoolFlag{Name: "unfinished", Usage: "show only runs that are parked or running"},
			&cli.StringFlag{
				Name:  "outcome",
				Usage: "show only runs with `OUTCOME`: failed, refused, abstained, unmet, waiting, held or lapsed",
			},
			&cli.StringFlag{Name: "search", Usage: "show only runs whose record, calls or errors hold `TEXT`, in any letter case"},
			stateFlag(), formatFlag(),
		},
		Action: listRuns,
	})
}

func listRuns(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	filter := admin.RunFilter{
		Limit: c.Int("limit"), Before: c.String("before"), Key: c.String("key"),
		Unfinished: c.Bool("unfinished"), Search: c.String("search"),
	}
	if c.IsSet("outcome") {
		if filter.Outcome, err = host.ParseOutcome(c.String("outcome")); err != nil {
			return err
		}
	}
	if filter.Limit < 1 {
		return fmt.Errorf("--limit must be at least 1, and is %d", filter.Limit)
	}
	return withState(c, func(state *admin.State) error {
		agent, err := state.Find(c.Context, args[0])
		if err != nil {
			return err
		}
		accounts, err := state.Runs(c.Context, agent.ID, filter)
		if err != nil {
			return err
		}
		slices.Reverse(accounts)
		if wantsJSON(c) {
			return printJSON(c, map[string][]host.Account{"runs": accounts})
		}
		for i := range accounts {
			writeAccount(c.App.Writer, &accounts[i], atLength)
			fmt.Fprintln(c.App.Writer)
		}
		switch len(accounts) {
		case 0:
			fmt.Fprintf(c.App.Writer, "%s has no such runs\n", agent.ID)
		case filter.Limit:
			fmt.Fprintf(c.App.ErrWriter, "these are the latest %d; `--before %s` shows earlier ones\n", filter.Limit, accounts[0].Run)
		}
		return nil
	})
}

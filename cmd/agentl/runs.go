package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"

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
			&cli.StringFlag{Name: "key", Usage: "show only the runs of the record `KEY`"},
			&cli.BoolFlag{Name: "unfinished", Usage: "show only runs that are parked or running"},
			&cli.StringFlag{
				Name:  "outcome",
				Usage: "show only runs with `OUTCOME`: failed, refused, abstained, unmet, waiting, held or lapsed",
			},
			&cli.StringFlag{Name: "tool", Usage: "show only runs with a call of `TOOL`"},
			&cli.StringFlag{Name: "rule", Usage: "show only runs with a call that `RULE` decided, written whole, or a stage such as caps"},
			&cli.StringFlag{Name: "day", Usage: "show only runs that began on `DATE`, such as 2027-03-31, in the local time zone"},
			&cli.StringFlag{Name: "search", Usage: "show only runs whose id, key, record, calls or errors hold `TEXT`, in any letter case"},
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
		Unfinished: c.Bool("unfinished"), Tool: c.String("tool"), Rule: c.String("rule"), Day: c.String("day"), Search: c.String("search"),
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
		found, err := state.FindRuns(c.Context, agent.ID, filter, func() {
			fmt.Fprintf(c.App.ErrWriter, "indexing the runs of %s, which makes later searches quick\n", agent.ID)
		})
		if err != nil {
			return err
		}
		if wantsJSON(c) {
			return printRunsAsJSON(c, found)
		}
		return printRuns(c, agent.ID, found, filter.Limit)
	})
}

func printRuns(c *cli.Context, agent string, found admin.FoundRuns, limit int) error {
	oldest, count := "", 0
	err := found.Each(c.Context, func(account *host.Account) error {
		oldest, count = cmp.Or(oldest, account.Run), count+1
		writeAccount(c.App.Writer, account, atLength)
		_, err := fmt.Fprintln(c.App.Writer)
		return err
	})
	switch {
	case err != nil:
		return err
	case count == 0:
		fmt.Fprintf(c.App.Writer, "%s has no such runs\n", agent)
	case count == limit:
		fmt.Fprintf(c.App.ErrWriter, "these are the latest %d; `--before %s` shows earlier ones\n", limit, oldest)
	}
	return nil
}

// printRunsAsJSON writes one object, {"runs": […]}, a run at a time. An error leaves it open, so that it cannot pass for whole.
func printRunsAsJSON(c *cli.Context, found admin.FoundRuns) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	text.WriteString(`{"runs":[`)
	separator := ""
	err := found.Each(c.Context, func(account *host.Account) error {
		text.WriteString(separator)
		separator = ","
		if err := encoder.Encode(account); err != nil {
			return err
		}
		text.Truncate(text.Len() - len("\n"))
		_, err := text.WriteTo(c.App.Writer)
		return err
	})
	if err != nil {
		return err
	}
	text.WriteString("]}\n")
	_, err = text.WriteTo(c.App.Writer)
	return err
}

package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/fleet"
	"github.com/agentl-dev/agentl/lang/diag"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "submit",
		Usage:     "queue an agent's input for the workers of a PostgreSQL store",
		ArgsUsage: "FILE",
		Category:  groupRunning,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "input", Usage: "read records from `FILE`, or - for JSON Lines on standard input"},
			&cli.StringFlag{Name: "oracle", Usage: "have the workers ask `NAME` (default: their $AGENTL_ORACLE, or the host file's)"},
			&cli.StringFlag{Name: "id", Usage: "keep the agent's records under `ID` (default: its AGENT name)"},
			&cli.BoolFlag{Name: "wait", Usage: "stay until the workers have taken every record as far as it can go"},
			takeOverFlag(), stateFlag(), formatFlag(),
		},
		Action: submit,
	})
}

type submission struct {
	fleet.Receipt
	*fleet.Tally
}

func submit(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	return withState(c, func(state *admin.State) (err error) {
		var report submission
		config := host.Config{Store: state.Store(), ID: c.String("id"), Oracle: c.String("oracle"), TakeOver: c.Bool("take-over")}
		if report.Receipt, err = host.Submit(c.Context, args[0], c.String("input"), config, printError); err != nil {
			return brokenIsAFinding(startError(c, err))
		}
		if !wantsJSON(c) {
			fmt.Fprintf(c.App.Writer, "queued %s for %s as job %s\n", diag.Plural(report.Queued, "record"), report.Agent, report.Job)
		}
		if c.Bool("wait") {
			tally, err := fleet.Await(c.Context, state.Store(), report.Job)
			if err != nil {
				return err
			}
			report.Tally = &tally
		}
		if wantsJSON(c) {
			err = printJSON(c, report)
		} else if t := report.Tally; t != nil {
			fmt.Fprintf(c.App.Writer, "%d done, %d skipped as already run, %d waiting, %d in doubt, %d failed, %d killed\n",
				t.Done, t.Skipped, t.Waiting, t.InDoubt, t.Failed, t.Killed)
		}
		if err != nil {
			return err
		}
		return report.status()
	})
}

func (s submission) status() error {
	var t fleet.Tally
	if s.Tally != nil {
		t = *s.Tally
	}
	switch {
	case t.Killed > 0:
		return statusKilled
	case s.Unreadable+t.Failed+t.InDoubt > 0:
		return statusFindings
	case t.Waiting > 0:
		return statusParked
	}
	return nil
}

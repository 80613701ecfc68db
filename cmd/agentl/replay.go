package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "replay",
		Usage:     "derive a run anew from its records, with no sensor, model or tool, and fail on any difference",
		ArgsUsage: "RUN",
		Category:  groupEvidence,
		Flags:     []cli.Flag{&cli.BoolFlag{Name: "trace", Usage: "also print the run's trace"}, stateFlag(), formatFlag()},
		Action:    replayRun,
	})
}

func replayRun(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	var report struct {
		host.Account
		Matches bool     `json:"matches"`
		Trace   []string `json:"trace,omitempty"`
	}
	var trace func(string)
	if c.Bool("trace") {
		trace = func(line string) { report.Trace = append(report.Trace, line) }
	}
	return withState(c, func(state *admin.State) error {
		report.Account, err = host.Replay(c.Context, state.Store(), args[0], trace)
		switch {
		case errors.Is(err, host.ErrDiverged):
			err = exitWith(statusFindings, err)
		case errors.Is(err, admin.ErrDamaged):
			return exitWith(statusFindings, err)
		case errors.Is(err, host.ErrErased): // what is left of the run is still told
		case err != nil:
			return err
		}
		report.Matches = err == nil
		if wantsJSON(c) {
			return errors.Join(printJSON(c, report), err)
		}
		for _, line := range report.Trace {
			fmt.Fprintln(c.App.Writer, line)
		}
		writeAccount(c.App.Writer, &report.Account, atLength)
		if report.Matches {
			fmt.Fprintln(c.App.Writer, "every call and every decision follows from the records")
		}
		return err
	})
}

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/lang/diag"
)

const mostJobs = 4096

func init() {
	commands = append(commands, &cli.Command{
		Name:      "run",
		Usage:     "run an agent on its input; after any stop, the same command goes on where it was",
		ArgsUsage: "FILE",
		Category:  groupRunning,
		Flags: []cli.Flag{
			oracleFlag(),
			&cli.StringFlag{Name: "input", Usage: "read records from `FILE`, or - for JSON Lines on standard input"},
			&cli.IntFlag{Name: "jobs", Value: host.DefaultJobs, Usage: "run `N` records at once"},
			&cli.IntFlag{Name: "ticks", DefaultText: "its LOOP's MAX", Usage: "end each run after at most `N` ticks"},
			&cli.DurationFlag{
				Name:        "every",
				DefaultText: "once",
				Usage:       "start again `DURATION` after each batch, until the agent is killed or dies",
			},
			&cli.BoolFlag{Name: "wait", Usage: "stay until every request for a human is answered"},
			&cli.GenericFlag{
				Name:  "again",
				Value: new(repeated),
				Usage: "run the finished or held records with this `KEY`, run id or outcome (see runs --outcome); may be repeated",
			},
			&cli.BoolFlag{Name: "skip-held", Usage: "skip for good the records that are held"},
			&cli.StringFlag{Name: "shadow", Usage: "also ask oracle `NAME`, which decides nothing, and report how often it agrees"},
			&cli.BoolFlag{Name: "dry-run", Usage: "read sensors and ask the oracle, but carry out no action"},
			&cli.BoolFlag{Name: "trace", Usage: "print each run's trace on standard error"},
			&cli.BoolFlag{Name: "quiet", Usage: "print only the runs that need attention, and the summary"},
			&cli.StringFlag{Name: "id", Usage: "keep the agent's records under `ID` (default: its AGENT name)"},
			takeOverFlag(), stateFlag(), formatFlag(),
		},
		Action: runAgent,
	})
}

func oracleFlag() cli.Flag {
	return &cli.StringFlag{
		Name:  "oracle",
		Usage: "ask `NAME`: script, jev, logprobs, gemini, openai, anthropic or hybrid (default: $AGENTL_ORACLE, or the host file's)",
	}
}

// repeated is a flag that may be given many times. The library's own would split each value at its commas.
type repeated []string

func (r *repeated) Set(text string) error { *r = append(*r, text); return nil }
func (r *repeated) String() string        { return "" }

func runAgent(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	if err := checkRunFlags(c); err != nil {
		return err
	}
	ctx, release := untilInterrupted(c.Context)
	defer release()
	screen := newRunScreen(c)
	config := host.Config{ID: c.String("id"), Oracle: c.String("oracle"), Shadow: c.String("shadow"), Warn: screen.warn}
	config.TakeOver = c.Bool("take-over")
	spans, stopTracing := host.StartTracing(version, config.Warn)
	defer stopTracing()
	config.TracerProvider = spans
	if screen.canAsk() {
		config.Human = screen.ask
	}
	return withState(c, func(state *admin.State) error {
		config.Store = state.Store()
		agent, err := host.Open(ctx, args[0], config)
		if err != nil {
			return startError(c, err)
		}
		for _, caveat := range agent.Caveats() {
			screen.note(caveat)
		}
		var last error
		err = agent.Repeat(ctx, c.Duration("every"), screen.batch(), func(summary host.Summary) {
			screen.summarise(agent.ID(), &summary)
			last = runStatus(&summary)
		})
		if err = errors.Join(runError(err, screen.ran), agent.Close()); err != nil {
			return err
		}
		return last
	})
}

func checkRunFlags(c *cli.Context) error {
	switch {
	case c.Int("jobs") < 1 || c.Int("jobs") > mostJobs:
		return fmt.Errorf("--jobs must be from 1 to %d", mostJobs)
	case c.IsSet("ticks") && c.Int("ticks") < 1:
		return errors.New("--ticks must be at least 1")
	case c.IsSet("every") && c.Duration("every") <= 0:
		return errors.New("--every must be a time above zero, such as 30s or 5m")
	case c.IsSet("every") && c.IsSet("again"):
		return errors.New("--again runs a record once more, so it cannot go with --every")
	}
	return nil
}

// untilInterrupted ends its context at the first Ctrl-C. A second one ends the process, which a run survives too.
// A closed terminal stops it as gently, since dying in the middle of a call would leave that in doubt.
func untilInterrupted(ctx context.Context) (context.Context, func()) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, release := signal.NotifyContext(ctx, signals...)
	context.AfterFunc(ctx, release)
	return ctx, release
}

func startError(c *cli.Context, err error) error {
	faulty, ok := errors.AsType[*host.FaultyError](err)
	if !ok {
		return err
	}
	if wantsJSON(c) {
		err = printDiagnostics(c, faulty.Diagnostics)
	} else {
		err = diag.WriteText(c.App.ErrWriter, faulty.Diagnostics)
	}
	switch {
	case err != nil:
		return err
	case faulty.InHostFile:
		return statusCannotStart
	}
	return statusFindings
}

// runError gives its status to an error that ended a batch: a finding once runs have happened.
func runError(err error, ran bool) error {
	if err != nil && !admin.IsStopped(err) && (ran || admin.IsBehind(err)) {
		return exitWith(statusFindings, err)
	}
	return err
}

func runStatus(summary *host.Summary) error {
	switch {
	case summary.Failed > 0 || summary.InDoubt > 0:
		return statusFindings
	case summary.Waiting > 0 || summary.Stopped != "":
		return statusParked
	}
	return nil
}

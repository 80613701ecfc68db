package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "resolve",
		Usage:     "say what became of actions in doubt",
		ArgsUsage: "RUN... --done|--not-done",
		Category:  groupOwner,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "done", Usage: "it happened: its money is spent, and the run goes on after it"},
			&cli.BoolFlag{Name: "not-done", Usage: "it did not happen: its money is freed, and the run brings it to the gate again"},
			&cli.StringFlag{Name: "output", Usage: "with --done, what the tool returned, as a `JSON` object, if the program reads it"},
			&cli.StringFlag{Name: "all", Usage: "in place of RUN, every run of `AGENT` that is in doubt"},
			stateFlag(), formatFlag(),
		},
		Action: resolveDoubts,
	})
}

func resolveDoubts(c *cli.Context) error {
	if c.IsSet("all") == (c.NArg() > 0) {
		return fmt.Errorf("usage: %s %s, or --all AGENT in place of the runs", c.Command.HelpName, c.Command.ArgsUsage)
	}
	finding, err := findingOf(c)
	if err != nil {
		return err
	}
	return withState(c, func(state *admin.State) error {
		doubts, err := chosenDoubts(c, state)
		if err != nil {
			return err
		}
		// One run that cannot be resolved does not keep the others in doubt.
		var failures []error
		for _, doubt := range doubts {
			finding.Lease = doubt.lease
			tool, err := state.Resolve(c.Context, doubt.run, finding)
			if err == nil {
				err = printResolved(c, state, doubt.run, tool, finding.Done)
			}
			failures = append(failures, err)
		}
		return errors.Join(failures...)
	})
}

func findingOf(c *cli.Context) (finding admin.Finding, err error) {
	finding.Done = c.Bool("done")
	switch {
	case finding.Done == c.Bool("not-done") || c.IsSet("output") && !finding.Done:
		return finding, errors.New("give either --done, with any --output, or --not-done")
	case !c.IsSet("output"):
		return finding, nil
	case c.NArg() != 1:
		return finding, errors.New("--output is what one call returned, so give it with one run")
	}
	finding.Outputs, err = parseObject("--output", c.String("output"))
	return finding, err
}

// chosenDoubt is a run to resolve. With a lease, the finding holds only for the action that was in doubt under it.
type chosenDoubt struct {
	run   string
	lease *int64
}

func chosenDoubts(c *cli.Context, state *admin.State) (chosen []chosenDoubt, err error) {
	if !c.IsSet("all") {
		for _, run := range c.Args().Slice() {
			chosen = append(chosen, chosenDoubt{run: run})
		}
		return chosen, nil
	}
	doubts, err := state.Doubts(c.Context, c.String("all"))
	if err == nil && len(doubts) == 0 {
		err = fmt.Errorf("`%s` has no action in doubt", c.String("all"))
	}
	for _, doubt := range doubts {
		chosen = append(chosen, chosenDoubt{run: doubt.ID, lease: &doubt.Lease})
	}
	return chosen, err
}

func printResolved(c *cli.Context, state *admin.State, run, tool string, done bool) error {
	if wantsJSON(c) {
		return printJSON(c, struct {
			Run  string `json:"run"`
			Tool string `json:"tool"`
			Done bool   `json:"done"`
		}{Run: run, Tool: tool, Done: done})
	}
	text := "`" + tool + "` is recorded as done"
	if !done {
		text = "`" + tool + "` is recorded as not done"
	}
	if c.NArg() != 1 {
		text = "run " + run + ": " + text
	}
	next, err := whatFollows(c, state, run)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(c.App.Writer, "%s; %s\n", source.Printable(text), next)
	return err
}

func parseObject(what, text string) (value.Value, error) {
	object, err := value.ParseJSON([]byte(text))
	if err == nil && object.Kind() != value.KindRecord {
		err = fmt.Errorf("it is of kind %s", object.Kind())
	}
	if err != nil {
		return object, fmt.Errorf(`%s must be a JSON object, such as '{"id": 7}': %w`, what, err)
	}
	return object, nil
}

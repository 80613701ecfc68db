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
		Usage:     "say what became of an action in doubt",
		ArgsUsage: "ID --done|--not-done",
		Category:  groupOwner,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "done", Usage: "it happened: its money is spent, and the run goes on after it"},
			&cli.BoolFlag{Name: "not-done", Usage: "it did not happen: its money is freed, and the run brings it to the gate again"},
			&cli.StringFlag{Name: "output", Usage: "with --done, what the tool returned, as a `JSON` object"},
			stateFlag(), formatFlag(),
		},
		Action: resolveDoubt,
	})
}

func resolveDoubt(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	finding := admin.Finding{Done: c.Bool("done")}
	if finding.Done == c.Bool("not-done") || c.IsSet("output") && !finding.Done {
		return errors.New("give either --done, with any --output, or --not-done")
	}
	if c.IsSet("output") {
		if finding.Outputs, err = parseObject("--output", c.String("output")); err != nil {
			return err
		}
	}
	return withState(c, func(state *admin.State) error {
		tool, err := state.Resolve(c.Context, args[0], finding)
		if err != nil {
			return err
		}
		if wantsJSON(c) {
			return printJSON(c, struct {
				Run  string `json:"run"`
				Tool string `json:"tool"`
				Done bool   `json:"done"`
			}{Run: args[0], Tool: tool, Done: finding.Done})
		}
		result := "not done"
		if finding.Done {
			result = "done"
		}
		_, err = fmt.Fprintf(c.App.Writer, "`%s` is recorded as %s; the next `agentl run` goes on\n", source.Printable(tool), result)
		return err
	})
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

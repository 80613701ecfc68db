package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/operator"
	"github.com/agentl-dev/agentl/host/store"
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
	finding := operator.Finding{Done: c.Bool("done")}
	if finding.Done == c.Bool("not-done") || c.IsSet("output") && !finding.Done {
		return errors.New("give either --done, with any --output, or --not-done")
	}
	if c.IsSet("output") {
		if finding.Outputs, err = parseObject("--output", c.String("output")); err != nil {
			return err
		}
	}
	return withStore(c, func(s *store.Store) error {
		key, err := ownerKey(c)
		if err != nil {
			return err
		}
		tool, err := operator.Resolve(c.Context, s, key, args[0], finding)
		if err != nil {
			return err
		}
		if wantsJSON(c) {
			return printJSON(c, struct {
				Run  string `json:"run"`
				Tool string `json:"tool"`
				Done bool   `json:"done"`
			}{args[0], tool, finding.Done})
		}
		fate := map[bool]string{true: "done", false: "not done"}[finding.Done]
		_, err = fmt.Fprintf(c.App.Writer, "`%s` is recorded as %s; the next `agentl run` goes on\n", source.Printable(tool), fate)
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
